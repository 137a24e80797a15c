"""Finds where the course moved files to, so that a learner's work can follow them."""

import posixpath
import re
from collections import Counter
from functools import cache, lru_cache

from . import notebooks
from .cells import similarity, source, words
from .merge import is_notebook
from .store import LINK_MODE, Manifest, Store, Version

# Lessons share much boilerplate, so the bar is high unless the name agrees too.
MOVED = 0.7
SAME_NAME_BONUS = 0.35
SAME_PATH_BONUS = 0.45
MAX_COMPARED_BYTES = 2**24


def find_moves(touched: list[str], base: Manifest, new: Manifest, store: Store) -> dict[str, str]:
    """Old path to new path, for those of `touched` that moved.

    A path that is still there counts too: when lessons are renumbered, one takes another's name.
    """

    @cache
    def text(path: str, version: Version) -> Counter[str]:
        data = store.read(version) or b""
        if notebook := notebooks.parse(data) if is_notebook(path) else None:
            return words(" ".join(map(source, notebook["cells"])))
        comparable = b"\0" not in data and len(data) <= MAX_COMPARED_BYTES
        return words(data.decode(errors="replace")) if comparable else Counter()

    def score(old: str, target: str) -> float:
        same = base[old].sha == new[target].sha
        alike = 1 if same else similarity(text(old, base[old]), text(target, new[target]))
        if old == target:
            return alike + SAME_PATH_BONUS
        return alike + (SAME_NAME_BONUS if _topic(old) == _topic(target) else 0)

    # Files that the learner left alone compete too: each is the best heir to its own successor.
    olds = [path for path in base if base[path] != new.get(path) and base[path].mode != LINK_MODE]
    news = [path for path in new if new[path] != base.get(path) and new[path].mode != LINK_MODE]

    def rivals(path: str, among: list[str]) -> list[str]:
        return [other for other in among if _kind(other) == _kind(path)]

    def rank(old: str, target: str) -> tuple[float, int]:
        folders = {*old.split("/")[:-1]} & {*target.split("/")[:-1]}
        return score(old, target), len(folders)

    moves = {}
    for old in {*touched} & {*olds}:
        if old in news and score(old, old) >= 1 + SAME_NAME_BONUS:
            continue  # The usual case, a small edit: nothing else could score higher.
        candidates = sorted(rivals(old, news), key=lambda path: rank(old, path), reverse=True)
        for target in candidates[:3]:
            if target == old or score(old, target) < MOVED:
                break
            if max(rivals(target, olds), key=lambda path: rank(path, target)) == old:
                moves[old] = target
                break
    return moves


@lru_cache(maxsize=4096)
def _kind(path: str) -> tuple[str, bool]:
    """A lesson is very like its solution, but never becomes it."""
    is_solution = re.search(r"(^|/)solutions?/|solutions?\.\w+$", path.lower())
    return posixpath.splitext(path)[1], bool(is_solution)


def _topic(path: str) -> str:
    """A file's name without its number."""
    name = posixpath.splitext(posixpath.basename(path))[0].lower()
    return re.sub(r"[\W_]+", "", name.lstrip("0123456789.")) or path
