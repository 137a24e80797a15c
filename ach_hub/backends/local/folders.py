"""Where the local back end keeps learners' files, in the hub's state folder."""

import os
import time
from pathlib import Path

from ...base.state import State
from ...server.home import unlock


def workspace(state: State, name: str) -> Path:
    return state.path / "workspaces" / name


def home(state: State, name: str) -> Path:
    return state.path / "homes" / name


def links(state: State, workspace: str) -> Path:
    return state.path / "links" / workspace


def log(state: State, workspace: str) -> Path:
    return state.path / "logs" / f"{workspace}.log"


def make_usable(folder: Path) -> None:
    """Make a workspace or a home that a server can start in, whatever its learner did to it.

    A file or a broken link in its place is moved into the new folder, where the learner sees it.
    """
    if os.path.lexists(folder) and not os.path.isdir(folder):
        name = f"was-in-the-way-{int(time.time())}"
        aside = folder.rename(f"{folder}-{name}")
        folder.mkdir()
        aside.rename(folder / name)
    folder.mkdir(parents=True, exist_ok=True)
    unlock(folder)
