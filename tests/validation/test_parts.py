from dataclasses import replace
from datetime import datetime
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from traitlets import TraitError

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.catalog.model import Limits
from ach_hub.launch.model import Launch
from ach_hub.validation.junit import junit
from ach_hub.validation.model import Conditions, Order, Outcome, Reading, Run
from ach_hub.validation.schedule import Schedule
from ach_hub.validation.settings import Validation
from ach_hub.validation.store import Runs
from ach_hub.validation.verdict import describe, find, was_on

LIMITS = Limits(ulimits={"stack": (1, 2)})
LAUNCH = Launch("t", "r", "t", "c" * 40, None, "i:1", LIMITS, {}, 1, False, None, False)
SIZE = Reading("parameters", "size", r"size=(\S+)")
RATE = Reading("metrics", "rate", r"^(\S+) GB/s$", required=True)
ORDER = Order(LAUNCH, ("a.ipynb",), 60, "ada", readings=(SIZE,))


def run(seconds, gpu="L4", size="1", error=None):
    outcome = Outcome("a.ipynb", seconds, error, found={"size": size})
    return Run(1, ORDER, 0, 1, conditions=Conditions("docker", gpus=(gpu,)), outcomes=(outcome,))


@pytest.mark.parametrize(
    ("now", "earlier", "slow"),
    [
        (run(31), [run(20)] * 3, True),
        (run(29), [run(20)] * 3, False),
        (run(31), [run(20), run(20), run(900)], True),
        (run(5), [run(1)] * 3, False),
        (run(99), [run(20)] * 2, False),
        (run(99), [run(20, gpu="H100")] * 3, False),
        (run(99), [run(20, size="2")] * 3, False),
        (run(99), [run(1, error="It failed early.")] * 3, False),
        (run(99), [run(99)] * 10 + [run(20)] * 30, False),
    ],
)
def test_a_run_is_slow_only_against_recent_passes_that_are_like_it(now, earlier, slow):
    report = describe(now, earlier, 1.5)
    assert (report["ok"], report["slow"]) == (True, slow)


@pytest.mark.parametrize(
    ("ran_on", "image", "pinned", "vouches"),
    [
        ("sha256:a", "i:1", "sha256:a", True),
        ("sha256:b", "i:1", "sha256:a", False),  # The name has moved on since.
        ("docker-pullable://i@sha256:a", "i:2", "i@sha256:a", True),
        (None, "i:1", "sha256:a", True),  # It failed before its server came up.
        ("sha256:a", "i:2", None, False),
    ],
)
def test_a_run_vouches_only_for_the_image_that_it_ran_on(ran_on, image, pinned, vouches):
    ran = Run(1, ORDER, 0, conditions=Conditions("docker", image_id=ran_on))
    assert was_on(ran, image, pinned) == vouches


def test_the_last_number_counts_and_a_run_without_a_required_one_fails():
    output = "size=1\n2 GB/s\nsize=big\n1,234.5 GB/s\nnan GB/s\nmany GB/s"
    unclear = Outcome("a.ipynb", 1, found=find([RATE], "2 GB/s\n1,234 GB/s"))
    report = describe(Run(1, replace(ORDER, readings=(RATE,)), 0, 1, outcomes=(unclear,)), [], 2)
    assert [*report["metrics"].values()] == [None] and "printed as 1,234" in report["notes"][0]
    found = find([SIZE, RATE], output)
    order = replace(ORDER, readings=(SIZE, RATE))
    report = describe(Run(1, order, 0, 1, outcomes=(Outcome("a.ipynb", 1, found=found),)), [], 2)
    assert report["ok"] and report["parameters"] | report["metrics"] == {
        "size": "big",
        "rate": 1234.5,
    }
    lacking = describe(replace(run(1), order=order), [], 2)
    assert not lacking["ok"] and "rate" in lacking["failure"]
    assert ElementTree.fromstring(junit(lacking))[0].get("errors") == "1"


@pytest.mark.parametrize(
    ("last", "state", "skipped"),
    [
        (Outcome("c", 1), "needs_gpu", "1"),
        (Outcome("c", 1, "Broken", 1), "failed", "1"),
        (Outcome("not of the order", 1), "failed", "2"),
    ],
)
def test_a_notebook_that_needs_a_gpu_neither_passes_nor_hides_a_failure(last, state, skipped):
    outcomes = Outcome("a", 1), Outcome("b", 1, "No driver", 2, needs_gpu=True), last
    order = replace(ORDER, paths=(*"abc",), readings=(RATE,))
    report = describe(Run(1, order, 0, 1, outcomes=outcomes), [], 2)
    assert [each["result"] for each in report["notebooks"]][:2] == ["passed", "needs_gpu"]
    assert (report["ok"], report["state"]) == (False, state)
    assert ElementTree.fromstring(junit(report))[0].get("skipped") == skipped


@given(st.text(min_size=1))
def test_any_output_makes_well_formed_junit(text):
    failed = replace(run(1), outcomes=(Outcome("a.ipynb", 1, text, 3, text, text, {"size": text}),))
    unreached = replace(failed, order=replace(ORDER, paths=("a.ipynb", "b.ipynb")), failure=text)
    suite = ElementTree.fromstring(junit(describe(unreached, [], 2)))[0]
    assert [suite.get(each) for each in ("tests", "failures", "errors", "skipped")] == [*"3111"]


@pytest.mark.parametrize(
    ("text", "now", "due"),
    [
        ("3:00", "2026-12-24 03:00", "2026-12-24 03:00"),
        ("03:00", "2026-12-24 02:59", None),
        ("03:00", "2026-12-24 08:55", None),
        ("Mon, Thursday 23:30", "2026-12-25 00:10", "2026-12-24 23:30"),
        ("mon 03:00", "2026-12-24 03:00", None),
    ],
)
def test_a_schedule_is_due_for_an_hour(text, now, due):
    slot = Schedule.read(text).due(datetime.fromisoformat(now))
    assert slot == (due and datetime.fromisoformat(due))


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"schedule": "nightly"}, "03:00"),
        ({"schedule": "mun 03:00"}, "not a schedule"),
        ({"metric": {}}, "Did you mean metrics"),
        ({"metrics": {"x": "("}}, "not a regular expression"),
        ({"metrics": {"x": r"\d+"}}, "parentheses"),
        ({"metrics": {"x": {"pattern": "(.)", "requierd": True}}}, "metrics"),
        ({"metrics": {"x": "(.)"}, "parameters": {"x": "(.)"}}, "Rename"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_place(entry, says):
    with pytest.raises(TraitError, match=rf"tutorials\['t'\].*{says}"):
        Validation(tutorials={"t": entry})


def test_a_run_is_stored_whole_and_takes_only_what_it_awaits(tmp_path):
    runs = Runs(State(folder=tmp_path))
    added = runs.add(ORDER)
    assert Runs(State(folder=tmp_path)).get(added.id) == added
    for outcome in (Outcome("other", 1), Outcome("a.ipynb", 2, "First"), Outcome("a.ipynb", 3)):
        runs.report(added.id, outcome)
    runs.cancel(added.id)
    ended = runs.end(added.id)
    assert (ended.outcomes, ended.cancelled) == ((Outcome("a.ipynb", 2, "First"),), False)
    assert runs.set(added.id, outcomes=()) == ended and runs.unfinished() == []


def test_the_queue_of_runs_has_an_end(tmp_path):
    runs = Runs(State(folder=tmp_path))
    with pytest.raises(AchError, match="50 runs are waiting"):
        for _ in range(51):
            runs.add(ORDER)
