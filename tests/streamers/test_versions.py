"""Releases of reports, viewers and NVIDIA's streamers. Those run here are stand-ins."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from ach_hub.launch.streamers import Plan, StreamerRequest
from ach_hub.streamers.nvidia import tag_of
from ach_hub.streamers.versions import newer_report_warning

from ..rigs import images
from ..rigs.doctor import doctor
from ..rigs.needs import eventually
from ..rigs.nsight import NEWER_STREAMER, NOTEBOOKS, Tab, ask, enter
from ..rigs.repository import COMPOSE, compose
from ..standins.reports import compressed, compute_report


def warning(recorded_by, viewer, report="a.ncu-rep", own=False, image="image"):
    request = StreamerRequest("webrtc", report, recorded_by=recorded_by)
    return newer_report_warning(Plan(SimpleNamespace(), "ncu", request, own, image, "", 0), viewer)


@pytest.mark.parametrize(
    ("recorded_by", "viewer", "is_newer"),
    [
        ("2026.1.0", "2025.4.1", True),
        ("2026.1.1", "2026.1.0.0", True),
        ("2026.10.0", "2026.9.0", True),
        ("2026.2.1", "2026.1", True),
        ("2026.1.1", "2026.1", False),
        ("2026.1.1", "2026.1.1-arm64", False),
        ("2025.4.1", "2026.1.0", False),
        ("2026.1.1", "latest", False),
        ("2026.1.1", "1", False),
        ("", "2026.1.1", False),
    ],
)
def test_only_a_report_that_is_known_to_be_newer_gets_a_warning(recorded_by, viewer, is_newer):
    assert bool(warning(recorded_by, viewer)) == is_newer
    assert warning(recorded_by, viewer, report=None) is None


@pytest.mark.parametrize(
    ("streamer", "advice"),
    [
        ({}, "nsight-streamer-ncu image in c.Catalog.overrides"),
        ({"own": True}, "newer NSIGHT_COMPUTE"),
        ({"own": True, "image": ""}, "newer ncu-ui on the hub's PATH"),
    ],
)
def test_the_warning_tells_the_operator_how_to_get_a_newer_viewer(streamer, advice):
    assert advice in warning("2026.1.0", "2025.4.1", **streamer)


@pytest.mark.parametrize(
    ("image", "tag"),
    [
        ("mirror:5000/nsight-streamer-ncu:2026.2.1@sha256:00", "2026.2.1"),
        ("mirror:5000/nsight-streamer-ncu@sha256:00", ""),
        ("nsight-streamer-ncu", ""),
    ],
)
def test_a_tag_is_not_confused_with_a_port_or_a_digest(image, tag):
    assert tag_of(image) == tag


@pytest.mark.parametrize(
    ("tag", "config", "warned"),
    [
        ("2026.2.1", "", False),
        ("2026.1.1", "", True),  # It is known for nsys only.
        ("latest", "c.Streamers.image = 'ours:1'", False),
    ],
)
def test_doctor_warns_of_a_tag_that_is_not_known(repository, tmp_path, tag, config, warned):
    image = f"example.invalid/nsight-streamer-ncu:{tag}"
    repository.commit({COMPOSE: compose(streamer=image)})
    (tmp_path / "config.py").write_text(f"c.Turn.mode = 'off'\n{config}")
    options = ["--backend", "docker", "--repo", repository, "--state-dir", tmp_path / "state"]
    env = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    said = doctor("-f", tmp_path / "config.py", *options, env=env)["relay"]
    assert (f"warning: The hub doesn't know the streamer {image} (vectors)" in said) == warned


@pytest.mark.docker
@pytest.mark.browser
@pytest.mark.image(NEWER_STREAMER)
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["shared", "per-streamer"])
def test_nvidias_newer_streamer_opens_a_report_and_its_tag_is_its_version(
    engine, repository, run_hub, learner, mode
):
    repository.commit({COMPOSE: compose(images.TUTORIAL, NEWER_STREAMER)})
    config = f"c.Turn.mode, c.Turn.host, c.Turn.port = {mode!r}, '127.0.0.1', 4000"
    hub = run_hub(repository, "docker", config=config)
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    ada.write(f"{NOTEBOOKS}/later.ncu-repz", compressed(compute_report("2026.3.0.0")))
    ada.write(f"{NOTEBOOKS}/same.ncu-rep", compute_report("2026.2.1.0"))
    enter(learner, hub, "ada")

    tab = Tab(learner, "ncu")
    tab.double_click("later.ncu-repz")
    assert tab.video() == {"relayed": "tcp", "via": "turn:127.0.0.1:4000?transport=tcp"}
    expect(tab.warning).to_contain_text("Compute 2026.3.0, and the viewer here is older (2026.2.1)")
    learner.photograph("newer-than-the-tag")
    tab.press("Dismiss")
    with learner.page.expect_response("**/streamers/ncu?*"):
        expect(tab.warning).to_be_hidden()
    assert not tab.warning.is_visible()
    tab.double_click("later.ncu-repz")
    expect(tab.warning).to_be_visible()

    tab.double_click("same.ncu-rep")
    eventually(lambda: "2026.2.1.0" in ada.request("GET", "ncu/request").text)
    expect(tab.warning).to_be_hidden()


@pytest.mark.kubernetes
@pytest.mark.image(NEWER_STREAMER)
def test_nvidias_newer_streamer_opens_a_report_on_kubernetes(namespace, repository, run_hub):
    repository.commit({COMPOSE: compose(images.TUTORIAL, NEWER_STREAMER)})
    namespace.enforce("baseline")
    hub = run_hub(repository, "kubernetes", config="c.Turn.secret = 'a secret of the relay'")
    ada = hub.server("ada").start(tutorial="vectors", gpus=0)
    ada.write(report := f"{NOTEBOOKS}/later.ncu-rep", compute_report("2026.3.0.0"))
    assert "is older (2026.2.1)" in ask(ada, "ncu", report=report).json()["warning"]
    seen = ada.get("ncu/request")
    assert "2026.3.0.0" in seen["reports"][0] and seen["ice"] == {"iceServers": []}
