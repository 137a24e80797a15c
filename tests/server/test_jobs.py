"""Real processes, with this one in the place of their server."""

import subprocess
import sys
import time

import psutil
import pytest

from ach_hub.server import jobs

SPIN, SLEEP = "while True: pass", "import time; time.sleep(999)"
WRITE = "import time\nwhile True: open('data', 'wb').write(bytes(10**5)); time.sleep(0.1)"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a program that has left its parent, as `nohup … &` does once its terminal closes."""
    for name in jobs.MARKS:
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [])  # other tests' hubs
    started = []

    def start(*arguments, before=""):
        command = ["sh", "-c", f'{before} "$@" >/dev/null & echo $!', "-", *arguments]
        started.append(psutil.Process(int(subprocess.check_output(command, cwd=tmp_path))))

    yield start
    for process in started:
        process.kill()


def is_busy(watch):
    def at_work_throughout():
        return all([time.sleep(0.3), watch.are_at_work()][-1] for _ in range(5))

    return any(at_work_throughout() for _ in range(3))


@pytest.mark.parametrize(
    ("command", "busy"),
    [
        ([sys.executable, "-c", SPIN], True),
        ([sys.executable, "-c", WRITE], True),
        (["sh", "-c", "while :; do /bin/true; done"], True),
        ([sys.executable, "-c", SLEEP], False),
    ],
    ids=["computes", "downloads", "runs short programs", "waits"],
)
def test_a_quiet_program_is_at_work_if_it_computes_or_moves_data(start, command, busy):
    start(*command)
    assert is_busy(jobs.Jobs(by_device=False)) == busy


def test_another_seats_program_and_a_streamer_are_not_the_learners(start):
    for before in ("ACH_SEAT=other", "env -u ACH_WORKSPACE_ID"):
        start(sys.executable, "-c", SPIN, before=before)
    assert not is_busy(jobs.Jobs(by_device=False))


def test_where_the_hub_cannot_see_the_gpu_all_but_a_kernel_on_it_is_a_job(
    start, tmp_path, monkeypatch
):
    monkeypatch.setattr(jobs, "GPU_DEVICES", str(tmp_path / "nvidia"))
    hold = f"device = open('nvidia0', 'w'); {SLEEP}"
    start(sys.executable, "-c", hold, "-f", "/runtime/kernel-1234.json")
    assert not is_busy(jobs.Jobs(by_device=True))
    start(sys.executable, "-c", hold)
    assert is_busy(jobs.Jobs(by_device=True))
    assert not is_busy(jobs.Jobs(by_device=False))
