"""The real Nsight Systems GUI, in our streamer, through a real hub, coturn and Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect

from ..rigs import nsight, nsight_systems
from ..rigs.needs import eventually, program
from ..rigs.nsight import NOTEBOOKS, Tab, enter, streamers, xdotool

pytestmark = [pytest.mark.upstream, pytest.mark.docker, pytest.mark.image(nsight_systems.STREAMER)]


@pytest.mark.browser
def test_a_report_opens_in_nsight_systems_and_a_newer_one_is_explained(
    engine, repository, run_hub, learner
):
    hub, page = run_hub(repository, "docker", config=nsight_systems.CONFIG), learner.page
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    ada.write(f"{NOTEBOOKS}/my nap.nsys-rep", nsight_systems.timeline(engine))
    newer = nsight_systems.timeline(engine, nsight_systems.NSYS_2026)
    ada.write(f"{NOTEBOOKS}/newer.nsys-rep", newer)
    enter(learner, hub, "ada")

    tab = Tab(learner, "nsys")
    tab.double_click("my nap.nsys-rep")
    tab.shows("OS runtime libraries")
    assert tab.video() == nsight.THROUGH_THE_RELAY
    expect(tab.node).not_to_contain_text("no Nsight Systems GUI")
    expect(tab.warning).to_be_hidden()
    learner.photograph("nsight-systems")

    (streamer,) = streamers(engine)
    window = "search --onlyvisible --class Nsight"
    assert xdotool(streamer, f"{window} getwindowname %@") == "NVIDIA Nsight Systems 2022.4.2\n"
    page.set_viewport_size({"width": 1700, "height": 900})

    def fills_a_wider_screen():
        width, height = xdotool(streamer, "getdisplaygeometry").split()
        size = xdotool(streamer, f"{window} getwindowgeometry").split()[-1]
        return int(width) > 1300 and size == f"{width}x{height}"

    eventually(fills_a_wider_screen)

    tab.double_click("newer.nsys-rep")
    expect(tab.warning).to_contain_text("from Nsight Systems 2026.1.0")
    expect(tab.warning).to_contain_text("the viewer here is older (2022.4.2)")
    expect(tab.warning).to_contain_text("image with a newer NSIGHT_SYSTEMS")
    tab.shows("corrupted")
    learner.photograph("newer-report")
    with page.expect_download() as download:
        tab.press("Download the report")
    assert download.value.path().read_bytes() == newer

    tab.double_click("my nap.nsys-rep")
    expect(tab.warning).to_be_hidden()
    tab.shows("OS runtime libraries")
    assert streamers(engine) == [streamer]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.deb", "could not be downloaded"),
        ("login.html", "not a Debian package"),
        ("cli.deb", "No package has put nsys-ui on PATH"),
    ],
)
def test_a_build_from_the_wrong_url_says_why(engine, tmp_path, name, cause):
    (tmp_path / "login.html").write_text("<h1>Log in</h1>")
    (tmp_path / "cli/DEBIAN").mkdir(parents=True)
    (tmp_path / "cli/DEBIAN/control").write_text(
        "Package: cli\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n"
    )
    subprocess.run([program("dpkg-deb"), "--build", tmp_path / "cli"], check=True)
    with (
        nsight_systems.served(tmp_path) as url,
        pytest.raises(AssertionError, match=f"{cause}.*NVIDIA's full .deb"),
    ):
        nsight_systems.build_streamer(engine, f"{url}/{name}", tag="localhost/never")
