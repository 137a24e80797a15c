"""Compares the start that a learner asks for with the server that they have."""

from collections.abc import Collection

from ..base.background import in_thread
from ..launch.model import Launch
from .classroom import Classroom


def has_same_workspace(one: Launch, other: Launch) -> bool:
    same_tutorial = (one.repository, one.folder) == (other.repository, other.folder)
    return same_tutorial and one.class_name == other.class_name


def excludes(one: Launch, other: Launch) -> bool:
    """Whether a learner can't run both at once: they have one server in a workspace or a class."""
    return has_same_workspace(one, other) or "" != one.class_name == other.class_name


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
        if name not in memberships:
            return name
        class_ = memberships[name][0].on_named(f"{launch.repository}/{launch.folder}")
        if class_.others and class_.tutorial_title != class_.title:
            return f"{class_.tutorial_title or class_.folder} ({class_.title})"
        return class_.title
    tutorial = classroom.catalog.find(launch.repository, launch.folder)
    return tutorial.title if tutorial else launch.tutorial
