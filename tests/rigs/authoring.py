"""Runs `ach-hub check`, and has a solution that passes it."""

import json

from .command import ach_hub
from .repository import cell, notebook

PRINTED = {"outputs": [{"output_type": "stream", "name": "stdout", "text": "42"}]}
SOLVED = notebook("# Adding, solved", cell("print(42)") | PRINTED)


def findings(repository, *options):
    result = ach_hub("check", repository, "--json", *options)
    found = json.loads(result.stdout)["findings"]
    assert result.exit_code == any(each["level"] == "error" for each in found)
    return found
