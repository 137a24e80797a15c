"""Gives the learner a name in Git, without which their first commit fails."""

import contextlib
import subprocess

from ..workspace.store import GIT


def introduce_to_git(user: str) -> None:
    """Set the user's name and address in their home, unless they have set their own."""
    address = user if "@" in user else f"{user}@ach-hub.invalid"
    for key, value in (("user.name", user), ("user.email", address)):
        with contextlib.suppress(subprocess.TimeoutExpired):
            if _config("--includes", "--get", key) == 1:  # Any other failure is a broken file.
                _config("--", key, value)


def _config(*arguments: str) -> int:
    command = [GIT, "config", "--global", *arguments]
    return subprocess.run(command, cwd="/", capture_output=True, timeout=5).returncode
