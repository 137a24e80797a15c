"""Copies a class for another term: its content, settings and timetable, and none of its people."""

import time
from dataclasses import replace

from ..base import clock
from ..base.background import in_thread
from ..classes import forms
from ..classes.codes import new_code
from ..classes.model import Class
from ..classes.people import Person
from .classroom import Classroom
from .lifecycle import new_image


async def copy(classroom: Classroom, person: Person, old: Class, form: forms.Copy) -> list[str]:
    """Returns notes for its owner."""
    await in_thread(classroom.classes.check_name, form.name)
    new = old
    for each in old.on_each():
        # The copy pins images of its own, so that erasing either class leaves the other's.
        images = (new_image(each.images[-1].name),)
        new = replace(
            new.on(each.number), commits=each.commits[-1:], images=images, every_image=images
        )
    new = replace(
        new.on(0),
        name=form.name,
        title=form.title or old.title,
        code=new_code(),
        created=time.time(),
        instructors=tuple(dict.fromkeys([*old.instructors, *[person.name] * person.is_user])),
        assistants=(),
        lms_courses={},
        timetable=old.timetable.shifted(form.days),
        preparations=(),
        reservation=None,
        link_open=True,
        has_roster=False,
        released=(),
        stored_as={},
        started=(),
        ended=False,
    )
    await in_thread(classroom.classes.create, new)
    table = new.timetable
    passed = [key for key in table.lessons if (table.time_of(key, "release") or 1e99) < clock.now()]
    note = f"{len(passed)} of its lessons have a release date that has passed. Check the timetable."
    unreserved = f"It doesn't have the reservation {old.reservation}. Name one in its settings."
    return [note] * bool(passed) + [unreserved] * bool(old.reservation)
