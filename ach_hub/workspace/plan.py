"""Decides what an update does to each file, and stages it in a journal."""

from collections.abc import Iterator

from .disk import blob_id, copy_names
from .journal import Change, Journal
from .merge import has_work, merge_file
from .moves import find_moves
from .store import LINK_MODE, Manifest, Store, Version

PLAIN_MODES = {"100644", "100755"}


class Plan:
    """One update. The learner's files come from `base`, and are to be brought to `new`."""

    def __init__(self, base: Manifest, new: Manifest, store: Store, journal: Journal) -> None:
        self.base, self.new = base, new
        self.store, self.journal, self.disk = store, journal, journal.disk
        self.changes: list[Change] = []
        self.mine: Manifest = {}  # what is on disk, at the paths that the course changed
        self.results: dict[str, str] = {}  # the blob that each rewritten path gets
        self._claimed = set(new)

    def make(self) -> None:
        base, new = self.base, self.new
        changed = sorted(path for path in {*base, *new} if base.get(path) != new.get(path))
        self.mine = mine = {path: found for path in changed if (found := self.disk.version(path))}
        moves = self.moves([path for path in mine if self._touched(path)])
        # A file that the learner left alone has no need to move: the new one is as good.
        leaving = {
            old: data
            for old in moves
            if self._touched(old) and (data := self.disk.read(old, mine[old])) is not None
        }
        origins = {target: old for old, target in moves.items()}

        # Removals come first, because a folder may be giving way to a file.
        for path in changed:
            if path not in new and path in mine and path not in leaving:
                self._drop(path)
        for path in filter(new.__contains__, changed):
            if path in origins and path not in leaving and self._holds_work(path):
                self._set_aside(path)
            if (old := origins.get(path, "")) in leaving:
                self._merge(old, leaving[old], mine[old].mode, path)
            elif (
                path in leaving
                or path in origins
                or mine.get(path) == new[path]
                or not self._touched(path)
            ):
                self._replace(path)
            else:
                self._merge(path, self.disk.read(path, mine[path]), mine[path].mode, path)
        for path in leaving.keys() - new.keys():
            self.journal.remove(path, mine[path], backup=True)
        for path in self.disk.absent([path for path in new if base.get(path) == new[path]]):
            self._replace(path)

    def moves(self, paths: list[str]) -> dict[str, str]:
        return find_moves(paths, self.base, self.new, self.store) if paths else {}

    def carry_over(self, old: str, data: bytes, mode: str | None, path: str) -> None:
        """Save a version that the learner had at `old`, in the time of `base`, to `path`."""
        found = self.disk.version(path)
        mode = mode or ("100755" if found and found.mode == "100755" else "100644")
        if old in self.base and path in self.new:
            merged, _ = self._combined(old, data, mode, path)
            data = data if merged is None else merged
        backup = found != self.new.get(path)
        self.journal.put(path, data, mode, found, backup=backup, replannable=False)

    def _touched(self, path: str) -> bool:
        mine, base = self.mine.get(path), self.base.get(path)
        return mine is not None and not (base and mine.sha == base.sha)

    def _holds_work(self, path: str) -> bool:
        if not self._touched(path) or (path in self.new and self.new[path] == self.mine[path]):
            return False
        original = self.store.read(self.base[path]) if path in self.base else None
        return has_work(path, original, self.disk.read(path, self.mine[path]))

    def _drop(self, path: str) -> None:
        if self._holds_work(path):
            self.changes.append(Change(path, "kept"))
        else:
            self.journal.remove(path, self.mine[path], backup=self._touched(path))
            self.changes.append(Change(path, "removed"))

    def _set_aside(self, path: str) -> None:
        """Move the learner's work away from a name that another file is moving to."""
        name = next(name for name in self._names(path, "mine") if self.disk.absent([name]))
        self._claimed.add(name)
        self.journal.put_link(name, path)
        self.changes.append(Change(path, "renamed", name))

    def _replace(self, path: str) -> None:
        mine = self.mine.get(path)
        if self._put(path, self._latest(path), self._mode(path, mine and mine.mode, path)):
            outcome = "updated" if mine else "restored" if path in self.base else "added"
            self.changes.append(Change(path, outcome))

    def _merge(self, old: str, own: bytes | None, mode: str, path: str) -> None:
        """Bring the learner's file at `old` up to date, at `path`."""
        moved_from = old if old != path else None
        data, outcome = self._combined(old, own, mode, path)
        if (data := own if data is None else data) is not None:
            mode = mode if self.new[path].mode == LINK_MODE else self._mode(old, mode, path)
            written = self._put(path, data, mode, replannable=not moved_from)
            if outcome and (written or moved_from):
                self.changes.append(Change(path, outcome, moved_from=moved_from))

    def _combined(
        self, old: str, own: bytes | None, mode: str, path: str
    ) -> tuple[bytes | None, str | None]:
        """Content and outcome. With no content, the learner's stays and the new lies beside it."""
        base, new, latest = self.base.get(old), self.new[path], self._latest(path)
        original = self.store.read(base) if base else None
        if own == latest or original == latest:
            return own, "merged"
        if original is None and not has_work(path, latest, own):
            return own, None  # The same lesson, and at most run.
        if (
            own is not None
            and original is not None
            and LINK_MODE not in (mode, new.mode)
            and (merged := merge_file(path, original, own, latest, self.journal.scratch()))
        ):
            if self._is(next(self._names(path, "new")), base):
                self._put_copy(path, base)  # An earlier clash's copy must not go stale.
            data, has_notes = merged
            return data, "noted" if has_notes else "merged"
        beside = self._put_copy(path, base)
        self.changes.append(Change(path, "beside", beside, old if old != path else None))
        return None, None

    def _put(self, path: str, data: bytes, mode: str, replannable: bool = True) -> bool:
        """Stage a file. Returns False if the workspace has exactly that file already."""
        mine, self.results[path] = self.mine.get(path), blob_id(data)
        if mine == Version(mode, self.results[path]):
            return False
        self.journal.put(
            path, data, mode, mine, backup=self._touched(path), replannable=replannable
        )
        return True

    def _put_copy(self, path: str, base: Version | None) -> str:
        new = self.new[path]
        for name in self._names(path, "new"):
            if self._is(name, new):
                break
            if self.disk.absent([name]) or self._is(name, base):
                over = self.disk.version(name)
                self.journal.put(name, self._latest(path), new.mode, over, replannable=False)
                break
        self._claimed.add(name)
        return name

    def _names(self, path: str, label: str) -> Iterator[str]:
        return (name for name in copy_names(path, label) if name not in self._claimed)

    def _is(self, path: str, version: Version | None) -> bool:
        found = self.disk.version(path)
        return bool(found and version and found.sha == version.sha)

    def _latest(self, path: str) -> bytes:
        return self.store.require(path, self.new[path])

    def _mode(self, old: str, mine: str | None, path: str) -> str:
        """Choose a file's mode: the learner's `chmod +x` stays unless the course changed it too."""
        base, new = self.base.get(old), self.new[path].mode
        if mine is None or not {mine, new} <= PLAIN_MODES:
            return new
        return new if base and base.mode != new else mine
