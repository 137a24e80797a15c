"""What a learner's server tells its class."""

import time
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.forms import Form
from ...classes import forms
from ...classes.edition import Edition
from ...classes.model import Member
from ...classes.progress import LAYOUT, MAX_CELLS, Step
from ...classroom import editions, stops, timetables
from ...classroom.live_checks import LiveChecks
from ...exercises.model import Report
from ..handlers import SeatHandler
from ..status import status_of
from ..web import Routes

MAX_REPORT_BYTES = 2**20


class ReportedStep(Form):
    path: forms.Word
    cells: Annotated[int, Field(ge=0, le=MAX_CELLS)]
    cell: Annotated[int, Field(ge=0, lt=MAX_CELLS)] | None = None
    error: str | None = None
    layout: Annotated[str, Field(pattern=LAYOUT, max_length=18 * MAX_CELLS)] = ""


class Steps(Form):
    steps: Annotated[list[ReportedStep], Field(max_length=200)]


class ReportedRun(Form):
    path: forms.Word
    version: Annotated[str, Field(max_length=64)]  # of the sheet that the report goes by
    code: Annotated[str, Field(pattern=r"^\+?[0-9a-f]{8}$")]  # Lab's digest of the cell
    report: Report


class ClassSeatHandler(SeatHandler):
    async def edition(self) -> Edition:
        if edition := await editions.for_seat(self.classroom, self.seat):
            return edition
        raise AchError("This server is in no class.", status=409)


class HandHandler(ClassSeatHandler):
    async def put(self) -> None:
        raised, class_ = forms.Hand.read(self.request.body).raised, (await self.edition()).class_

        def change(member: Member) -> Member:  # Raising it again doesn't lose their turn.
            return replace(member, hand=(member.hand or time.time()) if raised else None)

        await in_thread(
            self.classroom.classes.change_members, class_.name, [self.seat.user], change
        )
        self.write({})


class ProgressHandler(ClassSeatHandler):
    async def post(self) -> None:
        edition, form = await self.edition(), Steps.read(self.request.body)
        class_, lessons = edition.class_, {lesson.path for lesson in edition.original.lessons}
        steps = [
            Step(class_.key(step.path), step.cells, step.cell, step.error, step.layout)
            for step in form.steps
            if step.path in lessons
        ]
        if steps:
            await in_thread(self.classroom.classes.record, class_.name, self.seat.user, steps)
        self.write(await status_of(self, edition))


class ExercisesHandler(ClassSeatHandler):
    async def get(self) -> None:
        checks = LiveChecks(self.classroom, self.seat, await self.edition())
        self.write(await checks.verdicts())


class SheetHandler(ClassSeatHandler):
    async def get(self) -> None:
        checks = LiveChecks(self.classroom, self.seat, await self.edition())
        self.write(await checks.sheet(self.get_query_argument("lesson", "")))


class ReportHandler(ClassSeatHandler):
    async def post(self) -> None:
        seat = self.seat
        self.settings["check_limit"].count(seat.id)
        if len(self.request.body) > MAX_REPORT_BYTES:
            raise AchError("The cell left too much to be checked.", status=413)
        run = await in_thread(ReportedRun.read, self.request.body)
        self.settings["try_limit"].count(f"{seat.id} {run.report.cell} {run.path}")
        checks = LiveChecks(self.classroom, seat, await self.edition())
        self.write({"exercises": await checks.take(run.path, run.version, run.report, run.code)})


class HandInHandler(ClassSeatHandler):
    async def post(self) -> None:
        path, seat = forms.HandingIn.read(self.request.body).path, self.seat
        self.settings["hand_in_limit"].count(seat.user)
        with self.settings["handing_in"].hold(seat.user):
            kept = await self.settings["deadlines"].hand_in(await self.edition(), path)
        self.write(timetables.receipt(kept))


class StopReasonHandler(SeatHandler):
    async def get(self) -> None:
        self.write({"reason": stops.reason_for(self.seat.user, self.seat.server)})


ROUTES: Routes = [
    ("api/hand", HandHandler),
    ("api/progress", ProgressHandler),
    ("api/exercises", ExercisesHandler),
    ("api/exercises/sheet", SheetHandler),
    ("api/exercises/reports", ReportHandler),
    ("api/hand-ins", HandInHandler),
    ("api/stop-reason", StopReasonHandler),
]
