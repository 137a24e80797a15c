"""A class on a hub that gives each user a domain."""

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Board
from ..rigs.repository import LESSON

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CONFIG = """
import sys
c.JupyterHub.subdomain_host = "http://hub.localhost:" + sys.argv[sys.argv.index("--port") + 1]
c.Classes.instructors = ["grace"]
"""


def test_a_learner_joins_and_is_helped_on_their_own_domain(repository, run_hub, learner):
    hub = run_hub(repository, "local", config=CONFIG)
    home, page, board = f"hub.localhost:{hub.port}", learner.page, Board(learner.page)
    hub.run(
        "class",
        "create",
        "monday",
        "--tutorial",
        "vectors",
        "--instructor",
        "grace",
        "--state-dir",
        hub.state,
    )
    learner.log_in(f"http://{home}/", "grace")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="monday").click()
    expect(page.locator("#ach-code")).to_be_visible()

    ada = learner.classmate()
    code = page.locator("#ach-code").inner_text()
    ada.log_in(f"http://{home}/join/{code}?lesson={LESSON}", "ada")
    ada.sees_heading("Adding")
    assert ada.page.url.startswith(f"http://ada.{home}/")
    ada.panel.get_by_role("button", name="Raise my hand").click()
    board.shows(ada="Hand up")
    page.get_by_role("button", name="Help ada").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open their server").click()
    expect(opened.value.frame_locator("iframe").locator("#ach-panel")).to_contain_text("Adding")
