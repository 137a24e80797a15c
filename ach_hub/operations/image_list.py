"""The images of a hub's tutorials, and which of them are on its engine."""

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
    yield row("servers", tutorial.image, tutorial.image in used)
    for tool, streamer in tutorial.streamers.items():
        yield row(tool, classroom.streamers.image or streamer.image, True)
