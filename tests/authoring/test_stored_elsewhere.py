"""Files in Git LFS and submodules, as `check` and the catalog see them."""

import shutil

import pytest

from ach_hub.catalog.repository import Repository as Tutorials
from ach_hub.content.mirror import Mirror
from ach_hub.content.source import read_source

from ..rigs.authoring import SOLVED, findings
from ..rigs.command import as_json
from ..rigs.needs import program
from ..rigs.repository import (
    LESSON,
    LIBRARY,
    SECOND,
    SOLUTION,
    Repository,
    add_submodule,
    course,
    git,
    notebook,
)

FILES = course() | {SOLUTION: SOLVED}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def in_lfs(tmp_path):
    program("git-lfs")
    repository = Repository(tmp_path / "courses")
    repository.git("lfs", "install", "--local")
    repository.commit(FILES | {".gitattributes": "tutorials/** filter=lfs -text\n"})
    assert repository.git("show", f"HEAD:{LESSON}").startswith("version https://git-lfs")
    return repository


@pytest.fixture
def pointers(in_lfs, tmp_path, monkeypatch):
    """A clone as CI makes it."""
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    git(tmp_path, "clone", "-q", in_lfs.path.as_uri(), "clone")
    assert (tmp_path / "clone" / LESSON).read_text().startswith("version https://git-lfs")
    return tmp_path / "clone"


def lose(repository, path):
    oid = repository.git("show", f"HEAD:{path}").split("sha256:")[1].split()[0]
    (file,) = repository.path.glob(f".git/lfs/objects/*/*/{oid}")
    return file, file.rename(repository.path.with_name("lost"))


def test_files_in_lfs_read_as_plain_ones_do(in_lfs, pointers, tmp_path):
    plain = as_json("catalog", Repository(tmp_path / "plain/courses", FILES))["tutorials"]
    found = as_json("catalog", in_lfs.path.as_uri())
    assert found["problems"] == []
    assert found["tutorials"] == [each | {"commit": found["commit"]} for each in plain]
    assert findings(in_lfs, "--ref", "main") == findings(pointers) == []


def test_a_notebook_from_lfs_loses_its_byte_order_mark(in_lfs, tmp_path):
    in_lfs.commit({SECOND: notebook("# Marked").encode("utf-8-sig")})
    as_json("sync", in_lfs, tmp_path / "work")
    assert (tmp_path / "work" / SECOND).read_bytes() == notebook("# Marked").encode()


def test_a_file_that_lfs_has_lost_is_named_as_that(in_lfs, pointers):
    lose(in_lfs, SECOND)
    problems = as_json("catalog", in_lfs)["problems"]
    for (found,) in (problems, findings(in_lfs.path.as_uri()), findings(pointers)):
        assert (found["path"], found["code"]) == (SECOND, "missing-lfs-object")
        assert "Git LFS, and its content can't be fetched" in found["message"]


def test_a_hub_reads_a_file_once_lfs_has_it_again(in_lfs, tmp_path, monkeypatch):
    place, lost = lose(in_lfs, SECOND)
    tutorials = Tutorials(Mirror(read_source(str(in_lfs)), tmp_path / "mirrors"))
    tutorials.update()
    assert [problem.path for problem in tutorials.contents.problems] == [SECOND]
    lost.rename(place)
    monkeypatch.setattr("ach_hub.catalog.repository.RETRY_SECONDS", 0)
    tutorials.update()
    assert tutorials.contents.problems == ()


def test_a_submodule_whose_remote_or_commit_is_gone_is_an_error(tmp_path):
    courses, library = Repository(tmp_path / "courses", FILES), Repository(tmp_path / "library")
    inner, url = Repository(tmp_path / "inner"), courses.path.as_uri()
    commit = add_submodule(library, "../inner", "deep", inner.commit({"a.h": "header"}))
    add_submodule(courses, "../library", LIBRARY, commit)
    assert findings(courses) == findings(url) == []
    shutil.rmtree(inner.path)
    assert [each["path"] for each in findings(url)] == [f"{LIBRARY}/deep"]
    add_submodule(courses, "../library", LIBRARY, "1" * 40)
    assert "has no commit 1111111" in findings(courses)[0]["message"]
    shutil.rmtree(library.path)
    for (found,) in (findings(courses), findings(url)):
        assert (found["path"], found["code"]) == (LIBRARY, "missing-submodule")
    assert findings(courses, "--tutorial", "waves") == []
