"""Tells lessons from solutions, pairs them and orders them, by their paths alone."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

SOLUTION_SUFFIX = re.compile(r"[ _.-]+solutions?$", re.IGNORECASE)
NUMBER = re.compile(r"\d+(?:\.\d+)*")


def is_solution(path: str) -> bool:
    file = PurePosixPath(path.lower())
    return bool(SOLUTION_SUFFIX.search(file.stem) or {"solution", "solutions"} & {*file.parts})


def is_syllabus(path: str) -> bool:
    return "syllabi" in PurePosixPath(path.lower()).parent.parts


def is_landing(path: str) -> bool:
    return posixpath.basename(path).lower() == "start.ipynb"


def pair_solutions(lessons: Iterable[str], solutions: Iterable[str]) -> dict[str, str]:
    """Each lesson's solution: the one of the same name, beside it or in a `solutions` folder."""
    by_key = {_pairing_key(path): path for path in solutions}
    return {path: by_key[key] for path in lessons if (key := _pairing_key(path)) in by_key}


def in_teaching_order(lessons: Iterable[str]) -> list[str]:
    """By number across modules, unless modules count from the start again; then by path."""
    by_path = sorted(lessons, key=_natural)
    first_numbers: dict[str, tuple[int, ...]] = {}
    for path in by_path:
        if number := _number(path):
            first_numbers.setdefault(posixpath.dirname(path), number)
    if len(set(first_numbers.values())) < len(first_numbers):
        return by_path
    return sorted(by_path, key=lambda path: (not _number(path), _number(path)))


def title_from_name(path: str) -> str:
    words = re.sub(r"^[\d.]+[_ -]+", "", PurePosixPath(path).stem)
    return re.sub(r"[_-]+", " ", words).strip().capitalize() or posixpath.basename(path)


def _pairing_key(path: str) -> tuple[str, ...]:
    file = PurePosixPath(path.lower())
    folders = (part for part in file.parent.parts if part not in ("solution", "solutions"))
    return (*folders, SOLUTION_SUFFIX.sub("", file.stem))


def _number(path: str) -> tuple[int, ...]:
    match = NUMBER.match(posixpath.basename(path))
    return tuple(map(int, match[0].split("."))) if match else ()


def _natural(path: str) -> list[str | int]:
    pieces = re.split(r"(\d+)", path.lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
