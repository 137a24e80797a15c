"""Titles, summaries and links, from Markdown files and notebooks' Markdown cells."""

import inspect
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..base.errors import AchError
from ..content.text import decoded
from .model import CHECKOUT

MAX_TEXT = 300
MAX_PROSE = 256 * 1024
MAX_CODE = 256 * 1024
LEAST_CELL = 50  # Parsing an empty one costs as much as this many characters.
MAX_VALUES = 4_000_000
PICTURE = re.compile(r"(?<=;base64,)[\w+/=]+")
MATHEMATICS = re.compile(r"\$\$[^$]+\$\$|\$[^$\n]+\$")  # In it, [a](b) is no link.
# The target of a link to a notebook. With a space in it, Markdown would take the link for text.
TO_NOTEBOOK = re.compile(
    r"""(?<=\]\() {0,9}((?:[^()<>"\n]|\([^()<>\n]{0,99}\)){1,400}?\.ipynb(?:#[^\s()<>]{0,200})?)"""
    r"""(?= {0,9}(?:"[^"\n]{0,200}")?\))""",
    re.IGNORECASE,
)
_parser = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Link:
    target: str
    in_table: bool


@dataclass(frozen=True)
class Cells:
    markdown: list[str]
    code: list[str]


def _read_json(notebook: bytes) -> Any:
    """Counted first, since a parsed `[],` takes twenty times its bytes."""
    if sum(map(notebook.count, b",[{")) > MAX_VALUES:
        raise AchError(f"It holds over {MAX_VALUES:,} values. Clear its outputs.")
    return json.loads(decoded(notebook))


def _prose(texts: Iterable[str]) -> list[str]:
    """Without embedded pictures, and little enough to parse quickly."""
    kept = [PICTURE.sub("", text) for text in texts if text]
    if sum(max(len(text), LEAST_CELL) for text in kept) > MAX_PROSE:
        raise AchError(f"It has over {MAX_PROSE:,} characters of Markdown. Split it.")
    return kept


def _code(texts: Iterable[str]) -> list[str]:
    """Its beginning. More than that is embedded data, which names no file."""
    kept, room = [], MAX_CODE
    for text in texts:
        kept.append(text[:room])
        if (room := room - max(len(text), LEAST_CELL)) <= 0:
            break
    return kept


def read_cells(notebook: bytes) -> Cells:
    try:
        cells = _read_json(notebook)["cells"]
        return Cells(
            _prose("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"),
            _code(
                "".join(cell.get("source") or "") for cell in cells if cell["cell_type"] == "code"
            ),
        )
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}"
    except (KeyError, TypeError, ValueError, RecursionError):
        cause = "it has no list of cells"
    raise AchError(f"It is not a notebook: {cause}. Repair it, and save it from Jupyter.")


def title(texts: Iterable[str]) -> str | None:
    """The first heading, as plain text."""
    return _first("heading_open", texts)


def summary(text: str) -> str:
    """The first paragraph that says something, as plain text."""
    return _first("paragraph_open", [text]) or ""


def links(texts: Iterable[str]) -> Iterator[Link]:
    """In Markdown or HTML."""
    for text in texts:
        yield from _References(text).links


def spaced_targets(text: str) -> list[str]:
    """We read these as links, but Jupyter shows them as text."""
    return [target for target in TO_NOTEBOOK.findall(text) if " " in target]


def references(text: str) -> dict[str, bool]:
    """The targets of all its links and pictures, in Markdown or HTML, and whether each shows."""
    shown = _References(MATHEMATICS.sub(" ", text))
    hidden = _References("\n\n".join(map(inspect.cleandoc, shown.comments)))
    return dict.fromkeys(hidden.targets, False) | dict.fromkeys(shown.targets, True)


def linked_path(link: str, relative_to: str) -> str | None:
    """The file in the repository that a link means. None if it leads to the web, or nowhere."""
    target = unquote(re.split(r"[?#]", link)[0]).replace("\\", "/")
    if not target or re.match(r"[a-zA-Z][\w+.-]*:|//", link):
        return None
    joined = posixpath.join(posixpath.dirname(relative_to), target)
    return posixpath.normpath(joined).removeprefix(f"{CHECKOUT}/").lstrip("/") or None


class _References(HTMLParser):
    def __init__(self, markdown: str) -> None:
        super().__init__()
        self.targets: list[str] = []
        self.links: list[Link] = []
        self.comments: list[str] = []
        self._in_table = False
        self.feed(_parser.render(TO_NOTEBOOK.sub(lambda to: to[1].replace(" ", "%20"), markdown)))

    def handle_comment(self, data: str) -> None:
        self.comments.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        targets = [to.strip() for name, to in attrs if name in ("href", "src") and to]
        self.targets += targets
        self._in_table |= tag == "td"
        if tag == "a":
            self.links += [Link(target, self._in_table) for target in targets]

    def handle_endtag(self, tag: str) -> None:
        self._in_table &= tag not in ("td", "table")

    def parse_marked_section(self, i: int, report: object = True) -> int:
        return self.parse_bogus_comment(i)  # As browsers do. Python's own gives up.


def _first(kind: str, texts: Iterable[str]) -> str | None:
    for opening, inline in _blocks(texts):
        if opening == kind and (text := " ".join("".join(map(_plain, inline)).split())):
            text = text.encode(errors="replace").decode()  # JSON allows half a character.
            return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 1]}…"
    return None


def _plain(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "code_inline") else ""


def _blocks(texts: Iterable[str]) -> Iterator[tuple[str, list[Token]]]:
    for text in texts:
        tokens = _parser.parse(text)
        for opening, token in zip(tokens, tokens[1:], strict=False):
            if token.type == "inline":
                yield opening.type, token.children or []
