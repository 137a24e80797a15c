"""Passwords for a hub that has no identity provider."""

from pathlib import Path

import click

from ..base.errors import AchError
from .hub import default_state, state_option
from .output import json_option, print_json, print_table


@click.command()
@click.argument("names", nargs=-1, required=True)
@state_option
@json_option
def login(names: tuple[str, ...], state_dir: Path | None, as_json: bool) -> None:
    """Give each user a new password, print it, and log them out everywhere."""
    from ..classroom.classroom import Classroom

    classroom = Classroom.published_in(state_dir or default_state())
    if not classroom.own_logins:
        raise AchError("This hub has an authenticator of its own. Manage its users there.")
    for name in names:
        if "/" in name or not name.isprintable() or not name.strip(" ."):
            raise click.UsageError(f"{name!r} can't be a user's name.")
    users = dict.fromkeys(name.strip().lower() for name in names)
    logins = {user: classroom.logins.reset(user) for user in users}
    classroom.logins.wait_for_logouts()
    if as_json:
        print_json({"logins": [{"name": user, "password": word} for user, word in logins.items()]})
    else:
        print_table(["Name", "Password"], logins.items())
