"""Work is found again after a change of working folder, port, address or user name."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
from traitlets.config import Config

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.classroom import renaming
from ach_hub.classroom.classroom import Classroom
from ach_hub.hub.repository_names import keep_names
from ach_hub.hub.state_folder import choose_folder
from ach_hub.launch.seats import USED_BACKEND, Seats

from ..rigs.classes import Caller
from ..rigs.hub import Hub
from ..rigs.repository import LESSON, Repository, course

CONFIG = """
import ach_hub
c.JupyterHub.spawner_class = "ach-local"
ach_hub.configure(c)
"""
LOAD = """
import sys
from traitlets.config.loader import PyFileConfigLoader
print(PyFileConfigLoader(sys.argv[1]).load_config().State.folder)
"""


@pytest.fixture(autouse=True)
def hubs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data/ach-hub"


def used(folder, *repositories):
    """The state of a hub that has had a learner."""
    c = Config({"State": {"folder": str(folder)}})
    c.Catalog.repositories = [*map(str, repositories)] or ["sample"]
    classroom = Classroom(config=c)
    classroom.publish()
    classroom.state.record(USED_BACKEND, "local")
    for repository in classroom.catalog.by_name.values():
        repository.update()
    return classroom.state


def has_answer(server, text):
    return any(text in source for source in server.sources(LESSON))


def test_a_config_file_keeps_its_state_in_any_working_folder(tmp_path):
    def state_from(folder, config):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / config).write_text(CONFIG)
        command = [sys.executable, "-c", LOAD, tmp_path / config]
        return subprocess.check_output(command, cwd=tmp_path / folder, text=True).strip()

    assert state_from("one", "hub.py") == str(tmp_path / "one/ach-state")
    assert state_from("two", "hub.py") == str(tmp_path / "one/ach-state")
    assert state_from("two", "another_hub.py") == str(tmp_path / "two/ach-state")


def test_state_beside_a_config_file_is_found_by_either_way_of_starting(tmp_path, hubs):
    state, config = used(tmp_path / "ach-state"), tmp_path / "hub.py"
    assert choose_folder(Config(), config) == state.path
    assert choose_folder(Config(), config, hubs / "8000") == state.path
    with state.occupied_by("hub"):
        assert choose_folder(Config(), config, hubs / "9000") == hubs / "9000"


def test_another_port_is_a_second_hub_only_beside_one_that_runs(hubs):
    first = used(hubs / "8000")
    with first.occupied_by("hub"):
        assert not choose_folder(Config(), None, hubs / "8001").exists()
    assert choose_folder(Config(), None, hubs / "8002").resolve() == first.path
    used(hubs / "8001")
    assert choose_folder(Config(), None, hubs / "8001").resolve() == hubs / "8001"
    with pytest.raises(AchError, match="8000 and .*8001. Name one with --state-dir"):
        choose_folder(Config(), None, hubs / "8003")


def test_a_repository_that_moves_keeps_its_name_and_another_does_not(tmp_path, repository):
    state = used(tmp_path / "state", repository)

    def names(*entries):
        c = Config({"State": {"folder": str(state.path)}, "Catalog": {"repositories": [*entries]}})
        keep_names(c, state)
        return [*Classroom(config=c).catalog.by_name]

    fork, other = (str(Repository(tmp_path / name, course())) for name in ("fork", "other"))
    with pytest.raises(AchError, match="may take the place of courses"):
        names(str(tmp_path / "misspelt"))
    assert names("sample") == ["sample"]
    assert names({"url": other, "name": "afresh"}, str(repository)) == ["afresh", "courses"]
    assert names({"url": other, "name": "afresh"}, fork) == ["afresh", "courses"]
    assert names(fork) == ["courses"]
    assert names(str(repository), fork) == ["courses", "fork"]


def test_a_plain_repository_is_known_by_most_of_its_lessons(tmp_path):
    pages = {f"{n}.md": f"# Topic {n}" for n in "123"}
    first, moved = (str(Repository(tmp_path / name, pages)) for name in ("first", "moved"))
    other = Repository(tmp_path / "other", pages | {"2.md": "# Else", "3.md": "# More"})
    state = used(tmp_path / "state", first)

    def name(entry):
        c = Config({"State": {"folder": str(state.path)}, "Catalog": {"repositories": [entry]}})
        keep_names(c, state)
        return [*Classroom(config=c).catalog.by_name]

    assert name(str(other)) == ["other"]
    titled = {"lessons": [{"path": path, "title": f"On {path}"} for path in pages]}
    assert name({"url": moved, "course": titled}) == ["first"]


@pytest.mark.parametrize(
    ("name", "similar"),
    [
        *((name, True) for name in ("Zoe.Ng", "zoe.ng@uni.edu", "zoë_ng", "UNI\\zoe.ng")),
        *((name, False) for name in ("zoe.ng", "zoe.ng2", "zoe")),
    ],
)
def test_another_spelling_of_a_name_is_noticed(tmp_path, name, similar):
    state = State(folder=str(tmp_path))
    Seats(state).remember_choice("zoe.ng", {})
    assert renaming.similar_names(state, name) == ["zoe.ng"] * similar


@pytest.mark.slow
def test_a_hub_on_a_new_port_and_address_has_everyones_work(tmp_path, repository, hubs):
    def on_new_port(name, repository):
        hub = Hub(tmp_path / name)
        hub.state = hubs / str(hub.port)
        options = ["--repo", repository, "--backend", "local", "-f", hub.folder / "config.py"]
        hub.arguments = ["up", "--port", hub.port, *options]
        return hub

    with on_new_port("first", repository) as hub:
        Caller(hub, "ada").join(Caller(hub).create("gpu"))
        hub.server("ada").start(tutorial="vectors").answer(LESSON, "alone = 1")
    with on_new_port("second", repository.path.rename(tmp_path / "renamed")) as hub:
        assert has_answer(ada := hub.server("ada").start(tutorial="vectors"), "alone = 1")
        ada.stop()
        assert ada.start(**{"class": "gpu"}).session["class"] == "gpu"


@pytest.mark.slow
def test_work_follows_a_learner_to_their_new_name(repository, run_hub):
    hub = run_hub(repository, "local")
    teacher, ada = Caller(hub), hub.server("ada")
    Caller(hub, "ada").join(teacher.create("gpu"))
    for options, text in (({"tutorial": "vectors"}, "alone = 1"), ({"class": "gpu"}, "taught = 1")):
        ada.start(**options).answer(LESSON, text)
        ada.stop()

    assert hub.request("PATCH", ada.account, json={"name": "lovelace"}).ok
    hub.halt()  # Until then, JupyterHub keeps their server at its old address.
    hub.start()
    lovelace = hub.server("lovelace").start(tutorial="vectors")
    assert has_answer(lovelace, "alone = 1")
    lovelace.stop()
    assert not has_answer(newcomer := hub.server("ada").start(tutorial="vectors"), "alone = 1")
    newcomer.stop()

    by_mail = hub.server("lovelace@uni.edu").start(tutorial="vectors")
    assert "ach-hub rename" in json.dumps(by_mail.session["warnings"])
    assert "ach-hub rename lovelace lovelace@uni.edu" in hub.log
    assert not has_answer(by_mail, "alone = 1")
    command = ("rename", "lovelace", by_mail.user, "--state-dir", hub.state)
    with pytest.raises(AssertionError, match="Stop the servers"):
        hub.run(*command)
    by_mail.stop()
    assert "had in self-study is now under the name lovelace" in hub.run(*command)
    assert has_answer(by_mail.start(tutorial="vectors"), "alone = 1")
    by_mail.stop()
    assert has_answer(by_mail.start(**{"class": "gpu"}), "taught = 1")
    assert [*teacher.rows("gpu")] == [by_mail.user]
    work = zipfile.ZipFile(io.BytesIO(teacher.request("GET", "api/classes/gpu/work.zip").content))
    (lesson,) = (name for name in work.namelist() if name.endswith(f"workspace/{LESSON}"))
    assert lesson.startswith(by_mail.user) and b"taught = 1" in work.read(lesson)
