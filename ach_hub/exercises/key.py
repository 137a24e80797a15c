"""Learns what a right answer leaves, from two runs of the solution and one of the bare lesson."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from ..base.forms import Form
from ..workspace.code import digest, parse
from . import printed, strictness, values
from .expected_lines import ExpectedLine, learn_lines
from .flow import Flow, use_of
from .model import Report, Summary
from .plan import CodeCell, Plan
from .values import Strictness

OFF = "Its author has turned the check off."
NO_SOLUTION = "It has no solution, and no tests."
NO_TRACE = "The solution leaves nothing that can be compared."
NO_DIFFERENCE = "The solution's result is the same as that of the cell as it is given."
VARIES = "The solution's result is different in each run."
ONLY_HIDDEN = "Its tests are hidden. It is checked when the notebook is marked."
SPEED_WORDS = re.compile(r"fast|slow|speed|optimi[sz]|perform|vectori[sz]|bandwidth|efficien", re.I)
SPEED_UP, LEAST_SECONDS = 2, 0.01  # A smaller gain than either is noise.


class Expected(Form):
    """What one cell leaves when the exercises are solved."""

    cell: int
    code: str = ""  # the digest of an exercise's solution
    sources: dict[
        str, tuple[str, ...]
    ] = {}  # each name that it reads, and whose answers that holds
    owners: dict[str, tuple[str, ...]] = {}  # the same, for names that an answer may read
    inputs: dict[str, Summary] = {}
    outputs: dict[str, Summary] = {}
    result: Summary | None = None
    lines: tuple[ExpectedLine, ...] = ()
    proving: tuple[str, ...] = ()  # the outputs, or "" for the result, that only an answer leaves
    passing_proves: bool = False  # It has asserts, which the untouched lesson fails.
    silence_proves: bool = False  # It reports a failure in the untouched lesson, and none now.
    fails_untouched: bool = False
    strictness: dict[str, Any] = {}
    choices: tuple[
        str, ...
    ] = ()  # outputs that are the learner's to choose, such as a block's size
    certain: tuple[str, ...] = ()  # outputs that no random number reaches
    buffers: tuple[str, ...] = ()  # outputs that a later cell fills
    hides: bool = False  # An exercise leaves something that only a later cell shows.
    seconds: float = 0
    times_itself: bool = False  # `seconds` is what it prints, and not how long it takes.
    slow_seconds: float = 0  # of the untouched lesson, if speed is all that differs
    about_speed: bool = False

    @property
    def exercises(self) -> set[str]:
        return {name for names in self.sources.values() for name in names}

    @property
    def proves(self) -> bool:
        """Whether the cell can show that an answer is right."""
        lines = any(line.proves for line in self.lines)
        passes = self.passing_proves or self.silence_proves
        return bool(self.proving or lines or passes or self.slow_seconds)


class Key(Form):
    plan: Plan
    card: str  # the GPU's name, or empty
    expected: tuple[Expected, ...]
    unchecked: dict[str, str]  # why, by exercise. A wrong answer may still show.

    @cached_property
    def by_cell(self) -> dict[int, tuple[CodeCell, Expected]]:
        code = {each.cell: each for each in self.plan.code}
        return {each.cell: (code[each.cell], each) for each in self.expected}

    def shown_by(self, exercise: str) -> list[tuple[CodeCell, Expected]]:
        """The later cells that can show the exercise to be right."""
        cells = self.by_cell.values()
        tests = [(code, expected) for code, expected in cells if exercise in code.tests]
        return tests or [
            (c, e) for c, e in cells if e.proves and not c.tests and exercise in e.exercises
        ]


def learn(
    plan: Plan,
    untouched: Sequence[Report],
    first: Sequence[Report],
    second: Sequence[Report],
    card: str,
) -> Key:
    runs = [{report.cell: report for report in run} for run in (untouched, first, second)]
    flow, expected, failures, later_failures = Flow(), [], {}, dict[str, str]()
    answers = {each.exercise: each for each in plan.code if each.exercise}
    for at, each in enumerate(plan.code):
        use = use_of(each.solved)
        bare, one, other = (run.get(-1 if each.cell is None else each.cell) for run in runs)
        sources = {name: (*sorted(ids),) for name, ids in flow.reads(use).items() if ids}
        if each.cell is not None and (watch := each.watching):
            owners = {name: (*sorted(flow.sources.get(name, ())),) for name in watch["related"]}
            known = Expected(cell=each.cell, sources=sources, owners=owners)
            used = [answers[name] for name in sorted(known.exercises)]
            unsolved = any(
                not answers[name].has_answer for name in (*each.tests, each.exercise) if name
            )
            if unsolved:  # Its tests are taken on trust.
                facts = {
                    "passing_proves": bool(each.tests),
                    "fails_untouched": bool(bare and bare.error),
                }
                expected.append(known.model_copy(update=facts))
            elif failure := _failure(each, one) or _failure(each, other):
                failures[each.exercise] = failure
                later_failures = dict.fromkeys(known.exercises, failure) | later_failures
            elif one and other:
                filled = {name for x in plan.code[at + 1 :] for name in use_of(x.solved).touches}
                known = known.model_copy(update={"buffers": (*strictness.buffers(each, filled),)})
                expected.append(_Learner(each, used, bare, one, other).expected(known))
        flow.add(use, each.exercise, _changed(use.touches, one))
    key = Key(plan=plan, card=card, expected=(*expected,), unchecked={})
    reasons = {name: _why_unchecked(key, each, failures) for name, each in answers.items()}
    reasons |= {name: why for name, why in later_failures.items() if reasons[name] == NO_TRACE}
    return key.model_copy(update={"unchecked": {name: why for name, why in reasons.items() if why}})


def _failure(each: CodeCell, report: Report | None) -> str:
    """Why the solution's run of a cell is of no use. It quotes nothing, as learners read it."""
    if report is None:
        return "The solution's run did not get this far."
    if report.error:
        kind = re.sub(r"\W.*", "", report.error, flags=re.DOTALL)
        return f"The solution itself stops with {kind} on this hub."
    if use_of(each.solved).runs_commands and command_failure(report):
        return "A command of the solution's fails on this hub."
    return "The solution fails its author's own check." if report.failed_assert is not None else ""


def command_failure(report: Report) -> str:
    """Jupyter counts a failed shell command as a success, and the next may run an old program."""
    text = f"{report.printed}\n{report.warned}"
    if printed.BUILD_ERROR.search(text):
        return "The program doesn't compile."
    return "The program stops with an error." if printed.CRASH.search(text) else ""


def _changed(names: set[str], report: Report | None) -> list[str]:
    before, after = (report.inputs, report.outputs) if report else ({}, {})
    return [name for name in names & before.keys() & after.keys() if before[name] != after[name]]


def _why_unchecked(key: Key, each: CodeCell, failures: Mapping[str, str]) -> str:
    if each.rules.off:
        return OFF
    if each.exercise in failures:
        return failures[each.exercise]
    assert each.cell is not None
    own, later = key.by_cell[each.cell][1], key.shown_by(each.exercise)
    if later and all(code.tests and not has_code(code.source) for code, _ in later):
        return ONLY_HIDDEN
    if own.proves or later:
        return ""
    if not each.has_answer:
        return NO_SOLUTION
    seen = [*own.outputs.values(), *filter(None, [own.result])]
    if any(summary.get("varies") for summary in seen):
        return VARIES
    cells = [own, *(x for x in key.expected if each.exercise in x.exercises)]
    has_lines = any(not line.varies for x in cells for line in x.lines)
    return NO_DIFFERENCE if any(map(values.is_known, seen)) or has_lines else NO_TRACE


def has_code(cell: str) -> bool:
    return digest(cell) != digest("")


class _Learner:
    """Learns from the three runs of one cell. `used` are the exercises that it depends on."""

    def __init__(
        self, code: CodeCell, used: list[CodeCell], bare: Report | None, one: Report, other: Report
    ) -> None:
        self._code, self._used, self._one, self._other = code, used, one, other
        self._answers = [code] if code.exercise else used
        self._bare = bare or Report(cell=one.cell, error="It did not run.")
        self._is_unbuilt = use_of(code.solved).runs_commands and bool(command_failure(self._bare))
        self._bare_failed = bool(self._bare.error) or self._is_unbuilt
        self._inputs = _steady(one.inputs, other.inputs)
        self._varying = {name for name, summary in self._inputs.items() if summary.get("varies")}
        varying = bool(self._varying)
        self._how = strictness.of_cell(code, used, has_random_input=varying)
        self._ignored = {name for each in self._answers for name in each.rules.ignore}
        self._shape_only = any(each.rules.shape_only for each in self._answers)
        # Where an exercise makes the random numbers, their type and shape are its whole answer.
        self._shape_proves = self._shape_only
        self._shape_proves |= bool(code.exercise) and strictness.draws(code) and not varying

    def expected(self, known: Expected) -> Expected:
        code, one, bare = self._code, self._one, self._bare
        seen = self._values()
        how = strictness.with_dtype(self._how, code, seen, {**bare.outputs, "": bare.result})
        choices = strictness.choices(code) & seen.keys()
        proving = [name for name in seen if name not in choices and self._proves(name, seen, how)]
        has_asserts = bool(re.search(r"\bassert", code.source)) and self._bare_failed
        sets = use_of(code.solved).sets
        expected = known.model_copy(
            update={
                "code": digest(code.solved) if code.exercise else "",
                "inputs": self._inputs,
                "result": seen.pop("", None),
                "outputs": seen,
                "lines": () if "output" in self._ignored or code.tests else self._lines(),
                "proving": (*proving,),
                "passing_proves": bool(code.tests or code.asserts or has_asserts),
                "silence_proves": not (code.exercise or self._bare_failed or _complains(one))
                and _complains(bare),
                "fails_untouched": self._bare_failed,
                "strictness": asdict(how),
                "choices": (*sorted(choices),),
                "certain": (*sorted(strictness.certain_names(code, self._used, self._varying)),),
                "hides": any(not name.isidentifier() for name in sets)
                or bool(use_of(code.solved).later)
                or not all(map(values.is_known, seen.values())),
            }
        )
        return expected.model_copy(update=self._speed(expected, one))

    def _values(self) -> dict[str, Summary]:
        """The steady part of each output, and under "" that of the result."""
        code, one, other = self._code, self._one, self._other
        if code.tests:
            return {}
        kept = use_of(code.solved).sets | {*_changed(use_of(code.solved).touches, one)}
        seen = _steady({n: s for n, s in one.outputs.items() if n in kept}, other.outputs)
        tree = parse(code.solved)
        last = (
            getattr(getattr(tree.body[-1], "value", None), "id", None)
            if tree and tree.body
            else None
        )
        if one.result and last not in seen and "result" not in self._ignored:
            seen[""] = values.steady_part(one.result, other.result)
            if seen[""]["kind"] == "opaque" or not _shows_value(seen[""]):
                del seen[""]
        measured = strictness.measured_names(code.solved)
        return {
            name: values.blurred(summary) if self._shape_only or name in measured else summary
            for name, summary in seen.items()
            if name not in self._ignored
        }

    def _proves(self, name: str, seen: dict[str, Summary], how: Strictness) -> bool:
        summary, bare = seen[name], self._bare.outputs.get(name) if name else self._bare.result
        if not (values.is_known(summary) or self._shape_proves and summary.get("shape")):
            return False
        return bare is None or values.compare(bare, summary, how).outcome in ("doubt", "wrong")

    def _lines(self) -> tuple[ExpectedLine, ...]:
        outputs = (
            "" if self._is_unbuilt else self._bare.printed,
            self._one.printed,
            self._other.printed,
        )
        return learn_lines(self._code, self._used, outputs, self._shape_only)

    def _speed(self, expected: Expected, one: Report) -> dict[str, Any]:
        times_itself = use_of(self._code.solved).runs_commands and bool(
            printed.seconds_in(one.printed)
        )
        fast, fast_again, slow = (
            printed.seconds_in(run.printed) if times_itself else run.seconds
            for run in (one, self._other, self._bare)
        )
        said = " ".join(each.about + each.source for each in self._answers)
        worst, least = max(fast, fast_again), 0 if times_itself else LEAST_SECONDS
        factor = SPEED_UP if SPEED_WORDS.search(said) else 10  # A first run also warms caches.
        is_faster = not self._bare_failed and slow > max(factor * worst, worst + least)
        seen = [*expected.outputs.values(), *filter(None, [expected.result])]
        is_compared = any(map(values.is_known, seen)) or any(not x.varies for x in expected.lines)
        only_speed = is_faster and is_compared and not expected.proves
        return {
            "seconds": min(fast, fast_again),
            "times_itself": times_itself,
            "slow_seconds": slow if only_speed else 0,
            "about_speed": is_faster or bool(SPEED_WORDS.search(said)) and fast >= least / 2,
        }


def _complains(report: Report) -> bool:
    return any(printed.FAILURE.search(line.text) for line in printed.lines_of(report.printed))


def _steady(first: Mapping[str, Summary], second: Mapping[str, Summary]) -> dict[str, Summary]:
    return {
        name: each if each == second.get(name) else values.steady_part(each, second.get(name))
        for name, each in first.items()
    }


def _shows_value(summary: Summary) -> bool:
    """A plot's result is a list of its lines, for example, which is no part of the answer."""
    return summary["kind"] != "items" or any(x["kind"] != "opaque" for x in summary["items"])
