"""Finds which cell became which, between two versions of a notebook."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import Any

Cell = dict[str, Any]

SIMILAR = 0.5
MAX_COMPARISONS = 250_000


def source(cell: Cell) -> str:
    return "".join(cell["source"])


def content(cell: Cell) -> tuple[str, str]:
    """What an edit changes. Outputs, counts and timings are not part of it."""
    return cell["cell_type"], source(cell)


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def similarity(one: Counter[str], other: Counter[str]) -> float:
    """From 0 to 1. Text that was only added to stays similar, however much was added."""
    shared, sizes = (one & other).total(), (one.total(), other.total())
    return (2 * shared / sum(sizes) + shared / min(sizes)) / 2 if shared else 0


def match_cells(old: Sequence[Cell], new: Sequence[Cell]) -> dict[int, int]:
    """Indices in `old` to indices in `new`, on the strongest evidence first."""
    matching = _Matching(old, new)
    matching.by_key(lambda cell: (cell["id"], content(cell)) if "id" in cell else None)
    matching.by_runs()
    matching.by_key(content)
    # Tools make ids up, and make them up again: believe them where the content bears them out.
    pairs = matching.pairs
    agreeing = sum("id" in old[i] and old[i]["id"] == new[j].get("id") for i, j in pairs.items())
    if agreeing == len(pairs):
        matching.by_key(lambda cell: cell.get("id"))
    matching.by_similarity()
    if 2 * agreeing >= len(pairs):
        matching.by_key(lambda cell: cell.get("id"))
    matching.by_place()
    return pairs


class _Matching:
    def __init__(self, old: Sequence[Cell], new: Sequence[Cell]) -> None:
        self.old, self.new = old, new
        self.pairs: dict[int, int] = {}

    def _left(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        return (
            [i for i in range(len(self.old)) if i not in self.pairs],
            [j for j in range(len(self.new)) if j not in taken],
        )

    def by_key(self, key: Callable[[Cell], Hashable]) -> None:
        olds, news = self._left()
        waiting = defaultdict(list)
        for j in reversed(news):
            waiting[key(self.new[j])].append(j)
        for i in olds:
            if (wanted := key(self.old[i])) is not None and waiting[wanted]:
                self.pairs[i] = waiting[wanted].pop()

    def by_runs(self) -> None:
        """Equal cells among equal neighbours, which tells repeated cells apart."""
        olds, news = self._left()
        runs = SequenceMatcher(
            a=[content(self.old[i]) for i in olds],
            b=[content(self.new[j]) for j in news],
            autojunk=len(olds) * len(news) > MAX_COMPARISONS,
        )
        for i, j, length in runs.get_matching_blocks():
            self.pairs.update(zip(olds[i : i + length], news[j : j + length], strict=True))

    def by_similarity(self) -> None:
        olds, news = self._left()
        if len(olds) * len(news) > MAX_COMPARISONS:
            return
        old_words = {i: words(source(self.old[i])) for i in olds}
        new_words = {j: words(source(self.new[j])) for j in news}
        ranked = sorted(
            (-score, abs(i - j), i, j)
            for i in olds
            for j in news
            if self.old[i]["cell_type"] == self.new[j]["cell_type"]
            and (score := similarity(old_words[i], new_words[j])) >= SIMILAR
        )
        for _, _, i, j in ranked:
            if i not in self.pairs and j in new_words:
                self.pairs[i] = j
                del new_words[j]

    def by_place(self) -> None:
        """A cell that was written anew: of the same type, and after the same cell."""
        old_gaps = _gaps(self.old, self.pairs)
        new_gaps = _gaps(self.new, {j: j for j in self.pairs.values()})
        for place, olds in old_gaps.items():
            self.pairs.update(zip(olds, new_gaps.get(place, ()), strict=False))


def _gaps(cells: Sequence[Cell], matched: dict[int, int]) -> dict[tuple[int, str], list[int]]:
    gaps, after = defaultdict(list), -1
    for index, cell in enumerate(cells):
        if index in matched:
            after = matched[index]
        else:
            gaps[after, cell["cell_type"]].append(index)
    return gaps
