"""Links a course of an LMS to a class, and admits whoever comes from that course."""

from dataclasses import replace

from ..base.background import in_thread
from ..base.errors import AchError
from ..classes.admission import check_joining
from ..classes.lms import Arrival
from ..classes.model import Class
from ..classes.people import Person
from . import enrolment
from .classroom import Classroom


async def class_of(classroom: Classroom, arrival: Arrival) -> Class | None:
    """A course may be used again, and its new teachers must not get last year's class."""
    linked = [x for x in await in_thread(classroom.classes.all) if arrival.course in x.lms_courses]
    running = [each for each in linked if not each.ended]
    return next(iter(running or (linked if arrival.role == "learner" else ())), None)


async def link(classroom: Classroom, class_: Class, person: Person, arrival: Arrival) -> Class:
    """It takes someone who runs both: every student knows the code, and some teach a course."""
    if arrival.role != "owner" or not person.owns(class_):
        raise AchError("Only a teacher of the course who owns the class can link them.", status=403)
    if other := await class_of(classroom, arrival):
        return other

    def change(class_: Class) -> Class:
        return replace(
            class_, lms_courses=class_.lms_courses | {arrival.course: arrival.course_title}
        )

    await in_thread(classroom.classes.log, class_.name, person.name, "course", arrival.course_title)
    return await in_thread(classroom.classes.change, class_.name, change)


async def admit(classroom: Classroom, class_: Class, person: Person, arrival: Arrival) -> None:
    """The LMS vouches for them, so they need neither an open link nor a line on the roster."""
    store, user = classroom.classes, arrival.user
    if arrival.role == "learner":
        _, member = (await in_thread(store.memberships, user)).get(class_.name, (None, None))
        check_joining(replace(class_, link_open=True, roster_only=False), member)
        named = {"full_name": arrival.full_name} if not (member and member.full_name) else {}
        await in_thread(store.enrol, class_.name, [user], **named)
        await enrolment.join(classroom, class_, person)
    elif user not in class_.staff:

        def change(class_: Class) -> Class:
            if arrival.role == "owner":
                return replace(class_, instructors=(*class_.instructors, user))
            return replace(class_, assistants=(*class_.assistants, user))

        await in_thread(store.change, class_.name, change)
        await in_thread(store.log, class_.name, user, "staff", arrival.role)
