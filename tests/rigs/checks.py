"""A learner whose exercises are checked, in Chromium."""

import json

from playwright.sync_api import expect

from .browser import Learner

CHECKS_ON = "c.Exercises.enabled = True\n"
# The execute requests that Lab sends, as they go on the wire.
RECORD_REQUESTS = """
window.executed = [];
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  const text = typeof data === "string" ? data : new TextDecoder().decode(data);
  if (text.includes('"execute_request"')) {
    executed.push(text.match(/"code":("(\\\\.|[^"\\\\])*")/)[1]);
  }
  return send.call(this, data);
};
"""


class CheckedLearner(Learner):
    def enter(self, hub, user, class_):
        self.page.context.add_init_script(RECORD_REQUESTS)
        self.log_in(f"{hub.url}services/ach/join/{class_['code']}", user)
        expect(self.notebook.locator("h1, h2").first).to_be_visible()
        expect(self.panel.locator(".ach-tally").first).to_be_visible()

    def cell(self, text):
        return self.notebook.locator(".jp-CodeCell", has_text=text).first

    def verdict(self, text):
        return self.cell(text).locator(".ach-verdicts")

    def write(self, text, code):
        self.cell(text).locator(".cm-content").click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(code)

    def execute(self, text, code=None):
        if code:
            self.write(text, code)
        else:
            self.cell(text).locator(".cm-content").click()
        self.page.keyboard.press("Control+Enter")

    def menu(self, name, item):
        self.page.get_by_role("menuitem", name=name, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def is_idle(self):
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("| Idle")

    def executed(self):
        """What Lab has had kernels run since the last call. Arming code is given as "arm"."""
        codes = map(json.loads, self.page.evaluate("executed.splice(0)"))
        return ["arm" if "observe_next" in code else code for code in codes]


def verdicts(server, path):
    return [each["verdict"] for each in server.get("ach/api/exercises")[path]]
