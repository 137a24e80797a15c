"""Moving a learner's work to their new name."""

from pathlib import Path

import click

from ..base.errors import AchError
from .hub import default_state, state_option
from .output import printable


@click.command()
@click.argument("old")
@click.argument("new")
@state_option
def rename(old: str, new: str, state_dir: Path | None) -> None:
    """Give the user NEW the work and classes of OLD. Spell both as JupyterHub does."""
    from ..classroom import renaming
    from ..classroom.classroom import Classroom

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
