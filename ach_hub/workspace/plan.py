"""Decides what an update does to each file, and stages it in a journal."""

import itertools
from collections.abc import Iterator

from ..errors import AchError
from .disk import blob_id, names_beside
from .journal import Change, Journal
from .merge import has_work, merge_file
from .moves import find_moves
from .store import LINK_MODE, Manifest, Store, Version


class Plan:
    """`base` is what the learner was last given, and `new` what they are to get."""

    def __init__(self, base: Manifest, new: Manifest, store: Store, journal: Journal) -> None:
        self.base, self.new = base, new
        self.store, self.journal, self.disk = store, journal, journal.disk
        self.changes: list[Change] = []
        self._claimed = set(new)

    def make(self) -> list[Change]:
        base, new = self.base, self.new
        changed = sorted(path for path in {*base, *new} if base.get(path) != new.get(path))
        mine = {path: version for path in changed if (version := self.disk.version(path))}
        touched = [path for path, v in mine.items() if path in base and v.sha != base[path].sha]
        moves = self._followable(find_moves(touched, base, new, self.store), mine, touched)
        origins = {target: old for old, target in moves.items()}

        # Removals come first, because a folder may be giving way to a file.
        for path in changed:
            if path not in new and path in mine and path not in moves:
                self._drop(path, mine[path])
        for path in changed:
            if path in origins:
                self._follow(origins[path], mine[origins[path]], path, mine.get(path))
            elif path in new:
                self._update(path, mine.get(path), vacated=path in moves)
        for path in moves.keys() - new.keys():
            self.journal.remove(path, mine[path], backup=True)
        for path in self.disk.absent([path for path in new if base.get(path) == new[path]]):
            self._update(path, None)
        return self.changes

    def successor(self, path: str) -> str:
        return find_moves([path], self.base, self.new, self.store).get(path, path)

    def carry_over(self, old: str, data: bytes, mode: str | None = None) -> str:
        """Save the learner's version of a file from the time of `base`. Returns where it goes."""
        path = self.successor(old)
        base, new = self.base.get(old), self.new.get(path)
        if base and new and base.sha != new.sha:
            original, merged = self.store.read(base), None
            if original is not None and LINK_MODE not in (mode, new.mode):
                merged = merge_file(
                    path, original, data, self._latest(path), self.journal.scratch()
                )
            if merged:
                data = merged.data
            else:
                self.changes.append(Change(path, "beside", self._put_beside(path, base)))
        occupant = self.disk.version(path)
        mode = mode or ("100755" if occupant and occupant.mode == "100755" else "100644")
        self.journal.put(path, data, mode, occupant, backup=occupant != new, replannable=False)
        return path

    def _followable(
        self, moves: dict[str, str], mine: Manifest, touched: list[str]
    ) -> dict[str, str]:
        """Work can move only if it can be read, and to a place with no other work in it."""
        moves = {a: b for a, b in moves.items() if self.disk.read(a, mine[a]) is not None}
        occupied = {*touched, *(mine.keys() - self.base.keys())}
        while blocked := [a for a, b in moves.items() if b in occupied and b not in moves]:
            moves = {a: b for a, b in moves.items() if a not in blocked}
        return moves

    def _drop(self, path: str, mine: Version) -> None:
        base = self.base[path]
        touched = mine.sha != base.sha
        if touched and has_work(path, self.store.read(base), self.disk.read(path, mine)):
            self.changes.append(Change(path, "kept"))
        else:
            self.journal.remove(path, mine, backup=touched)
            self.changes.append(Change(path, "removed"))

    def _update(self, path: str, mine: Version | None, vacated: bool = False) -> None:
        base, new = self.base.get(path), self.new[path]
        if mine == new:
            return
        if mine is None or vacated or mine.sha in (new.sha, base and base.sha):
            self.journal.put(
                path, self._latest(path), self._mode(base, mine, new), mine, backup=vacated
            )
            self.changes.append(
                Change(path, "updated" if mine else "restored" if base else "added")
            )
        else:
            self._combine(path, mine, path, mine)

    def _follow(self, old: str, mine: Version, path: str, occupant: Version | None) -> None:
        if not self._combine(old, mine, path, occupant):
            data = self._read_as_seen(old, mine)
            self.journal.put(path, data, mine.mode, occupant, backup=True, replannable=False)

    def _combine(self, old: str, mine: Version, path: str, occupant: Version | None) -> bool:
        """Merge the learner's file at `old` into `path`. False if it must stay as it is."""
        base, new = self.base.get(old), self.new[path]
        moved_from = old if old != path else None
        own, latest = self.disk.read(old, mine), self._latest(path)
        original = self.store.read(base) if base else None
        if original is None and not has_work(path, latest, own):
            return False  # The same lesson, and at most run.
        merged = None
        if base and base.sha == new.sha:
            if moved_from:
                self.changes.append(Change(path, "merged", moved_from=moved_from))
            return False
        if own is not None and original is not None and new.mode != LINK_MODE:
            merged = merge_file(path, original, own, latest, self.journal.scratch())
        if merged is None:
            self.changes.append(Change(path, "beside", self._put_beside(path, base), moved_from))
            return False
        mode = self._mode(base, mine, new)
        if moved_from or Version(mode, blob_id(merged.data)) != mine:
            self.journal.put(
                path, merged.data, mode, occupant, backup=True, replannable=not moved_from
            )
            outcome = "noted" if merged.has_notes else "merged"
            self.changes.append(Change(path, outcome, moved_from=moved_from))
        if base and any(self._is(name, base) for name in self._names(path, 1)):
            self._put_beside(path, base)  # An earlier clash left a copy, which must not go stale.
        return True

    def _put_beside(self, path: str, base: Version | None) -> str:
        new = self.new[path]
        for name in self._names(path):
            if self._is(name, new):
                break
            if self.disk.absent([name]) or (base and self._is(name, base)):
                over = self.disk.version(name)
                self.journal.put(name, self._latest(path), new.mode, over, replannable=False)
                break
        self._claimed.add(name)
        return name

    def _names(self, path: str, most: int | None = None) -> Iterator[str]:
        unclaimed = (name for name in names_beside(path, "new") if name not in self._claimed)
        return itertools.islice(unclaimed, most)

    def _is(self, path: str, version: Version) -> bool:
        found = self.disk.version(path)
        return found is not None and found.sha == version.sha

    def _latest(self, path: str) -> bytes:
        return self.store.require(path, self.new[path])

    def _read_as_seen(self, path: str, version: Version) -> bytes:
        data = self.disk.read(path, version)
        if data is None:
            raise AchError(f"{path} changed during the update. Try again.")
        return data

    @staticmethod
    def _mode(base: Version | None, mine: Version | None, new: Version) -> str:
        """The learner's `chmod +x` stands, unless the course changed the mode too."""
        plain = mine and LINK_MODE not in (mine.mode, new.mode) and mine.mode
        return mine.mode if mine and plain and base and base.mode == new.mode else new.mode
