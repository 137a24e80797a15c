"""Compares the start that a learner asks for with the server that they have."""

from collections.abc import Collection

from ..base.background import in_thread
from ..launch.model import Launch
from .classroom import Classroom


def has_same_workspace(one: Launch, other: Launch) -> bool:
    if one.class_name or other.class_name:
        return one.class_name == other.class_name
    return (one.repository, one.folder) == (other.repository, other.folder)


def asks_for_other_gpus(running: Launch, wanted: Launch, options: Collection[str]) -> bool:
    """Whether the options ask for other GPUs. Options that name none accept the present ones."""
    if "gpus" in options and wanted.gpus != running.gpus:
        return True
    names_sharing = "gpus" in options or "exclusive" in options
    return names_sharing and running.gpus > 0 and wanted.exclusive != running.exclusive


async def title_of(classroom: Classroom, launch: Launch, user: str) -> str:
    """The title of its class or tutorial, or the name of one that has gone."""
    if name := launch.class_name:
        memberships = await in_thread(classroom.classes.memberships, user)
        return memberships[name][0].title if name in memberships else name
    tutorial = classroom.catalog.find(launch.repository, launch.folder)
    return tutorial.title if tutorial else launch.tutorial
