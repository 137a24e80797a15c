"""Turns what cells show into verdicts.

Calling a right answer wrong is the worst fault. So an answer is wrong only if a cell starts from
the solution's inputs, ends with something else, and no other exercise can be the cause.
"""

import re
from collections.abc import Mapping, Sequence

from ..server.exercises.sheet import Step
from . import printed, values
from .evidence import complaint_in, weigh
from .flow import use_of
from .key import ONLY_HIDDEN, VARIES, Expected, Key, command_failure, has_code
from .model import Report, Result, Verdict
from .plan import CodeCell
from .values import ALIKE, SAME, Finding

OWN = -1  # In a result's evidence, the place of the exercise's own cell.
UNTOUCHED, AS_SOLVED = "untouched", "solution"
OTHER_INPUTS = "It starts from other values than the lesson gives. Run the cells above it again."
EARLIER = "It depends on another exercise, which is not known to be right."
OTHER_SETTINGS = "A line that the lesson gives has been changed, so the result may differ."
SEVERAL = "A later cell's result is not as expected. The cause is here, or in another exercise."
NO_GPU = "The solution was run on a GPU, and this server has none."
NOT_FASTER = "The result is as expected, but it is not clearly faster than the code that was given."
SHAPE_ONLY = "Its type and shape are as expected. Its values are random, so they can't be checked."
RUN_LATER = "Run the cell below that uses it, and it will be checked."


def judge(key: Key, results: Mapping[str, Result], report: Report, card: str) -> dict[str, Result]:
    """The results that a cell's run changes. `card` names the learner's GPU, if they have one."""
    judging = _Judging(key, results, card, marking=False)
    judging.take(report)
    return {name: each for name, each in judging.results.items() if each != results.get(name)}


def mark(
    key: Key, steps: Sequence[Step], reports: Sequence[Report], card: str
) -> dict[str, Result]:
    """Judge a run of `scripts.for_marking`. Every exercise gets a result."""
    judging = _Judging(key, {}, card, marking=True)
    for report in reports:
        judging.take(report)
    edited = {step["cell"] for step in steps if step["edited"] and not step["extra"]}
    unseen = Result(verdict="unchecked", reason="The run did not get this far.")
    return {
        each.id: judging.results.get(each.id)
        or (unseen if each.cell in edited else Result(verdict="untouched"))
        for each in key.plan.exercises
    }


class _Judging:
    """A result's `evidence` has each cell's finding as "outcome reason"."""

    def __init__(self, key: Key, results: Mapping[str, Result], card: str, marking: bool) -> None:
        self._key, self._card, self._marking = key, card, marking
        self._answers = {each.exercise: each for each in key.plan.code if each.exercise}
        self._buffers = {name for each in key.expected for name in each.buffers}
        self.results = dict(results)

    def take(self, report: Report) -> None:
        code = next((each for each in self._key.plan.code if each.cell == report.cell), None)
        if code is None or code.watch is None:
            return
        expected = self._key.by_cell.get(report.cell, (None, None))[1]
        if code.exercise:
            self._take_answer(code, expected, report)
        elif expected and not report.edited and (self._marking or has_code(code.source)):
            self._take_later(code, expected, report)

    def _take_answer(self, code: CodeCell, expected: Expected | None, report: Report) -> None:
        name = code.exercise
        if not report.edited:
            self._set(name, {OWN: UNTOUCHED})
            return
        if expected is None or code.rules.off:
            if not report.extra or report.answers:
                self._set(name, {OWN: "alike"})
            return
        is_tested = any(later.tests for later, _ in self._key.shown_by(name))
        finding = ALIKE if is_tested and not report.error else weigh(code, expected, report)
        finding, speed = self._timed(finding, expected, report)
        # In a cell of their own, learners may be answering, or only looking at something.
        if report.extra and finding != SAME and (name in self._right() or not report.answers):
            return
        others = self._suspects(expected, report)
        others |= {x for used in report.uses for x in expected.owners.get(used, ())} - self._right()
        is_solution = report.code == expected.code
        if finding == SAME:
            self._credit(expected.exercises, report, speed="")
        elif finding.outcome == "wrong":
            others -= self._as_solved()
            if is_solution and len(others) == 1 and not self._excuse(expected, report):
                self._add(min(others), report.cell, _later(finding))
            else:
                for other in others:
                    self._add(other, report.cell, Finding("doubt", SEVERAL))
            if excuse := EARLIER if others else self._excuse(expected, report, is_solution):
                finding = finding if "SyntaxError" in finding.reason else Finding("doubt", excuse)
        if finding == ALIKE and not report.kept_given:
            finding = Finding("alike", OTHER_SETTINGS)
        note = AS_SOLVED if is_solution and not report.error else _text(finding)
        self._set(name, {OWN: note}, speed if finding.outcome != "wrong" else "")

    def _take_later(self, code: CodeCell, expected: Expected, report: Report) -> None:
        finding, speed = self._timed(weigh(code, expected, report), expected, report)
        shown = {*code.tests} or {name for name in expected.exercises if not self._is_tested(name)}
        if finding == SAME and not self._has_other_functions(expected, report):
            self._credit(shown, report, speed, surely=bool(code.tests))
            return
        suspects = self._suspects(expected, report) | {*code.tests}
        if code.tests or not suspects:  # It may show what an earlier cell didn't.
            hiding = {name for name in expected.exercises if self._hides(name)}
            suspects |= hiding if len(hiding) == 1 else set()
        suspects -= self._as_solved()
        if finding.outcome == "wrong":
            others = suspects - {*code.tests} if code.tests else len(suspects) > 1
            excuse = (
                (EARLIER if code.tests else SEVERAL) if others else self._excuse(expected, report)
            )
            finding = Finding("doubt", excuse) if excuse else finding
        if finding.outcome != "doubt" or finding.reason not in (SEVERAL, EARLIER, OTHER_INPUTS):
            finding = finding if code.tests else _later(finding)
        is_changed = any(OTHER_SETTINGS in self._own(name) for name in suspects)
        if (
            finding.outcome == "wrong"
            and is_changed
            and not (code.tests or report.error or command_failure(report))
        ):
            finding = Finding("doubt", OTHER_SETTINGS)
        if finding.outcome == "wrong" and not self._marking and (said := complaint_in(report)):
            finding = Finding("wrong", f"The lesson's check says: “{said}”")
        for name in suspects & shown:
            self._add(name, report.cell, finding, speed)

    def _timed(self, finding: Finding, expected: Expected, report: Report) -> tuple[Finding, str]:
        """Add what the time shows, if the solution's was measured on this kind of card."""
        seconds = printed.seconds_in(report.printed) if expected.times_itself else report.seconds
        is_timed = (
            expected.about_speed and self._card == self._key.card and seconds and expected.seconds
        )
        if not is_timed or finding.outcome not in ("same", "alike"):
            return finding, ""
        if finding == ALIKE and expected.slow_seconds:
            is_fast = seconds <= min(
                (expected.seconds * expected.slow_seconds) ** 0.5, expected.slow_seconds / 2
            )
            finding = SAME if is_fast else Finding("doubt", NOT_FASTER)
        return finding, _speed(seconds / expected.seconds, self._card)

    def _suspects(self, expected: Expected, report: Report) -> set[str]:
        """The exercises that are not right, and whose answers reach the cell unseen or changed."""
        found: set[str] = set()
        for name, exercises in expected.sources.items():
            summary = expected.inputs.get(name)
            if not summary or values.compare(report.inputs.get(name, {}), summary) != SAME:
                found.update(exercises)
        return found - self._right()

    def _excuse(self, expected: Expected, report: Report, is_solution: bool = False) -> str:
        """Why a cell may end otherwise than the solution's, though its answers are right."""
        if self._key.card and not self._card:
            return NO_GPU
        for name, summary in expected.inputs.items() if report.observed else ():
            got = report.inputs.get(name)
            is_free = name in self._buffers or not values.is_known(summary)
            if name in expected.sources and is_free and got:
                continue
            if got is None or values.compare(got, summary).outcome not in ("same", "alike"):
                return OTHER_INPUTS
        is_odd = is_solution or self._has_other_functions(expected, report)
        return OTHER_INPUTS if is_odd or self._lacks_given_name(report) else ""

    def _lacks_given_name(self, report: Report) -> bool:
        """Whether it stops at a name that a cell above sets, and that the solution doesn't use."""
        lacking = re.match(r"NameError: name '(\w+)'", report.error or "")
        above = (x for x in self._key.plan.code if x.cell is not None and x.cell < report.cell)
        given = (use_of(x.source).sets for x in above if not x.exercise)
        return lacking is not None and any(lacking[1] in names for names in given)

    def _has_other_functions(self, expected: Expected, report: Report) -> bool:
        """Whether a function that the lesson gives, such as one that checks, has been changed."""
        return report.observed and any(
            summary["kind"] == "function" and report.inputs.get(name) != summary
            for name, summary in expected.inputs.items()
            if name not in expected.sources
        )

    def _credit(self, names: set[str], report: Report, speed: str, surely: bool = False) -> None:
        open_ = names - self._right()
        for name in names:
            # If an untouched exercise is all that was lacking, its answer is in some other cell.
            is_attempted = self._own(name) not in ("", UNTOUCHED)
            has_changed = open_ == {name} and not self._key.by_cell[report.cell][0].exercise
            if is_attempted or has_changed and not (surely and self._passes_untouched(report)):
                self._add(
                    name, report.cell, SAME, speed if name in open_ or len(names) == 1 else ""
                )

    def _passes_untouched(self, report: Report) -> bool:
        return not self._key.by_cell[report.cell][1].fails_untouched

    def _add(self, name: str, cell: int, finding: Finding, speed: str = "") -> None:
        before = self.results.get(name)
        if before or finding == SAME:
            evidence = before.evidence if before else {}
            self._set(
                name, {**evidence, cell: _text(finding)}, speed or (before.speed if before else "")
            )

    def _set(self, name: str, evidence: dict[int, str], speed: str = "") -> None:
        verdict, reason = self._verdict(name, evidence)
        worth = next(each.points for each in self._key.plan.exercises if each.id == name)
        tests = [code for code, _ in self._key.shown_by(name) if code.tests]
        passed = sum(x.points / len(x.tests) for x in tests if evidence.get(x.cell or 0) == "same")
        if tests and verdict != "right" and self._answers[name].rules.points is None:
            points = passed if verdict != "untouched" else 0
        else:
            points = worth if verdict == "right" else 0
        self.results[name] = Result(
            verdict=verdict,
            reason=reason,
            speed="" if verdict == "wrong" else speed,
            waiting=reason == RUN_LATER,
            points=points,
            evidence=evidence,
        )

    def _verdict(self, name: str, evidence: dict[int, str]) -> tuple[Verdict, str]:
        own, why_not = evidence.get(OWN, UNTOUCHED), self._key.unchecked.get(name, "")
        reasons = {
            note.partition(" ")[0]: note.partition(" ")[2] for note in reversed(evidence.values())
        }
        later = self._key.shown_by(name)
        tests = [
            code for code, _ in later if code.tests and (self._marking or has_code(code.source))
        ]
        is_proved = "same" in reasons and all(evidence.get(x.cell or 0) == "same" for x in tests)
        if why_not == ONLY_HIDDEN and self._marking:
            why_not = ""
        if self._answers[name].rules.off:
            return ("untouched", "") if own == UNTOUCHED else ("unchecked", why_not)
        if own == UNTOUCHED and not is_proved:
            return "untouched", ""
        if "wrong" in reasons and not (tests and is_proved):
            return "wrong", reasons["wrong"]
        if is_proved or own == AS_SOLVED and why_not in ("", VARIES):
            has_hidden = not self._marking and any(
                x.solved != x.source for x, _ in later if x.tests
            )
            return (
                "right",
                "Further tests run when it is marked." if has_hidden and is_proved else "",
            )
        to_run = [code for code, _ in later if code.cell not in evidence]
        if "doubt" in reasons:
            return "unchecked", reasons["doubt"]
        known = self._key.by_cell.get(self._answers[name].cell or 0)
        if known and not why_not and any(x.get("varies") for x in known[1].outputs.values()):
            return "unchecked", RUN_LATER if to_run and not self._marking else SHAPE_ONLY
        if to_run and not why_not and not self._marking:
            return "unchecked", RUN_LATER
        return (
            "unchecked",
            SHAPE_ONLY if why_not == VARIES else why_not or "No cell shows its result.",
        )

    def _own(self, name: str) -> str:
        return self.results[name].evidence.get(OWN, "") if name in self.results else ""

    def _right(self) -> set[str]:
        return {name for name, each in self.results.items() if each.verdict == "right"}

    def _as_solved(self) -> set[str]:
        return {name for name in self.results if self._own(name) == AS_SOLVED}

    def _is_tested(self, name: str) -> bool:
        """Whether its author has written the check. Then nothing else counts."""
        return bool(self._answers[name].asserts) or any(
            x.tests for x, _ in self._key.shown_by(name)
        )

    def _hides(self, name: str) -> bool:
        known = self._key.by_cell.get(self._answers[name].cell or 0)
        return bool(known and known[1].hides)


def _text(finding: Finding) -> str:
    return f"{finding.outcome} {finding.reason}".strip()


def _later(finding: Finding) -> Finding:
    """Reword a finding on a later cell, to be shown at the exercise."""
    first, _, rest = finding.reason.partition(" ")
    if first == "It":
        return Finding(finding.outcome, f"A later cell that uses it {rest}")
    first = {"Its": "the", "The": "the", "An": "an"}.get(first, first)
    return Finding(finding.outcome, rest and f"In a later cell that uses it, {first} {rest}")


def _speed(ratio: float, card: str) -> str:
    where = f" on {card}" if card else ""
    if 1 / 1.5 <= ratio <= 1.5:
        return f"It is about as fast as the solution{where}."
    times = max(ratio, 1 / ratio)
    figure = f"{times:,.{0 if times >= 10 else 1}f}"
    if ratio < 1:
        return f"It is {figure} times as fast as the solution{where}."
    return f"It takes {figure} times as long as the solution{where}."
