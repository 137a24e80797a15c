"""Becomes coturn. Run by JupyterHub: python -m ach_hub.streamers.coturn PROGRAM CONFIG"""

import os
import pwd
import sys
from pathlib import Path

from ..processes import end_with_parent


def main(program: str, config: Path) -> None:
    # The file holds the secret, and only the hub's user may read it.
    copy = os.memfd_create("turnserver.conf", 0)
    with open(copy, "wb", closefd=False) as file:
        file.write(config.read_bytes())
    # It starts by listing every allowed address, which would swamp the hub's own log.
    with open(config.with_suffix(".log"), "wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
    end_with_parent()  # After setuid, which would undo it.
    os.chdir("/")
    os.execve(program, [program, "-c", f"/dev/fd/{copy}"], {})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
