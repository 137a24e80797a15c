"""Finds the version of a tutorial that a class or a learner gets, with the holds on it."""

import contextlib
from dataclasses import replace

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..catalog.belongings import Belongings, belongings_of
from ..catalog.model import Tutorial
from ..classes.edition import ANYONE, Edition
from ..classes.holds import Hold, Holds, copies_of, is_taught_by
from ..classes.model import Class, Member
from ..content.mirror import Position
from ..content.revisions import Overlay, Revision, file_ids, revision_of
from ..launch.model import Launch
from ..launch.seats import Seat
from .classroom import Classroom

REMEMBERED_SECONDS = 3600


async def of_class(classroom: Classroom, class_: Class, member: Member = ANYONE) -> Edition:
    """The class's edition, with only its own holds. `for_seat` adds other classes' holds."""
    position = Position(member.commit_in(class_), None)
    tutorial = await classroom.catalog.at(class_.repository, class_.folder, position)
    return await with_tutorial(classroom, class_, member, tutorial)


async def with_tutorial(
    classroom: Classroom, class_: Class, member: Member, tutorial: Tutorial
) -> Edition:
    now = clock.now()
    if not class_.timetable.has_releases_after(now):
        return Edition(class_, member, tutorial, now=now)
    return Edition(class_, member, tutorial, None, await belongings(classroom, tutorial), now)


async def belongings(classroom: Classroom, tutorial: Tutorial) -> Belongings:
    def find() -> Belongings:
        with classroom.catalog.repository(tutorial.repository).mirror.tree(tutorial.commit) as tree:
            return belongings_of(tree, tutorial)

    paths = tuple(lesson.path for lesson in tutorial.lessons)
    key = ("belongings", tutorial.full_name, tutorial.commit, paths, tutorial.solutions)
    return await classroom.remembered.get(key, REMEMBERED_SECONDS, lambda: in_thread(find))


async def tutorial_at(
    classroom: Classroom, class_: Class, ref: str | None, commit: str | None = None
) -> Tutorial:
    catalog = classroom.catalog
    repository = catalog.repository(class_.repository)
    if commit is None or not await in_thread(repository.mirror.has, commit):
        await repository.refresh(0, catalog.fetch_patience)
    position = await in_thread(repository.mirror.position, ref or class_.ref)
    if commit and commit != position.commit:
        await in_thread(repository.mirror.position, commit)  # It says so if there is none.
        position = replace(position, commit=commit)
    return await catalog.at(class_.repository, class_.folder, position)


async def for_seat(classroom: Classroom, seat: Seat) -> Edition | None:
    """The edition that a seat's learner may have, or None if the seat is in no class."""
    if name := seat.launch.spare_for:
        return await of_class(classroom, await in_thread(classroom.classes.get, name))
    if not (name := seat.launch.class_name):
        return None
    membership = (await in_thread(classroom.classes.memberships, seat.user)).get(name)
    if membership is None:
        raise AchError(f"The class {name} has been deleted. Stop this server.", status=409)
    class_ = membership[0].on_named(f"{seat.launch.repository}/{seat.launch.folder}")
    edition = await of_class(classroom, class_, membership[1])
    return replace(edition, elsewhere=await holds_on(classroom, seat.user, edition.original, name))


async def for_run(classroom: Classroom, launch: Launch) -> Holds:
    """What a run's seat lacks: nothing, or every solution and held lesson if it marks."""
    where = (launch.repository, launch.folder)
    tutorial = await classroom.catalog.at(*where, Position(launch.commit, None))
    stepwise = (await in_thread(classroom.runs.get, launch.run)).order.stepwise
    if stepwise is None or stepwise.key:
        return Holds(tutorial)
    releasing_nothing = Class("", "", *where, "", (launch.commit,), (), hold_solutions=True)
    holds, others = [Hold(releasing_nothing, ANYONE, tutorial)], Holds(tutorial)
    if name := stepwise.class_name:
        class_ = (await in_thread(classroom.classes.get, name)).on_named("/".join(where))
        holds.append((await with_tutorial(classroom, class_, ANYONE, tutorial)).own_hold)
        others = await holds_on(classroom, stepwise.learner, tutorial, name)
    return replace(others, holds=[*holds, *others.holds])


async def holds_on(classroom: Classroom, user: str, tutorial: Tutorial, but: str = "") -> Holds:
    """What classes hold from `user` in `tutorial`, apart from the class called `but`."""
    holders = (await in_thread(classroom.classes.holders, [user]))[user]
    holds = []
    copies: dict[str, Class] = {}
    for class_, member in (each for each in holders if each[0].name != but):
        pinned = await pinned_tutorial(classroom, class_, member)
        if is_taught_by(class_, pinned, tutorial):
            hold = (await with_tutorial(classroom, class_, member, tutorial)).own_hold
            known = frozenset(lesson.path for lesson in pinned.lessons) if pinned else None
            holds.append(replace(hold, known=known))
        elif pinned:
            ids = [await in_thread(_ids, classroom, each) for each in (pinned, tutorial)]
            copies |= dict.fromkeys(copies_of(Hold(class_, member, pinned), *ids), class_)
    return Holds(tutorial, holds, copies)


async def pinned_tutorial(
    classroom: Classroom, class_: Class, member: Member = ANYONE
) -> Tutorial | None:
    """The class's own version of its tutorial. None if that can't be read any more."""
    with contextlib.suppress(AchError):
        return (await of_class(classroom, class_, member)).original
    return None


def _ids(classroom: Classroom, tutorial: Tutorial) -> dict[str, str]:
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    return file_ids(
        mirror, tutorial.commit, (*tutorial.solutions, *(x.path for x in tutorial.lessons))
    )


async def revision(
    classroom: Classroom, tutorial: Tutorial | Launch, overlay: Overlay | None
) -> Revision:
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    commit = (overlay.original if isinstance(overlay, Edition) else tutorial).commit
    return await in_thread(revision_of, mirror, commit, tutorial.root, overlay)
