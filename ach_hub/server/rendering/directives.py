"""The HTML for Sphinx's directives and roles, which reStructuredText and MyST have in common.

A course's `conf.py` is never run, so a directive that we don't know becomes a box with its content.
"""

import posixpath
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from ...base.errors import AchError

MAX_BYTES = 2 * 2**20
MAX_MARKS = 30_000  # lines and brackets, each of which takes far longer than plain text
BOOK_FILES = ("conf.py", "_toc.yml", "myst.yml")
FOLDED = {"solution", "answer", "dropdown", "toggle", "collapse", "instructor-note"}
TAB_SETS = {"tabs", "tab-set"}
TABS = {"tab", "group-tab", "tab-item"}
UNFRAMED = {"only", "div", "grid", "glossary", "hlist", "margin", "centered"}
UNSEEN = {"highlight", "index", "meta", "todo", "bibliography", "tableofcontents"}
CALLED = {"keypoints": "Key points", "prereq": "Prerequisites", "seealso": "See also"}
TITLED = re.compile(r"([^<]*)<([^<>]*)>")  # as in :doc:`The basics <basics>`


@dataclass
class Page:
    workspace: Path
    path: str
    titles: Mapping[str, str] = field(default_factory=dict)  # of lessons, by path
    _bytes: int = 0
    _marks: int = 0

    def take(self, text: str) -> str:
        """Count text against one limit for the page and all that it includes."""
        self._bytes += len(text)
        self._marks += 100 + text.count("\n") + text.count("[")
        if self._bytes > MAX_BYTES or self._marks > MAX_MARKS:
            raise AchError("This page is too large to render. Press Edit to read it.", status=413)
        return text

    def locate(self, name: str) -> Path:
        """The file that the page calls `name`. A leading slash is the top of its book."""
        folder = (self.workspace / self.path).parent
        if not name.startswith("/"):
            return folder / name
        above = (each for each in (folder, *folder.parents) if each.is_relative_to(self.workspace))
        tops = (each for each in above if any((each / sign).exists() for sign in BOOK_FILES))
        return next(tops, self.workspace) / name.lstrip("/")

    def address(self, name: str) -> str:
        """An address as Lab follows it, which is from the page's own folder."""
        if not name.startswith("/") or name.startswith("//"):
            return name
        return posixpath.relpath(self.locate(name), self.locate("."))

    def read(self, name: str) -> str:
        file = self.locate(name)
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            raise AchError(f"The file {name} is missing, or too large to show here.")
        return file.read_text("utf-8-sig", errors="replace")

    def link(self, entry: str) -> str:
        """A link to another page, which Sphinx names with no extension."""
        title, target = _title_and_target(entry)
        names = (target + suffix for suffix in (".rst", ".md", ".ipynb"))
        if found := next((name for name in names if self.locate(name).is_file()), None):
            path = posixpath.relpath(self.locate(found), self.workspace)
            title, target = self.titles.get(path, title) if title == target else title, found
        elif "://" in target:
            return f'<a href="{escape(target)}">{escape(title)}</a>'
        return f'<a href="{quote(self.address(target))}">{escape(title)}</a>'


class Directive(NamedTuple):
    name: str
    argument: str
    options: Mapping[str, str]
    body: str


class Box(NamedTuple):
    """The HTML around a directive's title and body, which are markup themselves."""

    opening: str
    title: str
    after_title: str
    closing: str


def box(directive: Directive) -> Box:
    name, title = directive.name, directive.argument
    if name in UNFRAMED:
        return Box("<div>", "", "", "</div>")
    if name in TAB_SETS:
        return Box('<div class="ach-tabs">', "", "", "</div>")
    if name in TABS:
        return Box('<div class="ach-tab"><p class="ach-title">', title, "</p>", "</div>")
    kind = CALLED.get(name) or name.replace("-", " ").capitalize()
    title, frame = title or kind, f'class="ach-box ach-box-{escape(name)}"'
    if name in FOLDED or "dropdown" in directive.options.get("class", ""):
        return Box(
            f'<details {frame}><summary class="ach-title">', title, "</summary>", "</details>"
        )
    return Box(f'<div {frame}><p class="ach-title">', title, "</p>", "</div>")


def role(page: Page, name: str, text: str) -> str:
    if name in ("doc", "download"):
        return page.link(text)
    if name == "math":
        return rf"\({escape(text)}\)"
    if name == "abbr":
        word, _, meaning = text.partition(" (")
        return f'<abbr title="{escape(meaning.removesuffix(")"))}">{escape(word)}</abbr>'
    tag = {"ref": "em", "term": "em", "numref": "em", "kbd": "kbd", "sub": "sub", "sup": "sup"}
    if name in tag:
        return f"<{tag[name]}>{escape(_title_and_target(text)[0])}</{tag[name]}>"
    return f"<code>{escape(text)}</code>"


def code(text: str, language: str, emphasised: str = "") -> str:
    try:
        lexer = (get_lexer_for_filename if "." in language else get_lexer_by_name)(language)
    except ClassNotFound:
        lexer = TextLexer()
    lexer.stripnl = False  # Line numbers count from the very first.
    lines = _line_numbers(emphasised, text.count("\n") + 1)
    return highlight(text, lexer, HtmlFormatter(hl_lines=lines))


def fault(message: str) -> str:
    return f'<p class="ach-box ach-box-error">{escape(message)}</p>'


def _code_block(page: Page, directive: Directive) -> str:
    options = directive.options
    shown = code(directive.body, directive.argument, options.get("emphasize-lines", ""))
    return _captioned(escape(options.get("caption", "")), shown)


def _source_file(page: Page, directive: Directive) -> str:
    """Show a file as it is in the workspace now, with a link that opens it in the editor."""
    name, options = directive.argument, directive.options
    try:
        lines = page.read(name).split("\n")
    except AchError as error:
        return fault(error.message)
    for option, offset in (("start-at", 0), ("start-after", 1), ("end-before", 0), ("end-at", 1)):
        found = (
            n for n, line in enumerate(lines) if options.get(option) and options[option] in line
        )
        if (number := next(found, None)) is not None:
            lines = lines[number + offset :] if "start" in option else lines[: number + offset]
    if wanted := _line_numbers(options.get("lines", ""), len(lines)):
        lines = [lines[number - 1] for number in wanted]
    text, language = textwrap.dedent(page.take("\n".join(lines))), options.get("language") or name
    link = f'<a href="{quote(page.address(name))}">{escape(name)}</a>'
    return _captioned(link, code(text, language, options.get("emphasize-lines", "")))


def _contents(page: Page, directive: Directive) -> str:
    if "hidden" in directive.options:
        return ""
    entries = (line.strip() for line in directive.body.splitlines())
    items = (f"<li>{page.link(entry)}</li>" for entry in entries if entry and "*" not in entry)
    return _captioned(escape(directive.options.get("caption", "")), f"<ul>{''.join(items)}</ul>")


def _captioned(caption: str, html: str) -> str:
    return f'<p class="ach-caption">{caption}</p>{html}' if caption else html


def _title_and_target(text: str) -> tuple[str, str]:
    match = TITLED.fullmatch(text)
    return (match[1].strip() or match[2], match[2]) if match else (text, text)


def _line_numbers(ranges: str, count: int) -> list[int]:
    """Read a list like `1,4-6,9-`, as far as there are lines."""
    numbers: list[int] = []
    for part in filter(None, ranges.replace(" ", "").split(",")[:50]):
        if match := re.fullmatch(r"(\d{0,9})(-?)(\d{0,9})", part):
            first, last = match[1] or 1, (match[3] or count) if match[2] else match[1]
            numbers += range(max(int(first), 1), min(int(last), count) + 1)
    return numbers


# The directives whose body is not markup.
VERBATIM: dict[str, Callable[[Page, Directive], str]] = {
    **dict.fromkeys(("code", "code-block", "code-cell", "sourcecode"), _code_block),
    **dict.fromkeys(UNSEEN, lambda page, directive: ""),
    "literalinclude": _source_file,
    "toctree": _contents,
}
