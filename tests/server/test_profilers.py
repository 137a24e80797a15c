"""Our wrappers, around a stand-in for the profilers."""

import json
import shlex
import signal
import subprocess
import sys
import time

import pexpect
import psutil
import pytest

from ach_hub.server import WRAPPERS
from ach_hub.server.profilers.arguments import for_mig, reads_counters

from ..rigs.engine import STANDINS
from ..rigs.needs import eventually

MIG = """GPU-bbbb -1 0 81920 0 0 m NVIDIA A100
MIG-b000 0 0 9728 0 0 - NVIDIA A100 MIG 1g.10gb
MIG-b001 0 1 9728 0 0 - NVIDIA A100 MIG 1g.10gb
"""
FOREVER = "echo $$; while :; do sleep 0.1; done"


@pytest.fixture
def env(tmp_path):
    """As in upstream's images: their own wrappers on PATH, and the real program named apart."""
    theirs = tmp_path / "brev/wrappers"
    theirs.mkdir(parents=True)
    (theirs / "ncu").write_text("#!/bin/sh\nexit 127\n")
    (theirs / "ncu").chmod(0o755)
    return {
        "PATH": f"{WRAPPERS}:{theirs}:/usr/local/bin:/usr/bin:/bin",
        "ACH_PYTHON": sys.executable,
        "ACH_NCU_PATH": str(STANDINS / "profiler"),
        "FAKE_COUNTERS": str(tmp_path / "counters"),
    }


def start(env, *arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Tests that run in the background inherit SIGINT as ignored.
    command = ["env", "--default-signal", "ncu", *arguments]
    return subprocess.Popen(command, env=env, text=True, **streams | options)


def started(process):
    """The pid of a FOREVER that has begun."""
    process.stdout.readline()
    return int(process.stdout.readline())


def has_ended(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("ncu -f --kernel-name regex:copy --set full -o copy python copy.py", True),
        ("ncu python train.py -i data --help", True),
        ("ncu -f ./a.out --version", True),
        ("ncu -fo out ./a.out -i x", True),
        ("ncu --mode=attach --hostname here", True),
        ("ncu --mode launch ./a.out", False),
        ("ncu --import a.ncu-rep --csv", False),
        ("ncu --csv --page raw -i a.ncu-rep", False),
        ("ncu --list-chi", False),
        ("ncu --section Occupancy ./a.out", True),
        ("ncu -ia.ncu-rep", False),
        ("ncu --import=a.ncu-rep", False),
        ("ncu --import-source yes ./a.out", True),
        ("ncu --list-sets", False),
        ("ncu", False),
        ("nsys profile -o x python x.py", False),
        ("nsys profile --gpu-metrics-devices=all x", True),
        ("nsys profile --gpu-metrics-devices none x", False),
        ("nsys stats a.nsys-rep", False),
    ],
)
def test_only_reading_the_counters_needs_a_turn(command, needed):
    tool, *arguments = shlex.split(command)
    assert reads_counters(tool, arguments) == needed


def test_on_mig_the_learners_own_choice_of_clocks_stands():
    assert for_mig("ncu", ["--clock-control=base", "x"]) == ["--clock-control=base", "x"]
    assert for_mig("ncu", ["x", "--clock-control"])[:2] == ["--clock-control", "none"]


@pytest.mark.parametrize("first", ["-f", "--import"])
def test_arguments_streams_and_status_pass_through(env, first):
    arguments = [first, "a b", "", "$HOME;'ü*"]
    process = start(env, *arguments, "cat; seq 99999; echo oops >&2; exit 7", stdin=subprocess.PIPE)
    output, errors = process.communicate("typed\n")
    lines = output.splitlines()
    assert (json.loads(lines[0]), lines[1], lines[-1], len(lines)) == (
        arguments,
        "typed",
        "99999",
        100001,
    )
    assert (errors, process.returncode) == ("oops\n", 7)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_the_run_and_the_wrapper_alike(env, number):
    with start(env, FOREVER) as process:
        pid = started(process)
        process.send_signal(number)
        assert process.wait(30) == -number
    eventually(lambda: has_ended(pid))


def test_ctrl_c_in_a_notebook_reaches_the_profiler_once(env):
    script = (
        "test -t 1 && echo terminal; trap 'n=$((n+1))' INT; echo ready; sleep 9; sleep 1; exit $n"
    )
    terminal = pexpect.spawn("env", ["--default-signal", "ncu", script], env=env)
    terminal.expect("terminal\r\nready")
    time.sleep(0.3)
    terminal.sendintr()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 1


def test_a_reader_that_has_had_enough_ends_the_run(env):
    result = subprocess.run(
        "ncu yes | head -2", shell=True, env=env, capture_output=True, timeout=30
    )
    assert result.stdout == b"[]\ny\n"


def test_closed_counters_are_explained(env):
    process = start(env, "printf '==ERROR== ERR_NVGPU'; sleep 0.3; echo 'CTRPERM - No'; exit 1")
    output, errors = process.communicate()
    assert "ERR_NVGPUCTRPERM - No" in output and process.returncode == 1
    assert "NVreg_RestrictProfilingToAdminUsers=0" in errors


def test_the_real_program_may_be_on_path_or_missing(env, tmp_path):
    del env["ACH_NCU_PATH"]
    missing = start(env, "true")
    assert "not installed" in missing.communicate()[1] and missing.returncode == 127
    (tmp_path / "ncu").symlink_to(STANDINS / "profiler")
    assert (
        start(env | {"PATH": f"{env['PATH']}:{tmp_path}"}, "echo hi").communicate()[0] == "[]\nhi\n"
    )


def test_learners_who_share_a_chip_take_turns(env, gpus, repository, run_hub, tmp_path):
    (tmp_path / "gpus.txt").write_text(MIG)
    lent = {name: env[name] for name in ("ACH_NCU_PATH", "FAKE_COUNTERS")}
    config = f"c.Spawner.environment = {lent}\nc.Profiling.turn_limit = 12"
    hub = run_hub(repository, "local", env=gpus, config=config)
    ada, bob = (
        json.loads(
            hub.server(name).start().execute("import os,json;print(json.dumps({**os.environ}))")
        )
        for name in ("ada", "bob")
    )
    first = start(ada, FOREVER)
    assert json.loads(first.stdout.readline()) == ["--clock-control", "none"]
    second = start(bob, FOREVER)
    assert "1 learner is ahead of you" in second.stderr.readline()
    assert start(bob, "--import", "true").wait(5) == 0

    hub.kill()
    hub.start()
    time.sleep(4)
    assert (first.poll(), second.poll()) == (None, None)
    first.kill()
    assert "your turn" in second.stderr.readline()
    started(second)

    third = start(ada, "echo done")
    assert "kept a classmate waiting" in second.stderr.readline()
    assert (second.wait(30), third.communicate()[0].split()[-1]) == (-signal.SIGINT, "done")
