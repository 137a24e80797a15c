import io
import os
import zipfile

import pytest

from ach_hub.base.errors import AchError
from ach_hub.workspace.archive import zipped
from ach_hub.workspace.restore import backups, follow_open_file, recover, restore

from ..rigs.lessons import BOTH, FIXED, LESSON, WORKED
from ..rigs.workspace import run_all


def test_restoring_everything_can_be_undone(workspace):
    originals = {"a.ipynb": LESSON, "d/b": "1", "c": "2"}
    workspace.update(originals)
    for name, text in {"a.ipynb": WORKED, "d/b": "mine", "own": "own"}.items():
        workspace.write(name, text)
    mine = workspace.contents()
    restore(workspace.path, None)
    assert workspace.contents() == originals | {"own": "own"}

    workspace.write("d/b", "second try")
    (backup,) = backups(workspace.path)
    recover(workspace.path, backup.id)
    assert workspace.contents() == mine
    recover(workspace.path, backups(workspace.path)[0].id)
    assert workspace.read("d/b") == "second try"


def test_a_backup_comes_back_with_the_updates_since(workspace):
    workspace.update({"1_a.ipynb": LESSON})
    workspace.write("1_a.ipynb", WORKED)
    restore(workspace.path, "1_a.ipynb")
    workspace.update({"1_a.ipynb": None, "2_a.ipynb": FIXED})
    recover(workspace.path, backups(workspace.path)[0].id)
    assert list(workspace.contents()) == ["2_a.ipynb"]
    assert workspace.sources("2_a.ipynb") == BOTH


@pytest.mark.parametrize("now_at", ["1_a.ipynb", "2_a.ipynb"])
def test_unsaved_edits_are_merged_with_an_update_that_came_meanwhile(workspace, now_at):
    workspace.update({"1_a.ipynb": LESSON})
    since = workspace.revision
    workspace.update({"1_a.ipynb": None} | {now_at: FIXED})
    assert follow_open_file(workspace.path, "1_a.ipynb", since, None) == now_at
    assert follow_open_file(workspace.path, "1_a.ipynb", since, WORKED.encode()) == now_at
    assert workspace.sources(now_at) == BOTH


def test_an_open_lesson_that_was_only_run_goes_when_the_course_drops_it(workspace):
    workspace.update({"a.ipynb": LESSON, "b": ""})
    since = workspace.revision
    workspace.update({"a.ipynb": None})
    assert follow_open_file(workspace.path, "a.ipynb", since, run_all(LESSON).encode()) is None
    assert follow_open_file(workspace.path, "a.ipynb", since, WORKED.encode()) == "a.ipynb"
    assert workspace.read("a.ipynb") == WORKED


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", ".ach/lock", ""])
def test_only_the_workspaces_own_files_can_be_named(workspace, path):
    workspace.update({"a": "1"})
    with pytest.raises(AchError):
        follow_open_file(workspace.path, path, workspace.revision, b"x")
    with pytest.raises(AchError):
        restore(workspace.path, path)
    with pytest.raises(AchError):
        recover(workspace.path, path)


def test_the_download_holds_the_work_and_follows_no_link(workspace, tmp_path):
    workspace.update({"d/a": "1"})
    big = os.urandom(3 * 2**20)
    workspace.write("big\udcff", big)
    os.utime(workspace.path / "d/a", (0, 0))
    os.mkfifo(workspace.path / "pipe")
    (workspace.path / "out").symlink_to(tmp_path)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(zipped(workspace.path, "top"))))
    files = {name: archive.read(name) for name in archive.namelist()}
    assert b"top/pipe: not a plain file" in files.pop("NOT-INCLUDED.txt")
    assert files == {"top/big%FF": big, "top/out": bytes(tmp_path), "top/d/a": b"1"}


def test_backups_outlast_git_clean(workspace):
    workspace.update({"a": "1"})
    workspace.write("a", "mine")
    restore(workspace.path, "a")
    workspace.git("clean", "-xdf")
    workspace.sync()
    recover(workspace.path, backups(workspace.path)[0].id)
    assert workspace.read("a") == "mine"
