"""Tutorials as the catalog reads them: two that need no repository, and those of a mirror."""

from dataclasses import replace

from ach_hub.catalog.model import Limits, Streamer, Syllabus, Tutorial
from ach_hub.catalog.repository import read_at
from ach_hub.content.mirror import Mirror
from ach_hub.content.source import read_source

WAVES = Tutorial(
    "waves", "r", "waves", "c", "", "", "i", Limits(), {}, (), (), (), "", root="tutorials/waves"
)
VECTORS = replace(
    WAVES,
    name="vectors",
    folder="vectors",
    root="tutorials/vectors",
    syllabi=(Syllabus("short", "", "", None, ()),),
    limits=Limits(ulimits={"stack": (1, 2)}),
    streamers={"ncu": Streamer("s")},
)
TUTORIALS = [WAVES, VECTORS]


def mirrored(url, folder):
    mirror = Mirror(read_source(str(url)), folder)
    mirror.fetch()
    return mirror, {each.folder: each for each in read_at(mirror, mirror.position()).tutorials}
