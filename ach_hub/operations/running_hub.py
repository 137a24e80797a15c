"""A hub's parts, for a command that works beside it, whether or not it has ever run."""

import json
import logging
from pathlib import Path

from traitlets.config import Config

from ..backends.base import backend_named
from ..backends.choice import backend_of, choose_backend
from ..base.state import State
from ..classroom.classroom import SETTINGS_FILE, Classroom
from ..hub.repository_names import use_kept_names


def on_top_of_published(given: Config, folder: Path) -> Config:
    c = Config(json.loads((folder / SETTINGS_FILE).read_bytes()))
    c.JupyterHub.spawner_class = backend_named(c.Classroom.backend).spawner
    c.merge(given)
    return c


def classroom_for_command(c: Config, from_file: bool) -> Classroom:
    """Open the hub. Without a config file, it has the settings that it last ran with."""
    state = State(config=c)
    if (state.path / SETTINGS_FILE).exists():
        published = on_top_of_published(c, state.path)
        c.JupyterHub.setdefault("spawner_class", published.JupyterHub.spawner_class)
        c = c if from_file else published
    use_kept_names(c, state)
    if "spawner_class" in c.JupyterHub:
        c.Classroom.backend = backend_of(c.JupyterHub.spawner_class)
    else:
        c.Classroom.backend, _ = choose_backend(c, state)
    backend_named(c.Classroom.backend).read_config(c)
    return Classroom(config=c, log=logging.Logger("ach-hub", logging.ERROR))
