"""The record of where a learner was."""

import pytest

from ach_hub.server.places import Places
from ach_hub.workspace.journal import Change


def test_each_syllabus_has_a_place_which_follows_a_lesson_that_moves(tmp_path):
    places = Places(tmp_path)
    places.mark("short", "a.ipynb")
    places.mark("long", "b.ipynb")
    places.follow([Change("c.ipynb", "updated", moved_from="a.ipynb"), Change("d", "updated")])
    found = [*map(Places(tmp_path).of, ["short", "long", None, "other"])]
    assert found == ["c.ipynb", "b.ipynb", "b.ipynb", None]


@pytest.mark.parametrize("stored", [b"", b"[]", b'{"short": [1]}', b"\xff", None])
def test_a_spoiled_record_costs_only_the_place(tmp_path, stored):
    file = tmp_path / ".ach/places.json"
    file.parent.mkdir()
    file.mkdir() if stored is None else file.write_bytes(stored)
    places = Places(tmp_path)
    assert places.of("short") is None
    places.mark("short", "a.ipynb")
    assert places.of("short") == "a.ipynb"
