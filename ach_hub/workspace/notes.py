"""The text cells in which an update shows a cell of the course that it did not put in."""

import re
from collections.abc import Iterable

from .cells import Cell, content, source

TAG = "ach-update"
# Learners' notebooks hold these, and later updates find old notes by them.
NEWER = "**The course has a newer version of the cell above.** Yours is as you left it."
LEFT_OUT = "**The course has new code here.** It is only shown, because it could undo your work."
HEADINGS = (NEWER, LEFT_OUT)


def note(heading: str, cell: Cell) -> Cell:
    """Shows a cell as Markdown, which "Run all" doesn't execute."""
    text = source(cell)
    if cell["cell_type"] != "markdown":
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`*", text)))
        text = f"{fence}\n{text}\n{fence}"
    return {
        "cell_type": "markdown",
        "metadata": {"tags": [TAG]},
        "source": f"{heading}\n\n{text}".splitlines(keepends=True),
        **({"attachments": cell["attachments"]} if cell.get("attachments") else {}),
    }


def is_note(cell: Cell) -> bool:
    return source(cell).startswith(HEADINGS)


def notes_about(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    """The content of every note that could show one of these cells."""
    return {content(note(heading, cell)) for cell in cells for heading in HEADINGS}
