"""Where the local back end keeps learners' files, in the hub's state folder."""

from pathlib import Path

from ...base.state import State


def workspace(state: State, name: str) -> Path:
    return state.path / "workspaces" / name


def home(state: State, name: str) -> Path:
    return state.path / "homes" / name


def links(state: State, workspace: str) -> Path:
    return state.path / "links" / workspace


def log(state: State, workspace: str) -> Path:
    return state.path / "logs" / f"{workspace}.log"
