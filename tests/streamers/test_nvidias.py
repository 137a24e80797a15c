"""Against a stand-in for NVIDIA's streamer images, with a real engine, coturn and Chromium."""

import os
import signal
import subprocess
import time
from socket import create_server
from subprocess import PIPE

import pytest
import requests
import websocket
from playwright.sync_api import expect

from ..rigs import images, nsight
from ..rigs.browser import Learner
from ..rigs.engine import address_of, container_of
from ..rigs.needs import eventually, missing, program
from ..rigs.nsight import NOTEBOOKS, Tab, ask, enter, streamers

pytestmark = pytest.mark.docker

AWKWARD = "it's $(touch x) ü.nsys-rep"


def seen_by_streamer(server):
    return eventually(lambda: (reply := server.request("GET", "nsys/request")).ok and reply.json())


def relays(server, peer):
    """Whether coturn gives this credential a channel to that address."""
    login = ["-u", server["username"], "-w", server["credential"]]
    command = [program("turnutils_uclient"), "-v", "-t", "-c", *login, "-e", peer, "127.0.0.1"]

    def verdict():
        """None while coturn is starting."""
        with subprocess.Popen(["stdbuf", "-oL", *command], stdout=PIPE, text=True) as client:
            found = (x for x in client.stdout if "error" in x.lower() or "success: 0x" in x)
            line = next(found, None)
            client.kill()
        return line

    return "success" in eventually(verdict)


@pytest.mark.browser
@pytest.mark.slow
def test_a_learner_opens_reports_in_a_tab(engine, repository, run_hub, learner):
    hub, page = run_hub(repository, "docker", base_url="/class/", tls=True), learner.page
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    for name in ("first.nsys-rep", AWKWARD, "kernel.ncu-rep"):
        ada.write(f"{NOTEBOOKS}/{name}", f"I am {name}".encode())
    enter(learner, hub, "ada")
    page.keyboard.press("Control+Shift+L")
    tiles = page.locator(".jp-LauncherCard:visible", has_text="Nsight")
    expect(tiles).to_have_text(["Nsight Systems"])
    assert streamers(engine) == []

    tab = Tab(learner, "nsys")
    tiles.click()
    expect(tab.node.get_by_role("progressbar")).to_be_visible()
    assert tab.video() == nsight.THROUGH_THE_RELAY
    for report, open_it in (
        ("first.nsys-rep", learner.panel.get_by_role("button", name="first.nsys-rep").click),
        (AWKWARD, lambda: tab.double_click(AWKWARD)),
    ):
        open_it()
        eventually(lambda: seen_by_streamer(ada)["reports"] == [f"I am {report}"])  # noqa: B023
    eventually(lambda: seen_by_streamer(ada)["inputs"])
    tab.video()
    (streamer,) = streamers(engine)

    page.locator(".lm-TabBar-tab", has_text="backwards.ipynb").click()
    page.set_viewport_size({"width": 1700, "height": 800})
    tab.label.click()
    tab.frame.click(position={"x": 40, "y": 30})
    page.keyboard.press("q")
    eventually(lambda: "kd,q" in seen_by_streamer(ada)["inputs"])
    wanted = [tab.inside("`r,${innerWidth}x${innerHeight}`"), "m,40,30", "kd,q"]
    assert seen_by_streamer(ada)["inputs"][-3:] == wanted
    assert streamers(engine) == [streamer]

    other = Tab(Learner(page.context.new_page()), "nsys")
    other.page.goto(f"{hub.url}{ada.path}lab/workspaces/other/tree/{NOTEBOOKS}/first.nsys-rep")
    expect(other.alert).to_contain_text("open in another tab")
    other.learner.photograph("elsewhere")
    other.press("Show it here")
    other.video()
    expect(tab.alert).to_contain_text("open in another tab")
    other.page.close()
    tab.press("Show it here")
    tab.video()

    page.reload()
    expect(tab.node).to_contain_text("first.nsys-rep")
    tab.video()

    (streamer,) = streamers(engine)
    streamer.exec_run(["su", "nvidia", "-c", "kill -9 -1"])  # Selkies dies; its container doesn't.
    eventually(lambda: streamers(engine) not in ([], [streamer]))
    tab.video()

    (coturn,) = hub.descendants("turnserver")
    coturn.send_signal(signal.SIGSTOP)
    try:
        tab.press("Restart")
        expect(tab.alert).to_contain_text("can't reach the relay")
        learner.photograph("no-relay")
        with page.expect_download() as download:
            tab.press("Download the report")
        assert download.value.path().read_text() == "I am first.nsys-rep"
    finally:
        coturn.send_signal(signal.SIGCONT)
    tab.press("Restart")
    tab.video()

    absent = Tab(learner, "ncu")
    absent.double_click("kernel.ncu-rep")
    expect(absent.alert).to_contain_text("doesn't come with Nsight Compute")


@pytest.mark.streamer
@pytest.mark.browser
@pytest.mark.parametrize("version", ["v1.6.2", "4550c88"])  # The last release, and its fix.
def test_the_real_page_of_selkies_1_connects(engine, repository, run_hub, learner, version):
    clone = os.environ.get("ACH_SELKIES") or missing("ACH_SELKIES doesn't name a clone of Selkies")
    files = subprocess.check_output(["git", "archive", version, "addons/gst-web/src"], cwd=clone)
    hub = run_hub(repository, "docker", base_url="/class/", tls=True)
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    container_of(engine, "ada").put_archive("/accelerated-computing-hub", files)
    ada.write(f"{NOTEBOOKS}/first.nsys-rep", b"a report")
    enter(learner, hub, "ada")
    tab = Tab(learner, "nsys")
    tab.double_click("first.nsys-rep")
    assert tab.video() == nsight.THROUGH_THE_RELAY
    eventually(lambda: tab.inside("app.status") == "connected")
    tab.frame.click(position={"x": 200, "y": 200})
    learner.page.keyboard.press("q")
    eventually(lambda: f"kd,{ord('q')}" in seen_by_streamer(ada)["inputs"])
    learner.photograph(f"selkies-{version}")


def test_a_streamer_is_its_learners_alone(engine, repository, gpus, run_hub):
    hub = run_hub(repository, "docker", env=gpus, config="c.Streamers.max_running = 1")
    ada, bob = (hub.server(name).start(tutorial="vectors") for name in ("ada", "bob"))
    assert "Set-Cookie" not in eventually(lambda: ada.request("GET", "nsys/")).headers
    refusal = ask(bob)
    assert (refusal.status_code, "at most 1 Nsight" in refusal.text) == (503, True)

    secrets = {"cookies": {"c": "x"}, "headers": {"X-Forwarded-Access-Token": "x"}}
    seen = ada.request("POST", f"nsys/request?a=1&token={hub.token}", data="sent", **secrets).json()
    assert (seen["query"], seen["body"], seen["uid"]) == ("a=1", "sent", 1000)
    assert not {"Cookie", "X-Forwarded-Access-Token"} & {*seen["headers"]}
    assert (seen["environment"]["NVIDIA_VISIBLE_DEVICES"], seen["ice"]) == (
        "void",
        {"iceServers": []},
    )
    config = (hub.state / "turnserver.conf").read_text()
    turn_secret = config.partition("static-auth-secret=")[2].split()[0]
    assert not any(each in str(seen) + ada.shell("env") for each in (hub.token, turn_secret))
    assert "JUPYTERHUB" not in str(seen)
    with ada.socket("nsys/echo") as socket:
        socket.send_binary(b"\x00\xff")
        assert socket.recv() == b"\x00\xff"
        socket.send("headers")
        assert hub.token not in socket.recv()

    (streamer,) = streamers(engine)
    host, address = streamer.attrs["HostConfig"], address_of(streamer)
    assert not (host["Privileged"] or host["PortBindings"] or host["Binds"])
    assert host["Memory"] == 4 * 2**30
    bobs = hub.request("POST", f"{bob.account}/tokens").json()["token"]
    for path in ("nsys/", "nsys/turn", "ach/api/relay"):
        assert ada.request("GET", path, token=bobs, allow_redirects=False).status_code in (302, 403)
    with pytest.raises(websocket.WebSocketBadStatusException):
        ada.socket("nsys/echo", header=[f"Authorization: token {bobs}"], redirect_limit=0)
    knock = f"timeout 2 bash -c ': > /dev/tcp/{address}/8080' && echo in"
    assert (ada.shell(knock), bob.shell(knock)) == ("in", "")
    assert requests.get(f"http://{address}:8080/").status_code == 401

    (turn,) = bob.get("nsys/turn")["iceServers"]
    server = container_of(engine, "bob")
    (network,) = server.attrs["NetworkSettings"]["Networks"].values()
    assert relays(turn, address)
    assert not relays(turn | {"credential": "wrong"}, address)
    for elsewhere in (address_of(server), network["Gateway"], "127.0.0.1", "172.17.0.1"):
        assert not relays(turn, elsewhere), elsewhere

    hub.kill()
    hub.start()
    assert ask(ada).ok and streamers(engine) == [streamer]
    assert relays(turn, address)
    assert eventually(lambda: ask(bob).ok) and eventually(lambda: not streamers(engine, "ada"))
    bob.stop()
    assert streamers(engine) == []


@pytest.mark.slow
def test_a_streamer_stays_while_watched_and_keeps_nothing_else_alive(engine, repository, run_hub):
    config = """
c.Streamers.idle_timeout = 3
c.JupyterHub.last_activity_interval = 1
c.JupyterHub.activity_resolution = 0
c.Spawner.environment = {"JUPYTERHUB_ACTIVITY_INTERVAL": "1"}
"""
    hub = run_hub(repository, "docker", config=config)
    ada = hub.server("ada").start(tutorial="vectors")

    def last_activity():
        return hub.request("GET", ada.account).json()["servers"][""]["last_activity"]

    assert ask(ada).ok
    with ada.socket("nsys/echo") as socket:
        before = last_activity()
        for _ in range(9):
            socket.send("frame")
            assert socket.recv() == "frame" and ada.get("ach/api/streamers/nsys?viewer=test")
            time.sleep(1)
    assert last_activity() == before
    ada.request("POST", "ach/api/activity")
    eventually(lambda: last_activity() > before)
    eventually(lambda: not streamers(engine))


@pytest.mark.browser
@pytest.mark.slow
def test_upstreams_way_and_streamers_that_cannot_start(engine, repository, run_hub, learner):
    services = {"ncu": "127.0.0.1:1/nsight-streamer-ncu", "nsys": "nsight-streamer-nsys"}
    listed = ", ".join(f"{name}: {{image: '{image}'}}" for name, image in services.items())
    compose = f"services: {{jupyter: {{image: '{images.TUTORIAL}'}}, {listed}}}"
    repository.commit({"tutorials/waves/brev/docker-compose.yml": compose})
    config = f"""
c.Turn.mode, c.Turn.host, c.Turn.port = "per-streamer", "127.0.0.1", 4000
c.Catalog.overrides = {{"waves": {{"streamers": {{"nsys": {images.TUTORIAL!r}}}}}}}
"""
    hub = run_hub(repository, "docker", config=config)
    bob = hub.server("bob").start(tutorial="waves")
    assert "not on the hub" in ask(bob, "ncu").json()["message"]
    assert "entrypoint ran" in ask(bob, "nsys").json()["log"]
    assert streamers(engine) == hub.descendants("turnserver") == []

    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    with create_server(("", 4000)):
        assert ask(ada).ok
    learner.log_in(f"{hub.url}{ada.path}nsys", "ada")
    expect(learner.page.locator("#stream")).to_have_js_property("videoWidth", 160)
    (turn,) = ada.get("nsys/turn")["iceServers"][1:]
    assert turn["urls"] == ["turn:127.0.0.1:4001?transport=tcp"] and turn["credential"] != "nvidia"
