"""The `ach-hub` command. It imports only the subcommand that is run, so that all start quickly."""

from importlib import import_module
from typing import Any

import click
from traitlets import TraitError

from .. import __version__
from ..base.errors import AchError
from ..base.imports import skip_slow_extras

# Each subcommand's place in this package, and its line in `ach-hub --help`.
COMMANDS = {
    "backup": ("state.backup", "Write the hub's state and all learners' work to a file."),
    "catalog": ("content.catalog", "List the tutorials in a repository."),
    "check": ("authoring.check", "Find what is wrong in a repository."),
    "class": ("classes.classes", "Create and run classes, on a hub that is running."),
    "doctor": ("doctor.doctor", "Check the config and the machine."),
    "down": ("state.down", "Stop the servers that a stopped hub left running."),
    "erase-user": ("users.erase_user", "Erase all that the hub keeps about one user."),
    "exercises": ("exercises.exercises", "List the exercises that lessons and solutions give."),
    "export-user": ("users.export_user", "Export all that the hub keeps about one user."),
    "gpus": ("gpus.gpus", "List the GPUs, who holds them, and who waits."),
    "images": ("images.images", "List, pull and release tutorials' images."),
    "login": ("state.login", "Give users new passwords, and log them out everywhere."),
    "mark": ("marking.mark", "Run a notebook in a fresh server, and mark its exercises."),
    "new": ("authoring.new", "Start a tutorial, with a lesson, a syllabus and an image."),
    "relay": ("relay.relay", "Run the TURN relay apart from the hub."),
    "rename": ("state.rename", "Give one user the work and classes of another."),
    "restore": ("state.restore", "Bring a hub back from a backup."),
    "runs": ("validation.runs", "List a tutorial's validation runs, or show one."),
    "sync": ("content.sync", "Create or update a workspace, keeping the work in it."),
    "up": ("hub.up", "Run a hub in the foreground."),
    "validate": ("validation.validate", "Run a tutorial's solutions in a learner's server."),
}


class _LazyGroup(click.Group):
    """Lists placeholders, and imports the real command once one of them is chosen."""

    def resolve_command(self, context: click.Context, args: list[str]) -> tuple[Any, Any, Any]:
        name, command, rest = super().resolve_command(context, args)
        if name in COMMANDS:
            skip_slow_extras()
            module, function = COMMANDS[name][0].split(".")
            command = getattr(import_module(f".{module}", __name__), function)
        return name, command, rest

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (AchError, TraitError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, short_help=line) for name, (_, line) in COMMANDS.items()],
)
@click.version_option(__version__)
def main() -> None:
    """JupyterHub for GPU workshops."""
