"""Every archived file is a whole version, whatever is writing it meanwhile."""

import contextlib
import io
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import pytest

from ach_hub.workspace import versions, walker
from ach_hub.workspace.collection import collected
from ach_hub.workspace.snapshot import add_to_tar

from ..rigs.needs import eventually
from ..rigs.repository import git
from ..rigs.writers import COMMITTING, REWRITING, TRANSFERRING, check_database, check_rewritten


@pytest.fixture(params=["zip", "tar"])
def archive(request, tmp_path):
    """Archives `work`. Returns where it is unpacked, and the list of what was left out."""
    (work := tmp_path / "work").mkdir()
    outs = (tmp_path / f"out{number}" for number in range(1000))

    def archive():
        out, data = next(outs), io.BytesIO()
        if request.param == "tar":
            with tarfile.open(fileobj=data, mode="w|") as tar:
                left_out = add_to_tar(tar, work)
            out.mkdir()
            subprocess.run(["tar", "x", "-C", out], input=data.getvalue(), check=True)
            return out / "work", "\n".join(left_out)
        data.writelines(collected({"ada": {"workspace": work}}, 2**30))
        zipfile.ZipFile(data).extractall(out)
        listing = out / "NOT-INCLUDED.txt"
        return out / "ada/workspace", listing.read_text() if listing.exists() else ""

    archive.work = work
    return archive


@contextlib.contextmanager
def running(script, folder, *arguments):
    with subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=folder) as process:
        try:
            eventually((folder / "begun").exists)
            yield
            assert process.poll() is None
        finally:
            (folder / "stop").touch()


def test_a_file_that_is_rewritten_in_place(archive):
    with running(REWRITING, archive.work):
        for _ in range(15):
            check_rewritten((archive()[0] / "rewritten").read_bytes())


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_database_that_is_never_at_rest(archive, mode):
    with running(TRANSFERRING, archive.work, mode):
        for _ in range(5):
            out, _ = archive()
            assert sorted(os.listdir(out)) == ["begun", "ledger.db"]
            check_database(out / "ledger.db")


def test_a_repository_that_is_committed_to_and_repacked(archive):
    git(archive.work, "init", "-q")
    with running(COMMITTING, archive.work):
        for _ in range(10):
            out, _ = archive()
            git(out, "fsck", "--full")
            assert git(out, "show", "HEAD:count") and not [*out.rglob("*.lock")]


def test_a_file_that_stays_half_written_is_named_so_and_listed(archive, monkeypatch):
    monkeypatch.setattr(walker, "FILE_SECONDS", 0.1)
    with open(archive.work / "job.log", "w") as log:
        print("half", file=log, flush=True)
        out, left_out = archive()
    assert os.listdir(out) == ["job.log.incomplete"]
    assert (out / "job.log.incomplete").read_text() == "half\n"
    assert "job.log: a program was still writing it" in left_out


def test_with_no_leases_a_save_of_jupyters_is_known_by_its_draft(archive, monkeypatch):
    monkeypatch.setattr(walker, "FILE_SECONDS", 0.1)
    monkeypatch.setattr(versions, "_network_devices", lambda: {archive.work.stat().st_dev})
    for name, text in {"a.ipynb": "", ".~a.ipynb": "{}", "b.ipynb": "{}"}.items():
        (archive.work / name).write_text(text)
    assert sorted(os.listdir(archive()[0])) == [".~a.ipynb", "a.ipynb.incomplete", "b.ipynb"]


def test_what_only_looks_like_a_database_is_taken_as_it_is(archive):
    (archive.work / "x.db").write_bytes(versions.SQLITE + b"nonsense")
    (archive.work / "x.db-wal").write_bytes(b"more")
    with contextlib.closing(sqlite3.connect(archive.work / "y.db")) as db:
        db.execute("CREATE TABLE t (x)")
    os.mkfifo(archive.work / "y.db-journal")
    assert {*os.listdir(archive()[0])} - {"x.db-shm"} == {"x.db", "x.db-wal", "y.db"}


def test_a_large_old_file_that_changes_as_it_is_read_is_taken_back(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "IN_MEMORY_BYTES", 10)
    for name in "ab":
        (tmp_path / name).write_bytes(os.urandom(3 * 2**20))
        os.utime(tmp_path / name, (0, 0))
    chunks = collected({"ada": {"workspace": tmp_path}}, 2**30)
    first = next(chunks)
    (tmp_path / "a").write_text("new")
    archive = zipfile.ZipFile(io.BytesIO(b"".join([first, *chunks])))
    assert archive.namelist() == ["ada/workspace/b", "NOT-INCLUDED.txt"]
    assert archive.read("ada/workspace/b") == (tmp_path / "b").read_bytes()
    assert archive.read("NOT-INCLUDED.txt") == b"ada/workspace/a: it changed as it was read\n"


def test_a_file_that_there_is_no_room_to_copy_is_listed(archive, monkeypatch):
    """On a full disk, `tempfile` finds no usable folder, and raises FileNotFoundError."""
    monkeypatch.setattr(versions, "IN_MEMORY_BYTES", 10)
    monkeypatch.setattr(tempfile, "tempdir", str(archive.work / "none"))
    (archive.work / "large.ipynb").write_text("more than fits in memory")
    (archive.work / "small.ipynb").write_text("{}")
    out, left_out = archive()
    assert os.listdir(out) == ["small.ipynb"]
    assert "large.ipynb: it could not be copied" in left_out


def test_a_jobs_logs_leave_time_to_wait_for_a_save(archive, monkeypatch):
    waits = []

    def copy_of(folder, name, seconds, most):
        waits.append(seconds)
        return versions.copy_of(folder, name, seconds, most)

    monkeypatch.setattr(walker, "copy_of", copy_of)
    monkeypatch.setattr(walker, "FILE_SECONDS", 0.5)
    monkeypatch.setattr(walker, "FOLDER_SECONDS", 3)
    (archive.work / "saved.py").touch()
    with contextlib.ExitStack() as job:
        for rank in range(8):
            job.enter_context(open(archive.work / f"rank-{rank}.log", "w"))
        archive()
    assert len(waits) == 9 and waits[-1] > 0
