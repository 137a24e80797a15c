"""Says what one cell's report shows, beside what the key expects of that cell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from . import printed, values
from .expected_lines import ExpectedLine
from .flow import use_of
from .key import Expected, command_failure
from .model import Report, Summary
from .plan import CodeCell
from .printed import Line
from .strictness import CHOICE
from .values import ALIKE, SAME, Finding, Strictness, worst

# An answer that meets one of these may well be right.
MISHAP = re.compile(
    r"KeyboardInterrupt|OutOfMemory|MemoryError|out of memory|MemoryAllocation|No space left"
    r"|ModuleNotFoundError|URLError|HTTPError|Connection\w*Error|InsufficientDriver|NoDevice"
)
# A value that is printed without its elements.
LAZY = re.compile(r"<(generator|map|zip|filter) object|\brange\(")
OTHER_OUTPUT = "It prints something other than is expected."
OTHER_NUMBERS = "It prints other numbers than are expected."


def weigh(code: CodeCell, expected: Expected, report: Report) -> Finding:
    """ "same" proves the answers right, and "alike" says nothing. Reasons are whole sentences."""
    trouble = _trouble(code, expected, report)
    if trouble is None:
        return _compared(code, expected, report)
    # What stopped the cell may be a look at the answer, after it was given.
    has_run = report.error and not re.match(r"(Syntax|Indentation|Assertion)Error", report.error)
    may_be_after = has_run and code.exercise and not expected.passing_proves
    if may_be_after and _compared(code, expected, report) == SAME:
        return Finding("doubt", f"{trouble.reason} What it has left so far is as expected.")
    return trouble


def _compared(code: CodeCell, expected: Expected, report: Report) -> Finding:
    if code.tests or code.asserts and report.observed:
        return SAME
    how = Strictness(**expected.strictness)
    variables = dict(_variables(code, expected, report, how))
    lines = _printed(code, expected, report, how)
    findings = [*variables.values()]
    proved = any(name in expected.proving and _matches(x) for name, x in variables.items())
    if expected.result and report.observed:
        result = _result(code, expected, report, how)
        if proved and code.exercise:  # Beside the answer, a learner may look at anything.
            is_other = report.result and report.result.get("shape") == expected.result.get("shape")
            result = result.at_most_doubt() if is_other else SAME
        findings.append(result)
        proved |= "" in expected.proving and _matches(result)
    if not (proved and code.exercise and lines.outcome == "doubt"):
        findings.append(lines)
    proved |= lines == SAME and any(line.proves for line in expected.lines)
    proved |= expected.silence_proves and bool(report.printed.strip()) == bool(expected.lines)
    proved |= expected.passing_proves and report.kept_given and not code.asserts
    finding = worst(findings)
    if _has_own_choice(expected, report) or not report.kept_given:
        finding = finding.at_most_doubt()
    return finding if not _matches(finding) else SAME if proved else ALIKE


def complaint_in(report: Report) -> str:
    """The first sentence of a failure that a cell prints, unless it may quote the answer."""
    for line in printed.lines_of(report.printed):
        if printed.FAILURE.search(line.text):
            sentence = printed.line_of(re.split(r"(?<=\.) ", line.text.strip())[0])
            is_safe = "shape" in sentence.words or not sentence.numbers
            return sentence.text if is_safe and 4 <= len(sentence.words) <= 25 else ""
    return ""


def _matches(finding: Finding) -> bool:
    return finding.outcome in ("same", "alike")


def _trouble(code: CodeCell, expected: Expected, report: Report) -> Finding | None:
    if report.error:
        kind = re.sub(r"\W.*", "", report.error, flags=re.DOTALL)[:40]
        if MISHAP.search(report.error):
            return Finding("doubt", f"It stopped with {kind}, which may not be the answer's fault.")
        if code.tests:
            return Finding("wrong", "A test fails.")
        reasons = {
            "AssertionError": "An assert fails.",
            "Timeout": "It takes too long.",
            "DeadKernel": "The kernel dies.",
        }
        return Finding("wrong", reasons.get(kind, f"It stops with {kind}."))
    if report.failed_assert is not None and code.asserts:
        return Finding("wrong", report.failed_assert or "The author's check fails.")
    if use_of(code.solved).runs_commands and (failure := command_failure(report)):
        is_mishap = MISHAP.search(report.printed + report.warned)
        return Finding("doubt" if is_mishap else "wrong", failure)
    return None


def _has_own_choice(expected: Expected, report: Report) -> bool:
    chosen = ((report.outputs.get(name, {}), expected.outputs[name]) for name in expected.choices)
    return any(got.get("kind") == "array" and values.compare(got, x) != SAME for got, x in chosen)


def _variables(
    code: CodeCell, expected: Expected, report: Report, how: Strictness
) -> Iterator[tuple[str, Finding]]:
    for name, summary in expected.outputs.items() if report.observed else ():
        if (got := report.outputs.get(name)) is None:
            finding = Finding("wrong" if name in code.needed else "doubt", "is not set")
            if name not in code.needed and not values.is_known(summary):
                continue
            if name not in code.needed and _is_shown(summary, report):
                finding = SAME
        else:
            # Only an exercise's own variables must have the type that it asks for.
            is_asked = name in expected.proving or not expected.proving
            is_free = how.free_values and name not in expected.certain or name in expected.buffers
            own = replace(how, dtype=how.dtype and is_asked, free_values=is_free)
            finding = values.compare(got, summary, own)
            if CHOICE.search(name) and _is_larger(got, summary):  # Spare blocks do no harm.
                finding = finding.at_most_doubt()
        yield name, _about(f"`{name}`", finding)


def _is_shown(summary: Summary, report: Report) -> bool:
    """Whether the cell ends with this value, or prints it, under whatever name."""
    if values.compare(report.result or {}, summary) == SAME:
        return True
    lines = printed.lines_of(report.printed)
    return "blocks" not in summary and _printed_result(summary, lines) == SAME


def _is_larger(got: Summary, expected: Summary) -> bool:
    mine, theirs = got.get("values"), expected.get("values")
    if not (isinstance(mine, list) and theirs and len(mine) == len(theirs) <= 3):
        return False
    return all(type(a) is type(b) is int and a >= b for a, b in zip(mine, theirs, strict=True))


def _about(subject: str, finding: Finding) -> Finding:
    return finding if _matches(finding) else replace(finding, reason=f"{subject} {finding.reason}.")


def _result(code: CodeCell, expected: Expected, report: Report, how: Strictness) -> Finding:
    """A learner may print the result, or show more or fewer rows of it than the solution does."""
    summary, got = expected.result or {}, report.result
    how = replace(how, free_values=how.free_values and "" not in expected.certain)
    if got is not None:
        is_free = how.free_length or got.get("kind") == "table"
        finding = values.compare(got, summary, replace(how, free_length=is_free))
    elif code.exercise:
        finding = Finding("doubt", "is not shown. End the cell with it")
    else:
        finding = Finding("wrong", "is None")
    if code.exercise and finding.outcome == "doubt" and "blocks" not in summary:
        lines = printed.lines_of(f"{report.printed}\n{(got or {}).get('text', '')}")
        if shown := _printed_result(summary, lines):
            return shown.at_most_doubt() if how.free_values else shown
    return _about("Its result", finding)


def _printed_result(summary: Summary, lines: Sequence[Line]) -> Finding | None:
    """What the lines say of a result of a few numbers, if anything."""
    numbers = [str(each) for each in summary.get("values", ())]
    if summary.get("dtype") == "bool" and len(numbers) == 1:
        word = str(numbers == ["1"])
        return SAME if any(word in line.words for line in lines) else None
    if summary.get("dtype") == "text" or not all(re.fullmatch(printed.NUMBER, x) for x in numbers):
        return None
    if printed.holds_numbers(lines, numbers):
        return SAME
    wanted, shown = Line("", (), (*numbers,)), [line for line in lines if line.numbers]
    return _numbers([wanted], shown) if [line.form for line in shown] == [wanted.form] else None


def _printed(code: CodeCell, expected: Expected, report: Report, how: Strictness) -> Finding:
    lines = printed.lines_of(report.printed)
    wanted = [(each, printed.line_of(each.text)) for each in expected.lines]
    complaints = [x for x in lines if printed.FAILURE.search(x.text)]
    is_new = any(all(x.form != line.form for _, line in wanted) for x in complaints)
    rest, missing, places = dict(enumerate(lines)), [], []
    for each, line in wanted:
        same = (at for at, x in rest.items() if _is_line(x, each, line, how))
        if (at := next(same, None)) is not None:
            del rest[at]
            places += [] if each.varies else [at]
        elif not each.varies or each.proves:
            missing.append((each, line))
    if is_new and not code.exercise and (missing or not any(x.proves for x in expected.lines)):
        # Where the cell has better proof, these may be the words of a learner's own print.
        is_firm = missing or not (expected.proving or expected.passing_proves)
        return Finding("wrong" if is_firm else "doubt", "It reports a failure.")
    if not missing:
        listed = Counter(line.size for each, line in wanted if each.proves and not each.varies)
        if any(listed[x.size] > 1 for x in rest.values()):  # One more row, or a learner's print?
            return Finding("doubt", "It prints more lines than are expected.")
        if places == sorted(places) or how.any_order:
            return SAME
        return Finding("doubt", "It prints the expected lines, in another order.")
    finding = _missing_lines(code, missing, [*rest.values()], how)
    lacks_praise = not code.exercise and any(line.is_praise for _, line in missing)
    is_free = how.free_values or how.free_sign or how.free_order
    return finding.at_most_doubt() if is_free and not lacks_praise else finding


def _is_line(got: Line, each: ExpectedLine, line: Line, how: Strictness) -> bool:
    if each.varies:
        return got.form == line.form
    if how.any_order:
        got, line = (Line("", (*sorted(x.words),), (*sorted(x.numbers),)) for x in (got, line))
    return got.same_as(line, how.tolerance)


def _missing_lines(
    code: CodeCell,
    missing: Sequence[tuple[ExpectedLine, Line]],
    rest: Sequence[Line],
    how: Strictness,
) -> Finding:
    """`rest` are the learner's lines that no expected line accounts for."""
    lines = [line for _, line in missing]
    numbers = [number for line in lines for number in line.numbers]
    if not any(each.given for each, _ in missing):  # The wording is the learner's own.
        each_found = all(printed.holds_numbers(rest, x.numbers) for x in lines if x.numbers)
        together = [Line("", (), tuple(number for x in rest for number in x.numbers))]
        if numbers and (each_found or printed.holds_numbers(together, numbers)):
            return SAME
    forms = {line.form for line in lines}
    alike = [x for x in rest if x.form in forms]
    if [x.form for x in alike] == [line.form for line in lines]:
        return _numbers(lines, alike, how.converges)
    # A value that prints in another way, as a dict does beside a series, has the same numbers.
    is_reworded = _figures(lines) == _figures(rest) != [] or any(LAZY.search(x.text) for x in rest)
    # A print that doesn't end its line runs into the next.
    is_reworded |= all(
        line.words and not line.is_praise and any(x.text.endswith(line.text) for x in rest)
        for line in lines
    )
    flipped = any(
        x.numbers == y.numbers and _untruthed(x) == _untruthed(y) for x in rest for y in lines
    )
    # One word in the place of another, where the solution prints nothing else.
    flipped |= [len(x.words) + 2 * len(x.numbers) for x in (*rest, *lines)] == [1, 1] and (
        bool(rest) and all(each.proves for each, _ in missing)
    )
    is_firm = flipped or not code.exercise and not is_reworded and any(x.given for x, _ in missing)
    is_recased = [x.text.lower() for x in rest] == [x.text.lower() for x in lines]
    return Finding("wrong" if is_firm and not is_recased else "doubt", OTHER_OUTPUT)


def _figures(lines: Sequence[Line]) -> list[float]:
    truths = [word == "True" for line in lines for word in line.words if word in ("True", "False")]
    return sorted([*truths, *(printed.value_of(x) for line in lines for x in line.numbers)])


def _unnumbered(lines: Sequence[Line]) -> list[tuple[str, ...]]:
    """The lines' numbers, without what may be a table's index."""
    return [x.numbers[1:] if re.match(r" *\d+  +\S", x.text) else x.numbers for x in lines]


def _untruthed(line: Line) -> list[str]:
    return ["" if word in ("True", "False") else word for word in line.words]


def _numbers(expected: Sequence[Line], got: Sequence[Line], converges: bool = False) -> Finding:
    if any("%" in x.text for x in got) != any("%" in x.text for x in expected):
        return Finding("doubt", OTHER_OUTPUT)
    if len(got) > 1 and _unnumbered(got) == _unnumbered(expected):
        return Finding("doubt", "It numbers its lines in another way than the solution does.")
    pairs = (
        pair
        for mine, theirs in zip(got, expected, strict=True)
        for pair in zip(mine.numbers, theirs.numbers, strict=True)
    )
    if all(
        printed.is_near(*pair) or converges and values.is_a_step_away(*map(printed.value_of, pair))
        for pair in pairs
    ):
        return Finding(
            "doubt", "It prints numbers that are close to the solution's, but not the same."
        )
    return Finding("wrong", OTHER_NUMBERS)
