"""A notebook that is handed in is read the same however it was saved, or refused with the cause."""

import json

import nbformat
import pytest

from ach_hub.base.errors import AchError
from ach_hub.exercises.notebooks import MAX_CELLS, MAX_CODE, read_notebook

from ..rigs.repository import notebook

CLEAN = notebook("# Größe", "x = 1\ny = 2")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace('"outputs": []', '"outputs": 7, "id": 7').encode(),
        CLEAN.replace('"nbformat": 4', '"nbformat": 9').encode(),
        nbformat.writes(nbformat.reads(CLEAN, 4), version=3).encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "damaged outputs and ids", "version 9", "version 3"],
)
def test_the_cells_are_the_same(data):
    cells = [cell | {"metadata": {}} for cell in read_notebook(data).cells]
    assert cells == read_notebook(CLEAN.encode()).cells


@pytest.mark.parametrize(
    "document",
    [
        *([], 7, "cells", {}, {"cells": {}}, {"cells": [7]}, {"cells": [{"source": ""}]}),
        {"cells": [{"cell_type": "code", "source": [7]}]},
        *({"worksheets": x, "nbformat": n} for x in (7, [7], [{}]) for n in (1, 2, 3, 4, 99, "3")),
    ],
)
def test_other_json_is_no_notebook(document):
    with pytest.raises(AchError, match="not a notebook"):
        read_notebook(json.dumps(document).encode())


def test_size_is_limited():
    for cells, said in [(["1"] * (MAX_CELLS + 1), "cells"), (["1" * MAX_CODE, "1"], "of code")]:
        with pytest.raises(AchError, match=said):
            read_notebook(notebook(*cells).encode())
    with pytest.raises(AchError, match="not a notebook"):
        read_notebook(b"[" * 100_000)
