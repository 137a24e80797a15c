"""Tells lessons from solutions, pairs them and orders them, by their paths alone."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..workspace.merge import is_notebook

SOLUTION_SUFFIX = re.compile(r"[ _.-]+solutions?$", re.IGNORECASE)
SOLUTION_FOLDERS = {"solution", "solutions"}
NUMBER = re.compile(r"\d+(?:\.\d+)*")


def is_solution(path: str) -> bool:
    """Any file in a `solutions` folder, and a notebook whose name ends in SOLUTION."""
    file = PurePosixPath(path.lower())
    by_name = is_notebook(path) and SOLUTION_SUFFIX.search(file.stem)
    return bool(by_name or SOLUTION_FOLDERS & {*file.parent.parts})


def lessons_folder(path: str) -> str:
    """The folder that holds the `solutions` folder which `path` is in."""
    folders = path.split("/")[:-1]
    depths = (n for n, name in enumerate(folders) if name.lower() in SOLUTION_FOLDERS)
    return "/".join(folders[: max(depths, default=None)])


def is_syllabus(path: str) -> bool:
    return "syllabi" in PurePosixPath(path.lower()).parent.parts


def pair_solutions(lessons: Iterable[str], solutions: Iterable[str]) -> dict[str, str]:
    """Each lesson's solution: the one of the same name, beside it or in a `solutions` folder."""
    by_key = {_pairing_key(path): path for path in solutions}
    return {path: by_key[key] for path in lessons if (key := _pairing_key(path)) in by_key}


def notebooks_in(paths: Iterable[str], root: str) -> list[str]:
    inside = ((path, path.removeprefix(f"{root}/").lower()) for path in paths)
    return [p for p, name in inside if name.startswith("notebooks/") and name.endswith(".ipynb")]


def sort_out(notebooks: Iterable[str], root: str) -> tuple[list[str], list[str]]:
    """The lessons, in order, and the solutions, of the tutorial in the folder `root`."""
    lessons, solutions = [], []
    for path in sorted(notebooks):
        if is_solution(inside := path.removeprefix(root)):
            solutions.append(path)
        elif not is_syllabus(inside) and posixpath.basename(path).lower() != "start.ipynb":
            lessons.append(path)
    return in_teaching_order(lessons), solutions


def in_teaching_order(lessons: Iterable[str]) -> list[str]:
    """By number across modules, unless modules count from the start again; then by path."""
    by_path = sorted(lessons, key=natural)
    if modules_count_apart(by_path):
        return by_path
    return sorted(by_path, key=lambda path: (not number(path), number(path)))


def modules_count_apart(lessons: Iterable[str]) -> bool:
    first_numbers: dict[str, tuple[int, ...]] = {}
    for path in sorted(lessons, key=natural):
        if found := number(path):
            first_numbers.setdefault(posixpath.dirname(path), found)
    return len(set(first_numbers.values())) < len(first_numbers)


def title_from_name(path: str) -> str:
    words = re.sub(r"^[\d.]+[_ -]+", "", PurePosixPath(path).stem)
    return re.sub(r"[_-]+", " ", words).strip().capitalize() or posixpath.basename(path)


def _pairing_key(path: str) -> tuple[str, ...]:
    file = PurePosixPath(path.lower())
    folders = (part for part in file.parent.parts if part not in SOLUTION_FOLDERS)
    return (*folders, SOLUTION_SUFFIX.sub("", file.stem))


def number(path: str) -> tuple[int, ...]:
    match = NUMBER.match(posixpath.basename(path))
    return tuple(map(int, match[0].split("."))) if match else ()


def natural(path: str) -> list[str | int]:
    pieces = re.split(r"(\d+)", path.lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
