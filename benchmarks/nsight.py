"""Seconds from a double-click on a report to its picture. It needs what the Docker tests need.

python -m benchmarks.nsight
"""

import base64
import bisect
import contextlib
import io
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from ach_hub.hub.proxy import proxy_command
from tests.rigs import images, nsight
from tests.rigs.browser import chromium
from tests.rigs.engine import Engine, exclusive_use
from tests.rigs.hub import Hub
from tests.rigs.needs import eventually
from tests.rigs.repository import Repository, course

AIMS = {"cold": 10.0, "warm": 2.0}
SETTLE_SECONDS = 4

# Reading a picture is slow, so the page keeps each new one with its time, to be read afterwards.
FILM = """() => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 900, height: 300 });
  window.film = [];
  addEventListener("dblclick", () => (film = [], window.clicked = performance.now()), true);
  setInterval(() => {
    const tab = document.querySelector(".ach-nsight");
    const inside = tab?.querySelector("iframe")?.contentDocument;
    if (!inside || tab.querySelector(".ach-nsight-cover")) return;
    for (const each of inside.querySelectorAll("video, canvas")) {
      if (each.checkVisibility() && (each.videoWidth || each.width) > 900) {
        canvas.getContext("2d").drawImage(each, 0, 0);
        const picture = canvas.toDataURL("image/jpeg", 0.95);
        if (picture !== film.at(-1)?.[1]) film.push([performance.now() - clicked, picture]);
        return;
      }
    }
  }, 150);
}"""

BARE_GUI = """Xvfb :1 -screen 0 1280x720x24 & export DISPLAY=:1 NV_AGORA_FORCE_BREAKPAD=-1
cd /opt; python3 -c 'from desktop import *; answer_first_run_questions(Path.home(), "/")'
until xdotool getdisplaygeometry; do sleep 0.05; done
openbox & ncu-ui --no-splash &
until xdotool search --onlyvisible --name Nsight; do sleep 0.15; done"""


def seconds_to_picture(tab: nsight.Tab, report: str, kernel: str) -> float:
    tab.double_click(report)
    eventually(lambda: tab.page.evaluate("film.length"))
    tab.page.wait_for_timeout(1000 * 2 * SETTLE_SECONDS)
    film = tab.page.evaluate("film")

    def shows_it(still: tuple[float, str]) -> bool:
        return kernel in nsight.read(base64.b64decode(still[1].partition(",")[2]))

    first = bisect.bisect_left(film, True, key=shows_it)
    if first == len(film):
        sys.exit(f"{report} was never shown.")
    return float(film[first][0]) / 1000


def measure(
    engine: Any, scratch: Path, reports: dict[str, bytes], turn: str, rounds: int
) -> dict[str, float]:
    repository = Repository(scratch / turn / "courses", course(image=images.TUTORIAL))
    config = f"c.Streamers.image, c.Turn.mode = {images.OWN_STREAMER!r}, {turn!r}"
    arguments = ["--repo", repository, "--backend", "docker"]
    times: dict[str, list[float]] = {"cold": [], "warm": [], "gui_alone": []}
    with Hub(scratch / turn, *arguments, config=config) as hub, chromium() as learner:
        server = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
        for name, data in reports.items():
            server.write(f"{nsight.NOTEBOOKS}/{name}", data)
        nsight.enter(learner, hub, "ada")
        learner.page.evaluate(FILM)
        tab = nsight.Tab(learner, "ncu")
        for _ in range(rounds):
            time.sleep(SETTLE_SECONDS)
            began = time.monotonic()
            engine.containers.run(
                images.OWN_STREAMER, entrypoint=["timeout", "60", "sh", "-c", BARE_GUI], remove=True
            )
            times["gui_alone"].append(time.monotonic() - began)
            times["cold"].append(seconds_to_picture(tab, "edges.ncu-rep", "Sobel"))
            times["warm"].append(seconds_to_picture(tab, "constant.ncu-rep", "addCons"))
            tab.label.locator(".lm-TabBar-tabCloseIcon").click()
            nsight.streamers(engine)[0].remove(force=True)
    return {name: statistics.median(each) for name, each in times.items()}


@click.command()
@click.option("--rounds", default=3, show_default=True)
def main(rounds: int) -> None:
    os.environ["DOCKER_HOST"] = Engine.url
    proxy_command()
    with exclusive_use(), tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        images.build_stale({images.OWN_STREAMER})
        reports = nsight.real_reports(scratch)
        with Engine() as engine, engine.network(), contextlib.redirect_stdout(io.StringIO()):
            results = {
                transport: measure(engine.client, scratch, reports, turn, rounds)
                for transport, turn in (("webrtc", "shared"), ("websocket", "off"))
            }
    for each in results.values():
        each["cold_to_gui_alone"] = each["cold"] / each["gui_alone"]
    click.echo(json.dumps(results, indent=1))
    sys.exit(any(each[name] > aim for each in results.values() for name, aim in AIMS.items()))


if __name__ == "__main__":
    main()
