"""Routes of a class's timetable, extensions and hand-ins."""

from dataclasses import replace
from typing import Any

from ....base.background import from_thread, in_thread
from ....classes import forms
from ....classes.hand_in_archive import archive_of, those_that_count
from ....classes.hand_ins import HandIn
from ....classes.scheduling import find_lesson
from ....classes.timetable import Timetable
from ....classes.timetable_files import as_file
from ....classroom import timetables
from ...web import Routes
from .base import CLASS, ClassApi


class TermApi(ClassApi):
    async def reply_with_timetable(self, table: Timetable | None = None, **more: Any) -> None:
        """Send the stored timetable, or `table` as if it were."""
        class_ = await in_thread(self.classroom.classes.get, self.class_.name)
        class_ = replace(class_, timetable=table or class_.timetable)
        more["problem"] = self.settings["deadlines"].problem_of(class_.name)
        more["may_change"] = self.person.owns(class_)
        self.write(await timetables.describe(self.classroom, class_) | more)

    async def chosen_hand_ins(self) -> list[HandIn]:
        names, key = self.get_query_arguments("learner") or None, None
        users = {member.name for member in await self.members(names, removed_too=True)}
        if lesson := self.get_query_argument("lesson", ""):
            entries = await timetables.entries_of(self.classroom, self.class_)
            key = find_lesson(entries, lesson, self.tutorial).key
        found = await in_thread(self.classroom.hand_ins.of_class, self.class_.name, lesson=key)
        return [each for each in found if each.user in users]


class TimetableHandler(TermApi):
    async def get(self, name: str) -> None:
        await self.reply_with_timetable()

    async def put(self, name: str) -> None:
        self.require_owner()
        form = self.body(forms.TimetableChange)
        table, notes = await timetables.read(self.classroom, self.class_, form)
        if not form.preview:
            await timetables.store(self.classroom, self.class_, table)
            await self.log(self.class_, "timetable", "")
        await self.reply_with_timetable(table, notes=notes)

    async def delete(self, name: str) -> None:
        self.require_owner()
        await timetables.store(self.classroom, self.class_, Timetable(self.class_.timetable.zone))
        await self.log(self.class_, "timetable", "removed")
        await self.reply_with_timetable(notes=["Learners get every lesson now."])


class TimetableFileHandler(TermApi):
    async def get(self, name: str) -> None:
        described = await timetables.describe(self.classroom, self.class_)
        self.offer_as(f"{self.class_.name}-timetable.csv", "text/csv; charset=utf-8")
        self.write(as_file(described["time_zone"] or "", described["lessons"]))


class ExtensionsHandler(TermApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Extension)
        members = await self.members(form.learners)
        line, notes = await timetables.extend(self.classroom, self.class_, members, form)
        await self.log(self.class_, "extension", line, [member.name for member in members])
        await self.reply_with_timetable(notes=notes)


class HandInsHandler(TermApi):
    async def get(self, name: str) -> None:
        found = await self.chosen_hand_ins()
        counting = those_that_count(found)
        described = [
            timetables.receipt(x)
            | {"learner": x.user, "commit": x.commit, "counts": x.id in counting}
            for x in found
        ]
        self.write({"time_zone": self.class_.timetable.zone, "hand_ins": described})


class HandInsFileHandler(TermApi):
    async def get(self, name: str) -> None:
        found = await self.chosen_hand_ins()
        archive = archive_of(self.classroom.hand_ins, self.class_.timetable, found)
        with self.settings["downloads"].hold(self.person.name):
            await self.log(self.class_, "hand-ins", "")
            self.offer_as(f"{self.class_.name}-hand-ins.zip", "application/zip")
            await self.stream(from_thread(archive))


ROUTES: Routes = [
    (f"{CLASS}/timetable", TimetableHandler),
    (rf"{CLASS}/timetable\.csv", TimetableFileHandler),
    (f"{CLASS}/extensions", ExtensionsHandler),
    (f"{CLASS}/hand-ins", HandInsHandler),
    (rf"{CLASS}/hand-ins\.zip", HandInsFileHandler),
]
