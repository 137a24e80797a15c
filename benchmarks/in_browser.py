"""A learner in Chromium with an empty cache, from a click to a lesson whose kernel is ready."""

import sys
import time
from dataclasses import dataclass

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from tests.rigs.browser import chromium

WIFI = {  # 10 Mbit/s, and 100 ms for a round trip
    "offline": False,
    "latency": 100,
    "downloadThroughput": 10e6 / 8,
    "uploadThroughput": 10e6 / 8,
}
SYLLABUS_IS_OPEN = """() => document.querySelector(".jp-NotebookPanel table")
  && !document.querySelector("#jupyterlab-splash:not(.splash-fade)")"""
IDLE_LESSON = """() => document.title.includes("01__numpy")
  && document.querySelector(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-CodeCell")
  && document.querySelector("#jp-main-statusbar")?.textContent.includes("| Idle")"""


@dataclass(frozen=True)
class Visit:
    seconds: float
    requests: int  # that the cache didn't answer
    megabytes: float


def visit(hub_url: str, name: str, link: str, by_syllabus: bool, on_wifi: bool = False) -> Visit:
    """If `by_syllabus`, the link opens a syllabus, and the learner clicks its first lesson."""
    with chromium() as learner:
        page, sizes = learner.page, []
        learner.log_in(f"{hub_url}hub/token", name)
        page.wait_for_load_state()
        tools = page.context.new_cdp_session(page)
        tools.send("Network.enable")
        tools.on("Network.loadingFinished", lambda done: sizes.append(done["encodedDataLength"]))
        if on_wifi:
            tools.send("Network.emulateNetworkConditions", WIFI)
        began = time.monotonic()
        page.goto(link, wait_until="commit")
        try:
            if by_syllabus:
                page.wait_for_function(SYLLABUS_IS_OPEN, polling=50)
                learner.panel.locator(".ach-lesson").first.dispatch_event("click")
            page.wait_for_function(IDLE_LESSON, polling=50)
        except BrowserTimeout:
            shown = " ".join(page.locator("body").inner_text().split())
            sys.exit(f"{name} is stuck at {page.url}: {shown[-500:]}")
        result = Visit(time.monotonic() - began, sum(map(bool, sizes)), sum(sizes) / 1e6)
        expect(learner.notebook.locator("h1, h2").first).to_contain_text("NumPy")
    return result
