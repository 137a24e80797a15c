"""An Nsight tab as a learner uses it, and the real Nsight Compute behind it."""

import io
import subprocess
import sys
import time
from functools import partial

from PIL import Image, ImageOps, ImageStat
from playwright.sync_api import Error, expect

from . import images
from .engine import CACHE, STANDINS
from .needs import eventually, program

NOTEBOOKS = "tutorials/vectors/notebooks"

# The stand-in for NVIDIA's streamers, as the newer ones are. Mark a test `image(NEWER_STREAMER)`.
NEWER_STREAMER = "ach-test/nsight-streamer-ncu:2026.2.1"
images.ON_DEMAND.add(NEWER_STREAMER)
images.RECIPES[NEWER_STREAMER] = (
    images.RECIPES[images.STREAMER][0],
    partial(
        images.build,
        tag=NEWER_STREAMER,
        context=STANDINS / "streamer_image",
        base=images.TUTORIAL,
        arguments={"RELEASE": "2026.2"},
    ),
)

# Docker's NAT can make Chromium call a relay candidate "prflx", but it keeps its relayProtocol.
THROUGH_THE_RELAY = {"relayed": "tcp", "via": "turn:127.0.0.1:3478?transport=tcp"}
VIDEO = """async () => {
  for (const peer of peers) {
    const stats = new Map((await peer.getStats()).entries());
    const all = [...stats.values()];
    const video = all.find(each => each.type === "inbound-rtp" && each.framesDecoded > 0);
    const pair = stats.get(all.find(each => each.type === "transport")?.selectedCandidatePairId);
    if (video && pair) {
      const { relayProtocol, url } = stats.get(pair.localCandidateId);
      return { relayed: relayProtocol, via: url };
    }
  }
}"""


class Tab:
    def __init__(self, learner, tool):
        self.learner, self.page = learner, learner.page
        self.node = self.page.locator(f"#ach-streamer-{tool}")
        self.label = self.page.locator(f".lm-TabBar-tab[data-id=ach-streamer-{tool}]")
        self.frame = self.node.locator("iframe")
        self.alert = self.node.get_by_role("alert")
        self.warning = self.node.locator(".ach-nsight-warning")

    def double_click(self, name):
        listing = self.page.locator(".jp-DirListing-content")
        if not listing.is_visible():
            self.page.locator(".lm-TabBar-tab[data-id=filebrowser]").click()
        listing.get_by_text(name, exact=True).dblclick()

    def press(self, button):
        self.node.get_by_role("button", name=button).click()

    def inside(self, script):
        """None while there is no page to ask."""
        try:
            return self.frame.element_handle(timeout=500).content_frame().evaluate(script)
        except (Error, AttributeError):
            return None

    def video(self):
        """How decoded frames have come, once some have."""
        video = eventually(lambda: self.inside(VIDEO), what="a decoded frame")
        expect(self.node.locator(".ach-nsight-cover")).to_be_hidden()
        return video

    def shows(self, text):
        """Frames can decode behind a notice, so read the screenshot."""
        deadline, seen = time.monotonic() + 60, ""
        while text not in seen:
            assert time.monotonic() < deadline, f"{text!r} is not in {seen.split()}"
            seen = read(self.node.locator(".ach-nsight-stage").screenshot())


def read(screenshot):
    """Tesseract wants large dark letters."""
    picture, enlarged = Image.open(io.BytesIO(screenshot)).convert("L"), io.BytesIO()
    if ImageStat.Stat(picture).mean[0] < 128:
        picture = ImageOps.invert(picture)
    ImageOps.scale(picture, 2.5).save(enlarged, "bmp")
    command = ["env", "OMP_THREAD_LIMIT=1", program("tesseract"), "-", "-", "--psm", "11"]
    return subprocess.run(command, input=enlarged.getvalue(), capture_output=True).stdout.decode()


def enter(learner, hub, user):
    """Log in to a server that is running, with the file browser in the lessons' folder."""
    learner.log_in(f"{hub.url}hub/login", user)
    learner.sees_heading("Back & Forth")


def streamers(engine, user=None):
    labels = ["ach-hub.streamer", *([f"ach-hub.user={user}"] if user else [])]
    return engine.containers.list(all=True, ignore_removed=True, filters={"label": labels})


def installed():
    """Folders for PATH that hold Selkies and Nsight Compute, as an operator would install them."""
    nsight, selkies = CACHE / "nsight", CACHE / "selkies"
    if not (nsight / "bin/ncu").exists():
        create = ["create", "-qy", "-p", nsight, "-c", "conda-forge", "nsight-compute=2026.1"]
        subprocess.run([program("micromamba"), *create], check=True)
    if not (selkies / "bin/selkies").exists():
        subprocess.run([sys.executable, "-m", "venv", selkies], check=True)
        subprocess.run([selkies / "bin/pip", "install", "-q", "selkies==2.1.*"], check=True)
    return nsight / "bin", selkies / "bin"


def real_reports(scratch):
    """NVIDIA's samples, from the package, and a timeline that needs no GPU to record."""
    package = installed()[0].parent
    (nsys,) = package.glob("nsight-compute*/host/target-*/nsys")
    options = ["--sample=none", "--cpuctxsw=none", "-t", "osrt", "-o", scratch / "nap"]
    subprocess.run([nsys, "profile", *options, "sleep", "0.3"], check=True, capture_output=True)
    samples = {
        each.stem: each for each in package.glob("nsight-compute*/extras/samples/*/*.ncu-rep")
    }
    compress = ["--import", samples["sobelFloat"], "--export", scratch / "packed.ncu-repz"]
    subprocess.run([package / "bin/ncu", *compress], check=True, capture_output=True)
    return {
        "packed.ncu-repz": (scratch / "packed.ncu-repz").read_bytes(),
        "edges.ncu-rep": samples["sobelDouble"].read_bytes(),
        "my 2nd (tüned).ncu-rep": samples["transposeCoalesced"].read_bytes(),
        "constant.ncu-rep": samples["addConstDouble3"].read_bytes(),
        "nap.nsys-rep": (scratch / "nap.nsys-rep").read_bytes(),
    }


def xdotool(streamer, words):
    display = {"DISPLAY": ":0", "XAUTHORITY": "/home/ach/.Xauthority"}
    return streamer.exec_run(f"xdotool {words}", environment=display).output.decode()


def ask(server, tool="nsys", **request):
    """The last answer: the streamer is ready, or it says why not."""
    route = f"ach/api/streamers/{tool}"
    reply = server.request("PUT", route, json={"viewer": "test", "take_over": True, **request})
    while reply.ok and not reply.json()["ready"]:
        reply = server.request("GET", f"{route}?viewer=test")
    return reply
