"""Finds which cell became which, between two versions of a notebook."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

Cell = dict[str, Any]

# Evidence that two cells are one. Equal text scores 1, and up to 2 after equal neighbours.
ENOUGH = 0.5
SAME_ID = 2.5
SAME_COUNTED_ID = 0.6
MAX_COMPARISONS = 250_000


def source(cell: Cell) -> str:
    return "".join(cell["source"])


def content(cell: Cell) -> tuple[str, str]:
    """A cell's type and source. Outputs, counts and timings don't count as edits."""
    return cell["cell_type"], source(cell)


def match_cells(old: Sequence[Cell], new: Sequence[Cell]) -> dict[int, int]:
    """Map the index of each cell in `old` to that of the cell that it became in `new`.

    No one sign is enough: lessons repeat their placeholders, and tools make ids up again.
    """
    matching = _Matching(old, new)
    id_weight = _id_weight(old, new)
    if id_weight == SAME_ID:
        matching.by_key(lambda cells, at: cells[at].get("id"))
    matching.by_key(lambda cells, at: (content(cells[at]), content(cells[at - 1]) if at else None))
    matching.by_score(id_weight)
    matching.by_place()
    return matching.pairs


def _id_weight(old: Sequence[Cell], new: Sequence[Cell]) -> float:
    by_id = {cell["id"]: content(cell) for cell in new if "id" in cell}
    texts = set(map(content, new))
    kept = [cell for cell in old if cell.get("id") in by_id and content(cell) in texts]
    agreeing = sum(by_id[cell["id"]] == content(cell) for cell in kept)
    if 2 * agreeing < len(kept):
        return 0
    return SAME_COUNTED_ID if _is_counted(old) and _is_counted(new) else SAME_ID


def _is_counted(cells: Sequence[Cell]) -> bool:
    """Whether ids are counted (cell-0, cell-1, …), and so may name a place and not a cell."""
    numbers = [re.sub(r"\D", "", cell.get("id", ""))[:9] for cell in cells]
    return all(numbers) and len({int(n) - at for at, n in enumerate(numbers)}) == 1


def _similarity(one: Counter[str], other: Counter[str]) -> float:
    """Score two texts from 0 to 1. Text that was only added to stays similar, however much."""
    shared, sizes = (one & other).total(), (one.total(), other.total())
    return (2 * shared / sum(sizes) + shared / min(sizes)) / 2 if shared else 0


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

    def by_key(self, key: Callable[[Sequence[Cell], int], Hashable], unique: bool = True) -> None:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (cells, left) in enumerate(zip((self.old, self.new), self._left(), strict=True)):
            for at in left:
                groups[key(cells, at)][side].append(at)
        groups.pop(None, None)
        for olds, news in groups.values():
            if not unique or len(olds) == len(news):
                self.pairs.update(zip(olds, news, strict=False))

    def by_score(self, id_weight: float) -> None:
        olds, news = self._left()
        if len(olds) * len(news) > MAX_COMPARISONS:
            self.by_key(lambda cells, at: content(cells[at]), unique=False)
            olds, news = self._left()
        if not 0 < len(olds) * len(news) <= MAX_COMPARISONS:
            return
        old_words, new_words = (
            [Counter(re.findall(r"\w+", source(cell))) for cell in cells]
            for cells in (self.old, self.new)
        )

        def alike(i: int, j: int) -> float:
            if i < 0 or j < 0:
                return float(i == j)
            one, other = content(self.old[i]), content(self.new[j])
            if one == other:
                return float(bool(one[1].strip()))
            similarity = _similarity(old_words[i], new_words[j]) if one[0] == other[0] else 0
            return 0.99 * similarity if similarity > ENOUGH else 0

        def score(i: int, j: int) -> float:
            same_id = "id" in self.old[i] and self.old[i]["id"] == self.new[j].get("id")
            text = alike(i, j)
            return id_weight * same_id + (text and text * (1 + alike(i - 1, j - 1)))

        ranked = sorted((-score(i, j), abs(i - j), i, j) for i in olds for j in news)
        free = set(news)
        for negative_score, _, i, j in ranked:
            if -negative_score >= ENOUGH and i not in self.pairs and j in free:
                self.pairs[i] = j
                free.remove(j)

    def by_place(self) -> None:
        """Match cells that were rewritten: those of the same type, after the same cell."""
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
