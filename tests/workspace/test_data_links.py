import os
import threading
from unittest.mock import Mock

import pytest

from ach_hub.base.errors import AchError
from ach_hub.server.data_sets import placing
from ach_hub.server.data_sets.downloads import destination
from ach_hub.workspace.data_links import link
from ach_hub.workspace.restore import restore
from tests.rigs.command import ach_hub
from tests.rigs.needs import eventually
from tests.rigs.repository import Repository


@pytest.fixture
def copies(tmp_path):
    file, folder = (tmp_path / f"{'a' * 64}{kind}" / "data" for kind in ("", "-unpacked"))
    file.parent.mkdir()
    file.write_text("the data")
    folder.mkdir(parents=True)
    for name in ("one", "two"):
        (folder / name).write_text(name)
    return file, folder


def test_data_takes_no_file_of_the_learners_and_is_no_change_to_git(tmp_path, copies):
    files = {"input/.gitkeep": "", "input/two": "mine", "own.csv": "mine"}
    repository, (file, folder) = Repository(tmp_path / "w", files), copies
    workspace, exclude = repository.path, repository.path / ".git/info/exclude"
    exclude.write_text("/.ach/")
    wanted = {"new/a [1].csv": file, "own.csv": file, "input": folder, "whole": folder}
    for _ in range(2):
        assert sorted(link(workspace, wanted)) == ["input/two", "own.csv"]
    read = [(workspace / x).read_text() for x in ("new/a [1].csv", "input/one", "whole/two")]
    assert read == ["the data", "one", "two"] and repository.git("status", "--porcelain") == ""

    (workspace / "whole").unlink()
    (workspace / "whole").write_text("mine now")
    assert link(workspace, {}) == [] and exclude.read_text() == "/.ach/"
    assert repository.git("status", "--porcelain") == "?? whole"
    assert os.listdir(workspace / "new") == []


def test_a_link_gives_way_to_files_that_the_course_gains(tmp_path, copies):
    repository, workspace = Repository(tmp_path / "r", {"a.md": "# A"}), tmp_path / "w"
    ach_hub("sync", repository.path, workspace)
    link(workspace, wanted := {"small.csv": copies[0], "input": copies[1]})
    repository.commit({"input/README.md": "About it", "small.csv": "theirs"})
    assert "yours" not in ach_hub("sync", repository.path, workspace).output
    assert link(workspace, wanted) == ["small.csv"] and copies[0].read_text() == "the data"
    assert sorted(os.listdir(workspace / "input")) == ["README.md", "one", "two"]
    assert restore(workspace, None) == [] and not [*workspace.glob("*.mine*")]


def test_a_server_waits_for_data_even_if_the_hub_is_away_meanwhile(tmp_path, copies, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"ACH_DATA": str(tmp_path)})
    monkeypatch.setattr(placing, "POLL_SECONDS", 0)
    fetched = {"a.csv": {"key": "a" * 64, "url": "", "is_newest": False}}
    look = Mock(side_effect=[AchError("Away."), {"tree": "t", "data": fetched}])
    (workspace := tmp_path / "w").mkdir()
    data, before = placing.CourseData(workspace, look, threading.Lock()), {**os.environ}
    data.place({"tree": "t"})
    assert os.environ == before and os.listdir(workspace) == []
    data.place({"tree": "t", "data_is_coming": True})
    eventually(lambda: (workspace / "a.csv").exists())


def test_no_link_is_made_outside_the_workspace(tmp_path, copies):
    (workspace := tmp_path / "w").mkdir()
    (workspace / "out").symlink_to(tmp_path)
    assert link(workspace, {"out/a": copies[0]}) == ["out/a"] and not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("wget -q", "a b.csv"),
        ("wget -P data", "data/a b.csv"),
        ("wget -qO x.csv", "x.csv"),
        ("wget --output-document=x.csv", "x.csv"),
        ("curl -fsSL -o ../x.csv", "../x.csv"),
        ("curl -sLO --output-dir data", "data/a b.csv"),
        ("curl -sL", ""),
    ],
)
def test_the_file_that_a_download_would_write_is_known(command, file):
    program, *arguments = command.split()
    url = "https://example.org/a%20b.csv"
    assert destination(program, url, [*arguments, url]) == file
