"""Drafts, saved through Jupyter's real contents manager."""

import asyncio
import json
import os
from datetime import datetime, timezone

import pytest
from jupyter_server.services.contents.filemanager import AsyncFileContentsManager

from ach_hub.base.errors import AchError
from ach_hub.server.drafts import Draft, save_draft

from ..rigs.repository import notebook

LONG_AGO = datetime(2020, 1, 1, tzinfo=timezone.utc)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / ".jupyter"))
    contents = AsyncFileContentsManager(root_dir=str(tmp_path))

    async def as_a_tab(path, text, read_at):
        read_at = read_at or (await contents.get(path, content=False))["last_modified"]
        draft = {"path": path, "text": text, "last_modified": read_at.isoformat()}
        return (await save_draft(contents, Draft.from_json(draft)))["path"]

    return lambda path, text, read_at=None: asyncio.run(as_a_tab(path, text, read_at))


def test_a_draft_replaces_the_version_that_it_was_made_from(tmp_path, save):
    (tmp_path / "a.ipynb").write_text(notebook("old"))
    (tmp_path / "a.cu").write_bytes(b"one\r\n")
    assert save("a.ipynb", notebook("new")) == "a.ipynb"
    assert save("a.cu", "one\ntwo é\n") == "a.cu"
    assert json.loads((tmp_path / "a.ipynb").read_text())["cells"][0]["source"] == ["new"]
    assert (tmp_path / "a.cu").read_bytes() == "one\r\ntwo é\r\n".encode()


@pytest.mark.parametrize("on_disk", [notebook("saved later"), "{ damaged"])
def test_a_draft_never_replaces_a_version_that_its_tab_has_not_seen(tmp_path, save, on_disk):
    (tmp_path / "a.ipynb").write_text(on_disk)
    drafts = ["one tab", "one tab", "another tab"]
    assert [save("a.ipynb", notebook(text), LONG_AGO) for text in drafts] == [
        *["a.unsaved.ipynb"] * 2,
        "a.unsaved-2.ipynb",
    ]
    assert (tmp_path / "a.ipynb").read_text() == on_disk


def test_two_tabs_drafts_of_one_file_are_both_kept(tmp_path):
    async def save_both():
        contents = AsyncFileContentsManager(root_dir=str(tmp_path))
        read_at = (await contents.get("a.py"))["last_modified"]
        await asyncio.gather(*(save_draft(contents, Draft("a.py", x, read_at)) for x in "AB"))

    (tmp_path / "a.py").write_text("old")
    os.utime(tmp_path / "a.py", (0, 0))
    asyncio.run(save_both())
    assert {file.read_text() for file in tmp_path.glob("*.py")} == {"A", "B"}


def test_a_draft_that_is_saved_already_makes_no_copy(tmp_path, save):
    (tmp_path / "a.ipynb").write_text(notebook("one\ntwo"))
    assert save("a.ipynb", notebook("one\ntwo"), LONG_AGO) == "a.ipynb"
    assert len([*tmp_path.glob("*.ipynb")]) == 1


def test_a_draft_is_kept_when_its_file_or_folder_has_gone(tmp_path, save):
    (tmp_path / "b.txt").write_text("another file")
    assert save("a.txt", "mine", LONG_AGO) == "a.txt"
    assert save("gone/b.txt", "mine too", LONG_AGO) == "b.unsaved.txt"
    assert [(tmp_path / name).read_text() for name in ("a.txt", "b.txt", "b.unsaved.txt")] == [
        *("mine", "another file", "mine too")
    ]


def test_a_notebook_that_is_being_edited_as_text_is_kept_as_text(tmp_path, save):
    (tmp_path / "a.ipynb").write_text(notebook("old"))
    assert save("a.ipynb", '{"cells": [') == "a.ipynb"
    assert (tmp_path / "a.ipynb").read_text() == '{"cells": ['


@pytest.mark.parametrize("body", [None, [], {"path": "a"}, {"path": 1, "text": ""}])
def test_a_wrong_draft_is_refused_with_what_to_send(body):
    with pytest.raises(AchError, match="last_modified"):
        Draft.from_json(body)
