"""What staff are shown of a hand-in."""

import json
from html.parser import HTMLParser

import pytest

from ach_hub.classes import reading
from ach_hub.classes.gradebooks import headings

from ..rigs.hand_ins import PIXEL, unruly_files
from ..rigs.repository import notebook


def tags_of(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page.partition("<body>")[2])
    return found


def page_of(*cells):
    return reading.as_page("a.ipynb", {"a.ipynb": json.dumps({"cells": cells}).encode()})


def test_nothing_that_runs_or_calls_an_address_is_left():
    files = unruly_files("w/a.ipynb", notebook("# Title", "x = 1 < 2"), "http://127.0.0.1:1/x")
    page = reading.as_page("w/a.ipynb", files, {1: "<b>"})
    tags = tags_of(page)
    assert {tag for tag, _ in tags} <= {*reading.TAGS.split(), "section", "div"}
    assert {name for _, each in tags for name in each} == {"class", "id", "src", "alt"}
    assert [each["id"] for _, each in tags if "id" in each] == ["cell-1"]
    sources = [each["src"] for _, each in tags if "src" in each]
    assert all(each.startswith("data:image/png;base64,") for each in sources)
    assert sources.count(f"data:image/png;base64,{PIXEL}") == 2
    for text in ("<h1>Title", "x = 1 &lt; 2", "<td>a table", "Not shown: image/svg", ">ValueError"):
        assert text in page


@pytest.mark.parametrize("value", [None, 1, "\ud800", [[]], {"a": 1}, [{"data": {"image/png": 1}}]])
def test_a_notebook_of_any_shape_can_be_read(value):
    odd = dict.fromkeys(["source", "outputs", "attachments"], value)
    assert (
        page_of(value, odd, odd | {"cell_type": "markdown"}, {"source": "end"})
        .encode()
        .count(b">end<")
    )


@pytest.mark.parametrize("data", [b"{", b"\xff", b"[" * 10**4, b"[]"], ids=range(4))
def test_a_damaged_notebook_is_shown_as_text(data):
    assert "read as a notebook" in reading.as_page("a.ipynb", {"a.ipynb": data})


def test_the_page_is_bounded_and_says_so():
    long = page_of(*[{"source": "x" * 10**5}] * 50)
    assert len(long) < 1.1 * reading.MAX_TEXT and reading.TOO_MUCH in long
    assert reading.TOO_MUCH in page_of({"outputs": [{}] * 10**4})
    prose = page_of(*[{"cell_type": "markdown", "source": "# " + "x" * 40_000}] * 5)
    assert (prose.count("<h1>"), prose.count("<pre># x")) == (3, 2)
    attached = {"a": {"image/png": "A" * 10**6}}
    cell = {"cell_type": "markdown", "source": "![](attachment:a)" * 500, "attachments": attached}
    assert 10**6 < len(page_of(cell)) < 1.1 * reading.MAX_PICTURES


def test_an_exports_headings_differ_and_are_none_that_canvas_keeps_for_itself():
    titles = ["Lab", "lab", "Section", "My Final Score", "Sums (2)", "=x", " "]
    expected = ["Lab", "lab - 2", "Section - 2", "My Final-Score", "Sums [2]", "'=x", "Lesson"]
    assert headings(titles) == expected
