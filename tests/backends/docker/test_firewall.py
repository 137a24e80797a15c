"""What a learner's container reaches. Every address is a stand-in's, on the rig's own networks."""

import contextlib
import json
import socket
import subprocess
import threading

import pytest
from traitlets import TraitError

from ach_hub.backends.docker.firewall import server_needs
from ach_hub.backends.docker.host import DockerHost
from ach_hub.base.state import State

from ...rigs import images
from ...rigs.engine import LINKS, RESOLVER, TO_OUTSIDE, container_of
from ...rigs.needs import eventually, program
from ...rigs.nsight import ask

MACHINE, NEIGHBOUR = (f"{LINKS[TO_OUTSIDE]}.{number}" for number in (1, 2))
PRIVATE = ["169.254.77.2", "192.168.77.2", "172.31.77.2", "100.64.77.2"]
INTERNET, CAMPUS = "203.0.113.2", "198.51.100.2"  # Both are reserved for examples.
MIRROR, PROXY = "10.77.1.2", "10.77.2.2"
PORT, OTHER_PORT, PUBLISHED = 7001, 7002, 7003
CONFIG = f"""
c.DockerHost.allowed_networks = ["10.77.1.0/24", "{NEIGHBOUR}:{OTHER_PORT}"]
c.DockerHost.blocked_networks = ["198.51.100.0/24"]
c.Spawner.environment = {{"https_proxy": "http://ada:secret@{PROXY}:{PORT}"}}
"""
PROBE = """
import concurrent.futures, json, socket
def answers(target):
    with socket.socket() as connection:
        connection.settimeout(3)
        return connection.connect_ex(tuple(target)) == 0
targets = {}
with concurrent.futures.ThreadPoolExecutor(32) as threads:
    print(json.dumps([x for x, ok in zip(targets, threads.map(answers, targets)) if ok]))
"""


def answer_lookups(server):
    """Every name is at INTERNET."""
    with contextlib.suppress(OSError, TypeError):
        while True:
            query, asker = server.recvfrom(512)
            question = query[12 : query.index(0, 12) + 5]
            record = bytes.fromhex("c00c00010001000000000004") + socket.inet_aton(INTERNET)
            head = query[:2] + bytes.fromhex("81800001000100000000")
            server.sendto(head + question + record, asker)


@pytest.fixture
def surroundings(running_engine, engine):
    """The engine's machine and a neighbour both listen, at every address that they have."""
    addresses = [*PRIVATE, INTERNET, CAMPUS, MIRROR, PROXY, RESOLVER]
    with contextlib.ExitStack() as stack:
        stack.enter_context(socket.create_server(("", PORT)))
        stack.enter_context(running_engine.neighbour(TO_OUTSIDE, addresses))
        for port in (PORT, OTHER_PORT):
            stack.enter_context(socket.create_server(("", port)))
        resolver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        resolver.bind((RESOLVER, 53))
        threading.Thread(target=answer_lookups, args=[resolver], daemon=True).start()
        stack.enter_context(running_engine.network())
        yield


def reached(container, targets):
    result = container.exec_run(["python3", "-c", PROBE.format([*targets])])
    return {*map(tuple, json.loads(result.output))}


def iptables(*arguments, version=""):
    """It must be called on the engine's network."""
    command = [program(f"ip{version}tables"), "-w", "-t", "mangle", *arguments]
    return subprocess.check_output(command, text=True)


@pytest.mark.docker
def test_a_learner_reaches_the_internet_and_only_what_the_site_allows(
    running_engine, engine, surroundings, repository, run_hub
):
    serve = ["python", "-m", "http.server", "80"]
    ordinary = engine.containers.run(
        images.TUTORIAL, entrypoint=serve, ports={80: PUBLISHED}, detach=True
    )
    docker0 = engine.networks.get("bridge").attrs["IPAM"]["Config"][0]["Subnet"][:-4] + "1"
    allowed = {(INTERNET, PORT), (MIRROR, PORT), (PROXY, PORT), (NEIGHBOUR, OTHER_PORT)}
    blocked = {
        *((each, PORT) for each in (*PRIVATE, CAMPUS, NEIGHBOUR, MACHINE, docker0, RESOLVER)),
        (PROXY, OTHER_PORT),
        (MACHINE, PUBLISHED),
    }
    assert reached(ordinary, allowed | blocked) == allowed | blocked

    hub = run_hub(repository, "docker", config=CONFIG)
    ada = hub.server("ada").start()
    server = container_of(engine, "ada")
    (network,) = server.attrs["NetworkSettings"]["Networks"].values()
    assert reached(server, allowed | blocked | {(network["Gateway"], PORT)}) == allowed
    assert ada.execute("import socket; print(socket.gethostbyname('example.test'))") == INTERNET
    assert "eth0" not in ada.shell("cat /proc/net/if_inet6")
    assert "-j DROP" in iptables("-S", State(folder=hub.state).hub_name, version="6")
    assert ask(ada).json()["ready"]
    (streamer,) = engine.containers.list(filters={"label": "ach-hub.streamer"})
    assert reached(streamer, allowed | blocked) == allowed

    ada.stop()
    with running_engine.stopped():  # as after a reboot
        iptables("-F")
    ada.start()
    assert reached(container_of(engine, "ada"), allowed | blocked) == allowed


@pytest.mark.docker
def test_no_server_starts_without_its_firewall(engine, repository, run_hub):
    broken = "import ach_hub.backends.docker.toolbox as toolbox; toolbox.PATH = 'PATH=/bin'"
    hub = run_hub(repository, "docker", config=broken)
    with contextlib.closing(engine.events(decode=True, filters={"label": "ach-hub.seat"})) as log:
        said = hub.server("ada").failure()
        seen = []
        while "destroy" not in seen:
            seen.append(next(log)["Action"])
    assert "can't keep servers off its private network" in said and "not found" in said
    assert "create" in seen and "start" not in seen


@pytest.mark.docker
@pytest.mark.slow
def test_rules_that_were_flushed_come_back(engine, repository, run_hub):
    hub = run_hub(repository, "docker")
    hub.server("ada").start()
    chain = State(folder=hub.state).hub_name
    rules = iptables("-S", chain)
    iptables("-F")
    eventually(lambda: f"-j {chain}" in iptables("-S", "FORWARD"), 180)
    assert iptables("-S", chain) == rules


def test_a_server_needs_its_hub_proxies_and_resolvers():
    variables = {
        "HTTP_PROXY": "proxy.internal:3128",
        "all_proxy": "socks5://ada:secret@10.0.0.9",
        "https_proxy": "http://[fd00::1]:3128",
        "ftp_proxy": "",
        "NO_PROXY": "10.0.0.7",
    }
    assert server_needs(["http://172.17.0.1:20001/hub/api"], variables, ["10.0.0.2", "::1"]) == {
        "172.17.0.1:20001",
        "proxy.internal:3128",
        "10.0.0.9:1080",
        "10.0.0.2:53",
    }


@pytest.mark.parametrize(
    "entry", ["", "10.1.2.3/8", "10.1.2", "fd00::/8", "a:0", "a:http", "a -j ACCEPT", "a\n"]
)
def test_a_wrong_entry_is_named(tmp_path, entry):
    with pytest.raises(TraitError, match="allowed_networks can't take"):
        DockerHost(State(folder=tmp_path), allowed_networks=[entry])
