"""The command that checks a hub before class."""

import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..backends.findings import failure
from ..base.errors import AchError
from ..operations.doctor.checkup import CORRECT_IT, examine
from ..operations.doctor.proof import Proof
from .hub import config_from, config_options
from .output import Narrator, json_option, print_json, printable

COLOURS = {"ok": "green", "warning": "yellow", "failure": "red", "untried": "yellow"}


@click.command()
@config_options
@click.option("--deep", is_flag=True, help="Also start a real server, and run a cell.")
@click.option("--prove", is_flag=True, help="Also try each claim about GPUs, on two real servers.")
@click.option("--tutorial", help="The one that --deep and --prove start.")
@json_option
def doctor(deep: bool, prove: bool, tutorial: str | None, as_json: bool, **options: Any) -> None:
    """Check the config and the machine. It takes the flags of `up`, and is safe beside a class."""
    if tutorial and not (deep or prove):
        raise click.UsageError("--tutorial needs --deep or --prove.")
    proof = Proof(Narrator().say) if prove else None
    warnings.filterwarnings("ignore", "Config option")  # It is a finding here.
    try:
        c = config_from(**options)
        folder = Path(c.State.folder).expanduser()
        results = examine(c, folder, options["config"], deep, proof, tutorial)
    except AchError as error:
        results = iter([("config", failure(str(error), CORRECT_IT))])
    rows = []
    for check, found in results:
        finding = found.without_secrets()
        rows.append({"check": check, **asdict(finding)})
        if not as_json:
            level = click.style(f"{finding.level:<8}", fg=COLOURS[finding.level])
            text = "\nFix: ".join(filter(None, [finding.message, finding.fix]))
            click.echo(f"{level}{check:<13}" + printable(text).replace("\n", "\n" + " " * 21))
    failed = any(row["level"] == "failure" for row in rows)
    if as_json:
        versions = {"versions": proof.versions} if proof else {}
        print_json({"ok": not failed, "checks": rows, **versions})
    elif proof:
        click.echo()
        for name, version in proof.versions.items():
            click.echo(f"{name:<21}{printable(version)}")
    sys.exit(failed)
