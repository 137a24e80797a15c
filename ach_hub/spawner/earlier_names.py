"""Notices that a learner who is starting a server may have worked under another name."""

import shlex
from typing import Any

from ..base.background import in_thread
from ..classroom import renaming
from ..classroom.classroom import Classroom


async def follow_earlier_name(classroom: Classroom, user: Any, log: Any) -> str:
    """Move the work of a renamed JupyterHub `user` to their new name.

    If they have no work and a similar name has some, warn the operator, and return a notice for
    the learner.
    """
    if await in_thread(classroom.spares.find, user.name):
        return ""
    state = classroom.state
    # SQLite gives a deleted user's id to the next.
    await in_thread(renaming.follow_account, state, f"{user.id} {user.created}", user.name)
    similar = await in_thread(renaming.similar_names, state, user.name)
    for name in similar:
        command = shlex.join(["ach-hub", "rename", name, user.name, "--state-dir", str(state.path)])
        log.warning("%s starts with no work. If they were %s: %s", user.name, name, command)
    return renaming.SIMILAR_NAME if similar else ""
