"""Commands that work on a hub's state folder: down, login, rename, backup and restore."""

import asyncio
from pathlib import Path

import click

from ..backends.base import backend_named
from ..base.errors import AchError
from ..base.state import State
from ..classes.logins import GUEST, is_guest
from ..classroom import renaming
from ..classroom.classroom import Classroom
from ..operations.backup import back_up
from ..operations.backup import restore as restore_hub
from .options import default_state, state_option
from .output import json_option, print_json, print_table, printable, warn


@click.command()
@state_option
def down(state_dir: Path | None) -> None:
    """Stop the servers that a stopped hub left running. Saved work stays."""
    classroom = Classroom.published_in(state_dir or default_state())
    # An older release, run as a plain `jupyterhub`, holds the second lock alone.
    with classroom.state.occupied_by("hub"), classroom.state.occupied_by("service"):
        seats = classroom.seats.all()
        for seat in seats:
            asyncio.run(classroom.vacate(seat))
        click.echo(f"Servers stopped: {len(seats)}.")
        if classroom.lending.cards:
            click.echo(f"GPUs lent to batch jobs: {classroom.lending.lend_all()}.")


@click.command()
@click.argument("names", nargs=-1, required=True)
@state_option
@json_option
def login(names: tuple[str, ...], state_dir: Path | None, as_json: bool) -> None:
    """Give each user a new password, print it, and log them out everywhere."""
    classroom = Classroom.published_in(state_dir or default_state())
    if not classroom.own_logins:
        raise AchError("This hub has an authenticator of its own. Manage its users there.")
    for name in names:
        if "/" in name or not name.isprintable() or not name.strip(" ."):
            raise click.UsageError(f"{name!r} can't be a user's name.")
        if classroom.only_guests and not is_guest(name):
            raise AchError(f"Only guests have passwords here. Did you mean {name}{GUEST}?")
    users = dict.fromkeys(name.strip().lower() for name in names)
    logins = {user: classroom.logins.reset(user) for user in users}
    classroom.logins.wait_for_logouts()
    if as_json:
        print_json({"logins": [{"name": user, "password": word} for user, word in logins.items()]})
    else:
        print_table(["Name", "Password"], logins.items())


@click.command()
@click.argument("old")
@click.argument("new")
@state_option
def rename(old: str, new: str, state_dir: Path | None) -> None:
    """Give the user NEW the work and classes of OLD. Spell both as JupyterHub does."""
    if old == new or "/" in new or not new.strip():
        raise click.UsageError("NEW must be another user name than OLD.")
    state = Classroom.published_in(state_dir or default_state()).state
    if not renaming.is_known(state, old):
        guess = "".join(f" Did you mean {x}?" for x in renaming.similar_names(state, old)[:1])
        raise AchError(f"This hub has no work or class of {old}.{guess}")
    swapped = renaming.rename(state, old, new)
    click.echo(printable(f"{new} now has the work and classes of {old}."))
    for place in swapped:
        click.echo(printable(f"What {new} had in {place} is now under the name {old}."))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@state_option
def backup(file: Path, state_dir: Path | None) -> None:
    """Write the hub's state and all learners' work to FILE, which then holds its secrets too."""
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
    state = State(folder=state_dir or default_state())
    restore_hub(file, state)
    click.echo(f"Restored all of it, with the state in {state.path}. Start the hub.")
