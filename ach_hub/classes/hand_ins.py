"""The versions of lessons that the hub has kept: a row for each, and a zip file that it wrote.

The files are in the state folder, so backups have them. Every method blocks.
"""

import contextlib
import hashlib
import io
import json
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.files import replacing
from ..base.state import State

FOLDER = "hand-ins"  # in the state folder
STRAY_SECONDS = 3600  # A younger file with no row may be about to get one.


@dataclass(frozen=True)
class HandIn:
    class_name: str
    user: str
    lesson: str  # its key
    path: str  # of the lesson's notebook or page, among the files
    commit: str  # of the course, that the learner's version comes from
    taken: float  # by the hub's clock
    deadline: float | None  # the learner's own, as it was then
    by: Literal["deadline", "learner"]
    late: bool = False
    state: Literal["kept", "empty"] = "kept"  # Empty: their workspace had nothing of the lesson.
    digest: str = ""  # the receipt: the SHA-256 of `listing(files)`
    left_out: tuple[str, ...] = ()  # each as "path: reason"
    file: str = ""  # the name of its zip file
    id: int = 0


_HAND_IN = TypeAdapter(HandIn)


def listing(files: Mapping[str, bytes]) -> str:
    """What `sha256sum` prints for the files, in the order of their paths."""
    return "".join(f"{hashlib.sha256(files[x]).hexdigest()}  {x}\n" for x in sorted(files))


def counted(versions: Iterable[HandIn]) -> HandIn | None:
    """Of one learner's versions of one lesson, the last on time, or else the last late one."""
    return max(versions, key=lambda x: (x.state == "kept", not x.late, x.taken, x.id), default=None)


class HandIns:
    def __init__(self, state: State) -> None:
        self.state = state

    def keep(self, hand_in: HandIn, files: Mapping[str, bytes]) -> HandIn:
        """Keep one version. `files` are by their paths from the repository's root."""
        return self.record([self.write(hand_in, files)])[0]

    def write(self, hand_in: HandIn, files: Mapping[str, bytes]) -> HandIn:
        """Write a version's files. It is kept once `record` has been given the result."""
        if not files:
            return replace(hand_in, state="empty")
        digest = hashlib.sha256(listing(files).encode()).hexdigest()
        hand_in = replace(hand_in, digest=digest, file=f"{secrets.token_hex(12)}.zip")
        packed = io.BytesIO()  # On a file, zipfile seeks and writes many times for each entry.
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path, data in files.items():
                archive.writestr(path, data)
        with replacing(self._path(hand_in)) as output:
            output.write(packed.getbuffer())
        return hand_in

    def record(self, written: Sequence[HandIn]) -> list[HandIn]:
        """Add rows, and note in each learner's record that their deadline has been dealt with."""
        recorded = []
        with self.state.transaction() as db:
            for each in written:
                who = [each.class_name, each.user]
                query = "SELECT data FROM members WHERE class = ? AND user = ?"
                if not (member := db.execute(query, who).fetchone()):  # Erased or renamed since.
                    self._remove_file(each)
                    continue
                if each.by == "deadline":
                    data = json.loads(member["data"])
                    data.setdefault("kept", {})[each.lesson] = each.taken
                    query = "UPDATE members SET data = ? WHERE class = ? AND user = ?"
                    db.execute(query, [json.dumps(data), *who])
                columns = ("class_name", "user", "lesson", "id")
                rest = {key: value for key, value in asdict(each).items() if key not in columns}
                query = "INSERT INTO hand_ins (class, user, lesson, data) VALUES (?, ?, ?, ?)"
                row = db.execute(query, [*who, each.lesson, json.dumps(rest)])
                recorded.append(replace(each, id=row.lastrowid or 0))
        return recorded

    def of_class(
        self, name: str, user: str | None = None, lesson: str | None = None
    ) -> list[HandIn]:
        """A class's hand-ins, oldest first, or only those of one learner or one lesson's key."""
        given = {"class": name, "user": user, "lesson": lesson}
        return self._where({column: x for column, x in given.items() if x is not None})

    def has_any(self, name: str) -> bool:
        return bool(self.state.read("SELECT 1 FROM hand_ins WHERE class = ? LIMIT 1", name))

    def get(self, name: str, id_: int) -> HandIn:
        if found := self._where({"class": name, "id": id_}):
            return found[0]
        raise AchError(f"The class {name} has no hand-in {id_}.", status=404)

    def _where(self, wanted: Mapping[str, object]) -> list[HandIn]:
        condition = " AND ".join(f"{column} = ?" for column in wanted)
        query = f"SELECT id, class, user, lesson, data FROM hand_ins WHERE {condition} ORDER BY id"
        return [
            _HAND_IN.validate_python(
                json.loads(data) | {"id": id_, "class_name": name, "user": user, "lesson": lesson}
            )
            for id_, name, user, lesson, data in self.state.read(query, *wanted.values())
        ]

    def files(self, hand_in: HandIn) -> dict[str, bytes]:
        """Its files, by their paths from the repository's root. All of it is the learner's text."""
        if not hand_in.file:
            return {}
        with zipfile.ZipFile(self._path(hand_in)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def notebook(self, hand_in: HandIn) -> bytes | None:
        """The lesson's own notebook or page, or None if the learner's workspace lacked it."""
        return self.files(hand_in).get(hand_in.path)

    def export(self, name: str, user: str) -> Iterator[tuple[str, bytes]]:
        """All of one learner's hand-ins in a class, as names for an archive and their bytes."""
        for each in self.of_class(name, user):
            files, record = self.files(each), asdict(each)
            del record["file"]
            yield f"{FOLDER}/{each.id}/receipt.json", json.dumps(record, indent=1).encode()
            yield from ((f"{FOLDER}/{each.id}/files/{path}", x) for path, x in files.items())

    def erase(self, name: str, user: str | None = None) -> None:
        """Erase a class's hand-ins, or one learner's. The rows go last, so it can be run again."""
        if user is not None:
            for each in self.of_class(name, user):
                self._remove_file(each)
            self._remove_strays(name)
        elif (folder := self.state.path / FOLDER / name).exists():
            shutil.rmtree(folder)
        self.state.execute(
            "DELETE FROM hand_ins WHERE class = ? AND user = coalesce(?, user)", name, user
        )

    def _remove_strays(self, name: str) -> None:
        """A crash between `write` and `record` leaves files that could be anyone's."""
        known = {each.file for each in self.of_class(name)}
        for file in (self.state.path / FOLDER / name).glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if file.name not in known and file.stat().st_mtime < time.time() - STRAY_SECONDS:
                    file.unlink()

    def _remove_file(self, hand_in: HandIn) -> None:
        if hand_in.file:
            self._path(hand_in).unlink(missing_ok=True)

    def _path(self, hand_in: HandIn) -> Path:
        return self.state.path / FOLDER / hand_in.class_name / hand_in.file
