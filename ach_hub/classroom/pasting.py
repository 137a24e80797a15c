"""What instructors do with repositories of their own: paste one, see what it holds, and keep it."""

import asyncio
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from ..authoring.checks import check
from ..authoring.finding import Finding, error
from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import is_pasted
from ..catalog.model import Tutorial
from ..catalog.pasted import KEPT_SECONDS, Pasted
from ..catalog.repository import read_at
from ..classes import forms
from ..classes.model import Class
from ..classes.people import Person
from ..content import lfs
from ..content.addresses import read_pasted
from ..content.confinement import NoAccess, fetched_bytes
from ..content.mirror import Mirror
from .classroom import Classroom

LOOKS_AT_ONCE = 2  # for one instructor
MAX_FINDINGS = 200


@dataclass
class Look:
    """One look at a repository, which goes on behind the request that began it."""

    owner: str
    ref: str | None
    state: str = "fetching"  # then "checking", and at last "ready" or "failed"
    failure: AchError | None = None
    tutorials: list[Tutorial] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self.state in ("fetching", "checking")


_looks: dict[str, Look] = {}  # by repository. After a restart, asking for one begins it again.


async def paste(classroom: Classroom, person: Person, form: forms.Paste) -> Pasted:
    """Record a repository as this person's, and begin to look at it."""
    address, store = read_pasted(form.url), classroom.catalog.pasted
    token, taught = form.token or address.token, await in_thread(_taught, classroom)
    pasted = await in_thread(store.add, person.key, address, taught | _being_read())
    if (look := _looks.get(pasted.name)) and look.is_running:
        if token or form.ref != look.ref:
            raise AchError("The hub is still reading that repository. Wait for it.", status=409)
        return pasted
    if token and pasted.name in taught:
        await in_thread(store.replace_token, pasted, token, person.key)
    elif token:
        await in_thread(store.source(pasted).access.set_token, token)
    _begin(classroom, pasted, form.ref)
    return pasted


def look_at(classroom: Classroom, pasted: Pasted) -> Look:
    return _looks.get(pasted.name) or _begin(classroom, pasted, None)


def _begin(classroom: Classroom, pasted: Pasted, ref: str | None) -> Look:
    if sum(x.is_running and x.owner == pasted.owner for x in _looks.values()) >= LOOKS_AT_ONCE:
        message = f"The hub is reading {LOOKS_AT_ONCE} repositories for you. Wait for one."
        raise AchError(message, status=429)
    look = _looks[pasted.name] = Look(pasted.owner, ref)

    async def run() -> None:
        try:
            await _look(classroom, pasted, look)
            look.state = "ready"
        except AchError as failure:
            look.state, look.failure = "failed", failure
        except Exception:
            classroom.log.exception("Reading %s failed.", pasted.url)
            look.state, look.failure = "failed", AchError("Reading it failed. Tell the operator.")

    look.task = asyncio.create_task(run())
    return look


async def _look(classroom: Classroom, pasted: Pasted, look: Look) -> None:
    catalog = classroom.catalog
    if not pasted.is_located:
        await in_thread(catalog.pasted.locate, pasted)
    repository = catalog.repository(pasted.name)
    await in_thread(repository.update)
    if repository.failure:
        raise repository.failure
    look.state = "checking"
    position = await in_thread(repository.mirror.position, look.ref)
    findings = await in_thread(_check, repository.mirror, position.commit)
    for each in (await in_thread(read_at, repository.mirror, position)).tutorials:
        try:
            look.tutorials.append(await catalog.at(pasted.name, each.folder, position))
        except AchError as refusal:
            findings.append(error(each.root or ".", "not-allowed", refusal.message))
    look.findings = sorted(findings, key=lambda finding: finding.level != "error")
    if not look.tutorials:
        raise AchError("It has no tutorial that this hub can teach.")


def _check(mirror: Mirror, commit: str) -> list[Finding]:
    with mirror.tree(commit) as tree:
        return check(lfs.resolved(mirror, tree), mirror.source, origin=mirror.source)


def describe(classroom: Classroom, name: str) -> dict[str, Any]:
    """Where a repository is, and how the hub gets in. It has no secret, and it blocks."""
    pasted = classroom.catalog.pasted.get(name)
    access = classroom.catalog.pasted.source(pasted).access
    return {
        **{key: getattr(pasted, key) for key in ("name", "url", "ref", "folder")},
        "has_token": access.has_token,
        "deploy_key": access.public_key,
        "host_key": access.host_key,
        **_trouble(classroom.catalog.repository(name).failure),
    }


def of_class(classroom: Classroom, class_: Class) -> dict[str, Any] | None:
    """Describe the repository that a class is on, or return None if it is the hub's. It blocks."""
    known = classroom.catalog.pasted.find(class_.repository)
    return describe(classroom, class_.repository) if known else None


def describe_look(classroom: Classroom, name: str, look: Look) -> dict[str, Any]:
    return describe(classroom, name) | {
        "bytes": fetched_bytes(classroom.catalog.repository(name).mirror.path),
        "state": look.state,
        **_trouble(look.failure),
        "findings": [*map(asdict, look.findings[:MAX_FINDINGS])],
        "more_findings": max(0, len(look.findings) - MAX_FINDINGS),
    }


def _trouble(failure: AchError | None) -> dict[str, str | None]:
    needs = failure.needs if isinstance(failure, NoAccess) else None
    return {"problem": failure.message if failure else None, "needs": needs}


async def find(classroom: Classroom, person: Person, name: str, shared: bool = False) -> Pasted:
    """The person's own repository or, if it may be `shared`, that of a class that they run."""
    pasted = await in_thread(classroom.catalog.pasted.find, name)
    if pasted and pasted.owner == person.key and person.may_create:
        return pasted
    classes = await in_thread(classroom.classes.all) if pasted and shared else []
    if pasted and any(person.owns(each) and name in each.repositories for each in classes):
        return pasted
    raise AchError("You have no such repository. Paste its address again.", status=404)


async def renew_access(
    classroom: Classroom, person: Person, pasted: Pasted, form: forms.NewAccess
) -> None:
    """Replace the token or the host's key, and try the remote again."""
    store = classroom.catalog.pasted
    if form.token:
        await in_thread(store.replace_token, pasted, form.token, person.key)
    if form.trust_new_host_key:
        await in_thread(store.source(pasted).access.forget_host_key)
    if pasted.is_located:
        await classroom.catalog.repository(pasted.name).refresh(0, 30)


async def tutorial_in(
    classroom: Classroom, person: Person, name: str, folder: str, ref: str | None, shared: bool
) -> Tutorial:
    """A tutorial as the hub last fetched it, which is what the person was shown."""
    catalog = classroom.catalog
    pasted = await find(classroom, person, name, shared)
    if not pasted.is_located:
        raise AchError("The hub has not read that repository yet. Wait for it.", status=409)
    if not shared:  # A new class or run needs a host that is still allowed, and time to be stored.
        catalog.pasted.source(pasted).check_address()
        await in_thread(catalog.pasted.change, name, kept_until=time.time() + KEPT_SECONDS)
    position = await in_thread(catalog.repository(name).mirror.position, ref)
    return await catalog.at(name, folder, position)


async def leave_to_classes(classroom: Classroom, names: set[str]) -> None:
    """From now on, keep these repositories only as long as a class uses them."""
    for name in filter(is_pasted, names):
        await in_thread(classroom.catalog.pasted.change, name, kept_until=0)


async def remove_unused(classroom: Classroom) -> None:
    being_read, remove = _being_read(), classroom.catalog.pasted.remove_unused
    for name in await in_thread(remove, lambda: _taught(classroom) | being_read):
        classroom.catalog.forget(name)
    known = {each.name for each in await in_thread(classroom.catalog.pasted.all)}
    for name in _looks.keys() - known - _being_read():
        del _looks[name]


def _taught(classroom: Classroom) -> set[str]:
    """The repositories of all classes, even deleted ones, and of validation runs. It blocks."""
    classes = classroom.classes.all(deleted_too=True)
    validated = (run.order.launch.repository for run in classroom.runs.unfinished())
    return {*validated}.union(*(each.repositories for each in classes))


def _being_read() -> set[str]:
    return {name for name, look in _looks.items() if look.is_running}
