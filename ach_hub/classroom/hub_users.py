"""JupyterHub's users and groups, a roster at a time.

JupyterHub spends four queries on each name that a request holds, and answers nobody else
meanwhile. So it is asked about as few names as can be, and about few at once.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from ..base.errors import AchError
from .hub_api import call, normalised

# Each is about a tenth of a second of the hub's time.
CREATED_AT_ONCE, FOUND_AT_ONCE = 15, 50


@dataclass(frozen=True)
class Accounts:
    names: list[str]  # as the authenticator has them
    new: list[str]


async def make_accounts(typed: Sequence[str], known: Set[str], accounts: Accounts) -> None:
    """Create the users not among `known`. It fills `accounts` as it goes, to allow an undo."""
    names, unknown = await _recognised(typed, known)
    existing = []
    for some in _batches(unknown, CREATED_AT_ONCE):
        answer = await call("POST", "users", body={"usernames": some}, harmless=[409])
        made = {user["name"] for user in answer or ()}
        accounts.new.extend(made)
        if len(made) < len(some):
            existing += [name for name in some if name not in made]
    for some in _batches(existing, FOUND_AT_ONCE):
        names |= await normalised(some)
    accounts.names.extend(sorted({*names, *accounts.new}))


async def _recognised(typed: Sequence[str], known: Set[str]) -> tuple[set[str], list[str]]:
    """Split typed names into the `known` users that they mean, and all other names."""
    spelt = {name: name for name in typed if name in known}
    # Most authenticators ignore case. One name tells whether this one does.
    if cased := [name for name in typed if name not in known and name.lower() in known]:
        try:
            if await normalised(cased[:1]) == {cased[0].lower()}:
                spelt |= {name: name.lower() for name in cased}
        except AchError as error:
            if error.status != 400:  # There is no such user, so it does not.
                raise
    return {*spelt.values()}, [name for name in typed if name not in spelt]


async def in_group(group: str) -> set[str] | None:
    """The names of a group's users, or None if there is no such group."""
    found = await call("GET", "groups", group, harmless=[404])
    return None if found is None else {*found["users"]}


async def add_to_group(group: str, users: Sequence[str]) -> None:
    if (members := await in_group(group)) is None:
        await call("POST", "groups", group, harmless=[409])
    for some in _batches(sorted({*users} - (members or set())), FOUND_AT_ONCE):
        await call("POST", "groups", group, "users", body={"users": some})


async def remove_from_group(group: str, users: Sequence[str]) -> None:
    for some in _batches(sorted({*users} & (await in_group(group) or set())), FOUND_AT_ONCE):
        await call("DELETE", "groups", group, "users", body={"users": some})


def _batches(names: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))
