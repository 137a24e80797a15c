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
from ...classroom import editions, stops
from ..handlers import SeatHandler
from ..web import Routes


class ReportedStep(Form):
    path: forms.Word
    cells: Annotated[int, Field(ge=0, le=MAX_CELLS)]
    cell: Annotated[int, Field(ge=0, lt=MAX_CELLS)] | None = None
    error: str | None = None
    layout: Annotated[str, Field(pattern=LAYOUT, max_length=18 * MAX_CELLS)] = ""


class Steps(Form):
    steps: Annotated[list[ReportedStep], Field(max_length=200)]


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
        self.write({})


class StopReasonHandler(SeatHandler):
    async def get(self) -> None:
        self.write({"reason": stops.reason_for(self.seat.user, self.seat.server)})


ROUTES: Routes = [
    ("api/hand", HandHandler),
    ("api/progress", ProgressHandler),
    ("api/stop-reason", StopReasonHandler),
]
