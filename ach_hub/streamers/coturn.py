"""Becomes coturn. Run by JupyterHub: python -m ach_hub.streamers.coturn PROGRAM CONFIG"""

import os
import pwd
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from ..base.processes import end_with_hub


def find_coturn() -> str | None:
    folders = [*os.get_exec_path(), os.path.dirname(sys.executable)]
    return shutil.which("turnserver", path=os.pathsep.join(folders))


def main(program: str, config: Path) -> None:
    # It starts by listing every allowed address, which would swamp the hub's own log.
    with open(config.with_suffix(".log"), "wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    become(program, config.read_text(), managed=True)


def become(program: str, config: str, managed: bool) -> NoReturn:
    # The config holds the secret, so it is in no file that coturn's user could read.
    copy = os.memfd_create("turnserver.conf", 0)
    with open(copy, "w", closefd=False) as file:
        file.write(config)
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
    if managed:
        end_with_hub()  # After setuid, which would undo it.
    os.chdir("/")
    os.execve(program, [program, "-c", f"/dev/fd/{copy}"], {})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
