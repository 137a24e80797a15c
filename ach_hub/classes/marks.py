"""The mark of each hand-in: what the hub found, what staff have set, and what was returned.

A mark is stored under its hand-in's id, so it follows a rename, and is erased with its hand-in.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ..base.errors import AchError
from ..base.forms import Form
from ..base.state import State
from .hand_ins import HandIn, HandIns, counted

Json = dict[str, Any]

WHOLE = "whole"  # the id of the only item of a lesson that is marked as a whole
WHOLE_POINTS = 100  # for a lesson that has no exercises


class Item(Form):
    """One exercise, as the hub judged it. It has no verdict until then."""

    id: str
    title: str
    max_points: float
    verdict: Literal["", "right", "wrong", "untouched", "unchecked"] = ""
    reason: str = ""
    points: float = 0
    cell: int | None = None  # in the learner's notebook


class Mark(Form):
    # What the hub found. "new" has not been looked at, and "queued" awaits a run.
    stage: Literal["new", "queued", "done", "missing"] = "new"
    against: str = ""  # the commit of the lesson that it is marked against
    items: tuple[Item, ...] = ()
    note: str = ""  # for staff: why a person should look at it
    has_hidden_tests: bool = False
    tries: int = 0
    retry_at: float = 0
    # What staff have set. The hub never changes these.
    points: dict[str, float] = {}  # by the item's id
    comments: dict[str, str] = {}
    adjustment: float = 0
    comment: str = ""
    marker: str = ""  # who saved last
    revision: int = 0
    chosen_among: int = 0  # If this version counts by choice: the id of the newest at that time.

    def but(self, **changes: Any) -> "Mark":
        return self.model_copy(update=changes)

    def judged(self, items: Sequence[Item], **changes: Any) -> "Mark":
        """The mark with new items. One that staff have marked stays, even if its lesson lost it."""
        ids = {each.id for each in items}
        gone = [x for x in self.items if x.id in {*self.points, *self.comments} - ids]
        if gone and WHOLE in ids | {each.id for each in gone}:  # Their points would count twice.
            return self.but(**changes)
        return self.but(items=(*items, *gone), **changes)

    @property
    def is_waiting(self) -> bool:
        return self.stage in ("new", "queued")

    def points_of(self, item: Item) -> float | None:
        """None until the hub or a person has decided."""
        is_decided = item.verdict not in ("", "unchecked") and not self.is_waiting
        return self.points.get(item.id, item.points if is_decided else None)

    @property
    def total(self) -> float | None:
        points = [*map(self.points_of, self.items)]
        if not points or None in points:
            return None
        return round(max(0, sum(filter(None, points)) + self.adjustment), 2)

    @property
    def max_points(self) -> float:
        return round(sum(each.max_points for each in self.items), 2)

    def for_learner(self) -> Json:
        """Code that ran beside a hidden test can put it in a reason, so those lessons give none."""
        return {
            "points": self.total,
            "max_points": self.max_points,
            "adjustment": self.adjustment,
            "comment": self.comment,
            "exercises": [
                {
                    "title": each.title,
                    "points": round(self.points_of(each) or 0, 2),
                    "max_points": each.max_points,
                    "reason": self._reason_for_learner(each),
                    "comment": self.comments.get(each.id, ""),
                }
                for each in self.items
            ],
        }

    def _reason_for_learner(self, item: Item) -> str:
        if item.id in self.points:
            return ""
        if item.verdict == "untouched":
            return "It was not attempted."
        return item.reason if item.verdict == "wrong" and not self.has_hidden_tests else ""


@dataclass(frozen=True)
class Version:
    hand_in: HandIn
    mark: Mark
    returned: Json | None = None  # what its learner is shown


@dataclass(frozen=True)
class Work:
    """One learner's versions of one lesson, oldest first."""

    versions: list[Version]

    @cached_property
    def counting(self) -> Version:
        chosen = [each for each in self.versions if each.mark.chosen_among]
        usual = counted(each.hand_in for each in self.versions)
        return next(iter(chosen or [x for x in self.versions if x.hand_in is usual]))

    @cached_property
    def has_unseen_version(self) -> bool:
        return bool(self._unseen)

    @cached_property
    def _unseen(self) -> list[HandIn]:
        """Different work that has come in since the version that counts, and since a choice."""
        own = self.counting
        seen = own.mark.chosen_among or own.hand_in.id
        later = (each.hand_in for each in self.versions if each.hand_in.id > seen)
        return [x for x in later if x.state == "kept" and x.digest != own.hand_in.digest]

    @cached_property
    def state(self) -> str:
        mark, returned = self.counting.mark, self.counting.returned
        if self.has_unseen_version:
            return "needs_person"
        if mark.total is None:
            without = "missing" if mark.stage == "missing" else "needs_person"
            return "waiting" if mark.is_waiting else without
        if mark.note and not mark.marker:
            return "needs_person"
        return "returned" if returned and returned["mark"] == mark.for_learner() else "marked"

    @property
    def points(self) -> float | None:
        """The final points, or None while anything is open. Late work doesn't undo a choice."""
        mark = self.counting.mark
        stands = mark.chosen_among and self._unseen and all(each.late for each in self._unseen)
        return mark.total if stands or self.state in ("marked", "returned") else None


class MarkStore:
    """Every method blocks."""

    def __init__(self, state: State) -> None:
        self.state, self._hand_ins = state, HandIns(state)

    def of_class(
        self, name: str, user: str | None = None, lesson: str | None = None
    ) -> dict[tuple[str, str], Work]:
        """By the learner's name and the lesson's key."""
        rows = self.state.read(
            """SELECT id, marks.data, returned FROM hand_ins JOIN marks ON hand_in = id
            WHERE class = ? AND user = coalesce(?, user) AND lesson = coalesce(?, lesson)""",
            *(name, user, lesson),
        )
        marks = {id_: (_mark(data), json.loads(shown or "null")) for id_, data, shown in rows}
        found: dict[tuple[str, str], Work] = {}
        for each in self._hand_ins.of_class(name, user, lesson):
            work = found.setdefault((each.user, each.lesson), Work([]))
            work.versions.append(Version(each, *marks.get(each.id, (Mark(), None))))
        return found

    def work_of(self, hand_in: HandIn) -> Work:
        who = hand_in.user, hand_in.lesson
        if work := self.of_class(hand_in.class_name, *who).get(who):
            return work
        raise AchError("That hand-in has just been erased.", status=404)

    def waiting(self) -> list[tuple[HandIn, Mark]]:
        """What the hub has yet to mark. Versions that a later one has followed come last."""
        rows = self.state.read(
            """SELECT id, class, lesson, marks.data
            FROM hand_ins AS own LEFT JOIN marks ON hand_in = id
            WHERE waiting IS NOT 0 ORDER BY EXISTS (SELECT 1 FROM hand_ins WHERE id > own.id
                AND (class, user, lesson) = (own.class, own.user, own.lesson)), id"""
        )
        lessons = {(row["class"], row["lesson"]) for row in rows}
        known = {x.id: x for name, key in lessons for x in self._hand_ins.of_class(name, None, key)}
        return [(known[id_], _mark(data)) for id_, *_, data in rows if id_ in known]

    def commits_awaited(self, name: str) -> set[str]:
        """The versions of the course that a class's hand-ins are yet to be marked against."""
        query = """SELECT DISTINCT json_extract(marks.data, '$.against')
            FROM marks JOIN hand_ins ON hand_in = id WHERE waiting AND class = ?"""
        return {commit for (commit,) in self.state.read(query, name)}

    def change(self, ids: Collection[int], change: Callable[[Mark], Mark]) -> None:
        with self.state.transaction() as db:
            for id_ in ids:
                _change(db, id_, change)

    def choose(self, work: Work, id_: int, change: Callable[[Mark], Mark]) -> None:
        """Change a version's mark, and make it the one that counts."""
        with self.state.transaction() as db:
            _choose(db, work, id_, change)

    def give_back(self, works: Sequence[Work], about: Json) -> None:
        """Show each learner the mark that counts, as it is now, in place of any earlier one."""
        with self.state.transaction() as db:
            for work in works:
                own = work.counting
                _choose(db, work, own.hand_in.id, lambda mark: mark)
                version = {"taken": own.hand_in.taken, "late": own.hand_in.late}
                shown = json.dumps(about | version | {"mark": own.mark.for_learner()})
                rows = [(shown if x is own else None, x.hand_in.id) for x in work.versions]
                db.executemany("UPDATE marks SET returned = ? WHERE hand_in = ?", rows)

    def returned_to(self, name: str, user: str) -> list[Json]:
        query = """SELECT returned FROM hand_ins JOIN marks ON hand_in = id
            WHERE class = ? AND user = ? AND returned NOTNULL ORDER BY id DESC"""
        return [json.loads(shown) for (shown,) in self.state.read(query, name, user)]

    def export(self, name: str, user: str) -> Iterator[tuple[str, bytes]]:
        """All of one learner's marks in a class, as names for an archive and their bytes."""
        for work in self.of_class(name, user).values():
            for each in work.versions:
                record = {"counts": each is work.counting, "returned": each.returned}
                text = json.dumps(each.mark.for_learner() | record, indent=1)
                yield f"hand-ins/{each.hand_in.id}/mark.json", text.encode()


def _mark(data: str | None) -> Mark:
    return Mark.model_validate_json(data or "{}")


def _change(db: sqlite3.Connection, id_: int, change: Callable[[Mark], Mark]) -> None:
    query = "SELECT marks.data FROM hand_ins LEFT JOIN marks ON hand_in = id WHERE id = ?"
    for (data,) in db.execute(query, [id_]).fetchall():  # It may have been erased.
        mark = change(_mark(data))
        db.execute(
            """INSERT INTO marks (hand_in, waiting, data) VALUES (?, ?, ?) ON CONFLICT (hand_in)
            DO UPDATE SET waiting = excluded.waiting, data = excluded.data""",
            [id_, mark.is_waiting, mark.model_dump_json()],
        )


def _choose(db: sqlite3.Connection, work: Work, id_: int, change: Callable[[Mark], Mark]) -> None:
    newest = work.versions[-1].hand_in.id
    for other in (each.hand_in.id for each in work.versions if each.hand_in.id != id_):
        _change(db, other, _unchosen)
    _change(db, id_, lambda mark: change(mark).but(chosen_among=newest))


def _unchosen(mark: Mark) -> Mark:
    """Whoever has it open must learn that it no longer counts."""
    return mark.but(chosen_among=0, revision=mark.revision + 1) if mark.chosen_among else mark
