"""Exports and erases all that the hub keeps about one learner, in one class or in all.

Records go last, so an erasure that fails midway can be asked for again.
"""

import asyncio
import json
import tempfile
import zipfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

from ..base.background import from_thread, in_thread
from ..base.errors import AchError
from ..base.names import home_name, readable, workspace_name
from ..base.state import State
from ..classes.model import Class
from ..classes.people import Person
from ..launch.work import ClassWork
from ..workspace.collection import HOME, WORKSPACE, Merger
from . import hub_api, renaming
from .classroom import Classroom
from .lifecycle import new_image

ERASED = "(erased learners)"
SELF_STUDY = "self-study"
# The tables that have rows about a learner in a class, and the column that names them.
IN_CLASS = {
    **dict.fromkeys(("members", "progress", "results", "visits", "lease_history"), "user"),
    "events": "learner",
}


def classes_with(classroom: Classroom, user: str) -> list[Class]:
    """Those that they are or were a learner of, deleted ones too. It blocks."""
    names = classroom.classes.names_of_classes_with([user])
    return [each for each in classroom.classes.all(deleted_too=True) if each.name in names]


async def export(
    classroom: Classroom, user: str, class_: Class | None = None
) -> AsyncGenerator[bytes, None]:
    """Yield a zip file with a folder for each class, and with no `class_`, one for self-study."""
    classes = [class_] if class_ else await in_thread(classes_with, classroom, user)
    works = []
    for each in classes:
        own = each.work_of([user])
        works.append(replace(own, storage={f"class {each.name}": own.storage[user]}))
    if not class_:
        works.append(await in_thread(_self_study, classroom, user))
    merger, room = Merger(), int(classroom.class_settings.collected_per_learner * 2**30)
    for work in [*works, None]:
        with tempfile.TemporaryFile(dir=classroom.state.path) as part:
            if work:
                async for chunk in classroom.host.collect(work, room):
                    await in_thread(part.write, chunk)
            else:
                await in_thread(_write_records, part, classroom, user, classes, not class_)
            async for chunk in from_thread(merger.add(part)):
                yield chunk
    yield merger.finish()


def _write_records(
    file: IO[bytes], classroom: Classroom, user: str, classes: Sequence[Class], whole: bool
) -> None:
    state = classroom.state
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (each.name for each in classes):
            records = {
                table: _rows(state, f"* FROM {table} WHERE class = ? AND {column} = ?", name, user)
                for table, column in IN_CLASS.items()
            }
            archive.writestr(f"class {name}/records.json", json.dumps(records, indent=1))
            for store in (classroom.hand_ins, classroom.marks):
                for path, data in store.export(name, user):
                    archive.writestr(f"class {name}/{path}", data)
        if whole:
            queries = {
                "choices": "* FROM choices WHERE user = ?",
                "login": "user, origin, self_made FROM logins WHERE user = ?",
                "budgets": "* FROM budgets WHERE kind = 'learner' AND name = ?",
                "lease_history": "* FROM lease_history WHERE user = ?",
                "acts": "* FROM events WHERE actor = ? AND learner IS NULL",
            }
            records = {title: _rows(state, query, user) for title, query in queries.items()}
            archive.writestr("records.json", json.dumps(records, indent=1))


def _rows(state: State, query: str, *values: str) -> list[dict[str, Any]]:
    rows = [dict(row) for row in state.read(f"SELECT {query}", *values)]
    return [
        {k: json.loads(v) if k in ("data", "options") else v for k, v in x.items()} for x in rows
    ]


def _self_study(classroom: Classroom, user: str) -> ClassWork:
    """The storage of every tutorial that they have started, or could have. It blocks."""
    tutorials, stored = classroom.catalog.tutorials(), renaming.stored_as(classroom.state, user)
    names = {each.full_name for each in tutorials} | {*classroom.seats.last_syllabi(user)}
    if not tutorials:
        raise AchError("No tutorial has loaded, so the hub can't find their work. Try again later.")
    storage = {HOME: home_name(stored)}
    for repository, _, folder in (name.rpartition("/") for name in sorted(names)):
        part = f"{WORKSPACE}-{readable(repository, 40)}-{readable(folder, 40)}"
        storage[part + "-" * sum(x.startswith(part) for x in storage)] = workspace_name(
            stored, folder, repository
        )
    last = classroom.seats.last_choice(user).get("tutorial")
    tutorial = next((each for each in tutorials if each.full_name == last), tutorials[0])
    return ClassWork({SELF_STUDY: storage}, (), new_image(classroom.image_for(tutorial, None)))


async def erase_from_class(classroom: Classroom, class_: Class, user: str) -> None:
    if await in_thread(classroom.seats.of_learner, class_.name, user):
        raise AchError(f"The server of {user} is still stopping. Try again shortly.", status=409)
    await classroom.host.erase(replace(class_.work_of([user]), every_image=()))
    await in_thread(classroom.hand_ins.erase, class_.name, user)
    await in_thread(classroom.runs.erase_learner, class_.name, user)
    await in_thread(_erase_class_records, classroom, class_, user)


def _erase_class_records(classroom: Classroom, class_: Class, user: str) -> None:
    members = {each.name for each in classroom.classes.members(class_.name, removed_too=True)}

    def forget(now: Class) -> Class:
        """Names change places, so their earlier ones and their spare seat's form a ring."""
        ring, name = set(), user
        while name not in ring:
            ring.add(name)
            name = now.stored_as.get(name, name)
        if ring & members - {user}:
            return now
        return replace(now, stored_as={k: v for k, v in now.stored_as.items() if k not in ring})

    if user in class_.stored_as:
        classroom.classes.change(class_.name, forget, deleted=class_.kept_until is not None)
    with classroom.state.transaction() as db:
        # The class's GPU-hours must still add up.
        query = "UPDATE lease_history SET user = ? WHERE class = ? AND user = ?"
        db.execute(query, [ERASED, class_.name, user])
        for table, column in IN_CLASS.items():
            db.execute(f"DELETE FROM {table} WHERE class = ? AND {column} = ?", [class_.name, user])


async def erase(classroom: Classroom, user: str) -> None:
    """Erase a user from the whole hub, with their account. Their servers are stopped first."""
    account = await hub_api.call("GET", "users", user, harmless=[404])
    await in_thread(_check_erasable, classroom, user, account)
    if account:
        await asyncio.gather(
            *(hub_api.stop_server(user, x) for x in await hub_api.servers_of(user))
        )
        await hub_api.call("DELETE", "users", user, harmless=[404])
    for seat in await in_thread(classroom.seats.all):
        if seat.user == user:
            await classroom.vacate(seat)
    for class_ in await in_thread(classes_with, classroom, user):
        await erase_from_class(classroom, class_, user)
    await classroom.host.erase(await in_thread(_self_study, classroom, user))
    await in_thread(_erase_hub_records, classroom, user)


def _check_erasable(classroom: Classroom, user: str, account: hub_api.Json | None) -> None:
    if not (account or renaming.is_known(classroom.state, user) or classroom.logins.find(user)):
        raise AchError(f"This hub has nothing of {user[:100]}. Check the name.", status=404)
    owned = [each.name for each in classroom.classes.all(True) if user in each.instructors]
    if account and account["admin"]:
        raise AchError(f"{user} is an admin. Take that right away first.", status=409)
    if owned:
        raise AchError(
            f"{user} owns {', '.join(owned)}. Give it to another owner first.", status=409
        )
    if classroom.catalog.pasted.of(Person(user).key):
        raise AchError(
            f"{user} has pasted a repository that is still kept. Try again tomorrow.", status=409
        )


def _erase_hub_records(classroom: Classroom, user: str) -> None:
    for class_ in classroom.classes.all(deleted_too=True):
        if user in class_.assistants:
            classroom.classes.change(
                class_.name,
                lambda now: replace(now, assistants=tuple(x for x in now.assistants if x != user)),
                deleted=class_.kept_until is not None,
            )
    renaming.forget(classroom.state, user)
    with classroom.state.transaction() as db:
        for query in _hub_erasures():
            db.execute(query, {"user": user, "erased": ERASED})


def _hub_erasures() -> Iterator[str]:
    yield "UPDATE lease_history SET user = :erased WHERE user = :user"
    yield "UPDATE events SET actor = :erased WHERE actor = :user"
    yield """UPDATE marks SET data = json_set(data, '$.marker', :erased)
        WHERE json_extract(data, '$.marker') = :user"""
    yield "DELETE FROM budgets WHERE kind = 'learner' AND name = :user"
    yield from (f"DELETE FROM {table} WHERE user = :user" for table in ("choices", "logins"))
