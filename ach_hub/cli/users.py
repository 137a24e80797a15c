"""Commands that export and erase all that a running hub keeps about one user."""

from pathlib import Path

import click

from .options import default_state, state_option
from .output import printable
from .service import Service


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@state_option
def export_user(name: str, file: Path, state_dir: Path | None) -> None:
    """Write the work, hand-ins, marks and records of the user NAME to the zip FILE."""
    Service(state_dir or default_state()).download(file, "users", name)
    click.echo(printable(f"{file} has all that this hub keeps about {name}."))


@click.command()
@click.argument("name")
@click.option("--confirm", default="", metavar="NAME", help="The name, once more.")
@state_option
def erase_user(name: str, confirm: str, state_dir: Path | None) -> None:
    """Erase the user NAME for good: their account, work, hand-ins, marks and records."""
    Service(state_dir or default_state()).ask("DELETE", "users", name, body={"confirm": confirm})
    click.echo(printable(f"{name} is erased. Backups and the hub's own log are as they were."))
