"""Checks that NVIDIA's streamers are releases that the hub knows how to drive."""

from collections import defaultdict
from collections.abc import Iterator

from ..classroom.classroom import Classroom
from ..streamers.nvidia import KNOWN_TAGS, tag_of
from .findings import Finding, warning


def check_streamer_tags(classroom: Classroom) -> Iterator[Finding]:
    if classroom.streamers.own:
        return
    unknown: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tutorial in classroom.catalog.tutorials():
        for tool, streamer in tutorial.streamers.items():
            if tag_of(streamer.image) not in KNOWN_TAGS[tool]:
                unknown[tool, streamer.image].append(tutorial.name)
    for (tool, image), tutorials in unknown.items():
        yield warning(
            f"The hub doesn't know the streamer {image} ({', '.join(tutorials)}), which may show "
            f"no picture. It knows the tags {' and '.join(KNOWN_TAGS[tool])}.",
            "Open a report before the class. If that fails, name a known tag under `streamers` in "
            "c.Catalog.overrides, or set c.Streamers.image.",
        )
