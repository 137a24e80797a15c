"""A course's lessons in order, as one of its tables of contents gives them."""

from dataclasses import dataclass, field

from ..course_file import Entry, Track


@dataclass
class Outline:
    reason: str  # a sentence on where it comes from
    entries: list[Entry]
    start: str = ""  # the page that opens first, if that is no lesson
    title: str = ""
    tracks: list[Track] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)  # the pages that it was read from
    missing: list[tuple[str, str]] = field(
        default_factory=list
    )  # a file, and what it lists in vain
    notes: list[str] = field(default_factory=list)
