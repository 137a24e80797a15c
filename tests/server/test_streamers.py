"""Against a stand-in for NVIDIA's streamer images."""

import time

import pytest
import websocket

from ..rigs import images
from ..rigs.needs import eventually

pytestmark = pytest.mark.docker


def streamers(engine):
    return engine.containers.list(
        all=True, ignore_removed=True, filters={"label": "ach-hub.streamer"}
    )


def test_a_streamer_comes_and_goes_with_its_learners_use(engine, repository, gpus, run_hub):
    hub = run_hub(repository, "docker", env=gpus)
    ada = hub.server("ada").start(tutorial="vectors")
    ada.shell("touch report.nsys-rep")
    assert streamers(engine) == []

    eventually(lambda: ada.request("GET", "nsys/").ok)
    seen = ada.request(
        "POST", f"nsys/request?a=1&token={hub.token}", data="sent", cookies={"c": "x"}
    ).json()
    assert (seen["query"], seen["body"]) == ("a=1", "sent")
    assert "report.nsys-rep" in seen["workspace"]
    assert not {"Cookie", "Authorization"} & {*seen["headers"]}
    assert seen["environment"]["NVIDIA_VISIBLE_DEVICES"] == "void"
    assert not any(name.startswith("JUPYTERHUB") for name in seen["environment"])
    with ada.socket("nsys/webrtc/signalling/") as socket:
        socket.send_binary(b"\x00\xff")
        assert socket.recv() == b"\x00\xff"
        socket.send("headers")
        assert hub.token not in socket.recv()
    with pytest.raises(websocket.WebSocketBadStatusException):
        ada.socket("nsys/webrtc/signalling/", header=[], redirect_limit=0)

    (streamer,) = streamers(engine)
    host = streamer.attrs["HostConfig"]
    assert not (host["Privileged"] or host["PortBindings"] or host["Binds"])
    streamer.kill()
    eventually(lambda: ada.request("GET", "nsys/").ok)
    assert streamers(engine) != [streamer]
    ada.stop()
    assert streamers(engine) == []


def test_a_streamer_stays_while_watched_and_no_longer(engine, repository, run_hub):
    hub = run_hub(repository, "docker", config="c.Streamers.idle_timeout = 3")
    ada = hub.server("ada").start(tutorial="vectors")
    eventually(lambda: ada.request("GET", "nsys/").ok)
    with ada.socket("nsys/signalling/") as socket:
        time.sleep(10)
        socket.send("still there")
        assert socket.recv() == "still there"
    eventually(lambda: not streamers(engine))


@pytest.mark.parametrize(
    ("image", "cause"),
    [("127.0.0.1:1/none", "download the image"), (images.TUTORIAL, "entrypoint ran")],
)
def test_a_streamer_that_cannot_start_says_why(engine, repository, run_hub, image, cause):
    overrides = {"vectors": {"streamers": {"nsys": image}}}
    hub = run_hub(repository, "docker", config=f"c.Catalog.overrides = {overrides}")
    response = hub.server("ada").start(tutorial="vectors").request("GET", "nsys/")
    assert response.status_code == 502
    assert cause in response.text
