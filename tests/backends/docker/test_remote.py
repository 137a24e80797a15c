"""A hub whose engine is on another machine."""

import socket

import pytest
from traitlets import TraitError

from ach_hub.backends.docker.checks import check_route
from ach_hub.backends.docker.host import DockerHost
from ach_hub.base.state import State

from ...rigs.engine import HUB_ADDRESS, TO_HUB, TO_OUTSIDE, address_of, container_of
from ...rigs.nsight import ask
from ...rigs.repository import LESSON

CONFIG = f"""
c.JupyterHub.hub_ip = {HUB_ADDRESS!r}
c.DockerHost.hub_interface = {TO_HUB!r}
c.Turn.secret = "the relay runs beside the engine"
"""


@pytest.fixture
def remote_engine(running_engine, engine):
    with running_engine.neighbour(TO_HUB):
        yield engine


def answers(address, port):
    with socket.socket() as connection:
        connection.settimeout(2)
        return connection.connect_ex((address, port)) == 0


@pytest.mark.docker
@pytest.mark.slow
def test_the_hub_reaches_a_server_and_classmates_do_not(
    running_engine, remote_engine, repository, run_hub
):
    hub = run_hub(repository, "docker", config=CONFIG)
    ada, bo = hub.server("ada").start(), hub.server("bo").start()
    ada.answer(LESSON, "mine")
    assert ada.request("POST", "ach/api/sync").ok and ada.sources(LESSON)[1].endswith("mine")

    container = container_of(remote_engine, "ada")
    address, (published,) = address_of(container), container.ports["8888/tcp"]
    (network,) = container_of(remote_engine, "bo").attrs["NetworkSettings"]["Networks"].values()

    assert ask(ada).json()["ready"]  # The service has reached the streamer.

    def reaches(server, host, port):
        return server.shell(f"timeout 2 bash -c ': > /dev/tcp/{host}/{port}' && echo in") == "in"

    assert reaches(ada, address, 8888) and not reaches(bo, address, 8888)
    assert not reaches(bo, network["Gateway"], published["HostPort"])
    if running_engine.release >= 28:  # Earlier ones tell no interface from another.
        ada.begin("import socket; socket.create_server(('', 9999)).accept()")
        assert answers(address, 8888) and not answers(address, 9999)
        with running_engine.neighbour(TO_OUTSIDE):
            assert not answers(address, 8888)


@pytest.mark.parametrize(
    ("url", "version", "interface", "fixes"),
    [
        ("http+docker://localhost", "28.1.1", "", []),
        ("https://gpus.example.org:2376", "28.5.2", "eth1", []),
        ("http+docker://ssh", "26.1.5", "", ["Set c.DockerHost.hub_interface."]),
        ("https://gpus.example.org:2376", "28.1.1", "eth1", ["Upgrade to Docker 28.2 or later."]),
    ],
)
def test_doctor_says_what_keeps_the_hub_from_servers(url, version, interface, fixes):
    assert [finding.fix for finding in check_route(url, version, interface)] == fixes


@pytest.mark.parametrize("name", ["br-+", "eth0:eth1", "eth 0"])
def test_only_one_interface_can_be_trusted(tmp_path, name):
    with pytest.raises(TraitError, match="one interface's name"):
        DockerHost(State(folder=tmp_path), hub_interface=name)
