"""Crashes, full disks, races and random edits."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.workspace.journal import Journal

from ..rigs.lessons import BOTH, FIXED, LESSON, LINES, WORKED
from ..rigs.needs import missing
from ..rigs.repository import notebook
from ..rigs.workspace import Workspace

CHANGING = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "subprocess.Popen")


@pytest.fixture
def busy(workspace):
    """An update is published that moves, merges, clashes, deletes and adds."""
    workspace.update(
        {"m/1_a.ipynb": LESSON, "text": LINES, "clash": "old", "gone": "x", "same": "1"}
    )
    workspace.write("m/1_a.ipynb", WORKED)
    workspace.write("text", f"mine\n{LINES}")
    workspace.write("clash", "mine")
    workspace.publish(
        {
            "m/1_a.ipynb": None,
            "n/2_a.ipynb": FIXED,
            "text": f"{LINES}new\n",
            "clash": "new",
            "gone": None,
            "same": "2",
        }
    )
    return workspace


def assert_finished(workspace):
    assert workspace.sources("n/2_a.ipynb") == BOTH
    expected = {"text": f"mine\n{LINES}new\n", "clash": "mine", "clash.new": "new", "same": "2"}
    assert workspace.contents() | {"n/2_a.ipynb": ""} == expected | {"n/2_a.ipynb": ""}


def in_child(work):
    """Whether it ran to its end."""
    if (pid := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, 9)
    return status == 0


def sync_until(workspace, step):
    def work():
        steps = itertools.count()
        sys.addaudithook(lambda event, _: event in CHANGING and next(steps) == step and os._exit(9))
        workspace.sync()

    return in_child(work)


@pytest.mark.parametrize("first", [False, True], ids=["update", "first sync"])
def test_a_sync_killed_at_any_step_is_finished_by_the_next(busy, tmp_path, first):
    shutil.copytree(busy.path, tmp_path / "before")
    before = busy.contents()
    for step in itertools.count():
        shutil.rmtree(busy.path)
        if not first:
            shutil.copytree(tmp_path / "before", busy.path)
        finished = sync_until(busy, step)
        halfway = busy.contents()
        busy.sync()
        assert all(text in (before.get(n), busy.contents().get(n)) for n, text in halfway.items())
        if first:
            assert busy.contents() == busy.files
            assert busy.git("status", "--short") == ""
        else:
            assert_finished(busy)
        if finished:
            break
    assert step > 20


def test_a_file_saved_during_a_sync_is_merged_again(busy, monkeypatch):
    commit = Journal.commit

    def save_first(journal, *arguments):
        monkeypatch.undo()
        busy.write("text", f"later\n{LINES}")
        return commit(journal, *arguments)

    monkeypatch.setattr(Journal, "commit", save_first)
    busy.sync()
    assert busy.read("text") == f"later\n{LINES}new\n"


def test_syncs_at_once_take_turns(busy):
    with ThreadPoolExecutor(4) as threads:
        reports = list(threads.map(lambda _: busy.sync(), range(4)))
    assert sum(map(bool, reports)) == 1
    assert_finished(busy)


def test_a_full_disk_costs_nothing(busy, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", disk]).returncode:
        missing("mounting a small disk needs root")
    original, busy.path, failures = busy.path, disk / "workspace", 0
    try:
        for free_pages in range(30):
            shutil.copytree(original, busy.path)
            room = shutil.disk_usage(disk).free - free_pages * 4096
            (disk / "filler").write_bytes(b"x" * room)
            try:
                busy.sync()
            except AchError as error:
                failures += 1
                assert "No space left" in str(error)
                assert busy.read("clash") == "mine"
            (disk / "filler").unlink()
            busy.sync()
            assert_finished(busy)
            assert "same" not in busy.git("status", "--short")
            shutil.rmtree(busy.path)
    finally:
        subprocess.run(["umount", disk], check=True)
    assert 5 < failures < 30


def test_files_and_folders_that_the_learner_locked(busy):
    """Permissions don't hold root, so this runs as nobody."""
    with tempfile.TemporaryDirectory() as folder:
        busy.path = Path(shutil.copytree(busy.path, f"{folder}/workspace"))
        busy.course = Path(shutil.copytree(busy.course, f"{folder}/course"))
        (busy.path / "m").chmod(0o500)
        (busy.path / "clash").chmod(0)
        (busy.path / "text").chmod(0o400)
        busy.path.chmod(0o500)
        if root := os.geteuid() == 0:
            subprocess.run(["chown", "-R", "65534", folder], check=True)

        def work():
            if root:
                os.setuid(65534)
                os.environ["HOME"] = folder
            busy.sync()

        assert in_child(work)
        (busy.path / "clash").chmod(0o600)
        assert_finished(busy)


NAMES = ["a.ipynb", "b.ipynb", "d/a.ipynb", "a.txt", "a.new.txt", "d/b.txt", "d", "e.bin"]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["edit", "edit", "replace", "delete", "move"]),
        *[st.sampled_from(NAMES)] * 2,
    ),
    max_size=4,
)


def with_mark(name, text, mark):
    if not name.endswith(".ipynb"):
        return f"{mark}\n{text or ''}" if "mine" in mark else f"{text or ''}{mark}\n"
    return (text or notebook(f"# {name}", "END")).replace("END", f"{mark} END")


def apply(files, edits, marks):
    files = dict(files)
    for action, name, target in edits:
        if action == "delete":
            files.pop(name, None)
        elif action != "move":
            files[name] = with_mark(
                name, files.get(name) if action == "edit" else None, next(marks)
            )
        elif name in files and Path(name).suffix == Path(target).suffix:
            files[target] = files.pop(name)
    if any(name.startswith("d/") for name in files):
        files.pop("d", None)
    return files


@settings(max_examples=120)
@given(st.lists(st.tuples(EDITS, EDITS), min_size=1, max_size=3))
def test_whatever_both_do_the_work_stays_and_the_update_arrives(rounds):
    my_marks, new_marks = ((f"<{side}{n}>" for n in itertools.count()) for side in ("mine", "new"))
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "workspace"))
        workspace.update(
            {
                "a.ipynb": notebook("# A", "END"),
                "d/a.ipynb": notebook("# Other", "x = END"),
                "a.txt": LINES,
                "e.bin": "\0",
            }
        )
        for my_edits, new_edits in rounds:
            mine = apply(workspace.contents(), my_edits, my_marks)
            for name in workspace.contents():
                (workspace.path / name).unlink()
            shutil.rmtree(workspace.path / "d", ignore_errors=True)
            for name, text in mine.items():
                workspace.write(name, text)
            old, new = workspace.files, apply(workspace.files, new_edits, new_marks)
            workspace.update(dict.fromkeys(old) | new)

            after = workspace.contents()
            wanted = marks_in(mine, "mine") | marks_in(new, "new") - marks_in(old, "new")
            assert wanted <= marks_in(after, r"\w+")
            assert new.keys() <= after.keys()
            assert not any("<<<<<<<" in text for text in after.values())
            assert all(
                workspace.cells(name) is not None for name in after if name.endswith(".ipynb")
            )
            fingerprint = workspace.fingerprint()
            assert (workspace.sync(), workspace.fingerprint()) == ({}, fingerprint)


def marks_in(files, side):
    return set(re.findall(rf"<{side}\d+>", "".join(files.values())))
