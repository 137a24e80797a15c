"""The headings and links of a notebook, a Markdown page or a reStructuredText page. No I/O."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from html.parser import HTMLParser

from .. import markdown

FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.{0,5000}?)\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.M)
STATED_TITLE = re.compile(r"""^title: +["']?(.{1,300}?)["']?$""", re.MULTILINE)
MYST_LABEL = re.compile(r"^\([\w:.-]+\)=$", re.MULTILINE)
# The directives of Sphinx and MyST that name a file.
DIRECTIVE = re.compile(
    r"^[ \t]{0,40}(?:\.\. (?:literalinclude|include|image|figure)::"
    r"|[`:]{3,9}\{(?:literalinclude|include|image|figure)\}) +([^\s<]\S{0,400})",
    re.MULTILINE,
)
RST_HEADING = re.compile(r"^ ?(\S.{0,300})\n([=~^#*+\"'-])\2{2,}[ \t]*$", re.MULTILINE)
RST_LINK = re.compile(r"(:download:)?`([^`<>]{0,300})<([^`<>\s]{0,400}[^`<>\s_])>`(?(1)|_)")
RST_MARKUP = re.compile(r":[\w:-]{1,30}:(?=`)| ?<[^<>]{0,400}>(?=`)|`_{0,2}|\*+")
LEAST_SUMMARY = 40  # characters outside links
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


@dataclass(frozen=True)
class Link:
    target: str
    text: str = ""
    context: str = ""  # the first words in its table's row, or else the heading above it
    section: int = 0  # how many headings come before it


@dataclass
class Document:
    cells: markdown.Cells = field(default_factory=lambda: markdown.Cells([], []))
    headings: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    included: list[str] = field(default_factory=list)  # the files that directives name
    summary: str = ""


def of_notebook(cells: markdown.Cells) -> Document:
    return _Parser(Document(cells)).read(cells.markdown)


def of_markdown(text: str) -> Document:
    document = Document(markdown.Cells([text], []), included=DIRECTIVE.findall(text))
    if front := FRONT_MATTER.match(text):
        document.headings += map(_tidy, STATED_TITLE.findall(front[1])[:1])
    return _Parser(document).read([MYST_LABEL.sub("", text[front.end() if front else 0 :])])


def of_rst(text: str) -> Document:
    paragraphs = (each.strip("\n") for each in text.split("\n\n"))
    prose = (x for x in paragraphs if x[:1].isalpha() and not RST_HEADING.search(x))
    return Document(
        markdown.Cells([text], []),
        headings=[_tidy(RST_MARKUP.sub("", match[1])) for match in RST_HEADING.finditer(text)],
        links=[Link(match[3], _tidy(match[2])) for match in RST_LINK.finditer(text)],
        included=DIRECTIVE.findall(text),
        summary=_tidy(RST_MARKUP.sub("", next((x for x in prose if len(x) >= LEAST_SUMMARY), ""))),
    )


def _tidy(text: str) -> str:
    return markdown.shortened(" ".join(text.split()))


@dataclass
class _Open:
    """An element whose end has yet to come."""

    text: list[str] = field(default_factory=list)
    unlinked: list[str] = field(default_factory=list)
    target: str = ""


class _Parser(HTMLParser):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._open: dict[str, _Open] = {}
        self._heading = self._row = ""

    def read(self, texts: Iterable[str]) -> Document:
        for text in texts:
            self.feed(markdown.as_html(text))
            self.reset()
            self._open, self._row = {}, ""
        return self.document

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "p", "td", *HEADINGS):
            self._open[tag] = _Open(target=(dict(attrs).get("href") or "").strip())
        self.handle_data(" " * (tag == "br"))

    def handle_data(self, data: str) -> None:
        for element in self._open.values():
            element.text.append(data)
            if "a" not in self._open:
                element.unlinked.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag == "tr":
            self._row = ""
        if not (element := self._open.pop(tag, None)):
            return
        text, unlinked = _tidy("".join(element.text)), "".join(element.unlinked)
        if tag == "a" and element.target:
            context, section = self._row or self._heading, len(self.document.headings)
            self.document.links.append(Link(element.target, text, context, section))
        elif tag == "td" and re.search(r"[^\W\d]{4}", text):
            self._row = self._row or text
        elif tag == "p" and len(unlinked) >= LEAST_SUMMARY:
            self.document.summary = self.document.summary or text
        elif tag in HEADINGS and re.search(r"\w", unlinked):  # Links alone are for navigation.
            self.document.headings.append(text)
            self._heading = text

    def parse_marked_section(self, i: int, report: object = True) -> int:
        return self.parse_bogus_comment(i)  # As browsers do. Python's own gives up.
