"""Commands that back a hub up, and bring it back."""

from pathlib import Path

import click

from .hub import default_state, state_option
from .output import warn


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@state_option
def backup(file: Path, state_dir: Path | None) -> None:
    """Write the hub's state and all learners' work to FILE, which then holds its secrets too."""
    from ..backends.base import backend_named
    from ..classroom.classroom import Classroom
    from ..operations.backup import back_up

    classroom = Classroom.published_in(state_dir or default_state())
    volumes = backend_named(classroom.backend).volumes(classroom.host)
    for line in back_up(classroom, volumes, file.absolute()):
        warn(f"Left out {line}.")
    if volumes.left_out:
        warn(volumes.left_out)
    work = "" if volumes.left_out else " and learners' work"
    click.echo(f"{file} has the hub's state{work}: {file.stat().st_size:,} bytes.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@state_option
def restore(file: Path, state_dir: Path | None) -> None:
    """Bring a hub back from FILE, into an empty state folder. It overwrites nothing."""
    from ..base.state import State
    from ..operations.backup import restore as restore_hub

    state = State(folder=state_dir or default_state())
    restore_hub(file, state)
    click.echo(f"Restored all of it, with the state in {state.path}. Start the hub.")
