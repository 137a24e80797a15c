"""Finds all that still names a data set, so that the others can be removed."""

import contextlib
import math

from ..base.background import in_thread
from ..base.errors import AchError
from ..content.mirror import Position
from .classroom import Classroom
from .data_sets import Owner


async def remove_unnamed_data(classroom: Classroom) -> None:
    catalog = classroom.catalog
    owners: list[Owner] = []
    if await in_thread(classroom.data_sets.store.keys):
        await catalog.refresh(max_age=math.inf)
        for repository in catalog.by_name.values():
            folders = (
                (x.folder for x in repository.contents.tutorials) if repository.contents else ()
            )
            owners += filter(None, (catalog.find(repository.name, folder) for folder in folders))
        owners += [seat.launch for seat in await in_thread(classroom.seats.all)]
        classes = await in_thread(classroom.classes.all)
        for class_ in (each for whole in classes for each in whole.on_each()):
            members = await in_thread(classroom.classes.members, class_.name)
            for commit in {*class_.commits[-2:], *(x.commit_in(class_) for x in members)}:
                with contextlib.suppress(AchError):  # No server of it can start.
                    where = (class_.repository, class_.folder, Position(commit, None))
                    owners.append(await catalog.at(*where))
    await classroom.data_sets.remove_unnamed(owners)
