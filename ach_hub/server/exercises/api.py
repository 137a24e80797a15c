"""The routes by which Lab has a class's exercises checked. No code goes on to the hub."""

from dataclasses import asdict
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from ...base.background import in_thread
from ...base.errors import AchError
from ..api import AchHandler
from ..session import Session
from .sheet import Json, Place, Sheet, arming_code, places, report, step_at

MAX_CELLS = 5000
UPDATED = "The lesson has just been updated. Run the cell again."


class Sheets:
    """Keeps each lesson's sheet until the class's content changes. Methods block."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._by_path: dict[str, Json] = {}

    def of(self, path: str) -> Json:
        """The lesson's `sheet`, and its `version`."""
        known = self._by_path.get(path)
        if not known or known["edition"] != self._session.content.get("edition"):
            known = self._session.hub.ask("GET", "exercises/sheet", lesson=path)
            self._by_path[path] = known
        return known

    def places(self, path: str, cells: list[Json]) -> list[Json | None]:
        """For each of a notebook's cells, what Lab needs to have it observed. None if nothing."""
        known = self.of(path)
        watched = {each["cell"]: each for each in known["sheet"]["watched"]}

        def describe(place: Place) -> Json:
            entry = watched[place.cell]
            arming = arming_code(entry["watch"])
            about = {"version": known["version"], "exercise": entry["exercise"], "arming": arming}
            return asdict(place) | about

        found = places(*_with_known_exercises(known["sheet"], cells))
        return [describe(each) if each and each.cell in watched else None for each in found]

    def pass_on(self, run: Json) -> Json:
        """Tell the hub what a cell left, and return the lesson's verdicts."""
        known = self.of(run["path"])
        if run["version"] != known["version"]:
            raise AchError(UPDATED, status=409)
        try:
            step = step_at(known["sheet"], Place(run["cell"], run["extra"]), run["source"])
            seen = report(step, run["reply"], run["outputs"])
        except (LookupError, TypeError, AttributeError):
            raise AchError("That is no run of one of the lesson's cells.", status=400) from None
        body = {name: run[name] for name in ("path", "version", "code")} | {"report": seen}
        return dict(self._session.hub.ask("POST", "exercises/reports", body))


def _with_known_exercises(sheet: Sheet, cells: list[Json]) -> tuple[Sheet, list[Json]]:
    """Give a cell that Lab knows to be an `exercise` the same text in the lesson and the notebook.

    Where ids don't show it, an answer that was rewritten and then moved can't be found otherwise.
    """
    published, mine = [*sheet["cells"]], [*cells]
    numbers = {each["exercise"]: each["cell"] for each in sheet["watched"] if each["exercise"]}
    ids = {cell["id"] for cell in cells}
    for index, cell in enumerate(cells):
        number = numbers.pop(cell["exercise"], None)
        if number is not None and published[number].get("id") not in ids:
            mine[index] = published[number] = {"cell_type": "code", "source": f"\0{number}"}
    return Sheet(cells=published, watched=sheet["watched"]), mine


class Exercises(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(await in_thread(self.session.hub.ask, "GET", "exercises"))


class Places(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        form = _checked(self.get_json_body(), path=str, cells=list)
        if len(form["cells"]) > MAX_CELLS:
            raise AchError(f"A notebook of over {MAX_CELLS} cells can't be checked.", status=413)
        texts = dict.fromkeys(("id", "cell_type", "source", "exercise"), str)
        cells = [_checked(cell, **texts) for cell in form["cells"]]
        self.reply(await in_thread(self.settings["ach_sheets"].places, form["path"], cells))


class Runs(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        if self.is_visit:
            raise AchError("Cells that a visitor runs are not checked.", status=403)
        texts = dict.fromkeys(("path", "version", "source", "code"), str)
        run = _checked(
            self.get_json_body(), **texts, cell=int, extra=bool, reply=dict, outputs=list
        )
        self.reply(await in_thread(self.settings["ach_sheets"].pass_on, run))


def _checked(body: Any, **kinds: type) -> Json:
    for name, kind in kinds.items():
        if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
            raise AchError(f'Send a JSON object with "{name}" as a {kind.__name__}.', status=400)
    return dict(body)
