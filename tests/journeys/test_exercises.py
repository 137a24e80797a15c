"""A learner works through the sample's first lesson in a class, and is told how it goes."""

import pytest
from playwright.sync_api import expect

from ..rigs.browser import chromium
from ..rigs.checks import CHECKS_ON, CheckedLearner
from ..rigs.classes import Caller
from ..rigs.hub import Hub

pytestmark = pytest.mark.browser

LESSON = "tutorials/array-computing/notebooks/arrays/01__thinking_in_arrays.ipynb"


def test_a_learner_is_told_at_each_exercise_how_it_stands(tmp_path):
    with Hub(tmp_path, "--backend", "local", config=CHECKS_ON) as hub, chromium() as browser:
        settings = {"tutorial": "array-computing", "lessons": [LESSON], "gpus": 0}
        class_ = Caller(hub).create("arrays", hold_solutions=True, **settings)
        ada = CheckedLearner(browser.page)
        ada.enter(hub, "ada", class_)
        ada.open("Thinking in Arrays")
        tally, next_ = ada.panel.locator(".ach-tally"), ada.panel.get_by_text("Next exercise")
        expect(tally).to_contain_text("0 of 3 right")
        ada.is_idle()

        next_.click()
        expect(ada.verdict("def distances")).to_contain_text("Run the cell to check your answer.")
        ada.write("def distances", "def distances(x, y):\n    return np.hypot(x, y)[:, None]")
        ada.menu("Run", "Run All Cells")
        expect(ada.verdict("def distances")).to_contain_text("Not yet.", timeout=180_000)
        expect(ada.page.locator(".ach-announcements")).to_contain_text("lose the loop: Not yet.")
        ada.cell("def distances").locator(".cm-content").click()
        ada.photograph("exercise-wrong")

        ada.write("def distances", "def distances(x, y):\n    return np.hypot(x, y)")
        expect(ada.verdict("def distances")).to_contain_text("Edited.")
        ada.page.keyboard.press("Shift+Enter")
        expect(ada.verdict("def distances")).to_contain_text("Waiting for another cell.")
        ada.page.keyboard.press("Shift+Enter")
        expect(ada.verdict("def distances")).to_contain_text("Right.")
        expect(tally).to_contain_text("1 of 3 right")
        ada.save()

        saved = hub.server("ada").get(f"api/contents/{LESSON}")["content"]
        code = [cell for cell in saved["cells"] if cell["cell_type"] == "code"]
        counts = sorted(cell["execution_count"] for cell in code)
        assert counts == [1, 2, 3, *range(6, len(code) + 3)]  # The checks took no number.
        assert {key for cell in code for key in cell["metadata"]} <= {
            "trusted",
            "execution",
        }  # Lab's
        assert "Right." not in str(saved)

        ada.page.reload()
        expect(tally).to_contain_text("1 of 3 right")
        next_.click()
        selected = ada.notebook.locator(".jp-Cell.jp-mod-active")
        expect(selected).to_contain_text("def valid_mean")
        expect(selected).to_be_in_viewport()
        ada.photograph("exercise-next")
