"""The lessons to measure, and what stands in for the GPU and for their downloads."""

import json
import os
import posixpath
import shutil
import sys
import types
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import git
import numpy as np

import ach_hub
from ach_hub.catalog.reader import read_contents
from ach_hub.content.source import Source
from ach_hub.content.tree import Tree
from ach_hub.exercises.finding import find
from ach_hub.exercises.plan import Plan

SAMPLE = Path(ach_hub.__file__).parent / "sample"
NVCC = Path(__file__).parents[2] / "tests/standins/nvcc_on_cpu"
# Parts of the paths of upstream's lessons whose solutions need no GPU. The rest import CuPy, cuDF,
# cuda.core or nvmath, or launch CUDA C++ kernels.
WITHOUT_GPU = ("01__numpy_intro", "02__numpy_linear", "43__kernel", "cuda-cpp/notebooks/01.0")


@dataclass(frozen=True)
class Lesson:
    file: Path
    plan: Plan

    @property
    def runs_here(self) -> bool:
        return self.file.is_relative_to(SAMPLE) or any(x in str(self.file) for x in WITHOUT_GPU)


def of_sample() -> Iterator[Lesson]:
    for solution in sorted(SAMPLE.rglob("*__SOLUTION.ipynb")):
        file = solution.parents[1] / solution.name.replace("__SOLUTION", "")
        yield Lesson(file, find(_cells(file), _cells(solution)))


def of_upstream(root: Path) -> Iterator[Lesson]:
    contents = read_contents(Tree(git.Repo(root), "HEAD"), Source(str(root), "upstream"))
    for lesson in (each for tutorial in contents.tutorials for each in tutorial.lessons):
        folder, solved = posixpath.dirname(lesson.path), lesson.solution or ""
        answers = {
            posixpath.relpath(exercise, folder): (root / answer).read_text()
            for exercise, answer in lesson.answers.items()
        }
        solution = _cells(root / solved) if solved.endswith(".ipynb") else None
        if (plan := find(_cells(root / lesson.path), solution, answers)).exercises:
            yield Lesson(root / lesson.path, plan)


def _cells(file: Path) -> list[dict]:
    return json.loads(file.read_text())["cells"]


def stand_in(scratch: Path) -> None:
    """Set this process up: Numba's simulator, Thrust on the CPU, and a picture of our own."""
    import cv2

    (scratch / "bin").mkdir()
    shutil.copy(NVCC, scratch / "bin/nvcc")
    os.environ["PATH"] = f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"NUMBA_ENABLE_CUDASIM": "1", "MPLBACKEND": "Agg"}
    sys.modules["jupyter_dark_detect"] = types.SimpleNamespace(is_dark=bool)
    picture = np.random.default_rng(0).integers(256, size=(52, 44, 3), dtype=np.uint8)
    urllib.request.urlretrieve = lambda url, name: cv2.imwrite(name, picture)
