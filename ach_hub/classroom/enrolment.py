"""Who is in a class, and how they log in. The class's record decides; its group follows."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import replace

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import some_of
from ..classes import forms
from ..classes.logins import Login, is_guest
from ..classes.model import GROUP_PREFIX, Class, Member
from ..classes.people import Person
from ..classes.roster import Roster
from . import hub_api, hub_users
from .classroom import Classroom
from .rosters import roster_in
from .seating import Seating

STOP_PATIENCE = 10


@contextlib.asynccontextmanager
async def accounts_for(classroom: Classroom, typed: list[str]) -> AsyncIterator[hub_users.Accounts]:
    """Make users for names. If that or the block fails, the new ones are removed again."""
    accounts, known = hub_users.Accounts([], []), set[str]()
    spellings = {*typed, *map(str.lower, typed)}
    for name in await in_thread(classroom.classes.names_of_classes_with, spellings):
        known |= await hub_users.in_group(GROUP_PREFIX + name) or set()
    try:
        await hub_users.make_accounts(typed, known, accounts)
        yield accounts
    except AchError:
        for name in accounts.new:
            if await in_thread(classroom.logins.find, name) is None:  # It would go with them.
                await hub_api.call("DELETE", "users", name, harmless=[400, 404])
        raise


async def add_roster(
    classroom: Classroom, class_: Class, form: forms.Roster
) -> tuple[list[str], list[str]]:
    """Enrol the learners in a roster. Returns their users' names, and notes on what was assumed."""
    roster = await in_thread(roster_in, form)
    async with accounts_for(classroom, roster.names) as learners:
        return learners.names, await enrol(classroom, class_, learners, roster)


async def enrol(
    classroom: Classroom, class_: Class, learners: hub_users.Accounts, roster: Roster
) -> list[str]:
    """Add a roster's users to a class. Returns notes on what was assumed or left out."""
    left_out = await in_thread(classroom.classes.enrol, class_.name, learners.names, rostered=True)
    names = sorted({*learners.names} - {*left_out})
    await issue_logins(classroom, class_, replace(learners, new=[*{*learners.new} - {*left_out}]))
    await in_thread(classroom.logins.vouch_for, names)
    await _keep_particulars(classroom, class_, learners.names, roster)
    await add_to_group(classroom, class_, names)
    removed = (
        f"These were removed from the class, so they are left out: {', '.join(left_out)}. "
        "Take them back under Roster, or with `ach-hub class take-back`."
    )
    notes = roster.notes + roster.left_out + [removed] * bool(left_out)
    return notes + await _notes_on_logins(classroom, class_, names)


async def _keep_particulars(
    classroom: Classroom, class_: Class, users: list[str], roster: Roster
) -> None:
    known, found = {*users}, {}
    for typed, fields in roster.particulars.items():
        if fields:  # The authenticator may map a name to another.
            spellings = [name for name in (typed, typed.lower()) if name in known]
            found[spellings[0] if spellings else min(await hub_api.normalised([typed]))] = fields

    def change(member: Member) -> Member:
        return replace(member, **found[member.name])

    await in_thread(classroom.classes.change_members, class_.name, found, change)


async def _notes_on_logins(classroom: Classroom, class_: Class, users: list[str]) -> list[str]:
    if not classroom.own_logins:
        return []
    users = _with_our_logins(classroom, users)
    logins = await in_thread(lambda: {name: classroom.logins.find(name) for name in users})
    usable = {name: login for name, login in logins.items() if login and login.is_usable}
    notes = {
        "These have a login already, so be sure that they are the people you mean": [
            name for name, login in usable.items() if login.origin != class_.name
        ],
        "These have no password. Reset it, or ask the operator to run `ach-hub login`": [
            name for name in logins if name not in usable
        ],
    }
    return [f"{note}: {some_of(names)}." for note, names in notes.items() if names]


async def issue_logins(classroom: Classroom, class_: Class, accounts: hub_users.Accounts) -> None:
    """Issue slips to new users only: naming someone in a roster must not open their account."""
    if classroom.own_logins:
        names = _with_our_logins(classroom, accounts.new)
        await in_thread(classroom.logins.issue_slips, names, class_.name)


def _with_our_logins(classroom: Classroom, users: list[str]) -> list[str]:
    """A slip for any other name would open a real account to whoever holds it."""
    return [name for name in users if is_guest(name) or not classroom.marks_guests]


def slips(classroom: Classroom, class_: Class) -> tuple[dict[str, str], dict[str, str]]:
    """The unused passwords of its learners, and those of its instructors. It blocks."""
    unused, members = classroom.logins.unused_slips(class_.name), classroom.classes.members
    learners = {member.name for member in members(class_.name)} - {*class_.staff}
    return (
        {user: word for user, word in unused.items() if user in learners},
        {user: word for user, word in unused.items() if user in class_.staff},
    )


def check_instructors(
    classroom: Classroom, person: Person, class_: Class, names: list[str]
) -> None:
    """Refuse instructors whose password came from someone else's class. It blocks."""
    for name in {*names} - {*class_.staff, person.name}:
        login = classroom.logins.find(name) if classroom.own_logins else None
        origin = login and login.origin and classroom.classes.find(login.origin, deleted_too=True)
        if origin and not person.owns(origin):
            raise AchError(
                f"The login of {name} was made for someone else's class. Ask the operator to give "
                "them a new password first, with `ach-hub login`.",
                status=409,
            )


async def join(classroom: Classroom, class_: Class, person: Person) -> None:
    fields = {"teaches": True, "removed": False} if person.runs(class_) else {"teaches": False}
    await in_thread(classroom.classes.enrol, class_.name, [person.name], joined=True, **fields)
    if class_.group not in person.groups:
        await add_to_group(classroom, class_, [person.name])


async def add_to_group(classroom: Classroom, class_: Class, users: list[str]) -> None:
    with _or_logged(classroom, class_):
        await hub_users.add_to_group(class_.group, users)


async def remove(classroom: Classroom, seating: Seating, class_: Class, users: list[str]) -> None:
    await in_thread(classroom.classes.set_members, class_.name, users, removed=True, hand=None)
    seating.stop(class_.name, users, await in_thread(classroom.seats.of_class, class_.name))
    with _or_logged(classroom, class_):
        await hub_users.remove_from_group(class_.group, users)
    await withdraw_logins(classroom, class_, users)


async def withdraw_logins(classroom: Classroom, class_: Class, users: Iterable[str]) -> None:
    """End the slips, cookies and tokens of those who are now neither learners nor instructors.

    That is only for logins that this class made. Any other is not its instructor's to end.
    """
    if not classroom.own_logins:
        return
    members = await in_thread(classroom.classes.members, class_.name)
    gone = {*users} - {*class_.staff} - {member.name for member in members}
    await in_thread(classroom.logins.withdraw_slips, gone, class_.name)
    # An open tab needs its login to hand its unsaved text to the server that is stopping.
    deadline = time.monotonic() + STOP_PATIENCE
    while time.monotonic() < deadline:
        if not gone & (await in_thread(classroom.seats.of_class, class_.name)).keys():
            break
        await asyncio.sleep(0.1)
    await in_thread(classroom.logins.log_out, gone, class_.name)


async def take_back(
    classroom: Classroom, person: Person, class_: Class, users: list[str]
) -> list[str]:
    """Undo Remove. Returns notes on those who can't log in."""
    await in_thread(classroom.classes.enrol, class_.name, users, removed=False)
    await add_to_group(classroom, class_, users)
    await renew_withdrawn(classroom, person, class_, users)
    return await _notes_on_logins(classroom, class_, users)


async def renew_withdrawn(
    classroom: Classroom, person: Person, class_: Class, users: Iterable[str]
) -> None:
    """Give a new slip to each whose own was withdrawn, if `person` may reset their password."""
    for user in users:
        if (login := await in_thread(classroom.logins.find, user)) and not login.is_usable:
            with contextlib.suppress(AchError):
                await reset_password(classroom, person, class_, user)


async def reset_password(classroom: Classroom, person: Person, class_: Class, user: str) -> str:
    """Give a learner a new password, but only if it opens nothing beyond `person`'s classes."""
    login = await in_thread(classroom.logins.find, user)
    account = await hub_api.call("GET", "users", user, harmless=[404])
    memberships = await in_thread(classroom.classes.memberships, user)
    classes = [each for each, member in memberships.values() if not member.removed]
    classes += [each for each in await in_thread(classroom.classes.all) if user in each.staff]
    is_ours = login is not None and await in_thread(_may_renew, classroom, person, class_, login)
    if not (classroom.own_logins and account and is_ours):
        cause = "was not made for this class"
    elif not _with_our_logins(classroom, [user]):
        cause = "is not a guest's"
    elif account["admin"] or _has_more_than_classes(account):
        cause = "has rights beyond a learner's"
    elif not all(map(person.owns, classes)):
        cause = "is in someone else's class too"
    else:
        password = await in_thread(classroom.logins.renew_slip, user, class_.name)
        await in_thread(classroom.logins.wait_for_logouts)
        return password
    raise AchError(
        f"The login of {user} {cause}. The operator can reset it, with `ach-hub login`.", status=403
    )


def _may_renew(classroom: Classroom, person: Person, class_: Class, login: Login) -> bool:
    """Whether this class made the login, or another of `person`'s withdrew it. It blocks."""
    origin = classroom.classes.find(login.origin, deleted_too=True) if login.origin else None
    is_free = origin is not None and not login.is_usable and person.owns(origin)
    return login.origin == class_.name or is_free


def _has_more_than_classes(account: hub_api.Json) -> bool:
    other_groups = (not group.startswith(GROUP_PREFIX) for group in account["groups"])
    return bool({*account["roles"]} - {"user"}) or any(other_groups)


@contextlib.contextmanager
def _or_logged(classroom: Classroom, class_: Class) -> Iterator[None]:
    try:
        yield
    except AchError as error:
        classroom.log.warning("The group %s is behind its class. %s", class_.group, error)
