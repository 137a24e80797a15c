"""Pages as Sphinx, Jupyter Book and GitHub courses write them."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.server.rendering.directives import Page
from ach_hub.server.rendering.markdown import render_markdown
from ach_hub.server.rendering.rst import render_rst

SOURCE = "// one\n// BEGIN\n    int three;\n    int four;\n// END\n// six\n"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "book/part").mkdir(parents=True)
    files = {
        "conf.py": "",
        "add.cu": SOURCE,
        "next.md": "",
        "part/loop.md": "```{include} loop.md\n",
    }
    for name, text in files.items():
        (folder / "book" / name).write_text(text)
    return folder


def markdown(workspace, text):
    return render_markdown(Page(workspace, "book/part/page.md"), text)


def rst(workspace, text):
    return render_rst(Page(workspace, "book/part/page.rst"), text)


@pytest.fixture(params=["rst", "backticks", "colons"])
def directive(request, workspace):
    """Renders one directive, in each of the three ways to write it."""

    def render(name, argument="", body="", **options):
        lines = [f":{key.replace('_', '-')}: {value}" for key, value in options.items()]
        lines += ["", *body.splitlines()]
        if request.param == "rst":
            return rst(workspace, "\n   ".join([f".. {name}:: {argument}", *lines]))
        fence = "```" if request.param == "backticks" else ":::"
        return markdown(workspace, "\n".join([f"{fence}{{{name}}} {argument}", *lines, fence]))

    return render


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def test_a_directive_of_the_courses_own_keeps_its_title_and_content(directive):
    shown = directive("challenge", "Add *two* vectors", "Use **one** block.", anything="goes")
    assert "<em>two</em>" in shown and "<strong>one</strong>" in shown and "goes" not in shown
    assert text_of(directive("keypoints", body="Threads")).startswith("Key points")


def test_a_solution_is_folded_away(directive):
    assert re.match(r"<details [^>]*><summary", shown := directive("solution", body="42"))
    assert " open" not in shown and "42" in shown


@pytest.mark.parametrize(
    "options",
    [
        {"lines": "3-4"},
        {"lines": "3, 4, 400-"},
        {"start_after": "BEGIN", "end_before": "END"},
        {"start_at": "three", "end_at": "four"},
    ],
)
def test_part_of_a_source_file_is_shown_under_a_link_to_it(directive, options):
    shown = directive("literalinclude", "../add.cu", emphasize_lines="2", **options)
    assert text_of(shown) == "../add.cuint three; int four;"
    assert '<a href="../add.cu">' in shown and text_of(shown.split('"hll">')[1]) == "int four;"


def test_a_leading_slash_is_the_top_of_the_book(directive):
    assert '<a href="../add.cu">' in directive("literalinclude", "/add.cu")
    assert '<img src="../img/grid.png" alt="A grid">' in directive(
        "figure", "/img/grid.png", "Blocks", alt="A grid"
    )


def test_a_missing_file_is_named(directive):
    assert "gone.cu is missing" in directive("literalinclude", "gone.cu")


def test_a_table_of_contents_links_to_the_pages(directive):
    assert '<a href="../next.md">Onward</a>' in directive("toctree", body="Onward </next>")


def test_code_stays_text(directive):
    shown = directive("code-block", "no-such-language", "add<<<1, 1>>>(a); <b>$x$</b>")
    assert "<b>" not in shown and text_of(shown) == "add<<<1, 1>>>(a); <b>$x$</b>"


def test_roles_and_formulas(workspace):
    roles = ["abbr`warp (32 threads)`", "doc`../next`", "math`a<b`", "cpp:func`add`"]
    for shown in (
        rst(workspace, " ".join(":" + each.replace("`", ":`", 1) for each in roles)),
        markdown(workspace, " ".join("{" + each.replace("`", "}`", 1) for each in roles)),
    ):
        assert '<abbr title="32 threads">warp</abbr>' in shown and 'href="../next.md"' in shown
        assert r"\(a&lt;b\)" in shown and "<code>add</code>" in shown
    assert (
        text_of(markdown(workspace, "$a_1 * b_2$ costs $5 or $6"))
        == r"\(a_1 * b_2\) costs $5 or $6"
    )


def test_front_matter_is_left_out_and_tables_are_drawn(workspace):
    shown = markdown(workspace, "---\ntitle: x\n---\n# Grids\n\n| a |\n|---|\n| b |\n")
    assert text_of(shown) == "Grids a b" and '<h1 id="grids">' in shown and "<table>" in shown


def test_pandocs_boxes_nest_whatever_the_length_of_their_fences(workspace):
    lines = [
        "::: challenge",
        "```{r, eval=FALSE}",
        "x <- 1",
        "```",
        "::::::: solution",
        "Two",
        ":::",
    ]
    shown = markdown(workspace, "\n".join([*lines, "Inside", "::::", "Outside"]))
    assert text_of(shown) == "Challengex <- 1 SolutionTwo Inside Outside"
    assert shown.endswith("</details><p>Inside</p>\n</div><p>Outside</p>\n")


def test_a_page_that_includes_itself_ends(workspace):
    assert "nested too deeply" in markdown(workspace, "```{include} loop.md\n```")


def test_broken_markup_is_shown_and_not_dropped(workspace):
    assert "precious" in rst(workspace, "+---+\n| precious\n+--+\n")


PIECES = [
    *("\n", "\n\n", "   ", "```", ":::", "{tab} ", "{literalinclude} ", "{toctree}", ".. ", "::"),
    *("tab", "literalinclude", "toctree", "figure", " ../add.cu", ":lines: ", "-", "9", ",", "/"),
    *("===", "`", ":doc:", "{doc}", "<", ">", "$", "---", "|", "a"),
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_a_page_renders_at_any_moment_of_being_typed(workspace, text):
    for render in (markdown, rst):
        assert "Last words" in text_of(render(workspace, f"Last words\n\n{text}"))


def test_docutils_reads_only_plain_files_and_fetches_nothing(workspace):
    assert "int three" in rst(workspace, ".. include:: /add.cu\n   :literal:")
    assert "<td><p>// one" in rst(workspace, ".. csv-table::\n   :file: ../add.cu")
    assert "—" in rst(workspace, ".. include:: <isopub.txt>\n\nA |mdash| B")
    assert "missing, or too large" in rst(workspace, ".. include:: ..")
    for name in ("raw:: html", "csv-table::"):
        assert "t fetch" in rst(workspace, f".. {name}\n   :url: {workspace.as_uri()}/book/add.cu")


def test_a_page_and_what_it_includes_have_one_limit(workspace):
    for text in ("![" * 125_000, "```{literalinclude} /add.cu\n```\n" * 1000):
        with pytest.raises(AchError, match="too large"):
            markdown(workspace, text)
    assert re.findall('id="(.*?)"', markdown(workspace, "# A\n" * 3)) == ["a", "a-1", "a-2"]
