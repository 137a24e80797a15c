"""Finds where the course moved files to, so that a learner's work can follow them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from . import notebooks
from .cells import source
from .merge import is_notebook
from .store import LINK_MODE, Manifest, Store, Version

T = TypeVar("T")

# The share of two files' lines that are the same, plus what their paths add.
MOVED = 0.5
SAME_PATH = 0.2
RENUMBERED = 0.5
SAME_NAME = 0.25
BOILERPLATE = 0.02  # What a line counts for if other files have it too.
MAX_RIVALS = 8  # A line or a name that more files have is no guide to where one went.
MAX_COMPARED_BYTES = 2**24


def find_moves(
    wanted: Iterable[str], base: Manifest, new: Manifest, store: Store
) -> dict[str, str]:
    """Map old paths to new paths, for all files of the same kinds as the `wanted` ones.

    A path that is still there counts too: when lessons are renumbered, one takes another's name.
    """
    olds, news = (
        _grouped((p for p, version in files.items() if version.mode != LINK_MODE), _kind)
        for files in (base, new)
    )
    same = {path for path in base.keys() & new.keys() if base[path].sha == new[path].sha}
    moves: dict[str, str] = {}
    for kind in set(map(_kind, wanted)):
        left, came = ([p for p in paths[kind] if p not in same] for paths in (olds, news))
        pairs = _identical(left, came, base, new)
        taken = set(pairs.values())
        left, came = [p for p in left if p not in pairs], [p for p in came if p not in taken]
        if left and came and not (left == came and len(left) == 1):
            old_lines = {path: _lines(path, base[path], store) for path in olds[kind]}
            new_lines = {path: _lines(path, new[path], store) for path in came}
            pairs |= _best_first(_scored(left, old_lines, new_lines))
        moves |= {old: target for old, target in pairs.items() if old != target}
    return moves


def _identical(left: list[str], came: list[str], base: Manifest, new: Manifest) -> dict[str, str]:
    """Pair files that moved unchanged. Copies of one file pair in order, if all moved."""
    targets = _grouped(sorted(came), lambda path: new[path].sha)
    pairs: dict[str, str] = {}
    for sha, olds in _grouped(sorted(left), lambda path: base[path].sha).items():
        if len(olds) == len(targets[sha]) and (len(olds) == 1 or not {*olds} & new.keys()):
            pairs |= zip(olds, targets[sha], strict=True)
    return pairs


def _scored(
    left: list[str], old_lines: dict[str, set[str]], new_lines: dict[str, set[str]]
) -> Iterator[tuple[float, str, str]]:
    uses = Counter(line for lines in old_lines.values() for line in lines)
    holders = defaultdict(list)
    for path, lines in new_lines.items():
        for line in lines:
            holders[line].append(path)
    namesakes = _grouped(new_lines, _topic)

    def weight(lines: set[str]) -> float:
        return sum(BOILERPLATE if uses[line] > 1 else 1 for line in lines)

    for old in left:
        leads = [namesakes[_topic(old)], *(holders[line] for line in old_lines[old])]
        targets = {path for paths in leads if len(paths) <= MAX_RIVALS for path in paths}
        for target in targets | ({old} & new_lines.keys()):
            one, other = old_lines[old], new_lines[target]
            alike = 2 * weight(one & other) / (weight(one) + weight(other) or 1)
            if (score := alike + _path_bonus(old, target)) >= MOVED:
                yield score, old, target


def _path_bonus(old: str, target: str) -> float:
    if old == target:
        return SAME_PATH
    if _topic(old) != _topic(target):
        return 0
    if posixpath.dirname(old) == posixpath.dirname(target):
        return RENUMBERED
    return SAME_NAME if is_notebook(old) else 0  # Every lesson may have its own exercise.py.


def _best_first(scored: Iterable[tuple[float, str, str]]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    taken = set()
    for _, old, target in sorted(scored, reverse=True):
        if old not in pairs and target not in taken:
            pairs[old] = target
            taken.add(target)
    return pairs


def _lines(path: str, version: Version, store: Store) -> set[str]:
    data = store.read(version) or b""
    if notebook := notebooks.parse(data) if is_notebook(path) else None:
        text = "\n".join(map(source, notebook["cells"]))
    elif b"\0" in data or len(data) > MAX_COMPARED_BYTES:
        text = version.sha
    else:
        text = data.decode(errors="replace")
    return {line.strip() for line in text.splitlines()} - {""}


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _kind(path: str) -> tuple[str, bool]:
    """What a moved file must keep, so that a lesson is never taken for its similar solution."""
    is_solution = re.search(r"(?<![a-z])solutions?(/|\.\w+$)", path.lower())
    return posixpath.splitext(path)[1], bool(is_solution)


def _topic(path: str) -> str:
    """A file's name without its number."""
    name = posixpath.splitext(posixpath.basename(path))[0].lower()
    return re.sub(r"[\W_]+", "", name.lstrip("0123456789.")) or path
