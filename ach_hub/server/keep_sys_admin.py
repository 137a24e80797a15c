"""Goes from root to a learner's account with SYS_ADMIN kept, and runs a command.

    python -I -S keep_sys_admin.py UID COMMAND...

Those flags keep Python from loading anything of the learner's while it is root.
"""

import ctypes
import os
import struct
import sys

CAP_SYS_ADMIN = 21
PR_SET_KEEPCAPS, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 8, 47, 2
CAPABILITY_VERSION_3 = 0x20080522


def main(uid: int, command: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result:
            sys.exit(f"Can't keep SYS_ADMIN: {os.strerror(ctypes.get_errno())}")

    def prctl(*arguments: int) -> None:
        check(libc.prctl(*map(ctypes.c_ulong, arguments)))

    prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0)
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    # Effective, permitted and inheritable, in two words each.
    sets = struct.pack("6I", *[1 << CAP_SYS_ADMIN] * 3, 0, 0, 0)
    check(libc.capset(struct.pack("Ii", CAPABILITY_VERSION_3, 0), sets))
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
