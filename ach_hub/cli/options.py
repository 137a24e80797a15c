"""Options that many commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from platformdirs import user_data_path

DEFAULT_PORT = 8000

Command = Callable[..., Any]

ref_option = click.option("--ref", help="A branch, tag or commit. Default: the default branch.")
state_option = click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ACH_STATE_DIR",
    help="The hub's state folder. Default: $ACH_STATE_DIR, or ~/.local/share/ach-hub/PORT.",
)


def default_state(port: int = DEFAULT_PORT) -> Path:
    return user_data_path("ach-hub") / str(port)


def combined(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda function: functools.reduce(lambda f, option: option(f), options[::-1], function)


job_options = combined(
    click.option("--partition", help="On Slurm: the partition in which servers run."),
    click.option("--account", help="On Slurm: the account that is charged."),
    click.option("--reservation", help="On Slurm: the reservation in which servers run."),
    click.option("--qos", help="On Slurm: the quality of service."),
)
