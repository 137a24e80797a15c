"""Chromium, and what a learner does in it."""

import contextlib
import json
import os
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from .needs import program

expect.set_options(timeout=60_000)

NARROW = {"width": 420, "height": 800}
AXE = Path(__file__).parents[2] / "labextension/node_modules/axe-core/axe.min.js"
AUDIT = """async colours => {
  const ours = document.querySelector(".jp-LabShell")
    ? "#ach-panel, .ach-nsight, .ach-page, .jp-Dialog" : "main, dialog, form, #ach-queue";
  if (!document.querySelector(ours)) return [];
  const {violations} = await axe.run(ours, {
    iframes: false,
    runOnly: ["wcag2a", "wcag2aa", "wcag21aa"],
    rules: {"color-contrast": {enabled: colours}},
  });
  return violations.flatMap(({id, nodes}) => nodes.map(
    node => `${id}: ${node.html.slice(0, 120)}: ${node.failureSummary}`.replace(/\\s+/g, " ")));
}"""
RECORD_PEERS = """
window.peers = [];
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...given) { super(...given); peers.push(this); }
};
"""


@contextlib.contextmanager
def chromium():
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"
        ", EXCLUDE 10.99.0.*",
        "--disable-background-networking",
    ]
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        learner = Learner.in_new_profile(browser)
        yield learner
        learner.photograph("last", audited=False)
        browser.close()


class Learner:
    def __init__(self, page):
        self.page = page
        self.panel = page.locator("#ach-panel")
        self.notebook = page.locator(".jp-Notebook:visible")
        self.rendered = page.locator(".ach-page:visible")
        self.dialog = page.locator(".jp-Dialog")
        self.changed_tabs = page.locator(".lm-TabBar-tab.jp-mod-dirty")
        self.toasts = page.locator(".Toastify__toast")

    @classmethod
    def in_new_profile(cls, browser):
        context = browser.new_context(
            viewport={"width": 1280, "height": 800}, ignore_https_errors=True
        )
        context.set_default_timeout(60_000)
        context.add_init_script(RECORD_PEERS)
        return cls(context.new_page())

    def classmate(self):
        return self.in_new_profile(self.page.context.browser)

    def log_in(self, url, user, password="any"):
        if url:
            self.page.goto(url)
        self.page.fill("[name=username]", user)
        self.page.fill("[name=password]", password)
        self.page.click("#login_submit")

    def start(self, tutorial, syllabus):
        self.page.locator(".card", has_text=tutorial).click()
        self.page.locator("fieldset:visible label", has_text=syllabus).click()
        self.page.get_by_role("button", name="Start").click()

    def open(self, lesson):
        self.panel.locator(".ach-lesson", has_text=lesson).first.click()
        self.sees_heading(lesson)

    def sees_heading(self, text):
        expect(self.notebook.or_(self.rendered).locator("h1, h2").first).to_contain_text(text)

    def type_in(self, cell_text, addition):
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
        cell = self.notebook.locator(".jp-CodeCell", has_text=cell_text).first
        cell.locator(".cm-content").click()
        self.page.keyboard.press("Control+End")
        self.page.keyboard.insert_text(f"\n{addition}")
        return cell

    def run(self, cell_text, addition):
        cell = self.type_in(cell_text, addition)
        self.page.keyboard.press("Control+Enter")
        return cell.locator(".jp-OutputArea")

    def save(self):
        with self.page.expect_response(
            lambda r: r.request.method == "PUT" and "/contents/" in r.url
        ):
            self.page.keyboard.press("Control+s")

    def stop(self, hub):
        self.page.goto(f"{hub.url}hub/home")
        self.page.wait_for_function("window._jupyterhub_page_loaded")
        self.page.click("#stop")
        expect(self.page.locator("#stop")).to_be_hidden()

    def photograph(self, name, audited=True):
        """axe must find no fault. With ACH_SCREENSHOTS, it also looks at colours, for a person."""
        page, wide = self.page, self.page.viewport_size
        if audited:
            assert not (faults := self._audit(colours=False)), faults
        if not (folder := os.environ.get("ACH_SCREENSHOTS")):
            return
        for view, size in (("dark", wide), ("narrow", NARROW), ("light", wide)):
            page.emulate_media(color_scheme="dark" if view == "dark" else "light")
            page.set_viewport_size(size)
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(folder, f"{name}-{view}.png"), full_page=True)
            if faults := self._audit(colours=True):
                Path(folder, f"{name}-{view}.txt").write_text("\n".join(faults))

    def _audit(self, colours):
        """Contrast can't be asserted: it is off whenever something fades in."""
        if not AXE.exists():  # scripts/lint installs it.
            assert os.environ.get("CI") != "true", "axe is not installed"
            return []
        return self.page.evaluate(f"{AXE.read_text()};({AUDIT})({json.dumps(colours)})")
