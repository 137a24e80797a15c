"""The files of a new tutorial."""

import re
import shutil
import tempfile
from pathlib import Path

from nbformat import v4

from ..base.errors import AchError
from ..catalog.layout import SETUP_FOLDERS
from ..catalog.lessons import title_from_name
from ..catalog.model import Lesson
from ..catalog.notebooks import METADATA, plain, syllabus_notebook

NAME = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
MAX_NAME = 64
TEMPLATES = Path(__file__).with_name("templates")
LESSON = "notebooks/basics/01__first_steps.ipynb"
SOLUTION = "notebooks/basics/solutions/01__first_steps__SOLUTION.ipynb"
INTRODUCTION = """\
# First Steps

Say here what the learner will be able to do by the end. Then give them something to do, and a way
to tell that they have done it.

**Exercise:** add up the squares of the numbers from 0 to 9, with no loop."""
SET_UP = "import numpy as np\n\nnumbers = np.arange(10)"
CHECK = 'assert total == 285, "Not yet: square each number, then add them up."\nprint("Correct!")'


def create(repository: Path, name: str, title: str | None = None) -> Path:
    """Returns the tutorial's folder, which appears whole or not at all."""
    if not NAME.fullmatch(name) or len(name) > MAX_NAME:
        raise AchError(
            f"{name[:80]!r} can't name a folder and an image. Use up to {MAX_NAME} lower-case "
            "letters, digits and hyphens, like intro-to-cupy."
        )
    folder = repository / "tutorials" / name
    if folder.exists():
        raise AchError(f"{folder} exists already. Choose another name.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, name)
            for path, data in _files(name, title or title_from_name(name).title()).items():
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                (draft / path).write_bytes(data)
            shutil.move(draft, folder)
    except OSError as error:
        raise AchError(f"Can't write {folder}: {error.strerror}. Choose another --repo.") from None
    return folder


def _files(name: str, title: str) -> dict[str, bytes]:
    root = f"tutorials/{name}"
    lesson = Lesson(f"{root}/{LESSON}", "First Steps", f"{root}/{SOLUTION}")
    readme = f"# {plain(title)}\n\nSay in one sentence what this tutorial teaches.\n"
    return {
        "README.md": readme.encode(errors="replace"),
        **{
            f"{SETUP_FOLDERS[0]}/{file.name}": file.read_bytes().replace(b"@NAME@", name.encode())
            for file in TEMPLATES.iterdir()
        },
        LESSON: _lesson("total = ...  # TODO", printed=None),
        SOLUTION: _lesson("total = (numbers**2).sum()", printed="Correct!\n"),
        "notebooks/syllabi/first_steps__1_hour.ipynb": syllabus_notebook(
            root, f"{title} - 1 Hour", [lesson]
        ),
    }


def _lesson(answer: str, printed: str | None) -> bytes:
    cells = [v4.new_markdown_cell(INTRODUCTION, id="introduction")]
    code = {"set-up": SET_UP, "answer": answer, "check": CHECK}
    for count, id in enumerate(code, 1):
        cells.append(v4.new_code_cell(code[id], id=id, execution_count=printed and count))
    if printed:
        cells[-1].outputs = [v4.new_output("stream", name="stdout", text=printed)]
    return f"{v4.writes(v4.new_notebook(cells=cells, metadata=METADATA))}\n".encode()
