import base64
import json
import random

import pytest

from ach_hub.workspace.restore import backup_folder, backups, recover, restore

from ..rigs.repository import notebook

SIZE = 3 * 2**20


def bulk(seed):
    return base64.b64encode(random.Random(seed).randbytes(SIZE * 3 // 4)).decode()


def lesson(version, *more):
    return notebook("# Lesson", "# TODO", f"print({version})", *more)


def edit(workspace, answer=None, picture=None):
    document = json.loads(workspace.read("a.ipynb"))
    cell = document["cells"][1]
    cell["source"] = answer or cell["source"]
    if picture:
        shown = {"output_type": "display_data", "metadata": {}, "data": {"image/png": picture}}
        cell["outputs"] = [shown]
    workspace.write("a.ipynb", json.dumps(document))


def kept(workspace, name="a.ipynb"):
    """The oldest first."""
    folders = [backup_folder(workspace.path, each.id) for each in backups(workspace.path)]
    return [(folder / name).read_text() for folder in reversed(folders)]


def test_older_backups_of_a_large_notebook_keep_what_was_typed_and_not_its_outputs(workspace):
    workspace.update({"a.ipynb": lesson(0)})
    for version in range(1, 5):
        edit(workspace, f"try_{version} = 1", bulk(version))
        before = workspace.read("a.ipynb")
        workspace.update({"a.ipynb": lesson(version)})
    texts = kept(workspace)
    assert sum(map(len, texts)) < 1.01 * SIZE and texts[-1] == before
    assert [f"try_{n} = 1" in text for n, text in enumerate(texts, start=1)] == [True] * 4
    assert bulk(4) in workspace.read("a.ipynb")
    recover(workspace.path, backups(workspace.path)[-1].id)
    assert workspace.sources("a.ipynb")[1:] == ["try_1 = 1", "print(4)"]


@pytest.mark.parametrize("name", ["a.ipynb", "a.py"])
def test_a_large_backup_goes_only_if_no_line_of_it_would_be_lost(workspace, name):
    def course(version):
        text = f"answer = None\n\n# {bulk(0)}\n\nprint({version})\n"
        return {name: lesson(version, f"# {bulk(0)}") if name == "a.ipynb" else text}

    def answer(old, new):
        workspace.write(name, workspace.read(name).replace(old, new))

    workspace.update(course(0))
    answer("# TODO" if name == "a.ipynb" else "answer = None", "first = 1")
    for version in range(1, 5):
        workspace.update(course(version))
    assert ["first = 1" in text for text in kept(workspace, name)] == [True]
    answer("first = 1", "second = 2")
    workspace.update(course(5))
    assert ["first = 1" in text for text in kept(workspace, name)] == [True, False]


def test_small_backups_and_those_that_the_learner_asked_for_stay_exact(workspace):
    workspace.update({"a.ipynb": lesson(0)})
    edit(workspace, "asked = 1", bulk(0))
    exact = [workspace.read("a.ipynb")]
    restore(workspace.path, None)
    for version in (1, 2):
        edit(workspace, f"small = {version}", "AAAA")
        exact.append(workspace.read("a.ipynb"))
        workspace.update({"a.ipynb": lesson(version)})
    assert kept(workspace) == exact
