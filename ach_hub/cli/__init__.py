"""The `ach-hub` command. Each subcommand imports what it needs, so that all start quickly."""

from typing import Any

import click
from traitlets import TraitError

from .. import __version__
from ..base.errors import AchError
from ..base.imports import skip_slow_extras
from .authoring import check, new
from .backup import backup, restore
from .classes import classes
from .content import catalog, sync
from .doctor import doctor
from .gpus import gpus
from .hub import down, up
from .images import images
from .logins import login
from .relay import relay
from .renaming import rename
from .validation import runs, validate


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (AchError, TraitError) as error:
            raise click.ClickException(str(error)) from None


COMMANDS = [
    *(up, down, relay, doctor, gpus, backup, restore, classes, login, rename),
    *(catalog, sync, check, new, validate, runs, images),
]


@click.group(cls=_Commands, commands=COMMANDS)
@click.version_option(__version__)
def main() -> None:
    """JupyterHub for GPU workshops."""
    skip_slow_extras()
