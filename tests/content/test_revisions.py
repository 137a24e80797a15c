"""What reaches a workspace from a repository, through `ach-hub sync`."""

import os
import shutil

import pytest

from ..rigs.command import ach_hub, as_json
from ..rigs.git_server import serving
from ..rigs.needs import program
from ..rigs.repository import (
    LESSON,
    LIBRARY,
    SECOND,
    SLIDES,
    Repository,
    add_submodule,
    adding,
    git,
    notebook,
)

FIGURE = "tutorials/vectors/notebooks/a figure, [big].png"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "workspace"


def sync(repository, workspace, *arguments):
    return as_json("sync", repository, workspace, "--tutorial", "vectors", *arguments)


def test_nothing_outside_the_tutorial_is_there_even_in_git(repository, workspace):
    sync(repository, workspace)
    assert sorted(os.listdir(workspace)) == [".ach", ".git", "README.md", "brev", "tutorials"]
    assert os.listdir(workspace / "tutorials") == ["vectors"]
    objects = git(workspace, "cat-file", "--batch-all-objects", "--batch-check")
    for path, there in [(LESSON, True), (SLIDES, False), ("docs/guide.md", False)]:
        assert (repository.git("rev-parse", f"HEAD:{path}") in objects) == there


def test_without_a_tutorial_it_is_the_whole_repository(repository, workspace):
    as_json("sync", repository, workspace)
    assert git(workspace, "rev-parse", "HEAD^{tree}") == repository.git("rev-parse", "HEAD^{tree}")


def test_a_wrong_tutorial_lists_the_right_ones(repository, workspace):
    result = ach_hub("sync", repository, workspace, "--tutorial", "nope")
    assert (result.exit_code, workspace.exists()) == (1, False)
    assert "Choose from: vectors, waves" in result.stderr


def test_force_pushes_tags_and_branches_are_like_any_update(repository, workspace):
    url = repository.path.as_uri()
    repository.git("tag", "v1")
    sync(url, workspace)
    (workspace / SECOND).write_text("mine")
    (repository.path / LESSON).write_text(adding("forced"))
    repository.git("commit", "-qa", "--amend", "--no-edit")
    repository.git("switch", "-qc", "event")
    commit = repository.commit({LESSON: adding("event")})
    for ref, text in [("main", "forced"), ("v1", "20 + 22"), (commit, "event"), ("v1", "20 + 22")]:
        sync(url, workspace, "--ref", ref)
        assert text in (workspace / LESSON).read_text()
        assert git(workspace, "status", "--short") == f"M {SECOND}"
    git(workspace, "fsck")


def test_an_update_downloads_only_what_changed(repository, workspace):
    repository.commit({"tutorials/vectors/data": os.urandom(2**20)})
    sync(repository, workspace)
    repository.commit({LESSON: adding("fixed")})
    sync(repository, workspace)
    sizes = sorted(pack.stat().st_size for pack in workspace.glob(".git/objects/pack/*.pack"))
    assert sizes[0] < 10_000 < sizes[1]


def test_the_last_good_copy_serves_when_the_remote_is_down(repository, workspace):
    url = repository.path.as_uri()
    sync(url, workspace)
    shutil.rmtree(repository.path)
    (workspace / LESSON).unlink()
    result = ach_hub("sync", url, workspace, "--tutorial", "vectors")
    assert (result.exit_code, (workspace / LESSON).exists()) == (0, True)
    assert "last good copy" in result.stderr


@pytest.fixture
def with_lfs(repository):
    program("git-lfs")
    repository.git("lfs", "install", "--local")
    attributes = "*.png filter=lfs -text\n*.pdf filter=lfs -text\n"
    repository.commit({".gitattributes": attributes, FIGURE: "pixels", SLIDES: "big slides"})
    assert repository.git("show", f"HEAD:{FIGURE}").startswith("version https://git-lfs")
    return repository


def test_figures_come_from_lfs_and_slides_wait_until_asked_for(with_lfs, workspace, tmp_path):
    assert sync(with_lfs.path.as_uri(), workspace)["warnings"] == []
    assert (workspace / FIGURE).read_text() == "pixels"
    assert git(workspace, "status", "--short") == ""
    fetched = [file.read_text() for file in tmp_path.glob("cache/*/mirrors/*/lfs/objects/*/*/*")]
    assert fetched == ["pixels"]


def test_a_server_gives_out_slides_from_lfs(with_lfs, run_hub):
    ada = run_hub(with_lfs, "local").server("ada").start(tutorial="vectors")
    assert ada.request("GET", f"ach/slides/{SLIDES}").text == "big slides"


def test_a_missing_lfs_file_is_named_and_the_rest_goes_on(with_lfs, workspace):
    shutil.rmtree(with_lfs.path / ".git/lfs/objects")
    (warning,) = sync(with_lfs, workspace)["warnings"]
    assert "a figure, [big].png" in warning
    assert (workspace / LESSON).exists()


def test_submodules_are_filled_with_the_same_credentials(repository, workspace, tmp_path):
    inner = Repository(tmp_path / "inner")
    library = Repository(tmp_path / "library", {"a.h": "header"})
    wanted = add_submodule(library, "../inner", "deep", inner.commit({"b.h": "nested"}))
    library.commit({"a.h": "later"})
    add_submodule(repository, "../library", LIBRARY, wanted)
    with serving(tmp_path, "u", "p") as address:
        assert sync(f"http://u:p@{address}/courses", workspace)["warnings"] == []
    assert [(workspace / LIBRARY / f).read_text() for f in ("a.h", "deep/b.h")] == [
        "header",
        "nested",
    ]


def test_a_submodule_that_goes_missing_stays_in_the_workspace(repository, workspace, tmp_path):
    library = Repository(tmp_path / "library")
    add_submodule(repository, "../library", LIBRARY, library.commit({"a.h": "header"}))
    sync(repository, workspace)
    add_submodule(repository, "../library", LIBRARY, "1" * 40)
    assert sync(repository, workspace)["warnings"]
    assert (workspace / LIBRARY / "a.h").read_text() == "header"


def test_a_remote_repository_cannot_name_the_hubs_files_as_a_submodule(
    repository, workspace, tmp_path
):
    private = Repository(tmp_path / "private")
    add_submodule(repository, private.path, LIBRARY, private.commit({"secret": "x"}))
    with serving(tmp_path, "u", "p") as address:
        report = sync(f"http://u:p@{address}/courses", workspace)
    assert report["warnings"] == ["These submodules could not be fetched: library."]
    assert (workspace / LESSON).exists() and not (workspace / LIBRARY).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notebook_saved_on_windows_arrives_as_jupyter_reads_it(repository, tmp_path, encoding):
    text = notebook("# Größen").replace("\\u00f6", "ö").replace("\n", "\r\n")
    repository.commit({LESSON: text.encode(encoding)})
    assert ach_hub("sync", repository, tmp_path / "work").exit_code == 0
    assert (tmp_path / "work" / LESSON).read_bytes() == text.encode()
