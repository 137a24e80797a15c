"""Which back end `auto` takes while Docker comes and goes."""

import pytest
from traitlets.config import Config

from ach_hub.backends.choice import choose_backend
from ach_hub.backends.local import folders
from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.launch.seats import USED_BACKEND

COURSE = {"Catalog": {"repositories": ["/srv/course"]}}


@pytest.fixture
def state(tmp_path):
    return State(folder=tmp_path / "state")


@pytest.fixture
def no_socket(tmp_path, monkeypatch):
    """Where Docker's client looks by default, nothing is."""
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setattr("ach_hub.backends.docker.setup.SOCKET", socket := tmp_path / "docker.sock")
    monkeypatch.setattr("docker.utils.utils.DEFAULT_UNIX_SOCKET", f"http+unix://{socket}")
    return socket


def test_a_course_does_not_start_while_its_engine_is_down(state, no_socket, monkeypatch):
    no_socket.touch()
    with pytest.raises(AchError, match="Docker is set up here, but doesn't answer"):
        choose_backend(Config(COURSE), state)
    no_socket.unlink()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{no_socket}")
    with pytest.raises(AchError, match="--backend local"):
        choose_backend(Config(COURSE), state)


def test_with_no_engine_set_up_it_runs_locally_and_says_why(state, no_socket, monkeypatch):
    monkeypatch.setenv("PATH", str(no_socket.parent))
    assert choose_backend(Config(COURSE), state) == ("local", "no Docker engine answers")
    no_socket.with_name("docker").touch(mode=0o755)
    assert "Docker is installed: start it" in choose_backend(Config(), state)[1]


def test_a_hub_with_work_on_docker_never_leaves_it_by_itself(state, no_socket):
    state.record(USED_BACKEND, "docker")
    assert choose_backend(Config(), state)[0] == "docker"
    _, reason = choose_backend(Config({"JupyterHub": {"spawner_class": "ach-local"}}), state)
    assert "won't see their work on docker" in reason


@pytest.mark.docker
def test_once_docker_is_back_it_is_taken_and_local_work_is_named(engine, state):
    folders.workspace(state, "ada-vectors").mkdir(parents=True)
    for last in ("local", "docker"):
        state.record(USED_BACKEND, last)
        backend, reason = choose_backend(Config(COURSE), state)
        assert backend == "docker" and "won't see the 1 workspace" in reason
        assert str(state.path / "workspaces") in reason and "--backend local" in reason
