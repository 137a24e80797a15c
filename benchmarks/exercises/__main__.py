"""python -m benchmarks.exercises"""

import json
import math
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from ach_hub.exercises import judging, scripts
from ach_hub.exercises.key import learn
from ach_hub.exercises.model import Result
from ach_hub.exercises.plan import CodeCell

from ..common import upstream_option
from . import changes, lessons, trial
from .other_answers import OTHER_ANSWERS

LEAST_CAUGHT = 0.9


class Measurement:
    def __init__(self, lesson: lessons.Lesson, mutations: int, seed: int) -> None:
        self.lesson, self.plan, self.counts = lesson, lesson.plan, Counter[str]()
        self._mutations, self._seed = mutations, seed
        folder = lesson.file.parent
        self._solved = [trial.run(scripts.solved(self.plan), folder) for _ in range(2)]
        self._seconds = 20 + 5 * max(report.seconds for report in self._solved[0].reports)
        bare = trial.run(scripts.untouched(self.plan), folder)
        self.key = learn(self.plan, bare.reports, *(x.reports for x in self._solved), "")
        self._answers = [each for each in self.plan.code if each.exercise]

    def measure(self) -> Counter[str]:
        solved = self._mark({})[1]
        # A cell that is not edited is untouched without a look at it, so edit each to no effect.
        idle = {
            x.cell: re.sub(r"\Z", "\n;" if x.source[:2] == "%%" else "\npass", x.source)
            for x in self._answers
        }
        bare = self._mark(idle)[1]
        for place, each in enumerate(self._answers):
            why_not = self.key.unchecked.get(each.exercise)
            self._count("exercises", each, why_not or "")
            if not why_not:
                self.counts["checkable"] += 1
                self._count(
                    f"solutions {solved[each.exercise].verdict}", each, solved[each.exercise].reason
                )
            self.counts["untouched right"] += bare[each.exercise].verdict == "right"
            self._other_answers(place, each)
            self._mutate(each, bool(why_not))
        return self.counts

    def _mark(
        self, changed: dict[int, str], since: float = math.inf
    ) -> tuple[trial.Trial, dict[str, Result]]:
        sources = {x.cell: x.solved for x in self._answers} | changed
        cells = [
            {**x, "source": sources.get(n, x["source"])} for n, x in enumerate(self.plan.cells)
        ]
        steps = scripts.for_marking(self.plan, cells)
        done = trial.run(steps, self.lesson.file.parent, self._seconds, since)
        reports = done.reports
        if since == math.inf:
            # An answer with the solution's own code is right by that alone, which proves little.
            reports = [each.model_copy(update={"code": ""}) for each in reports]
        return done, judging.mark(self.key, steps, reports, "")

    def _other_answers(self, place: int, each: CodeCell) -> None:
        written = next(
            (x for name, x in OTHER_ANSWERS.items() if name in self.lesson.file.name), {}
        )
        answers = [
            x if isinstance(x, str) else re.sub(*x, each.solved) for x in written.get(place, [])
        ]
        assert each.solved not in answers, f"A pattern is not in {self.lesson.file}."
        for answer in (*answers, *changes.rewritings(each)):
            results = self._mark({each.cell: answer})[1]
            # The exercises that build on it are right too.
            result = next(
                (x for x in results.values() if x.verdict == "wrong"), results[each.exercise]
            )
            self._count(
                f"other answers {result.verdict}",
                each,
                result.reason and f"{result.reason} {answer[-200:]!r}",
            )

    def _mutate(self, each: CodeCell, is_unchecked: bool) -> None:
        first, second = (x.left for x in self._solved)
        words = {
            "result",
            "printed",
            *re.findall(r"\w+", "".join(x.source for x in self.plan.code)),
        }
        steady = [k for k in first if first[k] == second.get(k) and k[1].partition("'")[0] in words]
        steady = [k for k in steady if k[0] >= each.cell]
        count = self._mutations // (3 if each.solved.startswith("%%") else 1)  # Compiling is slow.
        for mutant in changes.mutations(each, count, self._seed):
            done, results = self._mark({each.cell: mutant}, each.cell)
            if done.crashed:
                kind = "mutations that crash"
            elif any(done.left.get(k, "") != first[k] for k in steady):
                kind = "mutations that change a result"
            else:
                kind = "mutations that change nothing"
            result, lines = (
                results[each.exercise],
                {*mutant.splitlines()} - {*each.solved.splitlines()},
            )
            is_missed = (result.verdict == "wrong") == ("nothing" in kind)
            self._count(
                f"{kind}, {result.verdict}", each, f"{lines} {result.reason}" if is_missed else ""
            )
            self.counts["wrong for another's mutation"] += any(
                x.verdict == "wrong" for name, x in results.items() if name != each.exercise
            )

    def _count(self, what: str, each: CodeCell, remark: str) -> None:
        self.counts[what] += 1
        if remark:
            click.echo(
                f"{self.lesson.file.stem[:30]}, cell {each.cell}: {what}: {remark}", err=True
            )


@click.command()
@upstream_option
@click.option("--only", default="", help="A part of the paths of the lessons to measure.")
@click.option("--mutations", default=9, help="For each exercise, at most. A program gets a third.")
@click.option("--seed", default=0)
def main(upstream: Path, only: str, mutations: int, seed: int) -> None:
    groups = {"sample": [*lessons.of_sample()], "upstream": [*lessons.of_upstream(upstream)]}
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        lessons.stand_in(Path(scratch))
        for name, group in groups.items():
            counts = Counter(found=sum(len(each.plan.exercises) for each in group))
            for lesson in group:
                if lesson.runs_here and re.search(only, str(lesson.file)):
                    counts.update(Measurement(lesson, mutations, seed).measure())
            figures[name] = dict(sorted(counts.items()))
    total = sum(map(Counter, figures.values()), Counter())
    changing = sum(n for what, n in total.items() if "change a result" in what)
    caught = total["mutations that change a result, wrong"] / max(changing, 1)
    click.echo(json.dumps({**figures, "caught": round(caught, 3)}, indent=2))
    faults = total["untouched right"] + total["other answers wrong"]
    sys.exit(bool(faults) or total["solutions right"] < total["checkable"] or caught < LEAST_CAUGHT)


main()
