"""Runs `ach-hub` in this process."""

import json

from click.testing import CliRunner

from ach_hub.cli import main


def ach_hub(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def as_json(*arguments):
    result = ach_hub(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
