"""Files as people really save them give what clean ones do."""

import json
import os

import pytest

from ach_hub.content.symlinks import links_leading_out
from ach_hub.content.tree import LINK, Entry

from ..rigs.command import ach_hub, as_json
from ..rigs.repository import COMPOSE, LESSON, compose, notebook

README = "tutorials/vectors/README.md"
SYLLABUS = "tutorials/vectors/notebooks/syllabi/backwards.ipynb"
SPACED = "tutorials/vectors/notebooks/basics/02 my café (1).ipynb"


def unescaped(text):
    return json.dumps(json.loads(text), indent=1, ensure_ascii=False)


def findings(repository, *options):
    return json.loads(ach_hub("check", repository, "--json", *options).stdout)["findings"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark(repository, tmp_path, encoding, newline):
    files = {
        README: "# Café\n\nRésumé – €5.\n",
        SPACED: unescaped(notebook("# “Café”")),
        SYLLABUS: unescaped(notebook("# Día\n[a](<../basics/02 my café (1).ipynb>)")),
    }
    repository.commit(files)
    clean = as_json("catalog", repository)["tutorials"][0]
    saved = {path: text.replace("\n", newline).encode(encoding) for path, text in files.items()}
    commit = repository.commit(saved)
    assert as_json("catalog", repository)["tutorials"][0] == clean | {"commit": commit}
    as_json("sync", repository, tmp_path / "work")
    assert (tmp_path / "work" / SPACED).read_text("utf-8") == files[SPACED]
    assert any(x["path"] == SPACED and "plain UTF-8" in x["message"] for x in findings(repository))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (README, "# Čapek"),
        (SPACED, unescaped(notebook("# Čapek"))),
        (COMPOSE, f"# Čapek\n{compose()}"),
    ],
    ids=["readme", "notebook", "compose"],
)
def test_another_code_page_is_reported_and_never_guessed_at(repository, tmp_path, path, text):
    repository.commit({path: text.encode("cp1250")})
    (problem,) = (catalog := as_json("catalog", repository))["problems"]
    assert problem["path"] == path and problem["message"].endswith("Save it as UTF-8.")
    assert "apek" not in str(catalog)
    as_json("sync", repository, tmp_path / "work")
    assert (tmp_path / "work" / path).read_bytes() == text.encode("cp1250")


@pytest.mark.parametrize(
    ("link", "warns"),
    [
        ("[a](../basics/02%20my%20caf%C3%A9%20%281%29.ipynb)", False),
        ("[a](<../basics/02 my café (1).ipynb>)", False),
        ('<a href="../basics/02%20my%20café%20(1).ipynb">a</a>', False),
        ("[a](../basics/02 my café (1).ipynb)", True),
        ('[a]( ../basics/02 my café (1).ipynb#top "A title")', True),
    ],
)
@pytest.mark.parametrize("table", ["|a|\n|-|\n|{}|", "<table><tr><td>\n\n{}\n\n</td></tr></table>"])
def test_any_spelling_of_a_link(repository, link, warns, table):
    text = f"# Day\n\n{table.format(link)}\n\nSee also [b](../basics/01__adding.ipynb)."
    repository.commit({SPACED: notebook("# Café"), SYLLABUS: notebook(text)})
    syllabi = as_json("catalog", repository)["tutorials"][0]["syllabi"]
    assert syllabi[0]["lessons"] == [SPACED]
    codes = [each["code"] for each in findings(repository) if each["path"] == SYLLABUS]
    assert codes == ["space-in-link"] * warns


@pytest.mark.parametrize(
    ("links", "outward"),
    [
        ({"a/b": "../c", "a/d": "./b/.."}, []),
        ({"a/b": "../../c", "d": "/etc", "e": "d/passwd"}, ["a/b", "d", "e"]),
        ({"a/top": "..", "a/b": "top/.."}, ["a/b"]),
        ({"a": "b", "b": "a/a"}, []),
        ({"a": "x/../" * 800 + "a"}, ["a"]),
    ],
)
def test_where_a_symbolic_link_leads(links, outward):
    entries = dict.fromkeys(links, Entry(LINK, "", 1))
    assert links_leading_out(entries, lambda path: links[path].encode()) == outward


def test_a_symbolic_link_out_of_the_repository_is_refused(repository, tmp_path):
    (tmp_path / "outside.ipynb").write_text(notebook("# Secret"))
    links = {"out.ipynb": tmp_path / "outside.ipynb", "data": "../../../.."}
    links |= {"same.ipynb": "advanced/10__scaling.ipynb", "figures": "basics"}
    for name, target in links.items():
        (repository.path / "tutorials/vectors/notebooks" / name).symlink_to(target)
    repository.commit({})
    for options in ((), ("--ref", "main")):
        found = (x for x in findings(repository, *options) if x["code"] == "symbolic-link")
        said = {os.path.basename(x["path"]): "leads out" in x["message"] for x in found}
        assert said == {"out.ipynb": True, "data": True, "same.ipynb": False}
    (warning,) = as_json("sync", repository, tmp_path / "work")["warnings"]
    assert warning.endswith("left out: data, out.ipynb.")
    folder = (tmp_path / "work" / LESSON).parents[1]
    assert {x.name for x in folder.iterdir() if x.is_symlink()} == {"same.ipynb", "figures"}
