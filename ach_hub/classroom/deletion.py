"""Deleting a class. It can be restored for some days, and then all of it is erased."""

import time
from dataclasses import replace

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..classes.model import Class
from . import enrolment, hub_api, pasting
from .classroom import Classroom

_erasing: SharedWork[None] = SharedWork()


async def delete(classroom: Classroom, class_: Class) -> Class:
    """Hide a class from everyone and end its holds. Its work, record and name are kept."""
    if not class_.ended:
        raise AchError("End the class first, and collect its work.", status=409)
    if await in_thread(classroom.seats.of_class, class_.name):
        raise AchError("Some of its servers are still stopping. Try again shortly.", status=409)
    await hub_api.call("DELETE", "groups", class_.group, harmless=[404])
    until = time.time() + classroom.class_settings.days_recoverable * 86400
    return await in_thread(classroom.classes.set, class_.name, ended=True, kept_until=until)


async def restore(classroom: Classroom, class_: Class) -> None:
    """Bring a deleted class back, as an ended class with the holds that it had."""

    def restored(now: Class) -> Class:
        if now.is_due_for_erasing(time.time()):
            raise AchError(f"It is too late: {now.name} is being erased.", status=409)
        return replace(now, kept_until=None)

    await in_thread(classroom.classes.change, class_.name, restored, deleted=True)
    members = await in_thread(classroom.classes.members, class_.name)
    await enrolment.add_to_group(classroom, class_, [member.name for member in members])


async def erase(classroom: Classroom, name: str) -> None:
    """Erase a class for good. Its record goes last, so `erase_due` can finish after a failure."""
    await _erasing.join(name, lambda: _erase(classroom, name))


async def _erase(classroom: Classroom, name: str) -> None:
    store = classroom.classes
    class_ = await in_thread(store.change, name, lambda c: replace(c, kept_until=0), deleted=True)
    users = [member.name for member in await in_thread(store.members, name, removed_too=True)]
    await classroom.host.erase(class_.work_of(users))
    await in_thread(classroom.hand_ins.erase, name)
    await in_thread(store.erase, name)
    await pasting.remove_unused(classroom)


async def erase_due(classroom: Classroom) -> None:
    """Erase the deleted classes, and the pasted repositories, whose time is up."""
    await pasting.remove_unused(classroom)
    failures = []
    for class_ in await in_thread(classroom.classes.deleted):
        try:
            if class_.is_due_for_erasing(time.time()):
                await erase(classroom, class_.name)
        except AchError as error:
            failures.append(f"{class_.name}: {error}")
    if failures:
        raise AchError("\n".join(failures))
