"""Reads a notebook that may be damaged, old or hostile, and keeps only what it takes to run it."""

import json
from dataclasses import dataclass
from typing import Any

import nbformat

from ..base.errors import AchError
from ..catalog.markdown import MAX_VALUES
from ..catalog.reading import too_large
from ..content.text import decoded
from ..content.tree import MAX_NOTEBOOK_BYTES
from ..workspace.cells import Cell

MAX_CELLS = 2000
MAX_CODE = 2 * 2**20  # characters, of all code cells
MAX_PROSE = 20_000  # characters that are kept of any other cell. The rest is embedded pictures.


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]  # with `cell_type`, `source`, `metadata` and any `id`, and no outputs
    kernel: str
    language: str


def read_notebook(data: bytes) -> Notebook:
    if not data:
        raise _no_notebook("the file is empty")
    if len(data) > MAX_NOTEBOOK_BYTES:
        raise AchError(too_large(MAX_NOTEBOOK_BYTES))
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise AchError(f"It holds over {MAX_VALUES:,} values. Clear its outputs.")
    try:
        notebook = _in_version_4(decoded(data))
        if len(notebook["cells"]) > MAX_CELLS:
            raise AchError(f"It has over {MAX_CELLS:,} cells. Remove some.")
        cells = [*map(_cell, notebook["cells"])]
    except json.JSONDecodeError as error:
        raise _no_notebook(f"{error.msg} at line {error.lineno}") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise _no_notebook("its cells can't be read") from None
    if sum(len(each["source"]) for each in cells if each["cell_type"] == "code") > MAX_CODE:
        raise AchError(f"It has over {MAX_CODE:,} characters of code. Move its data to a file.")
    spec = _mapping(_mapping(notebook.get("metadata")).get("kernelspec"))
    return Notebook(cells, str(spec.get("name") or ""), str(spec.get("language") or "python"))


def _in_version_4(text: str) -> Any:
    notebook = json.loads(text)
    if "worksheets" in notebook:
        try:
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        except nbformat.ValidationError as error:
            raise ValueError(error) from None
        for cell in notebook["cells"]:
            cell.pop("id", None)  # They are made up, anew each time.
    if not isinstance(notebook["cells"], list):
        raise TypeError
    return notebook


def _cell(cell: Cell) -> Cell:
    kind, text = str(cell["cell_type"]), "".join(cell.get("source") or "")
    text = text.encode(errors="replace").decode()
    kept = {"id": cell["id"]} if isinstance(cell.get("id"), str) else {}
    source = text if kind == "code" else text[:MAX_PROSE]
    return {"cell_type": kind, "source": source, "metadata": _mapping(cell.get("metadata")), **kept}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _no_notebook(cause: str) -> AchError:
    return AchError(f"It is not a notebook: {cause}. Repair it, and save it from Jupyter.")
