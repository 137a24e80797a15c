"""Whatever a repository holds is read or refused, under a cap on memory and CPU time."""

import contextlib
import json
import resource
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.authoring.checks import check
from ach_hub.base.errors import AchError
from ach_hub.catalog.compose import IMAGE, read_compose
from ach_hub.catalog.reader import read_contents
from ach_hub.content.source import Source
from ach_hub.content.tree import Entry

from ..rigs.hub import COMMAND
from ..rigs.repository import COMPOSE, LESSON, SECOND, adding, cell, compose, course, notebook

SYLLABUS = "tutorials/vectors/notebooks/syllabi/backwards.ipynb"
YAML = [*"[]{}:,-?&*!|>'\"#$\n\t\0", "<<: ", "*power", "${A:-", "~", "=", "0x", "9" * 5000, ": "]
YAML += [f"!!{tag} " for tag in ("int", "bool", "set", "omap", "binary", "timestamp", "map", "seq")]
MARKDOWN = [*"[]()<>|#\n\\%$`*!& ", "../", "%00", "%ff", "\ud800", ".ipynb", "<a href=", "<!", "//"]
MARKDOWN += ["<td>", "</table>", "](a b.ipynb)"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(MARKDOWN),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)

SOURCE = Source("/course", "course")


class Files:
    commit = "0" * 40

    def __init__(self, changes):
        self.files = {path: text.encode() for path, text in (course() | changes).items()}
        self.entries = {path: Entry("100644", "", len(x)) for path, x in self.files.items()}

    def read(self, path):
        return self.files[path]


def survives(changes):
    tree = Files(changes)
    names = [each.name for each in read_contents(tree, SOURCE).tutorials]
    assert "waves" in names and all(each.message for each in check(tree, SOURCE))


@st.composite
def spliced(draw, text, pieces):
    for _ in range(draw(st.integers(1, 4))):
        at, cut = draw(st.integers(0, len(text))), draw(st.integers(0, 8))
        text = text[:at] + draw(st.sampled_from(pieces)) + text[at + cut :]
    return text


@settings(max_examples=400)
@given(spliced(compose(), YAML))
def test_a_damaged_compose_file(text):
    with contextlib.suppress(AchError):
        assert IMAGE.fullmatch(read_compose(text.encode()).image)


@given(spliced("# Day\n|a|\n|-|\n|[x](../basics/01__adding.ipynb) <img src='a.png'>|", MARKDOWN))
def test_damaged_markdown(text):
    survives({SYLLABUS: notebook({"cell_type": "markdown", "metadata": {}, "source": text})})


@settings(max_examples=200)
@given(st.data(), VALUES)
def test_a_notebook_with_any_value_anywhere(data, value):
    document = json.loads(adding())
    holder = data.draw(st.sampled_from([document, *document["cells"], document["metadata"]]))
    holder[data.draw(st.sampled_from([*holder, "id", "attachments"]))] = value
    survives({LESSON: json.dumps(document)})


@given(st.lists(st.sampled_from([*"/._ 0٣²-", "solutions", "syllabi", "9" * 5000]), max_size=8))
def test_any_name_of_a_notebook(pieces):
    survives({f"tutorials/vectors/notebooks/a{''.join(pieces)}.ipynb": adding()})


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


LONG_ALIASES = f"a: &a {'x' * 100_000}\nservices: {{jupyter: {{image: [{'*a,' * 10_000}]}}}}"
MANY_LINKS = "# " + " ".join(f"[a]({n}.png)" for n in range(9000))
NESTED_DEFAULTS = f"services: {{jupyter: {{image: '{'${A:-' * 40_000}{'}' * 40_000}'}}}}"


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (COMPOSE, lambda: LONG_ALIASES, "aliases expand"),
        (COMPOSE, lambda: NESTED_DEFAULTS, "characters long"),
        (COMPOSE, lambda: f"services: 1{':1' * 120_000}", "no `services`"),
        (SECOND, lambda: f'{{"cells": [{"[]," * 20_000_000}[]]}}', "Clear its outputs"),
        (SECOND, lambda: "[" * 1_000_000, "not a notebook"),
        (SYLLABUS, lambda: notebook("# " + "[a](" * 2_000_000), "Split it"),
        (SYLLABUS, lambda: notebook(*[cell("|")] * 100_000), "Split it"),
        (COMPOSE, lambda: f"a: [{('[' * 200 + ']' * 200 + ',') * 600}]", "nested too deeply"),
        (COMPOSE, lambda: f"a: [{('[' * 20 + ']' * 20 + ',') * 6000}]", "Shorten it"),
        (SECOND, lambda: notebook(f"# [a]({'a/' * 100_000}b.png)"), "doesn't exist"),
        (SECOND, lambda: notebook(MANY_LINKS, "x = 1\n" * 800_000), "doesn't exist"),
        (SECOND, lambda: notebook("# " + "![" * 100_000), "Split it"),
        (SECOND, lambda: notebook("# [a](b.png) " + "](a " * 60_000), "doesn't exist"),
        (SECOND, lambda: b'{"cells": "' + b"\xe9" * 60_000_000, "not UTF-8"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else "",
)
def test_a_monstrous_file_is_refused_cheaply(repository, path, content, cause):
    repository.commit({path: content()})
    command = [COMMAND, "check", repository.path, "--json"]
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout, result.stderr[-1000:]
    findings = json.loads(result.stdout)["findings"]
    assert any(each["path"] == path and cause in each["message"] for each in findings)


def test_an_embedded_picture_is_no_prose():
    picture = f"# Plots\n![a](data:image/png;base64,{'A' * 1_000_000})"
    (vectors, _) = read_contents(Files({SECOND: notebook(picture)}), SOURCE).tutorials
    assert vectors.lessons[1].title == "Plots"
