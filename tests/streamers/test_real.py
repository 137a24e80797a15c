"""The real Nsight Compute and Selkies 2.1, through a real hub, coturn and Chromium."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from ach_hub.server.nsight.formats import recorded_by

from ..rigs import images, nsight
from ..rigs.engine import address_of
from ..rigs.needs import eventually, program
from ..rigs.nsight import NOTEBOOKS, Tab, enter, streamers, xdotool

pytestmark = [pytest.mark.streamer, pytest.mark.browser]
in_docker = pytest.mark.image(images.OWN_STREAMER)

OWN = f"c.Streamers.image = {images.OWN_STREAMER!r}\n"
SECOND = "my 2nd (tüned).ncu-rep"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return nsight.real_reports(tmp_path_factory.mktemp("reports"))


def test_real_reports_say_what_recorded_them(reports, tmp_path):
    for name, data in reports.items():
        (tmp_path / name).write_bytes(data)
    assert recorded_by(tmp_path / "nap.nsys-rep") == "2026.1.0"
    for name in ("edges.ncu-rep", "packed.ncu-repz"):
        session = [nsight.installed()[0] / "ncu", "--import", tmp_path / name, "--page", "session"]
        (named,) = re.findall(
            r"Target\s+(20\d+\.\d+\.\d+)", subprocess.check_output(session, text=True)
        )
        assert recorded_by(tmp_path / name) == named


def seat(hub, learner, user, reports):
    server = hub.server(user).start(tutorial="vectors", syllabus="backwards")
    for name, data in reports.items():
        server.write(f"{NOTEBOOKS}/{name}", data)
    enter(learner, hub, user)
    return server, Tab(learner, "ncu")


def check_mouse_and_keyboard(tab, streamer):
    box = tab.frame.bounding_box()
    zoom = box["width"] / tab.inside("innerWidth")
    tab.page.mouse.click(box["x"] + 22 * zoom, box["y"] + 9 * zoom)  # The File menu.
    eventually(lambda: xdotool(streamer, "getmouselocation").startswith("x:2"))
    tab.shows("Open File")
    tab.page.keyboard.press("Escape")
    tab.page.keyboard.press("Escape")
    tab.page.keyboard.press("Control+o")
    eventually(lambda: xdotool(streamer, "search --onlyvisible --name Open"))
    tab.page.keyboard.press("Escape")
    eventually(lambda: not xdotool(streamer, "search --onlyvisible --name Open"))


@in_docker
@pytest.mark.docker
@pytest.mark.parametrize("turn", ["shared", "off"])
def test_two_learners_each_see_their_report(reports, engine, repository, run_hub, learner, turn):
    config = f"{OWN}c.Turn.mode = {turn!r}"
    hub = run_hub(repository, "docker", config=config, base_url="/class/", tls=True)
    adas_server, ada = seat(hub, learner, "ada", reports)
    bobs_server, bob = seat(hub, learner.classmate(), "bob", reports)
    assert streamers(engine) == []

    ada.double_click("edges.ncu-rep")
    bob.double_click(SECOND)
    ada.shows("Sobel")
    bob.shows("transpose")
    for tab, user in ((ada, "ada"), (bob, "bob")):
        if turn == "shared":
            assert tab.video() == nsight.THROUGH_THE_RELAY
        else:
            assert tab.inside("peers.length") == 0
        (streamer,) = streamers(engine, user)
        assert not streamer.attrs["HostConfig"]["PortBindings"]
        check_mouse_and_keyboard(tab, streamer)
    knock = f"timeout 2 bash -c ': > /dev/tcp/{address_of(streamer)}/8080' && echo in"
    assert (bobs_server.shell(knock), adas_server.shell(knock)) == ("in", "")
    intruder = ada.page.context.new_page()
    assert intruder.goto(f"{hub.url}{bobs_server.path}ncu/").status == 403
    assert (hub.state / "turnserver.conf").exists() == (turn == "shared")
    learner.photograph(f"nsight-{turn}")


@in_docker
@pytest.mark.docker
def test_a_day_with_one_tab(reports, engine, repository, run_hub, learner):
    hub = run_hub(repository, "docker", config=f"{OWN}c.Streamers.idle_timeout = 15")
    (server, tab), page = seat(hub, learner, "ada", reports), learner.page
    tab.double_click("edges.ncu-rep")
    tab.shows("Sobel")
    (first,) = streamers(engine)

    tab.double_click(SECOND)
    tab.shows("transposeCoal")
    server.write(f"{NOTEBOOKS}/{SECOND}", reports["constant.ncu-rep"])  # Profiled again.
    tab.double_click(SECOND)
    tab.shows("addCons")
    assert streamers(engine) == [first]

    page.locator(".lm-TabBar-tab", has_text="backwards.ipynb").click()
    page.set_viewport_size({"width": 1700, "height": 900})
    tab.label.click()
    width = tab.frame.bounding_box
    eventually(
        lambda: abs(int(xdotool(first, "getdisplaygeometry").split()[0]) - width()["width"]) < 17
    )
    tab.shows("addCons")

    tab.frame.click(position={"x": 22, "y": 9})
    tab.shows("Close All Files")
    tab.frame.click(position={"x": 75, "y": 385})
    eventually(lambda: "addCons" not in nsight.read(tab.frame.screenshot()))
    tab.double_click(SECOND)
    tab.shows("addCons")

    first.kill()
    eventually(lambda: streamers(engine) not in ([], [first]))
    tab.video()
    tab.shows("addCons")

    tab.double_click("packed.ncu-repz")
    tab.shows("Sobel")
    expect(tab.warning).to_be_hidden()
    server.write(f"{NOTEBOOKS}/later.ncu-rep", reports[SECOND].replace(b"2023.3.", b"2031.3."))
    tab.double_click("later.ncu-rep")
    expect(tab.warning).to_contain_text("from Nsight Compute 2031.3.0, and the viewer here is")
    expect(tab.warning).to_contain_text("(2026.1.0)")

    tab.label.locator(".lm-TabBar-tabCloseIcon").click()
    timeline = Tab(learner, "nsys")
    timeline.double_click("nap.nsys-rep")
    timeline.shows("Timeline View")
    expect(timeline.node).to_contain_text("no Nsight Systems GUI")
    learner.photograph("timeline")
    eventually(lambda: len(streamers(engine)) == 1)
    assert server.shell(f"ls -A {NOTEBOOKS}/.ipynb_checkpoints 2>/dev/null | grep rep") == ""


@in_docker
@pytest.mark.docker
def test_a_network_that_passes_only_https_gets_websockets(
    reports, engine, repository, run_hub, learner
):
    closed = "c.Turn.urls, c.Turn.secret = ['turn:127.0.0.1:5999?transport=tcp'], 'x'"
    _, tab = seat(run_hub(repository, "docker", config=OWN + closed), learner, "ada", reports)
    tab.double_click("edges.ncu-rep")
    tab.shows("Sobel")
    assert tab.inside("peers.length") == 0


def test_the_local_back_end_runs_the_same_programs(reports, repository, run_hub, learner):
    program("Xvfb")
    folders = nsight.installed()
    path = os.pathsep.join(map(str, [os.environ["PATH"], *folders]))
    hub = run_hub(repository, "local", env={"PATH": path})
    server, tab = seat(hub, learner, "ada", reports)
    tab.double_click("edges.ncu-rep")
    tab.shows("Sobel")
    timeline = Tab(learner, "nsys")
    timeline.double_click("nap.nsys-rep")
    timeline.shows("Timeline View")
    expect(timeline.warning).to_be_hidden()
    server.write(
        f"{NOTEBOOKS}/later.nsys-rep", reports["nap.nsys-rep"].replace(b"2026.1", b"2031.1")
    )
    timeline.double_click("later.nsys-rep")
    expect(timeline.warning).to_contain_text("put a newer nsys-ui on the hub's PATH")

    assert "Sobel" in server.shell(f"ncu --import {NOTEBOOKS}/edges.ncu-rep")
    desktops = hub.descendants("desktop.py")
    assert len(desktops) == 2
    parts = [each for desktop in desktops for each in desktop.children(recursive=True)]
    server.stop()
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in parts))
    assert not list((hub.state / "streamers").iterdir())
