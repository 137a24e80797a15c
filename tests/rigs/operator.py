"""An admin, at the operator's page and its API."""

from playwright.sync_api import expect

from .classes import Caller
from .hub import ANSWER_AT_ONCE

ADMIN = f'{ANSWER_AT_ONCE}\nc.Authenticator.admin_users = {{"root"}}\n'


def operator_api(hub, method, path="", **body):
    response = Caller(hub).request(method, f"api/operator{path}", body or None)
    assert response.ok, response.text
    return response.json()


class OperatorPage:
    def __init__(self, person, hub):
        """Log in as the admin, and follow the link from the hub's home page."""
        self.page, self.photograph = person.page, person.photograph
        self.dialog = self.page.locator("dialog[open]")
        self.errors = []
        person.log_in(f"{hub.url}hub/home", "root")
        self.page.get_by_role("link", name="Operator").click()
        self.page.on("pageerror", lambda error: self.errors.append(error))

    def __getitem__(self, name):
        return self.page.locator(f"#ach-{name}")

    def card(self, uuid):
        return self.page.locator(f"[data-gpu='{uuid}']")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def confirm(self):
        self.dialog.locator("[name=accept]").click()
        expect(self.dialog).to_have_count(0)

    def set_budget(self, kind, name, hours):
        self.button("Set a budget…").click()
        self.dialog.locator("[name=kind]").select_option(kind)
        self.dialog.get_by_label("Name").fill(name)
        self.dialog.get_by_label("GPU-hours").fill(str(hours))
