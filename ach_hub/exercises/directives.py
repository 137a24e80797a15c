"""Reads the comments by which an author turns a check off, loosens it, or writes their own."""

import math
import re
import textwrap
from typing import Any

from ..base.forms import Form
from ..base.messages import did_you_mean

DIRECTIVE = re.compile(r"(?:#|//|!)[ \t]*ach(?:-hub)?[ \t]*:[ \t]*(.*)", re.IGNORECASE)
OWN_CHECK = re.compile(r"^[ \t]*#[ \t]*ach(?:-hub)?[ \t]*:[ \t]*check\b.*\n?", re.I | re.M)
FLAGS = ("off", "any-order", "shape-only")
NUMBERS = ("tolerance", "points")
ALL = (*FLAGS, *NUMBERS, "ignore", "check")


class Rules(Form):
    off: bool = False
    any_order: bool = False
    shape_only: bool = False
    tolerance: float = 0  # relative
    points: float | None = None
    ignore: tuple[str, ...] = ()  # variables, "output" or "result"


def split_own_check(code: str) -> tuple[str, str]:
    """Part a solution's cell into its answer, and the asserts after `# ach: check`."""
    answer, *check = OWN_CHECK.split(code, maxsplit=1)
    return answer, textwrap.dedent("".join(check))


def read_rules(*cells: str) -> tuple[Rules, list[str]]:
    """The rules in these cells, and a sentence on each directive that can't be read."""
    rules: dict[str, Any] = {"ignore": []}
    problems = []
    for line in (found.strip() for cell in cells for found in DIRECTIVE.findall(cell)):
        typed = re.sub(r"(?i)^(any|shape)[ _]", r"\1-", line)
        word, rest = re.findall(r"([\w-]*)[\s=:]*(.*)", typed)[0]
        word = word.lower()
        if word in FLAGS:
            rules[word.replace("-", "_")] = True
        elif word == "ignore" and (names := re.findall(r"\w+", rest)):
            rules["ignore"] += names
        elif word in NUMBERS and (number := _number(rest)) is not None:
            rules[word] = number
        elif word in (*NUMBERS, "ignore"):
            example = {"ignore": "a_variable", "tolerance": "0.01", "points": "2"}[word]
            problems.append(f"“ach: {line[:60]}” can't be read. Write “ach: {word} {example}”.")
        elif word != "check":
            guess = did_you_mean(word, ALL) or f" There are: {', '.join(ALL)}."
            problems.append(f"There is no directive “ach: {line[:60]}”.{guess}")
    # An author who mistyped one meant to loosen the check, so it could call a right answer wrong.
    return Rules.read(rules | ({"off": True} if problems else {})), problems


def _number(text: str) -> float | None:
    try:
        number = float(text.rstrip("% ")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None
