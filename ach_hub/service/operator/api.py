"""The REST API of the operator's page. docs/operators-page.md describes it."""

import contextlib
import time
from dataclasses import asdict
from datetime import date
from typing import Annotated

from pydantic import Field

from ...accounting import report
from ...accounting.budgets import Budget, Period
from ...accounting.history import Kind, LeaseRecord
from ...accounting.settings import MAX_HOURS
from ...accounting.weeks import Week
from ...base.background import in_thread
from ...base.errors import AchError
from ...base.forms import Form
from ...classroom import hub_api
from ...gpu.model import Card, Outage
from ...gpu.samples import KEPT_HOURS
from ..web import Routes
from .access import OperatorHandler
from .overview import describe_budgets, overview

MAX_WEEKS = 106
CSV = "text/csv; charset=utf-8"


class Drain(Form):
    reason: str = Field("", max_length=200)


class NewBudget(Form):
    hours: Annotated[float, Field(ge=0, le=MAX_HOURS, strict=True)] | None
    period: Period = "week"


class OperatorApi(OperatorHandler):
    def count(self, name: str, default: int, most: int) -> int:
        """Read a query argument that is a whole number from 1 to `most`."""
        text = self.get_query_argument(name, str(default))
        if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= most):
            raise AchError(f"{name} must be a whole number from 1 to {most}.", status=400)
        return int(text)

    def note(self, act: str) -> None:
        """Write who has changed what to the hub's log, at the level that it shows by default."""
        self.classroom.log.warning("%s %s.", self.person.name, act)


class OverviewHandler(OperatorApi):
    async def get(self) -> None:
        shown = await overview(self.classroom, self.settings["disk"], self.settings["budgets"])
        self.write(shown | {"gpus_read_at": self.settings["readings"].read_at})


class SamplesHandler(OperatorApi):
    async def get(self) -> None:
        hours, now = self.count("hours", 6, KEPT_HOURS), time.time()
        step, found = await in_thread(self.settings["readings"].samples.last, hours, now)
        gpus = {uuid: [each._asdict() for each in own] for uuid, own in found.items()}
        self.write({"from": now - hours * 3600, "to": now, "step": step, "gpus": gpus})


class GpuHandler(OperatorApi):
    async def cards(self, uuid: str) -> list[Card]:
        """The GPU with that UUID or, for a card that MIG divides, its instances."""
        occupancy = await in_thread(self.classroom.pool.occupancy)
        if found := [card for card in occupancy.cards if uuid in card.gpu.uuids]:
            return found
        raise AchError(f"There is no GPU {uuid[:100]!r}. Give its whole UUID.", status=404)

    async def reply_with(self, uuid: str) -> None:
        self.settings["checks"].expire()  # They name the GPUs that are out of service.
        outage = next((card.outage for card in await self.cards(uuid) if card.outage), None)
        state, detail = (outage.kind, outage.detail) if outage else ("ready", "")
        self.write({"uuid": uuid, "state": state, "detail": detail})


class DrainHandler(GpuHandler):
    async def post(self, uuid: str) -> None:
        reason = " ".join(Drain.read(self.request.body).reason.split())
        await self.cards(uuid)
        await in_thread(self.classroom.pool.take_out, uuid, Outage("drained", reason))
        self.note(f"drained {uuid}, with the reason {reason!r}")
        await self.reply_with(uuid)


class RestoreHandler(GpuHandler):
    async def post(self, uuid: str) -> None:
        for each in {uuid, *(card.gpu.uuid for card in await self.cards(uuid))}:
            await in_thread(self.classroom.pool.bring_back, each)
        self.note(f"restored {uuid}")
        await self.reply_with(uuid)


class ChecksHandler(OperatorApi):
    def get(self) -> None:
        self.settings["checks"].start_if_stale()
        self.write(self.settings["checks"].describe())

    def post(self) -> None:
        self.settings["checks"].start()
        self.set_status(202)
        self.write(self.settings["checks"].describe())


class ReportHandler(OperatorApi):
    async def records(self) -> tuple[list[LeaseRecord], list[Week]]:
        """The leases of the weeks that the query asks for, and those weeks."""
        zone, count = self.classroom.gpu_hours.zone, self.count("weeks", 12, MAX_WEEKS)
        day = self.get_query_argument("to", "")
        last = Week.of(_date(day), zone) if day else Week.at(time.time(), zone)
        weeks = [last.shifted(n) for n in range(1 - count, 1)]
        history = self.classroom.lease_history
        return await in_thread(history.between, weeks[0].begins, last.ends), weeks


class GpuHoursHandler(ReportHandler):
    async def get(self, as_csv: str | None) -> None:
        with self.settings["reports"].hold(self.person.name):
            records, weeks = await self.records()
            rows = await in_thread(report.weekly_use, records, weeks[0], weeks[-1])
            if as_csv:
                self.offer_as("gpu-hours.csv", CSV)
                self.write(await in_thread(report.weekly_csv, rows))
            else:
                self.set_header("Content-Type", "application/json; charset=UTF-8")
                self.write(await in_thread(report.weekly_json, rows, weeks))


class LeasesHandler(ReportHandler):
    async def get(self) -> None:
        with self.settings["reports"].hold(self.person.name):
            records, weeks = await self.records()
            self.offer_as("leases.csv", CSV)
            self.write(await in_thread(report.leases_csv, records, weeks[0].zone))


class BudgetsHandler(OperatorApi):
    async def get(self) -> None:
        self.write(await in_thread(describe_budgets, self.classroom))


class BudgetHandler(OperatorApi):
    async def put(self, kind: Kind, name: str) -> None:
        form = NewBudget.read(self.request.body)
        if kind == "class":
            name = (await in_thread(self.classroom.classes.get, name.lower())).name
        elif not await _is_user(name):
            message = f"There is no user {name[:100]!r}. Spell it as the hub's Admin page does."
            raise AchError(message, status=404)
        budget = Budget(kind, name, form.hours, form.period)
        await in_thread(self.classroom.budgets.set, budget)
        self.note(f"set the budget of the {kind} {name!r}: {form}")
        self.write(asdict(budget))

    async def delete(self, kind: Kind, name: str) -> None:
        name = name.lower() if kind == "class" else name
        if not await in_thread(self.classroom.budgets.remove, kind, name):
            raise AchError(f"The {kind} {name[:100]!r} has no budget of its own.", status=404)
        self.note(f"removed the budget of the {kind} {name!r}")
        self.write({})


async def _is_user(name: str) -> bool:
    found = await hub_api.call("GET", "users", name, harmless=[400, 404])
    return bool(found) and found.get("name") == name


def _date(text: str) -> date:
    with contextlib.suppress(ValueError):
        if 2000 <= (day := date.fromisoformat(text)).year < 3000:
            return day
    raise AchError("to must be a date like 2026-03-23.", status=400)


ROUTES: Routes = [
    ("api/operator", OverviewHandler),
    ("api/operator/samples", SamplesHandler),
    ("api/operator/gpus/([^/]+)/drain", DrainHandler),
    ("api/operator/gpus/([^/]+)/restore", RestoreHandler),
    ("api/operator/checks", ChecksHandler),
    (r"api/operator/gpu-hours(\.csv)?", GpuHoursHandler),
    (r"api/operator/leases\.csv", LeasesHandler),
    ("api/operator/budgets", BudgetsHandler),
    ("api/operator/budgets/(class|learner)/([^/]+)", BudgetHandler),
]
