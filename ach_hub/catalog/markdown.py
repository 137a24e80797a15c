"""Titles, summaries and links, from Markdown files and notebooks' Markdown cells."""

import inspect
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import pairwise
from urllib.parse import unquote

from markdown_it import MarkdownIt

from ..base.errors import AchError
from ..content.text import decoded
from .model import CHECKOUT

MAX_TEXT = 300
MAX_PROSE = 256 * 1024
MAX_CODE = 256 * 1024
# What parsing costs for one such mark, in plain characters. A page can be made of nothing else.
MARKS = {"[": 70, "\n": 60, "*": 20, "|": 20, **dict.fromkeys("!#$%&+-:<=>@\\]^_`{}~", 8)}
MAX_COST = 1_000_000  # of one page or notebook, which is about a second
CODE_PER_CHARACTER = 4  # Code is searched, and not parsed.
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
PLAIN_TOKENS = ("text", "code_inline", "softbreak", "hardbreak")
_parser = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Link:
    target: str
    in_table: bool


@dataclass(frozen=True)
class Cells:
    markdown: list[str]
    code: list[str]

    @property
    def cost(self) -> int:
        """Of searching them, in plain characters."""
        return cost(self.markdown) + sum(map(len, self.code)) // CODE_PER_CHARACTER


def cost(texts: Iterable[str]) -> int:
    """Of parsing them, in plain characters."""
    return sum(
        max(len(text), LEAST_CELL) + sum(text.count(mark) * each for mark, each in MARKS.items())
        for text in texts
    )


def searched(page: str) -> str:
    """As much of a page as is searched for headings and links."""
    text = re.sub(r"\r\n?", "\n", PICTURE.sub("", page)[:MAX_PROSE])
    while cost([text]) > MAX_COST:
        text = text[: len(text) // 2]
    return text


def _prose(texts: Iterable[str]) -> list[str]:
    """Without embedded pictures, and little enough to parse quickly."""
    kept = [re.sub(r"\r\n?", "\n", PICTURE.sub("", text)) for text in texts if text]
    if sum(max(len(text), LEAST_CELL) for text in kept) > MAX_PROSE:
        raise AchError(f"It has over {MAX_PROSE:,} characters of Markdown. Split it.")
    if cost(kept) > MAX_COST:
        raise AchError("Its Markdown has too many lines, links and other marks. Split it.")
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
    if sum(map(notebook.count, b",[{")) > MAX_VALUES:  # A parsed `[],` takes 20 times its bytes.
        raise AchError(f"It holds over {MAX_VALUES:,} values. Clear its outputs.")
    try:
        cells = json.loads(decoded(notebook))["cells"]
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


def shortened(text: str) -> str:
    text = text.encode(errors="replace").decode()  # JSON allows half a character.
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 1]}…"


def as_html(text: str) -> str:
    """Only to be searched, and never to be shown."""
    return str(_parser.render(TO_NOTEBOOK.sub(lambda to: to[1].replace(" ", "%20"), text)))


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
        self.feed(as_html(markdown))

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
    """The plain text of the first block that opens with a token of that kind, and has any."""
    for opening, inline in (pair for text in texts for pair in pairwise(_parser.parse(text))):
        tokens = (inline.children or ()) if opening.type == kind else ()
        parts = (" " if "break" in t.type else t.content for t in tokens if t.type in PLAIN_TOKENS)
        if text := " ".join("".join(parts).split()):
            return shortened(text)
    return None
