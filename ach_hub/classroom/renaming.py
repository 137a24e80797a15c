"""Keeps a learner's work with them when their user name changes.

Volumes and folders can't be renamed, so the state records whose name each learner's work is stored
under. Every function blocks.
"""

import json
import re
import sqlite3
import unicodedata
from typing import Any

from ..base.errors import AchError
from ..base.state import State
from ..catalog.pasted import PastedRepositories
from ..classes.logins import is_guest
from ..classes.people import Person

SIMILAR_NAME = (
    "This is your first workspace here, but the hub has work under a name much like yours. If that "
    "is yours, ask the operator to move it with `ach-hub rename`."
)
WITH_WORK = """SELECT user FROM choices
    UNION SELECT user FROM members WHERE json_extract(data, '$.has_commit') IS NOT NULL"""


def stored_as(state: State, user: str) -> str:
    """The name that a user's work outside classes is stored under. Classes keep their own."""
    return state.recall(_fact(user)) or user


def similar_names(state: State, user: str) -> list[str]:
    """For a user with no work here, find other spellings of their name that have some.

    They may be other people, so only the operator can hand that work over.
    """
    names = {row["user"] for row in state.read(WITH_WORK)}
    if user in names or not (plain := _plain(user)):
        return []
    return sorted(name for name in names if _plain(name) == plain)


def follow_account(state: State, account: str, user: str) -> None:
    """If JupyterHub has renamed this account since its last start, bring its work along."""
    before = state.recall(key := f"account {account}")
    if before != user:
        if before:
            rename(state, before, user)
        state.record(key, user)


def rename(state: State, old: str, new: str) -> list[str]:
    """Give `new` the work, classes, pasted repositories, GPU-hours and password of `old`.

    Nothing is lost: where both have work, the two change places. Returns where that happened.
    """
    with state.transaction() as db:
        if db.execute("SELECT 1 FROM seats WHERE user IN (?, ?)", [old, new]).fetchone():
            raise AchError(f"Stop the servers of {old} and {new} first.", status=409)
        swapped = ["self-study"] * _move_self_study(db, old, new)
        for name, data in db.execute("SELECT name, data FROM classes").fetchall():
            swapped += [f"the class {name}"] * _move_in_class(db, name, json.loads(data), old, new)
        db.execute("UPDATE lease_history SET user = ? WHERE user = ?", [new, old])
        query = "UPDATE OR IGNORE budgets SET name = ? WHERE kind = 'learner' AND name = ?"
        db.execute(query, [new, old])
        if is_guest(new) or not is_guest(old):  # A guest's password must open no real account.
            db.execute("UPDATE OR IGNORE logins SET user = ? WHERE user = ?", [new, old])
    pasted = PastedRepositories(state.path / "mirrors")
    for each in pasted.of(Person(old).key):
        pasted.change(each.name, owner=Person(new).key)
    return swapped


def forget(state: State, user: str) -> None:
    """Drop what ties an erased user to their account, and to the name that they had before."""
    before = stored_as(state, user)
    is_swap = stored_as(state, before) == user
    with state.transaction() as db:
        db.execute("DELETE FROM facts WHERE key LIKE 'account %' AND value = ?", [user])
        if is_swap and not db.execute("SELECT 1 FROM choices WHERE user = ?", [before]).fetchone():
            db.execute("DELETE FROM facts WHERE key IN (?, ?)", [_fact(user), _fact(before)])


def is_known(state: State, user: str) -> bool:
    query = """SELECT user FROM choices UNION SELECT user FROM members
        UNION SELECT value FROM classes, json_each(data, '$.instructors')
        UNION SELECT value FROM classes, json_each(data, '$.assistants')"""
    has_pasted = bool(PastedRepositories(state.path / "mirrors").of(Person(user).key))
    return has_pasted or user in {row["user"] for row in state.read(query)}


def _move_self_study(db: sqlite3.Connection, old: str, new: str) -> bool:
    """Give `new` the self-study work of `old`. Returns whether both had some."""
    query = "SELECT user FROM choices WHERE user IN (?, ?)"
    having = {user for (user,) in db.execute(query, [old, new])}
    if old in having:
        query = "SELECT coalesce((SELECT value FROM facts WHERE key = ?), ?)"
        of_old, of_new = (db.execute(query, [_fact(x), x]).fetchone()[0] for x in (old, new))
        rows = [(_fact(new), of_old), (_fact(old), of_new)]
        db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)
        _swap(db, "choices", "user", old, new)
    return having == {old, new}


def _move_in_class(db: sqlite3.Connection, name: str, class_: Any, old: str, new: str) -> bool:
    """Give `new` the place of `old` in a class. Returns whether both were its learners."""
    query = "SELECT user FROM members WHERE class = ? AND user IN (?, ?)"
    members = {user for (user,) in db.execute(query, [name, old, new])}
    if old in members:
        stored = class_.setdefault("stored_as", {})
        stored[new], stored[old] = stored.get(old, old), stored.get(new, new)
        for table in ("members", "progress", "results", "hand_ins"):
            _swap(db, table, "user", old, new, name)
        _swap(db, "events", "learner", old, new, name)
        query = "UPDATE members SET data = json_set(data, '$.name', user) WHERE class = ?"
        db.execute(query, [name])
    for role in ("instructors", "assistants"):
        class_[role] = [*dict.fromkeys(new if x == old else x for x in class_.get(role, ()))]
    db.execute("UPDATE classes SET data = ? WHERE name = ?", [json.dumps(class_), name])
    return members == {old, new}


def _swap(
    db: sqlite3.Connection, table: str, column: str, a: str, b: str, class_name: str = ""
) -> None:
    query = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
    query += " AND class = ?" * bool(class_name)
    for before, after in ((a, "/"), (b, a), ("/", b)):  # No user's name has a slash.
        db.execute(query, [after, before, *filter(None, [class_name])])


def _fact(user: str) -> str:
    return f"stored as {user}"


def _plain(name: str) -> str:
    """Reduce a name for comparison: drop its domain, case, accents and punctuation."""
    name = name.rpartition("\\")[2].partition("@")[0]
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())
