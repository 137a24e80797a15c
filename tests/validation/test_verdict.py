"""How a run is judged: passed, slow, failed or in need of a GPU."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ach_hub.validation.junit import junit
from ach_hub.validation.model import Conditions, Outcome, Run
from ach_hub.validation.verdict import describe, find, was_on

from ..rigs.validation import ORDER, RATE, SIZE, run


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
