"""Turns a hand-in into a page for staff. All of it is the learner's, so none of it is trusted.

The page has no script, link, style or form of theirs, and no address but pictures' own data.
"""

import base64
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt

from ..base.errors import AchError
from ..base.messages import without_colours
from ..catalog.markdown import MAX_VALUES
from ..content.text import decoded

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
MAX_PART = 50_000  # characters of one cell, output or file
MAX_TEXT = 500_000  # characters of them all
MAX_MARKDOWN = 150_000  # characters, after which it is shown as it was typed. It is slow to read.
MAX_PICTURES = 10 * 2**20  # characters of them all, in Base64
MAX_PARTS = 3000
TOO_MUCH = "The rest is too long to show. Download the hand-in to read it."
PICTURES = {"image/png": ".png", "image/jpeg": ".jpg .jpeg", "image/gif": ".gif"}
PICTURE = re.compile(r"data:image/(png|jpeg|gif);base64,[A-Za-z0-9+/=]+")
TAGS = """b blockquote br caption code dd del dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li ol p pre s
    strong sub sup table tbody td tfoot th thead tr u ul"""
ATTRIBUTES = {"img": {"src"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}}
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5em } h2 { font-size: 1.25em }
img { max-width: 100%; background: white; color: black }
pre { font-size: 13px; white-space: pre-wrap; margin: 0; padding: .5rem }
table { border-collapse: collapse } td, th { border: 1px solid #8886; padding: .1rem .5rem }
section { margin: .6rem 0; overflow-x: auto; scroll-margin-top: 5rem }
.code { background: #8882; border-radius: 4px } .output { padding-left: .5rem }
.exercise { border-left: 4px solid #f37524; padding-left: .5rem }
.label { font-weight: 600; margin: .3rem 0 } .file { border-top: 1px solid #888 }
.note { font-style: italic; opacity: .8 }
"""

_markdown = MarkdownIt("commonmark", {"maxNesting": 20}).enable(["table", "strikethrough"])


class _Full(Exception):
    """The page has reached its size."""


def as_page(path: str, files: Mapping[str, bytes], labels: Mapping[int, str] = {}) -> str:
    """`path` is the lesson's own file, and `labels` name some of its cells. It blocks."""
    page, parts = _Page(), []
    try:
        for name in sorted(files, key=lambda each: (each != path, each)):
            shown = posixpath.relpath(f"/{name}", posixpath.dirname(f"/{path}"))
            kind = "label" if name == path else "label file"
            parts.append(f'<p class="{kind}">{page.text(shown)}</p>')
            for part in page.file(name, files[name], labels if name == path else {}):
                parts.append(part)
    except _Full:
        parts.append(_note(TOO_MUCH))
    body = "".join(parts) or _note("Their workspace had nothing of this lesson.")
    return (
        f'<!doctype html><html lang="en"><meta http-equiv="Content-Security-Policy" '
        f'content="{POLICY}"><title>Hand-in</title><style>{STYLE}</style><body>{body}'
    )


class _Page:
    def __init__(self) -> None:
        self._text, self._pictures, self._parts = MAX_TEXT, MAX_PICTURES, MAX_PARTS
        self._markdown = MAX_MARKDOWN

    def file(self, name: str, data: bytes, labels: Mapping[int, str]) -> Iterator[str]:
        suffix = posixpath.splitext(name)[1].lower()
        if kind := next((x for x, ends in PICTURES.items() if suffix in ends.split()), None):
            yield self._picture({kind: base64.b64encode(data).decode()})
        elif suffix == ".ipynb" and (cells := _cells(data)) is not None:
            for at, cell in enumerate(cells):
                yield self._cell(at, cell, labels.get(at))
        elif b"\0" in data[:MAX_PART]:
            yield _note(f"This file of {len(data):,} bytes is not text.")
        else:
            text = data[: 4 * MAX_PART + 4].decode("utf-8-sig", "replace")
            yield _note("It can't be read as a notebook.") * (suffix == ".ipynb")
            is_prose = suffix == ".md"
            yield (
                self._prose(text, {}) if is_prose else f'<pre class="code">{self.text(text)}</pre>'
            )

    def text(self, text: str) -> str:
        return escape(self._within_limits(text))

    def _within_limits(self, text: str) -> str:
        self._text -= min(len(text), MAX_PART)
        self._parts -= 1
        if self._text < 0 or self._parts < 0:
            raise _Full
        kept = text[:MAX_PART].encode(errors="replace").decode()
        return kept + f"\n\n[{TOO_MUCH}]" * (len(text) > MAX_PART)

    def _cell(self, at: int, cell: Any, label: str | None) -> str:
        cell = _mapping(cell)
        text, outputs = _joined(cell.get("source")), cell.get("outputs")
        if cell.get("cell_type") == "markdown":
            body = self._prose(text, _mapping(cell.get("attachments")))
        else:
            body = f'<pre class="code">{self.text(text)}</pre>'
            for each in outputs if isinstance(outputs, list) else ():
                body += f'<div class="output">{self._output(_mapping(each))}</div>'
        if label is None:
            return f"<section>{body}</section>"
        heading = f'<p class="label">{escape(label)}</p>'
        return f'<section class="exercise" id="cell-{at}">{heading}{body}</section>'

    def _output(self, output: dict[str, Any]) -> str:
        data = _mapping(output.get("data"))
        if data.keys() & PICTURES:
            return self.text("") + self._picture(data)
        if "text/markdown" in data:
            return self._prose(_joined(data["text/markdown"]), {})
        if "text/html" in data:
            html = self._clean(self._within_limits(_joined(data["text/html"])), {})
            if html.strip():
                return html
        text = _joined(output.get("text") or data.get("text/plain"))
        text = text or _joined(output.get("traceback"), "\n")
        others = self.text(", ".join(sorted(data.keys() - {"text/plain"}))[:200])
        note = f'<p class="note">Not shown: {others}</p>' * bool(others)
        return f"<pre>{self.text(without_colours(text))}</pre>{note}"

    def _prose(self, text: str, attachments: dict[str, Any]) -> str:
        self._markdown -= min(len(text), MAX_PART)
        if self._markdown < 0:
            return f"<pre>{self.text(text)}</pre>"
        return self._clean(_markdown.render(self._within_limits(text)), attachments)

    def _clean(self, html: str, attachments: dict[str, Any]) -> str:
        attached = {
            _markdown.normalizeLink(f"attachment:{name}"): _address(_mapping(bundle))
            for name, bundle in attachments.items()
            if name.isprintable()
        }

        def checked(tag: str, attribute: str, value: str) -> str | None:
            return self._allowed(attached.get(value, value)) if attribute == "src" else value

        return nh3.clean(
            html,
            tags={*TAGS.split()},
            attributes=ATTRIBUTES | {"*": set()},
            attribute_filter=checked,
            set_tag_attribute_values={"img": {"alt": "[A picture]"}},
            url_schemes={"data", "attachment"},
        )

    def _picture(self, bundle: dict[str, Any]) -> str:
        if address := self._allowed(_address(bundle)):
            return f'<img alt="A picture" src="{address}">'
        return _note("A picture is damaged, or too large to show.")

    def _allowed(self, address: str) -> str | None:
        """SVG is no picture here: opened in a tab of its own, it could run scripts."""
        if len(address) > self._pictures:
            return None
        self._pictures -= len(address)
        return address if PICTURE.fullmatch(address) else None


def _cells(data: bytes) -> list[Any] | None:
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        return None
    try:
        cells = _mapping(json.loads(decoded(data))).get("cells")
    except (AchError, ValueError, RecursionError):
        return None
    return cells if isinstance(cells, list) else None


def _address(bundle: dict[str, Any]) -> str:
    kind = next((each for each in PICTURES if each in bundle), "")
    return f"data:{kind};base64,{''.join(_joined(bundle.get(kind)).split())}"


def _joined(value: object, between: str = "") -> str:
    lines = value if isinstance(value, list) else [value]
    return between.join(each for each in lines if isinstance(each, str))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _note(text: str) -> str:
    return f'<p class="note">{text}</p>'
