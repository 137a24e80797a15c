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
from ach_hub.server.profilers.arguments import for_mig, locks_clocks, reads_counters
from ach_hub.server.profilers.collection import collecting

from ..rigs.engine import STANDINS, container_of
from ..rigs.needs import eventually

MIG = """GPU-bbbb -1 0 81920 0 0 m NVIDIA A100
MIG-b000 0 0 9728 0 0 - NVIDIA A100 MIG 1g.10gb
MIG-b001 0 1 9728 0 0 - NVIDIA A100 MIG 1g.10gb
"""
ONE_GPU = "GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\n"
TWO_SEATS = "c.GpuPool.seats_per_gpu = 2\n"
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


@pytest.fixture
def locked(tmp_path):
    """It exists while the clocks are locked."""
    return tmp_path / "counters.locked"


@pytest.fixture
def launcher(tmp_path):
    """NVIDIA's `ncu` is a script that stays between its caller and the program."""
    (tmp_path / "launcher").write_text(f'#!/bin/sh\n{STANDINS}/profiler "$@"\n')
    (tmp_path / "launcher").chmod(0o755)
    return {"ACH_NCU_PATH": str(tmp_path / "launcher")}


def environment_of(server):
    return json.loads(server.execute("import os, json; print(json.dumps({**os.environ}))"))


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
        ("nsys start --session=a --gpu-metrics-devices all", True),
        ("nsys start --session=a", False),
        ("nsys launch --session=a python -m ipykernel_launcher", False),
        ("nsys", False),
        ("nsys stats a.nsys-rep", False),
    ],
)
def test_only_reading_the_counters_needs_a_turn(command, needed):
    tool, *arguments = shlex.split(command)
    assert reads_counters(tool, arguments) == needed


def test_on_mig_the_learners_own_choice_of_clocks_stands():
    assert for_mig("ncu", ["--clock-control=base", "x"]) == ["--clock-control=base", "x"]
    assert for_mig("ncu", ["x", "--clock-control"])[:2] == ["--clock-control", "none"]


def test_ncu_locks_the_clocks_unless_it_is_told_not_to():
    lines = ["x", "--clock-control base x", "--clock-c=none x", "--clock-control reset"]
    assert [locks_clocks("ncu", line.split()) for line in lines] == [True, True, False, False]


def test_a_collection_is_found_by_its_name_or_id():
    listing = """     ID   TIME       STATE LAUNCH NAME
        101  00:02    Launched      1 idle
        102  00:03  Collection      1 my run"""
    found = [collecting(listing, session) for session in ("idle", "101", "my run", "")]
    assert found == [[], [], ["102"], ["102"]]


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
def test_a_signal_ends_the_run_and_the_wrapper_alike(env, number, locked):
    with start(env, FOREVER) as process:
        pid = started(process)
        assert locked.exists()
        process.send_signal(number)
        assert process.wait(30) == -number
    eventually(lambda: has_ended(pid) and not locked.exists())


@pytest.mark.parametrize("behind_a_script", [False, True])
def test_the_clocks_are_freed_when_the_learner_kills_ncu(env, locked, behind_a_script, launcher):
    with start(env | launcher if behind_a_script else env, FOREVER) as process:
        pid = started(process)
        psutil.Process(pid).parent().kill()
        assert process.wait(30) == (137 if behind_a_script else -9)
    assert not locked.exists()
    eventually(lambda: has_ended(pid))


def test_an_interrupted_ncu_may_finish_its_report(env, launcher):
    with start(env | launcher, f"trap 'sleep 1; echo saved; exit' INT; {FOREVER}") as process:
        started(process)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == "saved\n"


@pytest.mark.parametrize("arguments", [["true"], ["--clock-control", "none", "kill -9 $PPID"]])
def test_clocks_that_were_not_left_locked_are_left_alone(env, arguments, tmp_path):
    start(env, *arguments).communicate()
    assert not (tmp_path / "counters.resets").exists()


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


@pytest.mark.slow
def test_learners_who_share_a_chip_take_turns(env, gpus, repository, run_hub, tmp_path):
    (tmp_path / "gpus.txt").write_text(MIG)
    lent = {name: env[name] for name in ("ACH_NCU_PATH", "FAKE_COUNTERS")}
    config = f"c.Spawner.environment = {lent}\nc.Profiling.turn_limit = 600"
    hub = run_hub(repository, "local", env=gpus, config=config)
    ada, bob = (environment_of(hub.server(name).start()) for name in ("ada", "bob"))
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

    hub.halt()  # A short limit could have run out while the hub was down.
    with open(hub.folder / "config.py", "a") as file:
        file.write("\nc.Profiling.turn_limit = 2")
    hub.start()
    time.sleep(4)
    third = start(ada, "echo done")
    assert "kept a classmate waiting" in second.stderr.readline()
    assert (second.wait(30), third.communicate()[0].split()[-1]) == (-signal.SIGINT, "done")


@pytest.mark.slow
def test_however_ncu_is_killed_the_next_run_finds_the_clocks_free(
    env, locked, gpus, repository, run_hub, tmp_path
):
    (tmp_path / "gpus.txt").write_text(ONE_GPU)
    lent = {name: env[name] for name in ("ACH_NCU_PATH", "FAKE_COUNTERS")}
    config = f"c.Spawner.environment = {lent}\n{TWO_SEATS}c.Profiling.turn_limit = 1"
    hub, resets = (
        run_hub(repository, "local", env=gpus, config=config),
        tmp_path / "counters.resets",
    )
    server = hub.server("ada").start()
    ada, bob = environment_of(server), environment_of(hub.server("bob").start())
    look = ["--clock-control", "none", f"test -e {locked} && echo locked || echo free"]

    assert start(ada, "true").wait() == start(bob, *look).wait() == 0 and not resets.exists()

    stubborn = start(ada, f"trap '' INT; {FOREVER}")  # by us, at the limit
    started(stubborn)
    assert start(bob, *look).communicate()[0].split()[-1] == "free"
    assert stubborn.wait() == -signal.SIGKILL and resets.read_text() == "ada\n"

    started(first := start(ada, FOREVER))  # with its wrapper, while a classmate waits
    second = start(bob, *look)
    assert "ahead of you" in second.stderr.readline()
    first.kill()
    assert second.communicate()[0].split()[-1] == "free" and resets.read_text() == "ada\nbob\n"

    started(first := start(ada, FOREVER))  # with its wrapper, while the hub is down
    hub.kill()
    first.kill()
    assert locked.exists()
    hub.start()
    eventually(lambda: not locked.exists())
    time.sleep(3)
    assert len(resets.read_text().split()) == 3


@pytest.mark.docker
@pytest.mark.slow
def test_clocks_are_freed_after_a_container_is_killed(engine, gpus, repository, run_hub, tmp_path):
    (tmp_path / "gpus.txt").write_text(ONE_GPU)
    (card := tmp_path / "card").mkdir()
    card.chmod(0o777)
    lent = {"ACH_NCU_PATH": "/standins/profiler", "FAKE_COUNTERS": "/card/counters"}
    volumes = {str(card): "/card", str(STANDINS): {"bind": "/standins", "mode": "ro"}}
    config = f"c.Spawner.environment, c.DockerSpawner.volumes = {lent}, {volumes}\n{TWO_SEATS}"
    hub, locked = run_hub(repository, "docker", env=gpus, config=config), card / "counters.locked"

    def kill_while_profiling(server):
        server.begin("!ncu 'sleep 999'")
        eventually(locked.exists)
        container_of(engine, server.user).kill()

    ada, bob = (hub.server(name).start() for name in ("ada", "bob"))
    kill_while_profiling(ada)
    eventually(lambda: not locked.exists())
    kill_while_profiling(bob)  # Nobody is left on the card.
    eventually(lambda: not (ada.is_active or bob.is_active))
    assert locked.exists()
    ada.start()
    eventually(lambda: not locked.exists())
    assert (card / "counters.resets").read_text() == "bob\nada\n"
