"""Steps run on a real kernel, and none of them can stop the rest."""

import pytest

from ach_hub.exercises.model import Report
from ach_hub.server.exercises import running
from ach_hub.server.exercises.sheet import MAX_PRINTED, NOTHING, Step

DEAF = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(99)"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "PATIENCE", 1)

    def run(*sources, unwatched=(), seconds=30):
        steps = [
            Step(
                source=x,
                cell=n,
                extra=False,
                edited=True,
                watch=None if x in unwatched else NOTHING,
            )
            for n, x in enumerate(sources)
        ]
        return [*map(Report.read, running.run_steps(steps, tmp_path, "python3", seconds))]

    return run


def test_only_watched_steps_are_reported_and_a_failure_stops_nothing(run, tmp_path):
    sources = ["import os", "1 / 0", "input()", "raise SystemExit(3)", "print(os.getcwd())"]
    reports = run(*sources, unwatched=["import os"])
    assert [each.cell for each in reports] == [1, 2, 3, 4]
    kinds = [each.error and each.error.partition(":")[0] for each in reports]
    assert kinds == ["ZeroDivisionError", "StdinNotImplementedError", "SystemExit", None]
    assert reports[-1].printed == f"{tmp_path}\n"


def test_a_new_kernel_has_what_the_steps_that_passed_left(run):
    reports = run("x = 1", "import os; os._exit(1)", "x += 1", "exit()", "print(x)")
    kinds = [each.error and each.error.partition(":")[0] for each in reports]
    assert kinds == [None, "DeadKernel", None, "DeadKernel", None]
    assert reports[-1].printed == "2\n"


@pytest.mark.slow
def test_a_step_that_kills_only_the_second_kernel_is_not_run_a_third_time(run):
    once = "import os\nif os.path.exists('ran'): os._exit(1)\nopen('ran', 'w').close()"
    assert run(once, "x = 1", "exit()", "print(x)")[-1].printed == "1\n"


@pytest.mark.slow
def test_a_step_that_hangs_is_interrupted_or_killed(run):
    endless = "print('first')\nwhile True: print('x' * 1000, flush=True)"
    _, printing, deaf, last = run("x = 1", endless, DEAF, "print(x)", seconds=3)
    assert printing.error == deaf.error == "Timeout: It was stopped after 3 seconds."
    assert printing.printed.startswith("first\n") and len(printing.printed) <= MAX_PRINTED
    assert (last.error, last.printed) == (None, "1\n")
