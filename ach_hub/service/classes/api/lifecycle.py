"""Routes that create, show, change, prepare and delete a class."""

import asyncio
from dataclasses import asdict, replace

from ....base import clock
from ....base.background import in_thread
from ....base.errors import AchError
from ....classes import forms
from ....classes.codes import new_code
from ....classes.model import MAX_LEARNERS, Class, Member, Preparation
from ....classroom import board, copying, deletion, lifecycle
from ....classroom.seating import check_fit
from ...web import Routes
from .. import visits
from .base import CLASS, Api, ClassApi

KEPT_SECONDS, MAX_KEPT_DAYS = 2 * 3600, 7
MAX_PREPARATIONS = 200
PIN_PATIENCE = 1
STILL_PLANNED = "Preparations for other times stay. Call them off if this one takes their place."
STILL_DATED = "Solutions that have a date or a deadline in the timetable stay held until then."
STILL_HELD = "Until you release them, solutions stay held from its learners, even out of class."


class ClassesHandler(Api):
    async def get(self) -> None:
        store = self.classroom.classes
        own = filter(self.person.runs, await in_thread(store.all))
        deleted = filter(self.person.owns, await in_thread(store.deleted))
        self.write(
            {
                "classes": [await board.describe(self.classroom, c, self.join_url(c)) for c in own],
                "deleted": [*map(board.describe_deleted, deleted)],
            }
        )

    async def post(self) -> None:
        self.require_creator()
        form = self.body(forms.NewClass)
        notes = await lifecycle.create(self.classroom, self.person, form)
        class_ = await in_thread(self.classroom.classes.get, form.name)
        await self.log(class_, "create", f"at {class_.commits[-1][:7]}")
        await asyncio.wait([self.seating.fetch(class_.images[-1])], timeout=PIN_PATIENCE)
        self.set_status(201)
        await self.reply_with(form.name, notes=notes)


class ClassHandler(ClassApi):
    async def get(self, name: str) -> None:
        await self.reply_with(self.class_.name)

    async def patch(self, name: str) -> None:
        self.require_owner()
        before, given = self.class_, self.body(forms.Change).model_dump(exclude_unset=True)
        if {"syllabus", "lessons"} & given.keys():
            self.require_one_tutorial()
        if given.get("instructors") == [] and self.person.name in before.instructors:
            raise AchError("Name at least one instructor.", status=400)
        after = await lifecycle.change(self.classroom, self.person, before, given)
        if changed := [key for key in given if getattr(before, key) != getattr(after, key)]:
            text = ", ".join(key.replace("_", " ") for key in changed if key != "ended")
            if text:
                await self.log(after, "settings", text)
            if "ended" in changed:
                await self.log(after, "end" if after.ended else "reopen", "")
        dismissed = {*before.staff} - {*after.staff}
        await visits.end_those(self.classroom, after, lambda visit: visit.visitor in dismissed)
        members = await self.members(None)
        if after.ended:
            self.seating.cancel_preparations(after.name, before.plans)
            seats = await in_thread(self.classroom.seats.of_class, after.name)
            names = [member.name for member in members]
            self.seating.stop(after.name, names, seats)
            await in_thread(self.classroom.classes.set_members, after.name, names, hand=None)
        notes = []
        if "hold_solutions" in changed and after.hold_solutions:
            notes = _already_given(members)
        if "hold_solutions" in changed and not after.hold_solutions and after.holds_back:
            notes = [STILL_DATED]
        if "ended" in changed and after.ended and after.hold_solutions:
            notes = [STILL_HELD]
        await self.reply_with(after.name, notes=notes)

    async def delete(self, name: str) -> None:
        self.require_owner()
        self.require_confirmation(self.class_.name, "This deletes the class and everyone's work.")
        deleted = await deletion.delete(self.classroom, self.class_)
        await self.log(deleted, "delete", "")
        self.classroom.log.warning("%s deleted the class %s.", self.person.name, deleted.name)
        self.write(board.describe_deleted(deleted))


def _already_given(members: list[Member]) -> list[str]:
    count = sum(member.has_commit is not None for member in members)
    note = f"{count} of the learners had the solutions already, and keep them in Git's history."
    return [note] * bool(count)


class CopyHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        self.require_creator()
        form = self.body(forms.Copy)
        notes = await copying.copy(self.classroom, self.person, self.class_, form)
        class_ = await in_thread(self.classroom.classes.get, form.name)
        await self.log(class_, "create", f"as a copy of {self.class_.name}")
        self.set_status(201)
        await self.reply_with(form.name, notes=notes)


class DeletedClassHandler(Api):
    async def delete(self, name: str) -> None:
        class_ = await self.owned_class(name, deleted=True)
        self.require_confirmation(class_.name, "This erases everyone's work for good.")
        await deletion.erase(self.classroom, class_.name)
        self.classroom.log.warning("%s erased the class %s.", self.person.name, class_.name)
        self.write({})


class RestoreHandler(Api):
    async def post(self, name: str) -> None:
        class_ = await self.owned_class(name, deleted=True)
        await deletion.restore(self.classroom, class_)
        await self.log(class_, "restore", "")
        await self.reply_with(class_.name)


class BoardHandler(ClassApi):
    async def get(self, name: str) -> None:
        join_url = self.join_url(self.class_)
        shown = await board.board(self.classroom, self.seating, self.class_, join_url)
        shown = self.settings["budgets"].added_to(shown)
        self.write(
            shown
            | {
                "disk": self.settings["disk"].report(self.class_.name),
                "is_owner": self.person.owns(self.class_),
            }
        )


class LogHandler(ClassApi):
    async def get(self, name: str) -> None:
        events = await in_thread(self.classroom.classes.events, self.class_.name)
        self.write({"events": [*map(asdict, events)]})


class LinkHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        name = self.class_.name
        await in_thread(self.classroom.classes.set, name, code=new_code(), link_open=True)
        await self.log(self.class_, "link", "")
        await self.reply_with(name)


class FitHandler(ClassApi):
    async def get(self, name: str) -> None:
        size = self.get_query_argument("learners", "")
        if size and not (size.isdecimal() and len(size) < 9 and int(size) <= MAX_LEARNERS):
            raise AchError(f"learners must be a count, up to {MAX_LEARNERS}.", status=400)
        checks = await check_fit(self.classroom, self.class_, int(size) if size else None)
        self.write({"fits": all(each.fits for each in checks), "checks": [*map(asdict, checks)]})


class PreparationHandler(ClassApi):
    async def put(self, name: str) -> None:
        self.require_running()
        form, now, name = self.body(forms.Schedule), clock.now(), self.class_.name
        at = form.at.timestamp() if form.at else now
        begins = form.begins.timestamp() if form.begins else max(at, now) + KEPT_SECONDS
        if at < now - 120:
            raise AchError("That time has passed. Give a later one, or none for now.", status=400)
        if not max(at, now) < begins <= at + MAX_KEPT_DAYS * 86400:
            raise AchError(
                f"The class must begin after it is prepared, and within {MAX_KEPT_DAYS} days.",
                status=400,
            )
        checks = await check_fit(self.classroom, self.class_, at=at)
        if (lacking := [each.message for each in checks if not each.fits]) and not form.anyway:
            advice = 'To start as many servers as fit, say "anyway".'
            raise AchError(f"The class doesn't fit. {' '.join(lacking)} {advice}", status=409)
        plan = Preparation(at, begins, tutorial=self.class_.number if self.tutorial else None)
        waiting = [x for x in self.class_.preparations if x.begins > now]
        if len(waiting) >= MAX_PREPARATIONS:
            message = f"A class has {MAX_PREPARATIONS} preparations at most. Call some off."
            raise AchError(message, status=409)
        old = [x for x in waiting if x.begins == form.replaces or (x.at < begins and at < x.begins)]
        await self.put_in_place(old, plan)
        notes = [STILL_PLANNED] * (len(old) < len(waiting))
        await self.log(self.class_, "prepare", "")
        await self.seating.reconcile()
        await self.reply_with(name, checks=[*map(asdict, checks)], notes=notes)

    async def delete(self, name: str) -> None:
        class_, now = self.class_, clock.now()
        plans, begins = [*class_.preparations], self.get_query_argument("begins", None)
        if begins is not None:
            plans = [x for x in class_.plans if begins in (str(x.begins), f"{x.begins:.0f}")]
            if not plans:
                raise AchError("The class has no preparation that begins then.", status=404)
            labs = {class_.timetable.instant(lab.begins) for lab in class_.timetable.labs}
            if plans[0].begins > now and plans[0].begins in labs:
                raise AchError("That is a lab of the timetable. Remove it there.", status=409)
        await self.put_in_place(plans)
        await self.reply_with(class_.name)

    async def put_in_place(self, old: list[Preparation], *new: Preparation) -> None:
        gone = {plan.begins for plan in (*old, *new)}

        def change(class_: Class) -> Class:
            table, now = class_.timetable, clock.now()
            staying = (plan for plan in class_.preparations if plan.begins not in gone)
            # Or a past lab whose record goes would seem to have been missed.
            table = replace(table, since=now) if table.labs else table
            return replace(class_, preparations=(*staying, *new), timetable=table)

        self.seating.cancel_preparations(self.class_.name, [*old, *new])
        await in_thread(self.classroom.classes.change, self.class_.name, change)


ROUTES: Routes = [
    ("api/classes", ClassesHandler),
    ("api/deleted-classes/([^/]+)", DeletedClassHandler),
    ("api/deleted-classes/([^/]+)/restore", RestoreHandler),
    (CLASS, ClassHandler),
    (f"{CLASS}/board", BoardHandler),
    (f"{CLASS}/copy", CopyHandler),
    (f"{CLASS}/log", LogHandler),
    (f"{CLASS}/link", LinkHandler),
    (f"{CLASS}/fit", FitHandler),
    (f"{CLASS}/preparation", PreparationHandler),
]
