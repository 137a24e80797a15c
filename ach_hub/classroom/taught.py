"""Finds the exercises of a class's lessons, and what its instructors should know of their keys."""

import contextlib

from ..base.errors import AchError
from ..classes.model import Class
from . import editions, keys
from .classroom import Classroom
from .exercise_grid import Taught


async def lessons_of(classroom: Classroom, class_: Class) -> list[Taught]:
    """The lessons of the tutorial that the class is on, in the syllabus's order."""
    edition, lessons = await editions.of_class(classroom, class_), []
    plans = await keys.plans_of(classroom, edition)
    made = await keys.keys_of(classroom, edition, plans)
    states = await keys.states_of(classroom, edition) if plans.keys() - made.keys() else {}
    for lesson in edition.lessons:
        path = lesson.path
        taught = (short_name(class_), class_.key(path), lesson)
        if path not in plans:
            lessons.append(Taught(*taught))
        elif key := made.get(path):
            lessons.append(Taught(*taught, plans[path].exercises, key.unchecked))
        else:
            state = "failed" if states[path]["state"] == "failed" else "making"
            about = {"state": state, "message": states[path]["detail"]}
            lessons.append(Taught(*taught, plans[path].exercises, key=about))
    return lessons


async def readable_lessons(classroom: Classroom, class_: Class) -> list[Taught]:
    """The lessons of all its tutorials. The board says itself why a tutorial can't be read."""
    lessons = []
    for each in class_.on_each():
        with contextlib.suppress(AchError):
            lessons += await lessons_of(classroom, each)
    return lessons


def short_name(class_: Class) -> str:
    """The shortest name that tells the tutorial that a class is on from its others."""
    is_alone = sum(each.folder == class_.folder for each in class_.on_each()) == 1
    return class_.folder if is_alone else class_.tutorial
