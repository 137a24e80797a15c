"""Classes in the state's database."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter

from ..base import clock
from ..base.errors import AchError
from ..base.state import State
from ..launch.model import Launch
from .holds import holders
from .model import MAX_LEARNERS, SHOWN_TO_LEARNERS, Class, Event, Member, Membership, Visit
from .progress import Progress, Step

KEPT_EVENTS = 2000  # of each kind, so that messages can't push a visit out of the log
LIVE = "json_extract(classes.data, '$.kept_until') IS NULL"

_CLASS, _MEMBER, _PROGRESS = TypeAdapter(Class), TypeAdapter(Member), TypeAdapter(Progress)
# Every request of a server reads its class. A board reads all of a class's rows every two seconds.
_read_class = lru_cache(256)(_CLASS.validate_json)
_read_member = lru_cache(4 * MAX_LEARNERS)(_MEMBER.validate_json)
_read_progress = lru_cache(4 * MAX_LEARNERS)(TypeAdapter(dict[str, Progress]).validate_json)


class ClassStore:
    """Reads and writes classes. Methods block, use one transaction, and most skip deleted ones."""

    def __init__(self, state: State) -> None:
        self.state = state

    def create(self, class_: Class) -> None:
        try:
            row = (class_.name, class_.code, _CLASS.dump_json(class_).decode())
            self.state.execute("INSERT INTO classes VALUES (?, ?, ?)", *row)
        except sqlite3.IntegrityError:
            self.check_name(class_.name)
            raise

    def check_name(self, name: str) -> None:
        """Raise if the name is taken. A deleted class keeps its name until it is erased."""
        if self.find(name):
            message = f"There is a class called {name} already. Choose another name."
            raise AchError(message, status=409)
        if self._where("name = ?", name):
            raise AchError(
                f"A deleted class is called {name}. Choose another name, or restore or erase that "
                "class.",
                status=409,
            )

    def all(self, deleted_too: bool = False) -> list[Class]:
        return self._where(f"? OR {LIVE}", deleted_too)

    def deleted(self) -> list[Class]:
        return self._where(f"NOT {LIVE}")

    def find(self, name: str, deleted_too: bool = False) -> Class | None:
        return next(iter(self._where(f"name = ? AND (? OR {LIVE})", name, deleted_too)), None)

    def get(self, name: str) -> Class:
        return self.find(name) or _raise_missing(name)

    def get_deleted(self, name: str) -> Class:
        found = self._where(f"name = ? AND NOT {LIVE}", name)
        return found[0] if found else _raise_missing(name, deleted=True)

    def with_code(self, code: str) -> Class | None:
        return next(iter(self._where(f"code = ? AND {LIVE}", code)), None)

    def _where(self, condition: str, *values: object) -> list[Class]:
        rows = self.state.read(f"SELECT data FROM classes WHERE {condition} ORDER BY name", *values)
        return [_read_class(row["data"]) for row in rows]

    def change(
        self,
        name: str,
        change: Callable[[Class], Class],
        everyone: Callable[[Member], Member] | None = None,
        deleted: bool = False,
        on: int = 0,
    ) -> Class:
        """Change a class, as it is `on` the tutorial of that number."""
        with self.state.transaction() as db:
            class_ = change(_class_in(db, name, deleted).on(on))
            _write_class(db, class_)
            if everyone:
                _write_members(db, name, map(everyone, _members_in(db, name).values()))
        return class_

    def set(self, name: str, /, **fields: Any) -> Class:
        return self.change(name, lambda class_: replace(class_, **fields))

    def erase(self, name: str) -> None:
        with self.state.transaction() as db:
            db.execute("DELETE FROM classes WHERE name = ?", [name])
            for table in ("members", "progress", "results", "events", "visits"):
                db.execute(f"DELETE FROM {table} WHERE class = ?", [name])
            # Or whoever next takes the name could reset its learners' passwords.
            db.execute("UPDATE logins SET origin = '' WHERE origin = ?", [name])

    # Learners.

    def members(self, name: str, removed_too: bool = False) -> list[Member]:
        rows = self.state.read("SELECT data FROM members WHERE class = ? ORDER BY user", name)
        members = (_read_member(row["data"]) for row in rows)
        return [member for member in members if removed_too or not member.removed]

    def memberships(self, user: str) -> dict[str, Membership]:
        """The user's memberships by class name, including classes that removed them."""
        rows = self.state.read(
            "SELECT class, classes.data, members.data FROM members"
            f" JOIN classes ON class = name WHERE user = ? AND {LIVE} ORDER BY class",
            user,
        )
        return {name: (_read_class(class_), _read_member(member)) for name, class_, member in rows}

    def holding(self) -> list[Class]:
        """The classes that may hold lessons or solutions back, on each of their tutorials."""
        dated = "json_extract(data, '$.timetable.lessons') != '{}'"
        classes = self._where(f"{LIVE} AND (json_extract(data, '$.hold_solutions') OR {dated})")
        return [each for class_ in classes for each in class_.on_each()]

    def holders(self, users: Sequence[str]) -> dict[str, list[Membership]]:
        """For each user, those of the `holding` classes that hold solutions from them."""
        if not (holding := self.holding()):
            return {user: [] for user in users}
        chosen = ("WHERE user IN (SELECT value FROM json_each(?))", json.dumps(users))
        made = self.state.read(f"SELECT user, self_made FROM logins {chosen[0]}", chosen[1])
        self_made = {row["user"]: row["self_made"] for row in made}
        members: dict[str, dict[str, Member]] = defaultdict(dict)
        for name, user, data in self.state.read(f"SELECT * FROM members {chosen[0]}", chosen[1]):
            members[user][name] = _read_member(data)
        return {user: holders(user, holding, members[user], self_made.get(user)) for user in users}

    def names_of_classes_with(self, users: Iterable[str]) -> list[str]:
        query = "SELECT DISTINCT class FROM members WHERE user IN (SELECT value FROM json_each(?))"
        return [row["class"] for row in self.state.read(query, json.dumps([*users]))]

    def enrol(self, name: str, users: Iterable[str], **fields: Any) -> list[str]:
        with self.state.transaction() as db:
            return enrol_in(db, name, users, **fields)

    def change_members(
        self, name: str, users: Iterable[str], change: Callable[[Member], Member]
    ) -> None:
        with self.state.transaction() as db:
            _change_members(db, name, users, change)

    def set_members(self, name: str, users: Iterable[str], /, **fields: Any) -> None:
        self.change_members(name, users, lambda member: replace(member, **fields))

    def note_start(self, user: str, launch: Launch) -> Class:
        """Record which tutorial a learner is starting, and return their class on that one."""

        def start(class_: Class) -> Class:
            class_ = class_.on_named(f"{launch.repository}/{launch.folder}")
            return replace(class_, started=tuple(sorted({*class_.started, class_.number})))

        def note(member: Member) -> Member:
            is_new = member.joined and member.has_commit is None
            arrived = member.arrived or (clock.now() if is_new else None)
            return replace(member, failure=None, tutorial=class_.number, arrived=arrived)

        class_ = self.change(launch.class_name, start)
        self.change_members(class_.name, [user], note)
        return class_

    # Progress.

    def record(self, name: str, user: str, steps: Sequence[Step]) -> None:
        """Add steps to a learner's progress. Each step's path is a lesson's key."""
        now, query = time.time(), "SELECT data FROM progress WHERE (class, user, lesson) = (?,?,?)"
        with self.state.transaction() as db:
            for step in steps:
                row = db.execute(query, [name, user, step.path]).fetchone()
                before = _PROGRESS.validate_json(row["data"]) if row else Progress(now, now)
                data = _PROGRESS.dump_json(before.after(step, now)).decode()
                values = [name, user, step.path, data]
                db.execute("INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)", values)
            _change_members(db, name, [user], lambda m: replace(m, lesson=steps[-1].path))

    def progress(self, name: str, user: str | None = None) -> dict[str, dict[str, Progress]]:
        """A class's progress, by learner and then by lesson's key."""
        # A row for each learner: at every row, this thread waits for its turn to run Python.
        query = "SELECT user, json_group_object(lesson, json(data)) FROM progress WHERE class = ?"
        query, values = (query, [name]) if user is None else (f"{query} AND user = ?", [name, user])
        rows = self.state.read(f"{query} GROUP BY user", *values)
        return defaultdict(dict, {learner: _read_progress(data) for learner, data in rows})

    # The log.

    def log(
        self, name: str, actor: str, kind: str, text: str, learners: Iterable[str] | None = None
    ) -> None:
        now, about = time.time(), [None] if learners is None else learners
        with self.state.transaction() as db:
            db.executemany(
                "INSERT INTO events (class, time, actor, kind, learner, text)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                [(name, now, actor, kind, learner, text) for learner in about],
            )
            db.execute(
                "DELETE FROM events WHERE id IN (SELECT id FROM events"
                " WHERE class = ? AND kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [name, kind, KEPT_EVENTS],
            )

    def events(self, name: str, limit: int = -1) -> list[Event]:
        """A class's log, newest first."""
        return self._events("class = ?", limit, name)

    def events_for(self, name: str, user: str, limit: int) -> list[Event]:
        """A learner's newest events, `limit` of each kind, so messages can't bury a visit."""
        condition = "class = ? AND kind = ? AND (learner IS NULL OR learner = ?)"
        kinds = (self._events(condition, limit, name, kind, user) for kind in SHOWN_TO_LEARNERS)
        return sorted((event for events in kinds for event in events), key=lambda e: -e.id)

    def _events(self, condition: str, limit: int, *values: str) -> list[Event]:
        query = f"SELECT id, time, actor, kind, learner, text FROM events WHERE {condition}"
        rows = self.state.read(f"{query} ORDER BY id DESC LIMIT ?", *values, limit)
        return [Event(*row) for row in rows]

    # Visits.

    def visits(self, user: str | None = None) -> list[Visit]:
        rows = self.state.read("SELECT * FROM visits WHERE user = coalesce(?, user)", user)
        return [Visit(*row) for row in rows]

    def add_visit(self, visit: Visit) -> None:
        self.state.execute("INSERT OR REPLACE INTO visits VALUES (?,?,?,?,?,?)", *astuple(visit))

    def remove_visit(self, visit: Visit) -> None:
        query = "DELETE FROM visits WHERE seat = ? AND visitor = ?"
        self.state.execute(query, visit.seat, visit.visitor)


def enrol_in(db: sqlite3.Connection, name: str, users: Iterable[str], **fields: Any) -> list[str]:
    """Add those who are new, and set `fields` for all. Returns those who are left out.

    They are the ones who were removed, unless `fields` has `removed=False`.
    """
    class_, members = _class_in(db, name), _members_in(db, name)
    wanted = {user: replace(members.get(user, Member(user)), **fields) for user in users}
    changed = {user: member for user, member in wanted.items() if not member.removed}
    if sum(not each.removed for each in (members | changed).values()) > MAX_LEARNERS:
        raise AchError(
            f"A class holds {MAX_LEARNERS} learners at most, and {class_.title} has no room for "
            "more. Its instructor can remove some, or create a second class.",
            status=409,
        )
    _write_members(db, name, changed.values())
    if wanted and fields.get("rostered"):
        _write_class(db, replace(class_, has_roster=True))
    return [user for user in wanted if user not in changed]


def store_as_in(db: sqlite3.Connection, name: str, user: str, unused: str) -> None:
    """Keep a learner's work under an unused name. The two change places, as in a renaming."""
    class_ = _class_in(db, name)
    swapped = {user: unused, unused: class_.stored_as.get(user, user)}
    _write_class(db, replace(class_, stored_as=class_.stored_as | swapped))


def _raise_missing(name: str, deleted: bool = False) -> Class:
    kind = "deleted class" if deleted else "class"
    raise AchError(f"There is no {kind} {name[:100]!r}. Check its name.", status=404)


def _class_in(db: sqlite3.Connection, name: str, deleted: bool = False) -> Class:
    query = f"SELECT data FROM classes WHERE name = ? AND ({LIVE}) != ?"
    row = db.execute(query, [name, deleted]).fetchone()
    return _CLASS.validate_json(row["data"]) if row else _raise_missing(name, deleted)


def _write_class(db: sqlite3.Connection, class_: Class) -> None:
    values = [class_.code, _CLASS.dump_json(class_.on(0)).decode(), class_.name]
    db.execute("UPDATE classes SET code = ?, data = ? WHERE name = ?", values)


def _members_in(db: sqlite3.Connection, name: str) -> dict[str, Member]:
    rows = db.execute("SELECT user, data FROM members WHERE class = ?", [name])
    return {user: _MEMBER.validate_json(data) for user, data in rows}


def _change_members(
    db: sqlite3.Connection, name: str, users: Iterable[str], change: Callable[[Member], Member]
) -> None:
    for user in users:
        query = "SELECT data FROM members WHERE class = ? AND user = ?"
        if row := db.execute(query, [name, user]).fetchone():
            member = _MEMBER.validate_json(row["data"])
            if (changed := change(member)) != member:
                _write_members(db, name, [changed])


def _write_members(db: sqlite3.Connection, name: str, members: Iterable[Member]) -> None:
    rows = [(name, member.name, _MEMBER.dump_json(member).decode()) for member in members]
    db.executemany("INSERT OR REPLACE INTO members VALUES (?, ?, ?)", rows)
