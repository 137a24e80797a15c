import io
import os
import zipfile

import pytest

from ach_hub.workspace.archive import zipped
from ach_hub.workspace.collection import Merger, collected
from ach_hub.workspace.restore import restore

from ..rigs.repository import git


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def unpacked(chunks):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(chunks)))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def test_only_plain_files_of_their_own_are_taken_and_the_rest_is_listed(tmp_path):
    outside = folder_of(tmp_path / "outside", {"secret": "secret"})
    files = {"a/b.py": "b", ".env": "e", "..\\up": "u", "big": "x" * 99}
    work = folder_of(tmp_path / "work", files)
    home = folder_of(tmp_path / "home", {"notes": "n", ".ssh/key": "secret"})
    (work / "file").symlink_to(outside / "secret")
    (work / "folder").symlink_to(outside)
    (tmp_path / "swapped").symlink_to(outside)
    os.mkfifo(work / "pipe")
    learners = {"ada": {"workspace": work, "home": home}, "bo": {"workspace": tmp_path / "swapped"}}
    assert unpacked(collected(learners, 50)) == {
        "ada/workspace/..%5Cup": "u",
        "ada/workspace/.env": "e",
        "ada/workspace/a/b.py": "b",
        "ada/home/notes": "n",
        "NOT-INCLUDED.txt": "ada/home/.ssh: it may hold a key or a password\n"
        "ada/workspace/big: past the limit on one learner's bytes\n"
        "ada/workspace/file: a link\n"
        "ada/workspace/folder: a link\n"
        "ada/workspace/pipe: not a plain file\n"
        "bo/workspace: a link\n",
    }


def test_a_folder_that_becomes_a_link_midway_is_not_followed(tmp_path):
    outside = folder_of(tmp_path / "outside", {"2": "secret"})
    work = folder_of(tmp_path / "work", {"a/1": "1", "a/2": "mine", "b/2": "mine"})
    chunks = collected({"ada": {"workspace": work}}, 100)
    first = next(chunks)
    for name in "ab":
        (work / name).rename(tmp_path / name)
        (work / name).symlink_to(outside)
    files = unpacked([first, *chunks])
    assert files["ada/workspace/a/2"] == "mine" and "secret" not in files.values()


def test_notebooks_come_before_whatever_would_use_up_their_room(tmp_path):
    work = folder_of(tmp_path, {".venv/x": "x" * 9, "data": "x" * 9, "z/mine.ipynb": "{}"})
    assert (
        unpacked(collected({"ada": {"workspace": work}}, 9))["ada/workspace/z/mine.ipynb"] == "{}"
    )


def merged(chunks):
    """As on Kubernetes."""
    merger = Merger()
    return [*merger.add(io.BytesIO(b"".join(chunks))), merger.finish()]


@pytest.mark.parametrize("route", ["collect", "cluster", "lab"])
def test_commits_backups_and_hidden_files_are_taken_and_all_else_is_listed(
    workspace, tmp_path, route
):
    workspace.update({"a.py": "course"})
    workspace.write("a.py", "committed")
    workspace.git("commit", "-am", "Mine")
    workspace.git("gc", "-q")
    workspace.git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    workspace.write("a.py", "backed up")
    restore(workspace.path, "a.py")
    folder_of(workspace.path, {".git/hooks/post-checkout": "", "__pycache__/a.pyc": ""})
    files = (".bashrc", ".config/tool/rc", ".cache/big", ".ach/packages/x/y", ".ssh/id_rsa")
    home = folder_of(tmp_path / "home", dict.fromkeys(files, "text"))

    if route == "lab":
        chunks, tops = zipped(workspace.path, "w", home), {"w": workspace.path, "w-home": home}
    else:
        chunks = collected({"ada": {"workspace": workspace.path, "home": home}}, 2**20)
        tops = {"ada/workspace": workspace.path, "ada/home": home}
    data = b"".join(merged(chunks) if route == "cluster" else chunks)
    zipfile.ZipFile(io.BytesIO(data)).extractall(out := tmp_path / "out")
    work, own_home = (out / top for top in tops)

    assert git(work, "show", "HEAD:a.py") == "committed" and not git(work, "fsck", "--no-dangling")
    assert git(work, "status", "--short") and not (tmp_path / "ran").exists()
    assert [file.read_text() for file in work.glob(".ach/backups/*/a.py")] == ["backed up"]
    assert {str(x.relative_to(own_home)) for x in own_home.rglob("*") if x.is_file()} == {
        *files[:2]
    }
    listed = [line.split(": ")[0] for line in (out / "NOT-INCLUDED.txt").read_text().splitlines()]
    for top, folder in tops.items():
        for name in (f"{top}/{file.relative_to(folder)}" for file in folder.rglob("*")):
            is_listed = any(f"{name}/".startswith(f"{each}/") for each in listed)
            is_above = any(each.startswith(f"{name}/") for each in listed)
            assert (out / name).exists() != is_listed or is_above, name


@pytest.mark.parametrize("act", [None, "stash", "commit, then undo it", "tag"])
def test_a_repository_with_nothing_of_the_learners_is_not_handed_out(workspace, act):
    workspace.update({"solution.py": "given"})
    workspace.update({"solution.py": None, "a.py": "course"})
    workspace.write("a.py", "mine")
    if act == "commit, then undo it":
        workspace.git("commit", "-am", "Mine")
        workspace.git("reset", "--hard", "HEAD^")
    elif act:
        workspace.git(act, *["mine"] * (act == "tag"))
    data = b"".join(collected({"ada": {"workspace": workspace.path}}, 2**20))
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert ("ada/workspace/.git/HEAD" in archive.namelist()) == bool(act)
    assert (b".git: no commit was made" in archive.read("NOT-INCLUDED.txt")) == (not act)
