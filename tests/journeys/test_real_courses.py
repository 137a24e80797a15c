"""Five public courses as they are, on Docker: from a pasted address to a fix in mid-class.

The default image is the stand-in, so no lesson's GPU code runs.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs import images
from ..rigs.browser import chromium
from ..rigs.classes import OWN_LOGINS, Board, greeted_logins
from ..rigs.git_host import GitHost
from ..rigs.hub import Hub
from ..rigs.repository import Repository

pytestmark = [pytest.mark.upstream, pytest.mark.docker, pytest.mark.browser]

GUIDE = "Accelerated_Python_User_Guide"
# Each course's first lesson, and words in it.
COURSES = {
    "GPU-Puzzles": ("GPU_puzzlers.ipynb", "GPU Puzzles"),
    "lectures": ("lecture_001/README.md", "Lecture 1"),
    "nways_accelerated_programming": (
        "_basic/_common/jupyter_notebook/nsight_systems.ipynb",
        "Nsight Systems",
    ),
    "gpu-programming": ("content/0-setup.rst", "Setup"),
    GUIDE: (f"{GUIDE}/notebooks/Chapter_01_GPU_Computing_Basics.ipynb", "GPU Computing Basics"),
}
FIX = "Mind the corrected wording."


@pytest.fixture(scope="module")
def host(module_engine, tmp_path_factory):
    with GitHost(tmp_path_factory.mktemp("host")) as host:
        yield host


@pytest.fixture(scope="module")
def hub(host, tmp_path_factory):
    config = f"""{OWN_LOGINS}
c.Catalog.pasted_hosts = [{host.name!r}]
c.Environments.default_image = {images.TUTORIAL!r}"""
    folder = tmp_path_factory.mktemp("courses") / "hub"
    with Hub(folder, "--backend", "docker", env=host.env, config=config) as hub:
        yield hub


def hosted(host, name):
    """A copy of the course's files on our Git host, and the address that a lecturer would paste."""
    variable = "ACH_UPSTREAM" if name == GUIDE else "ACH_COURSES"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    clone = Path(os.environ[variable], "" if name == GUIDE else name)
    remote, ignore = Repository(host.folder / "public" / name), shutil.ignore_patterns(".git")
    shutil.copytree(clone, remote.path, symlinks=True, ignore=ignore, dirs_exist_ok=True)
    remote.commit({})
    return remote, host.url(remote) + f"/tree/main/{GUIDE}" * (name == GUIDE)


def fixed(file):
    """The lesson, with a paragraph added at its top."""
    if file.suffix != ".ipynb":
        return f"{FIX}\n\n{file.read_text()}"
    notebook = json.loads(file.read_bytes())
    first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "markdown")
    first["source"] = f"{FIX}\n\n{''.join(first['source'])}"
    return json.dumps(notebook, indent=1)


@pytest.mark.parametrize("name", COURSES)
def test_a_course_goes_from_its_address_to_a_learner_and_takes_a_fix(name, host, hub):
    (remote, address), (lesson, title) = hosted(host, name), COURSES[name]
    logins = greeted_logins(hub)
    with chromium() as instructor:
        page = instructor.page
        instructor.log_in(f"{hub.url}services/ach/new", "instructor", logins["instructor"])
        expect(page.get_by_role("button", name="Create the class")).to_be_enabled()
        page.get_by_label("Tutorial", exact=True).select_option(label="From a Git repository…")
        page.get_by_label("The repository's address").fill(address)
        page.keyboard.press("Enter")
        expect(page.locator("#ach-check")).to_contain_text("The check found", timeout=180_000)
        instructor.photograph(f"course-{name}-pasted")
        page.get_by_label("Short name").fill(name.lower().replace("_", "-")[:20].strip("-"))
        page.get_by_role("button", name="Create the class").click()
        expect(page.locator("#ach-code")).not_to_be_empty()

        learner, link = instructor.classmate(), f"join/{page.locator('#ach-code').inner_text()}"
        learner.log_in(hub.url + link, "learner", logins["learner"])
        shown = learner.notebook.or_(learner.rendered)
        expect(shown).to_be_visible(timeout=180_000)
        first = learner.panel.locator(".ach-lesson").first
        expect(first).to_contain_text(title)
        first.click()
        expect(learner.page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text(
            Path(lesson).name
        )
        learner.photograph(f"course-{name}-lesson")

        server, board = hub.server("learner"), Board(page)
        if lesson.endswith(".ipynb"):
            notebook = server.get(f"api/contents/{lesson}")["content"]
            notebook["cells"].append(
                {"cell_type": "markdown", "metadata": {}, "source": "My notes"}
            )
            server.write(lesson, json.dumps(notebook).encode())
        else:
            server.write(lesson, (remote.path / lesson).read_bytes() + b"\nMy notes\n")
        remote.commit({lesson: fixed(remote.path / lesson)})
        expect(board.open("Publish")).to_contain_text(title)
        board.confirm()
        expect(shown).to_contain_text(FIX)
        assert "My notes" in server.request("GET", f"files/{lesson}").text
        server.stop()
