"""Titles, summaries and links, from Markdown files and notebooks' Markdown cells."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..errors import AchError

MAX_TEXT = 300
_parser = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Link:
    target: str
    in_table: bool


def markdown_cells(notebook: bytes) -> list[str]:
    try:
        cells = json.loads(notebook)["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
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
    for opening, inline in _blocks(texts):
        for token in inline:
            if token.type == "link_open":
                yield Link(str(token.attrs["href"]), in_table=opening == "td_open")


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
