"""The learner's account in a container."""

USER = "ach"
UID = 1000  # NVIDIA's streamers use it too, and share the workspace.
HOME = "/home/ach"


def account_files(passwd: str, group: str) -> dict[str, bytes]:
    """Add the learner's account to the image's passwd and group. Return them by their paths."""
    return {
        "etc/passwd": _with_entry(passwd, f"{USER}:x:{UID}:{UID}:Learner:{HOME}:/bin/bash"),
        "etc/group": _with_entry(group, f"{USER}:x:{UID}:"),
    }


def _with_entry(table: str, entry: str) -> bytes:
    rows = [line.split(":") for line in table.splitlines()]
    kept = [":".join(row) for row in rows if row[0] != USER and row[2:3] != [str(UID)]]
    return "\n".join([*kept, entry, ""]).encode()
