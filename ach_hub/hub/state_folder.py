"""Finds a hub's state again after a change of its working folder or its port.

A hub with a new state folder is a new hub, in which everyone's workspaces are empty.
"""

import contextlib
import os
import time
from pathlib import Path

from platformdirs import user_data_path
from traitlets.config import Config

from ..base.errors import AchError
from ..base.names import digest
from ..base.state import State
from ..classroom.classroom import SETTINGS_FILE
from ..launch.seats import has_been_used


def choose_folder(
    c: Config, config_file: Path | None, by_port: Path | None = None, starting: bool = True
) -> Path:
    """Choose the state folder of a hub that was given none on its command line.

    `by_port` is the default of `ach-hub up`. Only a hub that is `starting` leaves a trace.
    """
    folder = Path(State(config=c).folder).expanduser()
    if folder.is_absolute():
        return folder
    chosen = by_port if by_port and "folder" not in c.State else folder.absolute()
    places = [chosen]
    if config_file:
        # It leads to the folder that this config file last ran with.
        name = digest(str(config_file.resolve()), str(folder))
        link = user_data_path("ach-hub") / "configs" / name
        places += [link.resolve(), folder.absolute(), config_file.absolute().parent / folder]
    if starting and by_port:  # Beside a hub that runs, another port means a second hub.
        places[1:] = [place for place in places[1:] if not (_has_run(place) and _is_up(place))]
    found = next((place for place in places if _has_run(place)), chosen)
    if starting and found == by_port and not _has_run(found):
        _carry_on_at_port(found)
    if starting and config_file:
        with contextlib.suppress(OSError):  # A service's user may have no home.
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(found)
    return found


def _has_run(folder: Path) -> bool:
    """Whether a hub has run from a folder. `doctor` makes one too, but leaves no settings."""
    return (folder / SETTINGS_FILE).exists()


def _carry_on_at_port(folder: Path) -> None:
    """Link a port's default state folder to that of the hub that ran on another port.

    A hub that is still running is a second hub, and keeps its own.
    """
    others = {each.resolve() for each in folder.parent.glob("[0-9]*") if each.name.isdecimal()}
    stopped = sorted(filter(_is_stopped_with_work, others - {folder.resolve()}))
    if len(stopped) > 1:
        raise AchError(
            f"Learners' work is in the state folders {' and '.join(map(str, stopped))}. Name one "
            f"with --state-dir or, for a new hub with empty workspaces, use --state-dir {folder}."
        )
    if stopped:
        if os.path.lexists(folder):
            folder.rename(folder.with_name(f"{folder.name}.unused-{time.time_ns()}"))
        folder.symlink_to(stopped[0])


def _is_stopped_with_work(folder: Path) -> bool:
    return _has_run(folder) and not _is_up(folder) and has_been_used(State(folder=folder))


def _is_up(folder: Path) -> bool:
    state = State(folder=folder)
    return state.is_occupied_by("hub") or state.hub_is_up()
