"""Learns which printed lines a right answer must have too, and which of them prove it right."""

import ast
import re
from collections.abc import Iterator, Sequence

from ..base.forms import Form
from ..workspace.code import STRING, parse
from . import strictness
from .flow import use_of
from .plan import CodeCell
from .printed import DURATION, line_of, lines_of

PRINTING = re.compile(r"print|cout|display|write")


class ExpectedLine(Form):
    text: str
    varies: bool = False  # in its numbers
    proves: bool = False  # The untouched lesson doesn't print it.
    given: bool = False  # The lesson's own code prints it, so every answer has it in this form.


def learn_lines(
    code: CodeCell, used: Sequence[CodeCell], outputs: Sequence[str], blurred: bool
) -> tuple[ExpectedLine, ...]:
    """`outputs` are those of the untouched lesson and of both runs of the solution."""
    bare, lines, again = map(lines_of, outputs)
    shown = _quoted_words(" ".join(each.source for each in (code, *used)))
    added = "\n".join(map(strictness.added_lines, (code, *used)))
    private, adds_printing = _quoted_words(added) - shown, bool(PRINTING.search(added))
    if not (adds_printing or "raise " in added):  # The lesson may say which words to return.
        private -= {*re.findall(r"\w+", " ".join(each.about + each.source for each in used))}
    timings = [*_words_beside_timings(code.solved)]
    found = []
    for line in lines:
        if not any(line.form == other.form for other in again):
            continue
        words, has_duration = {*line.words}, bool(DURATION.search(line.text))
        is_timing = line.is_measured or not has_duration and any(words <= x for x in timings)
        varies = blurred or is_timing or not any(map(line.same_as, again))
        if varies:
            proves = line.is_praise and not any(line.form == other.form for other in bare)
        elif has_duration:  # Its whole numbers only count the steps that it times.
            proves = line.is_praise or any("." in number for number in line.numbers)
        else:
            proves = bool(line.numbers or words - private) or line.is_praise
        proves = proves and not any(map(line.same_as, bare))
        given = not adds_printing or bool(words & shown) and not words & private
        # What the solution's function says on its own is no part of its result.
        if code.exercise or not words & private or use_of(code.solved).runs_commands:
            found.append(ExpectedLine(text=line.text, varies=varies, proves=proves, given=given))
    return (*found,)


def _quoted_words(code: str) -> set[str]:
    texts = (re.sub(r"\{.*?\}|\\\w|%[\d.]*\w", " ", text) for text in re.findall(STRING, code))
    return {word for text in texts for word in line_of(text).words}


def _words_beside_timings(code: str) -> Iterator[set[str]]:
    """The words of each `print` that shows what a clock has measured."""
    measured = strictness.measured_names(code)
    for node in ast.walk(tree) if (tree := parse(code)) else ():
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "print":
            text = ast.unparse(node)
            if use_of(text).reads & measured or strictness.reads_clock(text):
                yield _quoted_words(text)
