"""The notebooks and notes that the hub writes for a class. The same input gives the same bytes."""

import json
import posixpath
import re
from collections.abc import Sequence
from urllib.parse import quote

from ..content.revisions import NVIDIAS_ROOT
from .lessons import is_notebook
from .model import Lesson

# What upstream's format check wants of every notebook.
METADATA = {
    "accelerator": "GPU",
    "colab": {"gpuType": "T4", "provenance": [], "toc_visible": True},
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {
        "codemirror_mode": {"name": "ipython", "version": 3},
        "file_extension": ".py",
        "mimetype": "text/x-python",
        "name": "python",
        "nbconvert_exporter": "python",
        "pygments_lexer": "ipython3",
        "version": "3.11.7",
    },
}
# By extension. In any other language, the bare sentence is a syntax error that shows it.
FAILING_LINES = {
    **dict.fromkeys((".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp"), '#error "{}"'),
    **dict.fromkeys((".sh", ".bash"), 'echo "{}" >&2; exit 1'),
    ".py": 'raise RuntimeError("{}")',
}


def syllabus_path(root: str, name: str) -> str:
    folder = "notebooks/syllabi" if NVIDIAS_ROOT.fullmatch(root) else "syllabi"
    return posixpath.join(root, folder, f"{name}.ipynb")


def syllabus_notebook(root: str, title: str, lessons: Sequence[Lesson]) -> bytes:
    here = posixpath.dirname(syllabus_path(root, "any"))

    def link(text: str, path: str) -> str:
        return f"[{plain(text)}]({quote(posixpath.relpath(f'/{path}', f'/{here}'))})"

    rows = [
        f"| {number:02} | {link(lesson.title, lesson.path)} "
        f"| {link('Solution', lesson.solution) if lesson.solution else '-'} |"
        for number, lesson in enumerate(lessons, 1)
    ]
    table = ["| # | Topic | Solution |", "|---|-------|----------|", *rows]
    return _notebook("syllabus", "\n".join([f"## {plain(title)}", "", "### Notebooks", "", *table]))


def held_note(path: str, class_name: str = "") -> bytes:
    """It stands where a solution will, so that a link or a compiler that reaches it says why.

    A class's name has no character that means something inside quotes.
    """
    who = f"an instructor of the class {class_name}" if class_name else "your instructor"
    if not is_notebook(path):
        form = FAILING_LINES.get(posixpath.splitext(path)[1].lower(), "{}")
        text = f"Not released yet. This solution appears here when {who} releases it."
        return f"{form.format(text)}\n".encode()
    name = plain(posixpath.basename(path))
    text = f"## Not released yet\n\n{name} appears here when {plain(who)} releases it."
    return _notebook("not-released", text, {"kernelspec": METADATA["kernelspec"]})


def unreleased_note(path: str) -> bytes:
    """It stands where a lesson, or a file of one, will be from its date in a class's timetable."""
    text = "This appears here on its date in the timetable of your class."
    if is_notebook(path):
        metadata = {"kernelspec": METADATA["kernelspec"]}
        return _notebook("not-released", f"## Not released yet\n\n{text}", metadata)
    form = FAILING_LINES.get(posixpath.splitext(path)[1].lower(), "{}")
    return (form.format(f"Not released yet. {text}") + "\n").encode()


def _notebook(cell_id: str, text: str, metadata: object = METADATA) -> bytes:
    source = text.splitlines(keepends=True)
    cell = {"cell_type": "markdown", "id": cell_id, "metadata": {}, "source": source}
    notebook = {"cells": [cell], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")


def plain(text: str) -> str:
    """Markdown that reads as `text`. Entities, since Jupyter takes some escapes for mathematics."""
    return re.sub(r"[\\`*_\[\]<>|$~#]|&(?=\S)", lambda m: f"&#{ord(m[0])};", " ".join(text.split()))
