"""One lesson as published, as worked on and as fixed, and a merge of notebooks."""

import json

import nbformat

from ach_hub.workspace import notebooks
from ach_hub.workspace.cells import source

from .repository import notebook
from .workspace import run_all

LINES = "one\ntwo\nthree\nfour\nfive\n"
INTRO = "# Adding vectors element by element"
LESSON = notebook(INTRO, "# TODO", "plot(total)")
WORKED = run_all(notebook(INTRO, "# TODO\nmine", "plot(total)"))
FIXED = notebook(INTRO, "# TODO", "plot(total, fixed)")
BOTH = [INTRO, "# TODO\nmine", "plot(total, fixed)"]


def merge(base, mine, new):
    merged, _ = notebooks.merge(*(notebooks.parse(text.encode()) for text in (base, mine, new)))
    assert nbformat.validator.isvalid(json.loads(notebooks.serialise(merged)))
    return merged


def sources(merged):
    return [source(each) for each in merged["cells"]]
