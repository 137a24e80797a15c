"""The routes of validation runs: for instructors, and for the servers that carry them out."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.forms import Form
from ...base.messages import without_colours
from ...catalog.model import Tutorial
from ...classes import forms
from ...classes.settings import ADMIN
from ...classroom import editions, lifecycle, orders
from ...launch.scope import Scope
from ...validation import verdict
from ...validation.model import Conditions, Order, Outcome, Run
from ..classes.access import Forbidden
from ..classes.api.base import CLASS, Api, ClassApi
from ..handlers import SeatHandler
from ..web import Routes

SHOWN_RUNS = 20
KEPT_OUTPUT = 4000
MAX_ASKED = 3  # unfinished runs of one person


class RunRequest(forms.Source):
    tutorial: forms.Word
    syllabus: forms.Word | None = None
    lessons: forms.Words = []
    gpus: Annotated[int, Field(ge=0, le=999)] | None = None


class Result(Form):
    path: str
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    error: Annotated[str, Field(max_length=KEPT_OUTPUT)] | None = None
    found_no_gpu: bool = False
    cell: int | None = None
    source: Annotated[str, Field(max_length=KEPT_OUTPUT)] = ""
    output: str = ""


class StepReports(Form):
    path: str
    reports: dict[Annotated[int, Field(ge=0, lt=2**31)], dict[str, Any]]  # by the step's number


class RunsApi(Api):
    async def reply_with_history(self, tutorial: Tutorial, image_id: str | None = None) -> None:
        """Send the tutorial's reports. Only `own_runs`, on its commit and image, vouch for it."""
        classroom, where = self.classroom, (tutorial.repository, tutorial.folder)
        runs = await in_thread(orders.history, classroom, *where, SHOWN_RUNS)
        known = {run["id"]: run for run in runs}
        own_runs = [
            known.get(run.id) or await in_thread(orders.report, classroom, run)
            for run in (await in_thread(orders.runs_on, classroom, tutorial, image_id))[:SHOWN_RUNS]
        ]
        holds = await editions.holds_on(classroom, self.person.name, tutorial)
        given = {x.validated for x in tutorial.lessons if not holds.is_held(x)}
        is_holding = bool(holds.holds or holds.copies)

        def shown(run: verdict.Json) -> verdict.Json:
            run = verdict.without_solutions(run, lambda path: is_holding and path not in given)
            return run | {"may_cancel": self.may_cancel(run["asker"])}

        self.write({"runs": [*map(shown, runs)], "own_runs": [*map(shown, own_runs)]})

    async def place(self, order: Order) -> None:
        unfinished = await in_thread(self.classroom.runs.unfinished)
        if any(_is_like(run.order, order) and not run.cancelled for run in unfinished):
            raise AchError("That run is under way already. Wait for its result.", status=409)
        asked = (run.order for run in unfinished if not run.order.background)
        if sum(each.asker == order.asker for each in asked) >= MAX_ASKED:
            raise AchError(f"You have {MAX_ASKED} runs under way. Wait for one.", status=429)
        run = await in_thread(self.classroom.runs.add, order)
        self.set_status(202)
        self.write(await in_thread(orders.report, self.classroom, run))

    def may_cancel(self, asker: str) -> bool:
        person = self.person
        is_theirs = asker == person.name and (person.is_in_person or not person.is_user)
        return is_theirs or ADMIN in person.scopes


def _is_like(one: Order, other: Order) -> bool:
    return (replace(one.launch, run=0), one.paths) == (other.launch, other.paths)


class TutorialRunsHandler(RunsApi):
    async def get(self) -> None:
        self.require_creator()
        tutorial = await lifecycle.offered(
            self.classroom, self.person, name := self.tutorial or "", self.ref, True, max_age=60
        )
        gpus = RunRequest.read(
            {"tutorial": name, "gpus": self.get_query_argument("gpus", "") or None}
        ).gpus
        image = await in_thread(self.classroom.image_for, tutorial, gpus)
        await self.reply_with_history(replace(tutorial, image=image))

    async def post(self) -> None:
        self.require_creator()
        form = self.body(RunRequest)
        tutorial = await lifecycle.offered(self.classroom, self.person, form.tutorial, form.ref)
        scope = Scope(syllabus=form.syllabus, gpus=form.gpus)
        lessons = lifecycle.lessons_at(tutorial, form.lessons)
        asker = self.person.name
        await self.place(
            await orders.for_tutorial(self.classroom, tutorial, scope, asker, lessons=lessons)
        )


class ClassRunsHandler(ClassApi, RunsApi):
    async def get(self, name: str) -> None:
        tutorial = (await editions.of_class(self.classroom, self.class_)).original
        image = self.class_.images[-1]
        image_id = await in_thread(self.classroom.host.pinned_id, image)
        await self.reply_with_history(replace(tutorial, image=image.name), image_id)

    async def post(self, name: str) -> None:
        self.require_one_tutorial()
        await self.place(await orders.for_class(self.classroom, self.class_, self.person.name))


class OneRunHandler(RunsApi):
    async def delete(self, id_: str) -> None:
        run = await in_thread(self.classroom.runs.get, int(id_))
        if not self.may_cancel(run.order.asker):
            raise Forbidden("Only whoever asked for a run, or an admin, can cancel it.")
        if run.elsewhere and not run.ended:
            raise AchError("A command is running it. Stop that command.", status=409)
        await in_thread(self.classroom.runs.cancel, run.id)
        self.write({})


class JobHandler(SeatHandler):
    run: Run

    async def prepare(self) -> None:
        await super().prepare()
        if not self.seat.launch.run:
            raise AchError("This server was not started for a validation run.", status=403)
        self.run = await in_thread(self.classroom.runs.get, self.seat.launch.run)

    async def get(self) -> None:
        classroom, order = self.classroom, self.run.order
        leases = await in_thread(classroom.pool.held_by, self.seat.id)
        driver = await in_thread(classroom.pool.driver) if leases else None
        conditions = Conditions(
            backend=classroom.backend,
            image_id=await classroom.host.image_of(self.seat.id),
            driver=driver.version if driver else None,
            gpus=tuple(lease.name for lease in leases),
        )
        await in_thread(classroom.runs.set, self.run.id, conditions=conditions)
        given = {"arguments": order.arguments, "answers": order.answers, "timeout": order.timeout}
        job: dict[str, Any] = {"paths": self.run.remaining, **given}
        if order.stepwise:
            stored = {
                x: await in_thread(classroom.runs.steps, self.run.id, x) for x in job["paths"]
            }
            job["steps"] = {part: [step for step, _ in steps] for part, steps in stored.items()}
            job["stepwise"] = asdict(order.stepwise)
        self.write(job)

    async def patch(self) -> None:
        given = StepReports.read(self.request.body)
        if given.path in self.run.remaining and not self.run.is_decided:
            await in_thread(
                self.classroom.runs.report_steps, self.run.id, given.path, given.reports
            )
        self.write({})

    async def post(self) -> None:
        result = Result.read(self.request.body)
        output = without_colours(result.output)
        outcome = Outcome(
            path=result.path,
            seconds=round(result.seconds, 2),
            error=result.error and without_colours(result.error),
            # A run that was given a GPU and can't find it has found a fault.
            needs_gpu=result.found_no_gpu and not self.run.conditions.gpus,
            cell=result.cell,
            source=result.source,
            output=output[-KEPT_OUTPUT:].strip() if result.error else "",
            found=await in_thread(verdict.find, self.run.order.readings, output),
        )
        if outcome.error and self.run.order.stepwise:  # Its other parts would be of no use.
            failure = f"Running {outcome.path} failed. {outcome.error}"
            await in_thread(self.classroom.runs.fail, self.run.id, failure)
        await in_thread(self.classroom.runs.report, self.run.id, outcome)
        self.write({})


ROUTES: Routes = [
    ("api/validations", TutorialRunsHandler),
    (r"api/validations/(\d{1,15})", OneRunHandler),
    (f"{CLASS}/validations", ClassRunsHandler),
    ("api/job", JobHandler),
]
