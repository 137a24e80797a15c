"""Keeps a repository's name when its address changes, since work and classes are kept by name."""

import contextlib
import json
from dataclasses import replace
from typing import Any

from traitlets.config import Config

from ..base.config import resolved
from ..base.errors import AchError
from ..base.state import State
from ..catalog.repository import read_at
from ..classroom.classroom import SETTINGS_FILE
from ..content.mirror import Mirror
from ..content.source import SAMPLE, Source, read_source
from ..launch.seats import has_been_used

KNOWN = "repositories"  # in the state's facts: the name of each address that the hub has served


def keep_names(c: Config, state: State) -> list[str]:
    """Give each repository in `c` that has moved the name that it had. Returns what it did.

    One has moved if it is new, and has a tutorial of one that has left. It blocks.
    """
    use_kept_names(c, state)
    known, entries, notes = _known(state), _entries(c), []
    sources = [*map(read_source, entries)]
    in_use = {source.name for source in sources}
    for entry, source in zip(entries, sources, strict=True):
        name, left = (
            source.name,
            [_source(*each) for each in known.items() if each[1] not in in_use],
        )
        is_new = not _is_named(entry) and name not in known.values()
        if is_new and has_been_used(state) and (earlier := _earlier(source, left, state)):
            in_use.add(name := earlier.name)
            notes.append(
                f"{source.url} takes the place of {earlier.url}, and keeps its name, {name}, with "
                "its workspaces and classes. For empty ones, give it a `name` of its own."
            )
        known[source.address] = name
    state.record(KNOWN, json.dumps(known))
    use_kept_names(c, state)
    return notes


def use_kept_names(c: Config, state: State) -> None:
    known, entries = _known(state), _entries(c)
    names = [read_source(entry).name for entry in entries]
    for index, entry in enumerate(entries):
        kept = known.get(read_source(entry).address)
        if kept and kept not in names and not _is_named(entry):
            entries[index] = ({"url": entry} if isinstance(entry, str) else entry) | {"name": kept}
            names[index] = kept
            c.Catalog.repositories = entries


def _source(address: str, name: str) -> Source:
    return read_source({"url": address, "name": name})


def _entries(c: Config) -> list[Any]:
    return [*resolved(c.Catalog, "repositories", [SAMPLE])]


def _is_named(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(entry.get("name"))


def _known(state: State) -> dict[str, str]:
    """Read the repositories' recorded names, and those in the hub's last settings."""
    known: dict[str, str] = json.loads(state.recall(KNOWN) or "{}")
    with contextlib.suppress(FileNotFoundError):
        last = json.loads((state.path / SETTINGS_FILE).read_bytes())["Catalog"]["repositories"]
        known = {source.address: source.name for source in map(read_source, last)} | known
    return known


def _earlier(source: Source, left: list[Source], state: State) -> Source | None:
    mirrors = state.path / "mirrors"
    had = {}
    for each in left:  # Its ref is not on record, but may be the new one's.
        alike = replace(each, ref=source.ref)
        if found := _tutorials(Mirror(alike, mirrors)) or _tutorials(Mirror(each, mirrors)):
            had[each] = found
    if not had:
        return None
    mirror = Mirror(replace(source, course=b""), mirrors)  # as the others are read
    try:
        mirror.fetch()
    except AchError as error:
        raise AchError(
            f"{error.message} It may take the place of {min(x.name for x in had)}, whose "
            "workspaces it would keep. To start without knowing, give it a `name`."
        ) from None
    folders = _tutorials(mirror)
    best = max(reversed(had), key=lambda each: len(had[each] & folders))
    shared = had[best] & folders
    if any(
        isinstance(each, tuple) for each in shared
    ):  # Any two courses may share a lesson's name.
        return best if 2 * len(shared) >= min(len(had[best]), len(folders)) else None
    return best if shared else None


def _tutorials(mirror: Mirror) -> set[str | tuple[str, str]]:
    """A plain repository's tutorial has the repository's name, so its lessons tell which it is."""
    with contextlib.suppress(AchError):
        contents = read_at(mirror, mirror.position())
        if contents.is_plain:
            return {(x.path, x.title) for each in contents.tutorials for x in each.lessons}
        return {each.folder for each in contents.tutorials}
    return set()
