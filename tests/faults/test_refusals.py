import contextlib

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Caller
from ..rigs.hub import is_closed
from ..rigs.needs import eventually
from ..rigs.repository import LESSON

FULL_WHILE_THERE = """
import os, sqlite3
from jupyterhub.handlers.base import BaseHandler
stock = BaseHandler.get_current_user
def get_current_user(handler):
    if os.path.exists("full"):
        raise sqlite3.OperationalError("database or disk is full")
    return stock(handler)
BaseHandler.get_current_user = get_current_user
"""


def test_a_token_works_again_as_soon_as_the_hubs_database_does(repository, run_hub):
    hub = run_hub(repository, "local", config=FULL_WHILE_THERE)
    ada, token = hub.server("ada").start(tutorial="vectors"), Caller(hub, "ada").token

    def answers():
        paths = (f"{ada.path}api/contents", "services/ach/api/classes")
        return [hub.request("GET", path, token).status_code for path in paths]

    (hub.folder / "full").touch()
    assert answers() == [403, 403]
    (hub.folder / "full").unlink()
    assert answers() == [200, 200]


def test_a_login_outlasts_a_full_disk_and_a_restart_and_dies_with_its_token(repository, run_hub):
    hub = run_hub(repository, "local", config=FULL_WHILE_THERE)
    ada = hub.server("ada").start(tutorial="vectors")
    token, other = Caller(hub, "ada").token, Caller(hub, "ada").token
    kernel = ada.request("POST", "api/kernels", json={}).json()["id"]
    terminal = ada.request("POST", "api/terminals").json()["name"]

    def answers(token):
        paths = (f"{ada.path}api/contents", "services/ach/api/classes")
        return [hub.request("GET", path, token).status_code for path in paths]

    def refusals():
        return hub.log.count("403 GET /hub/api/user ")

    assert answers(token) == [200, 200]
    hub.halt()
    hub.start()
    with contextlib.ExitStack() as stack:

        def socket(path, token):
            return stack.enter_context(ada.socket(path, header=[f"Authorization: token {token}"]))

        paths = (f"api/kernels/{kernel}/channels", f"terminals/websocket/{terminal}")
        sockets = [socket(path, token) for path in (*paths, "api/events/subscribe")]
        spared = socket(paths[1], other)

        assert answers(token) == [200, 200]
        (hub.folder / "full").touch()
        eventually(lambda: (answers(token) == [200, 200] or pytest.fail("out")) and refusals() > 1)
        (hub.folder / "full").unlink()

        name = hub.request("GET", "hub/api/user", token).json()["token_id"]
        assert hub.request("DELETE", f"{ada.account}/tokens/{name}").ok
        assert all(map(is_closed, sockets))
        assert answers(token) == [403, 403] and answers(other) == [200, 200]
        spared.send('["stdin", "echo $((6 * 7))spared\\n"]')
        eventually(lambda: "42spared" in spared.recv())


@pytest.mark.browser
def test_a_tab_that_was_logged_out_saves_once_another_has_logged_in(repository, run_hub, learner):
    """A refusal clears the server's cookie, and a reload would cost the unsaved edit."""
    hub, page = run_hub(repository, "local"), learner.page
    ada = hub.server("ada").start(tutorial="vectors")
    learner.log_in(f"{hub.url}{ada.path}lab/tree/{LESSON}", "ada")
    learner.type_in("TODO", "unsaved")
    page.context.clear_cookies(name="jupyterhub-user-ada")
    assert page.request.get(f"{hub.url}{ada.path}api/contents").status == 403
    with page.context.new_page() as other:
        other.goto(f"{hub.url}{ada.path}lab/workspaces/other")
        expect(other.locator("#ach-panel")).to_contain_text("Vectors")
    learner.save()
    assert ada.sources(LESSON)[1].endswith("unsaved")
