"""Updates, originals and downloads, as a learner meets them in Lab."""

import zipfile

import pytest
from playwright.sync_api import expect

from ..rigs.repository import LESSON, adding

pytestmark = pytest.mark.browser


@pytest.fixture
def ada(repository, run_hub, learner):
    """Her server, while she has a lesson open with an answer that she has not saved."""
    hub = run_hub(repository, "local")
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "ada")
    learner.sees_heading("Adding vectors")
    learner.type_in("TODO", "unsaved = 1")
    return hub.server("ada")


def assert_shows_and_saves_both(learner, ada, path):
    expect(learner.notebook).to_contain_text("print('fixed')")
    expect(learner.page.locator(".ach-busy")).to_be_hidden()
    learner.type_in("unsaved = 1", "later = 2")
    learner.save()
    assert ada.sources(path)[1:] == [
        "# TODO: your answer\nunsaved = 1\nlater = 2",
        "print('fixed')",
    ]
    expect(learner.dialog).to_be_hidden()


def test_one_click_applies_an_update_and_keeps_unsaved_edits(ada, repository, learner):
    repository.commit({LESSON: adding("print('fixed')")})
    expect(learner.panel).to_contain_text("The lessons have an update", timeout=120_000)
    learner.photograph("update-ready")
    learner.panel.get_by_role("button", name="Update", exact=True).click()
    expect(learner.dialog).to_contain_text("01__adding.ipynb: updated, with your work kept")
    learner.photograph("update-report")
    learner.dialog.get_by_role("button", name="OK").click()
    expect(learner.panel).not_to_contain_text("The lessons have an update")
    assert_shows_and_saves_both(learner, ada, LESSON)


@pytest.mark.parametrize(
    "path",
    [LESSON, pytest.param(LESSON.replace("01__", "02__"), marks=pytest.mark.slow)],
    ids=["edited", "moved"],
)
def test_an_update_from_elsewhere_keeps_unsaved_edits(ada, repository, learner, path):
    repository.commit({LESSON: None} | {path: adding("print('fixed')")})
    assert ada.request("POST", "ach/api/sync").ok
    assert_shows_and_saves_both(learner, ada, path)
    assert ada.request("GET", f"api/contents/{LESSON}").ok == (path == LESSON)


def test_work_can_be_downloaded_restored_and_got_back(ada, learner):
    panel, dialog = learner.panel, learner.dialog
    with learner.page.expect_download() as download:
        panel.get_by_role("button", name="Download my work").click()
    assert download.value.suggested_filename == "vectors.zip"
    assert b"unsaved = 1" in zipfile.ZipFile(download.value.path()).read(f"vectors/{LESSON}")

    panel.get_by_role("button", name="Restore the original").click()
    for button in ("Restore", "OK"):
        dialog.get_by_role("button", name=button).click()
    expect(learner.notebook).not_to_contain_text("unsaved = 1")
    panel.get_by_role("button", name="Backups").click()
    expect(dialog).to_contain_text("01__adding.ipynb")
    learner.photograph("backups")
    for button in ("Put back", "OK"):
        dialog.get_by_role("button", name=button).click()
    expect(learner.notebook).to_contain_text("unsaved = 1")
