"""Reads or deletes a learner's folders as their owner. The hub runs it, through sudo if need be.

It takes one request, as JSON on standard input.
"""

import json
import os
import sys
from pathlib import Path

from ...base.files import read_tail
from ...workspace.collection import collected
from .node.scratch import delete

COMMAND = (sys.executable, "-I", "-m", "ach_hub.backends.slurm.owner")


def main() -> None:
    request = json.load(sys.stdin)
    if "collect" in request:
        plan = request["collect"]
        learners = {
            name: {part: path for part, path in folders.items() if _exists(path)}
            for name, folders in plan["learners"].items()
        }
        sys.stdout.buffer.writelines(collected(learners, plan["bytes_each"], plan["only"]))
    if "log" in request:
        sys.stdout.buffer.write(read_tail(Path(request["log"])).encode())
    for path in filter(_exists, request.get("delete", ())):
        if os.path.islink(path):
            os.unlink(path)
        delete(Path(path))
        if _exists(path):
            sys.exit(f"Can't delete {path}.")


def _exists(path: str) -> bool:
    """A folder that can't be looked at, as on a file system that is down, is not an empty one."""
    try:
        return bool(os.lstat(path))
    except FileNotFoundError:
        return False


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
