"""People who use a hub's classes: by token, by cookie, and at the board."""

import re

import requests
from playwright.sync_api import expect

from ach_hub.classes.model import Class
from ach_hub.launch.image import Image

from .needs import eventually

OWN_LOGINS = 'del c.JupyterHub["authenticator_class"]'
CLASS = Class("c", "C", "courses", "vectors", "CODE", ("",), (Image("image", "pin"),))


class Caller:
    """Someone with a token. With no name, it is the admin's."""

    def __init__(self, hub, name=None):
        self.hub, self.name, self.token = hub, name, hub.token
        if name:
            self.token = hub.request("POST", f"{hub.server(name).account}/tokens").json()["token"]

    def request(self, method, path, body=None, **options):
        path = f"services/ach/{path}"
        return self.hub.request(
            method, path, self.token, json=body, allow_redirects=False, **options
        )

    def __call__(self, method, path, **body):
        response = self.request(method, f"api/classes{path}", body or None)
        assert response.ok, response.text
        return response.json()

    def refusal(self, method, path, **body):
        response = self.request(method, f"api/classes{path}", body or None)
        assert not response.ok, response.text
        return f"{response.status_code} {response.json()['message']}"

    def create(self, name, **settings):
        return self("POST", "", name=name, **{"tutorial": "vectors"} | settings)

    def paste(self, url, **more):
        """What the hub finds in a repository, once it has read it."""
        response = self.request("POST", "api/repositories", {"url": url, **more})
        assert response.ok, response.text

        def read():
            look = self.request("GET", f"api/repositories/{response.json()['name']}").json()
            return look["state"] in ("ready", "failed") and look

        return eventually(read, 300)

    def erase(self, name):
        """Delete an ended class for good."""
        self("DELETE", f"/{name}", confirm=name)
        response = self.request("DELETE", f"api/deleted-classes/{name}", {"confirm": name})
        assert response.ok, response.text

    def join(self, class_):
        return self.request("GET", f"join/{class_['code']}")

    def rows(self, name):
        return {row["name"]: row for row in self("GET", f"/{name}/board")["learners"]}

    def wait_for(self, name, **states):
        def reached():
            rows = self.rows(name)
            return all(rows[user]["state"] == state for user, state in states.items()) and rows

        return eventually(reached, 120, what=states)


def log_in(hub, user, password, link=None):
    """The response to the login form, with no redirect followed."""
    browser = requests.Session()
    page = browser.get(link or f"{hub.url}hub/login")
    form = {"username": user, "password": password, "_xsrf": browser.cookies["_xsrf"]}
    response = browser.post(page.url, data=form, allow_redirects=False)
    response.browser = browser
    return response


def greeted_logins(hub):
    return dict(re.findall(r"as (\w+) with the password (\w+)", hub.log))


class Board:
    def __init__(self, page):
        self.page = page
        self.dialog = page.locator("dialog[open]")
        self.queue = page.locator("#ach-needs li")

    def tab(self, name):
        """Go to one of the board's tabs, and return what it shows."""
        shown = self.page.locator(f"[data-tab={name.lower()}]")
        if not shown.is_visible():
            self.page.locator("#ach-tabs").get_by_role("link", name=name).click()
        expect(shown).to_be_visible()
        return shown

    @property
    def lessons(self):
        return self.tab("Lessons").locator("#ach-lessons")

    def row(self, name):
        return self.tab("Learners").locator(f"tr[data-learner='{name}']")

    def square(self, name, column):
        """A learner's square in the grid of exercises. Columns count from 0."""
        return self.tab("Room").locator(f"tr[data-name='{name}'] td").nth(column)

    def shows(self, **texts):
        for name, text in texts.items():
            expect(self.row(name)).to_contain_text(text)

    def control(self, label):
        """A button or link. One that is out of sight is sought in its tab and its menu."""
        page = self.page
        expect(page.locator("#ach-about:empty")).to_have_count(0)  # The board has been drawn.
        controls = page.locator("button, a").and_(page.get_by_text(label, exact=True))
        in_sight = controls.locator("visible=true")
        if not in_sight.count():
            here = page.locator("header, [data-tab]:visible").locator(controls)
            control = (here if here.count() else controls).last
            if tab := control.evaluate("each => each.closest('[data-tab]')?.dataset.tab"):
                self.tab(tab)
            menu = control.locator("xpath=ancestor::*[@class='dropdown']/button")
            if menu.count():
                menu.click()
        return in_sight.first

    def open(self, act):
        self.control(f"{act}…").click()
        return self.dialog

    def confirm(self):
        self.dialog.locator("[name=accept]").click()
        expect(self.dialog).to_have_count(0)

    def do(self, act, only=None):
        if only:
            self.row(only).get_by_role("checkbox").check()
        self.open(act)
        self.confirm()
        if only:
            self.row(only).get_by_role("checkbox").uncheck()

    def download(self, link):
        with self.page.expect_download() as download:
            link.click()
        return download.value.path()


def names(class_):
    return [learner["name"] for learner in class_["learners"]]


def slips(owner, name):
    return {each["name"]: each["password"] for each in owner("GET", f"/{name}/logins")["logins"]}


def report(server, path, **step):
    body = {"steps": [{"path": path, "cells": 2, **step}]}
    return server.request("POST", "ach/api/progress", json=body).json()["class"]
