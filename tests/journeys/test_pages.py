"""A learner in a course of pages and source files, with no notebook."""

import pytest
from playwright.sync_api import expect

from ..rigs.labs import OLDER_LABS, config_for_lab
from ..rigs.needs import eventually
from ..rigs.repository import Repository

pytestmark = pytest.mark.browser

ADDING = """\
Adding vectors
==============

Each thread adds :math:`a_i + b_i`. Then go on to :doc:`scaling`.

.. raw:: html

   <img src="none" alt="" onerror="document.title = 'ran'">

.. figure:: grid.svg
   :alt: A grid

.. tabs::

   .. tab:: CUDA

      .. literalinclude:: add.cu

   .. tab:: Fortran

      Use ``do concurrent``.

.. solution::

   One thread for each element.
"""
COURSE = {
    "content/conf.py": "",
    "content/index.rst": "Vectors\n=======\n\n.. toctree::\n\n   adding\n   scaling\n",
    "content/adding.rst": ADDING,
    "content/add.cu": "__global__ void add() {}\n",
    "content/grid.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>',
    "content/scaling.md": "# Scaling\n\n```{note}\nMultiply.\n```\n",
}


@pytest.mark.parametrize("lab", [pytest.param("", id="installed"), OLDER_LABS[0]])
def test_pages_open_rendered_with_their_sources_and_a_terminal(tmp_path, run_hub, learner, lab):
    repository = Repository(tmp_path / "vectors", COURSE)
    hub = run_hub(repository, "local", config=lab and config_for_lab(lab))
    page, shown = learner.page, learner.rendered
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "ada")
    learner.sees_heading("Vectors")
    shown.get_by_role("link", name="Adding vectors").click()
    expect(shown.locator("mjx-container")).to_be_visible()
    expect(shown.get_by_alt_text("A grid")).to_have_js_property("naturalWidth", 40)
    expect(shown.get_by_text("One thread for each element")).to_be_hidden()
    assert "onerror" not in shown.inner_html()
    shown.get_by_role("button", name="Fortran").press("Enter")
    expect(shown.get_by_text("do concurrent")).to_be_visible()
    shown.get_by_role("button", name="CUDA").click()

    shown.get_by_role("link", name="add.cu").click()
    page.locator(".jp-FileEditor .cm-content").click()
    page.keyboard.insert_text("// mine")
    learner.save()
    learner.open("Adding vectors")
    expect(shown).to_contain_text("// mine")
    page.locator(".jp-Toolbar:visible").get_by_role("button", name="Terminal").click()
    expect(page.locator(".jp-Terminal textarea")).to_be_focused()
    page.keyboard.type("git commit -qam Mine && git log -1 --format=%an > author\n")
    ada = hub.server("ada")
    eventually(lambda: ada.request("GET", "files/content/author").text == "ada\n")
    expect(shown).to_be_visible()
    learner.photograph("page")

    repository.commit({"content/adding.rst": ADDING.replace("Each thread", "Every thread")})
    learner.panel.get_by_role("button", name="Check for updates").click()
    learner.dialog.get_by_role("button").last.click()
    expect(shown).to_contain_text("Every thread")
    page.locator(".jp-Terminal").click()
    learner.open("Scaling")
    expect(page.locator(".jp-Terminal")).to_be_visible()
    expect(shown.locator(".ach-box-note")).to_contain_text("Multiply.")
    expect(learner.panel.locator("[aria-current]")).to_contain_text("Scaling")
    eventually(lambda: ada.session["place"] == "content/scaling.md")
    page.goto(f"{hub.url}user/ada/")
    expect(shown.get_by_role("heading", name="Scaling")).to_be_visible()
