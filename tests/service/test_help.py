"""Help: what an instructor can do, what a learner's page can't, and how access ends."""

import contextlib
import re
import sqlite3
import time

import pytest
import requests
import websocket
from playwright.sync_api import expect

from ..rigs.browser import Learner
from ..rigs.classes import Board, Caller, greeted_logins
from ..rigs.hub import is_closed
from ..rigs.needs import eventually
from ..rigs.repository import LESSON

# It stands for any page of the learner's, and reports what it got of the visitor's.
PRYING = """async hub => {
  const tries = {
    page: async () => (await fetch(`${hub}hub/home`, {credentials: "include"})).text(),
    board: async () => (await fetch(`${hub}services/ach/classes`, {credentials: "include"})).text(),
    parent: () => top.jhdata.xsrf_token,
    cookies: () => Object.getOwnPropertyDescriptor(Document.prototype, "cookie").get.call(document),
    popup: () => open(`${hub}hub/home`).location.href,
    worker: () => navigator.serviceWorker.getRegistrations(),
    leaving: () => (top.location = `${hub}user/hal/api`),
  };
  const got = [];
  for (const [name, attempt] of Object.entries(tries)) {
    try { await attempt(); got.push(name); } catch {}
  }
  return got;
}"""
LURE = '<a href="lure">Plain</a> <a href="lure" target="_blank">New tab</a>'
ROUND_THE_GUARD = {
    "user/hal/api": "Shift+Enter",
    "%75ser/hal/api": "Control+Enter",
    "/x/user/hal/api": "Shift+Enter",
    "hub/login?next=/user/hal/api": "Shift+Enter",
}


@pytest.fixture(scope="module")
def hal(hub, owner):
    owner.create("help", roster=["hal"], gpus=0, instructors=["instructor", "rival"])
    server = hub.server("hal").start(**{"class": "help"})
    eventually(lambda: server.get("ach/api/status") and owner.rows("help")["hal"]["joined"])
    yield server
    server.stop()


def visit(caller):
    """The address of the tunnel."""
    page = caller.request("GET", caller("POST", "/help/visits/hal")["url"].split("/ach/")[1])
    return caller.hub.url + re.search(r'data-root="/([^"]+)"', page.text)[1]


def terminal(tunnel):
    name = requests.post(f"{tunnel}api/terminals").json()["name"]
    url = f"ws{tunnel.removeprefix('http')}terminals/websocket/{name}"
    return contextlib.closing(websocket.create_connection(url, timeout=60))


def help_tokens(hub):
    tokens = hub.request("GET", "hub/api/users/hal/tokens").json()["api_tokens"]
    return [token for token in tokens if token["note"].startswith("Help")]


@pytest.mark.browser
def test_an_instructor_works_in_a_learners_lab_whose_pages_get_nothing_of_theirs(
    hub, owner, hal, learner
):
    hal.request("POST", "ach/api/progress", json={"steps": [{"path": LESSON, "cells": 2}]})
    page, password = learner.page, greeted_logins(hub)["instructor"]
    learner.log_in(f"{hub.url}services/ach/classes/help", "instructor", password)
    Board(page).row("hal").get_by_role("button", name="Help hal").click()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open their server").click()
    tab, errors = popup.value, []
    tab.on("pageerror", lambda error: errors.append(error.stack))
    lab = tab.frame_locator("iframe")

    expect(lab.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    cell = lab.locator(".jp-CodeCell", has_text="TODO").first
    cell.locator(".cm-content").click()
    tab.keyboard.press("Control+End")
    tab.keyboard.insert_text("\nprint('helped', 6 * 7)")
    tab.keyboard.press("Control+Enter")
    expect(cell).to_contain_text("helped 42")
    tab.keyboard.press("Control+s")
    eventually(lambda: tab.title() and "helped" in hal.sources(LESSON)[1])
    Learner(tab).photograph("class-help")
    lab.get_by_role("menuitem", name="File").click()
    for item in ("New", "Terminal"):
        lab.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()
    lab.locator(".jp-Terminal .xterm-screen").click()
    tab.keyboard.type("touch $ACH_WORKSPACE/typed\n")
    eventually(lambda: tab.title() and hal.request("GET", "api/contents/typed").ok)
    with tab.expect_download() as download:
        lab.get_by_role("button", name="Download my work").click()
    assert download.value.suggested_filename == "vectors.zip"
    assert not errors

    frame = tab.frames[1]
    assert frame.evaluate(PRYING, hub.url) == []
    # Nor does it get out by leading its frame to the server's own address, or by opening a tab.
    own = f"{hub.url}user/hal/lure"
    tab.route(own, lambda route: route.fulfill(content_type="text/html", body=LURE))
    with frame.expect_navigation():
        frame.evaluate("url => { location = url }", own)
    assert frame.evaluate(PRYING, hub.url) == []
    lab.get_by_text("New tab").click()
    assert tab.url.endswith("/classes/help/help/hal") and len(page.context.pages) == 2
    # Nor by a link under the instructor's fingers, which opens a tab with no sandbox.
    link = lab.get_by_text("Plain")
    for path, keys in ROUND_THE_GUARD.items():
        link.evaluate("(link, href) => { link.href = href }", hub.url + path)
        with page.context.expect_page() as opened:
            link.press(keys)
        expect(opened.value.get_by_role("heading")).to_have_text("Not opened")
        opened.value.close()

    tab.get_by_role("button", name="Done").click()
    expect(tab.get_by_role("status")).to_contain_text("This visit is over")
    expect(Board(page).row("hal")).not_to_contain_text("Done")
    tab.close()
    page.goto(f"{hub.url}user/hal/api")
    expect(page.get_by_role("heading")).to_have_text("Not opened")
    # The guard is not in the way of the instructor's own server, nor of the browser's next user.
    page.goto(f"{hub.url}user/instructor/")
    expect(page.locator("main, .container").first).to_contain_text("Server not running")
    page.goto(f"{hub.url}hub/logout")
    password = hub.run("login", "hal", "--state-dir", hub.state).split()[-1]
    learner.log_in(f"{hub.url}user/hal/lab", "hal", password)
    expect(learner.panel).to_contain_text("Vectors")
    # That the prying would have worked outside the frame.
    assert {"page", "cookies"} <= {*page.evaluate(PRYING.replace("leaving: ", "// "), hub.url)}


@pytest.mark.browser
def test_a_browser_that_refuses_the_guard_opens_nothing_unasked(hub, owner, hal, learner):
    page, password = learner.page, greeted_logins(hub)["instructor"]
    page.add_init_script("ServiceWorkerContainer.prototype.register = () => Promise.reject()")
    url = Caller(hub, "instructor")("POST", "/help/visits/hal")["url"]
    learner.log_in(hub.url + url.lstrip("/"), "instructor", password)
    anyway = page.get_by_role("button", name="open it anyway")
    expect(anyway).to_be_visible()
    assert page.locator("iframe").get_attribute("src") is None
    learner.photograph("class-help-unguarded")
    anyway.click()
    expect(page.locator("iframe")).to_have_attribute("src", re.compile("/lab/"))
    owner("DELETE", "/help/visits/hal")
    expect(page.get_by_role("status")).to_contain_text("This visit is over")


def test_done_ends_access_at_once_and_closes_sockets(hub, owner, hal):
    tunnel = visit(owner)
    assert requests.get(f"{tunnel}ach/api/session").json()["visiting"]
    assert not hub.request("GET", f"{hal.path}api/contents", owner.token).ok
    big = {"type": "file", "format": "text", "content": "x" * 5_000_000}
    assert requests.put(f"{tunnel}api/contents/big.txt", json=big).ok
    assert requests.get(f"{tunnel}files/big.txt").text == big["content"]
    with terminal(tunnel) as socket:
        owner("DELETE", "/help/visits/hal")
        assert requests.get(f"{tunnel}api/contents").status_code == 410
        assert is_closed(socket)
    assert not help_tokens(hub) and not owner.rows("help")["hal"]["visitors"]
    assert visit(owner) != tunnel
    owner("DELETE", "/help/visits/hal")


@pytest.mark.parametrize("cause", ["the hour", "a dead login", "dismissal"])
def test_access_ends_by_itself(hub, owner, hal, cause):
    rival = Caller(hub, "rival")
    tunnel = visit(rival)
    with terminal(tunnel) as socket:
        if cause == "the hour":
            with contextlib.closing(sqlite3.connect(hub.state / "ach.sqlite")) as db, db:
                db.execute("UPDATE visits SET until = ?", [time.time()])
        elif cause == "a dead login":
            token = hub.request("GET", "hub/api/user", rival.token).json()["token_id"]
            assert hub.request("DELETE", f"hub/api/users/rival/tokens/{token}").ok
        else:
            owner("PATCH", "/help", instructors=["owner", "instructor"])
        assert is_closed(socket)
    assert requests.get(f"{tunnel}api/contents").status_code == 410
    eventually(lambda: not help_tokens(hub) and not owner.rows("help")["hal"]["visitors"])


def test_a_share_that_the_last_release_left_is_revoked(hub, owner, hal):
    assert hub.request("POST", "hub/api/shares/hal/", json={"user": "owner"}).ok
    with contextlib.closing(sqlite3.connect(hub.state / "ach.sqlite")) as db, db:
        (seat,) = db.execute("SELECT id FROM seats WHERE user = 'hal'").fetchone()
        row = [seat, "help", "hal", "", "owner", time.time() + 3600]
        db.execute("INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?)", row)
    eventually(lambda: not hub.request("GET", "hub/api/shares/hal/").json()["items"])


@pytest.mark.kubernetes
def test_a_visit_reaches_a_pod(namespace, repository, run_hub):
    hub = run_hub(repository, "kubernetes", config="c.Classes.instructors = ['grace']")
    grace = Caller(hub, "grace")
    grace.create("help", roster=["hal"], gpus=0)
    hal = hub.server("hal").start(**{"class": "help"})
    eventually(lambda: hal.get("ach/api/status") and grace.rows("help")["hal"]["joined"])
    with terminal(visit(grace)) as socket:
        grace("DELETE", "/help/visits/hal")
        assert is_closed(socket)
