"""Opens a hub and fetches its tutorials for a command, whether or not the hub is running."""

import asyncio
import signal
from pathlib import Path

from ..base.errors import AchError
from ..catalog.catalog import with_unique_names
from ..catalog.model import Tutorial
from ..catalog.repository import read_at
from ..classroom.classroom import SETTINGS_FILE, Classroom
from ..content.revisions import revision_of
from ..content.working_copy import has_uncommitted
from ..launch.model import find_tutorial
from ..operations.running_hub import classroom_for_command
from .content import fetch_or_warn
from .hub import config_from, config_option
from .options import combined, ref_option, state_option
from .output import warn

hub_options = combined(ref_option, state_option, config_option)


def open_classroom(
    repo: str | None, backend: str, state_dir: Path | None, config: Path | None
) -> Classroom:
    c = config_from(None, None, backend, None, state_dir, config)
    folder = Path(c.State.folder).expanduser()
    if repo and not (config or (folder / SETTINGS_FILE).exists()):
        c.Catalog.repositories = [repo]  # There is no hub to differ from.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that all is cleared away.
    return classroom_for_command(c, from_file=config is not None)


def fetch_tutorials(classroom: Classroom, repo: str | None, ref: str | None) -> list[Tutorial]:
    """Those of `repo`, or else of all the hub's repositories, with the operator's overrides."""
    catalog, found = classroom.catalog, []
    names = [catalog.name_for(repo)] if repo else [*catalog.by_name]
    for name in names:
        mirror = catalog.repository(name).mirror
        fetch_or_warn(mirror, ref)
        contents = read_at(mirror, position := mirror.position(ref))
        found += [asyncio.run(catalog.at(name, t.folder, position)) for t in contents.tutorials]
        if not contents.tutorials:
            problems = "\n".join(map(str, contents.problems))
            raise AchError(f"No tutorial of {mirror.source.url} could be loaded.", log=problems)
    return with_unique_names(found)


def fetch_tutorial(classroom: Classroom, repo: str | None, ref: str | None, name: str) -> Tutorial:
    tutorial = find_tutorial(fetch_tutorials(classroom, repo, ref), name)
    fetch_files(classroom, tutorial, ref)
    return tutorial


def fetch_files(classroom: Classroom, tutorial: Tutorial, ref: str | None) -> None:
    """Fetch here what a run needs. The hub has no credentials for a repository not its own."""
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    for warning in revision_of(mirror, tutorial.commit, tutorial.root).warnings:
        warn(warning)
    if ref is None and has_uncommitted(mirror.source, tutorial.root):
        warn(f"This uses the commit {tutorial.commit[:7]}, without what you have changed since.")
