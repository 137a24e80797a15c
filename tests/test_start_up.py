"""What the command and the service import: JupyterHub's application alone doubles their start."""

import subprocess
import sys

import click
import pytest

from ach_hub.cli import COMMANDS, main

EVERY_HOST = """
import ach_hub.cli.classes, ach_hub.cli.gpus, ach_hub.cli.state, ach_hub.service.app
from ach_hub.launch.backends import backend_names, host_class
[host_class(name) for name in backend_names()]
"""


@pytest.mark.parametrize(
    ("code", "slow"),
    [
        ("from ach_hub.cli import main; main(['--help'], standalone_mode=False)", "git"),
        ("import ach_hub.cli.authoring, ach_hub.cli.content", "jupyterhub"),
        (EVERY_HOST, "jupyterhub.app"),
    ],
    ids=["help", "authors", "hosts"],
)
def test_a_slow_library_is_not_imported_where_it_is_not_used(code, slow):
    check = f"{code}\nimport sys; sys.exit({slow!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_leads_to_a_real_one(name):
    _, command, _ = main.resolve_command(click.Context(main), [name])
    assert command.name == name and command.callback
