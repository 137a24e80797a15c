"""The images of a hub's tutorials, and which of them are on its engine."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from ..backends.builder import Builder
from ..catalog.model import Tutorial
from ..classroom.classroom import Classroom

Row = dict[str, Any]


def listing(classroom: Classroom, builder: Builder, tutorials: Iterable[Tutorial]) -> list[Row]:
    rows = [row for each in tutorials for row in _rows(classroom, each)]
    for row in rows:
        found = builder.find(row["image"])
        row |= {"here": bool(found), "bytes": found and found.size}
    return rows


def _rows(classroom: Classroom, tutorial: Tutorial) -> Iterator[Row]:
    """List a tutorial's images. One is `used` if some seat on this machine would get it."""
    used = {classroom.image_for(tutorial, gpus) for gpus in (0, tutorial.gpus or 1)}
    current = classroom.released(tutorial).values()

    def row(role: str, image: str, is_used: bool) -> Row:
        return {"tutorial": tutorial.name, "role": role, "image": image, "used": is_used}

    for each in reversed(classroom.releases.history(tutorial.folder)):
        is_current = each in current
        yield asdict(each) | {"current": is_current} | row(each.variant, each.image, is_current)
    own = classroom.builds.image_of(tutorial)
    if status := asyncio.run(classroom.builds.status(own)):
        yield row("servers", own, own in used) | {"build": status.stage, "sources": status.sources}
        if not (tutorial.environment and tutorial.environment.dockerfile):
            is_needed = own in used and status.stage != "ready"
            yield row("base", classroom.builds.base_of(tutorial), is_needed)
    else:
        yield row("servers", own, own in used)
    for tool, streamer in tutorial.streamers.items():
        yield row(tool, classroom.streamers.image or streamer.image, True)
