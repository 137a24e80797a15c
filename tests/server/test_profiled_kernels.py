"""Kernels that run under a profiler, and an image's own kernels, in real servers."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time

import pytest

from ach_hub.server import WRAPPERS

from ..rigs import nsight
from ..rigs.command import finished
from ..rigs.engine import STANDINS
from ..rigs.kernels import Kernel
from ..rigs.needs import eventually

LIMIT = 4
WAITING = "Waiting for your turn to profile this GPU: 1 learner is ahead of you."
ENDLESS = "print('begun', flush=True)\nimport time; time.sleep(999)"
PLAIN_KERNEL = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]


def script(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return file


@pytest.fixture
def image(tmp_path):
    """The variables of an image whose kernels put upstream's wrappers and the bare ncu first."""
    theirs = script(tmp_path / "brev/wrappers/ncu", "exit 127")
    script(theirs.with_name("nsys"), "exit 127")
    # As NVIDIA's, it is a script that stays between its caller and the program.
    bare = script(tmp_path / "cuda/ncu", f'{STANDINS}/profiler "$@"')
    own = {"PATH": f"{theirs.parent}:{bare.parent}:${{PATH}}", "IPYTHONDIR": f"{tmp_path}/ipython"}
    launcher = [sys.executable, "{resource_dir}/cell_magics.py"]
    kernels = {
        "under-ncu": ([*launcher, "ncu", "{connection_file}"], own),
        "under-nsys": ([*launcher, "nsys", "{connection_file}"], own),
        "all-under-ncu": ([str(bare), sys.executable, *PLAIN_KERNEL], {}),
        "own-path": (["python", *PLAIN_KERNEL], own | {"PATH": f"{bare.parent}:/usr/bin:/bin"}),
        "own-launcher": (["env", f"PATH={bare.parent}:/bin", sys.executable, *PLAIN_KERNEL], {}),
    }
    for name, (argv, env) in kernels.items():
        (folder := tmp_path / "jupyter/kernels" / name).mkdir(parents=True)
        (folder / "cell_magics.py").symlink_to(STANDINS / "cell_magics.py")
        spec = {"argv": argv, "env": env, "display_name": name, "language": "python"}
        (folder / "kernel.json").write_text(json.dumps(spec))
    return {
        "JUPYTER_PATH": str(tmp_path / "jupyter"),
        "ACH_NCU_PATH": str(bare),
        "FAKE_COUNTERS": str(tmp_path / "counters"),
    }


@pytest.fixture
def shared_card(image, gpus, repository, run_hub, tmp_path):
    (tmp_path / "gpus.txt").write_text("GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\n")

    def start(**variables):
        config = f"""c.Spawner.environment = {image | variables}
c.GpuPool.seats_per_gpu, c.Profiling.turn_limit = 2, {LIMIT}"""
        return run_hub(repository, "local", env=gpus, config=config)

    return start


@pytest.fixture
def kernel():
    with contextlib.ExitStack() as stack:
        yield lambda server, name: Kernel(server, name, stack)


def test_a_turn_covers_a_profiled_cell_and_not_its_kernel(shared_card, kernel, tmp_path):
    hub, locked = shared_card(), tmp_path / "counters.locked"
    ada, bob = (kernel(hub.server(name).start(), "under-ncu") for name in ("ada", "bob"))
    began = time.monotonic()
    assert [each.run("line = 'kept'") for each in (ada, bob)] == ["", ""]
    assert ada.run("print(get_ipython().find_cell_magic('nsys'))") == "None"
    assert ada.run("%%bash -s $line\necho $1") == "kept"

    ada.begin(f"%%ncu\n{ENDLESS}").shows("begun")
    assert locked.exists() and bob.run("print('plain')") == "plain"
    bob.begin("%%ncu\nline = 'lost'").shows(WAITING)
    assert "KeyboardInterrupt" in bob.interrupt().finish()

    bob.begin("get_ipython().run_cell_magic('ncu', '', 'print(line)')").shows(WAITING)
    assert f"kept a classmate waiting for {LIMIT} seconds" in ada.finish()
    assert "KeyboardInterrupt" in ada.shown
    assert bob.finish().endswith("It is your turn.\nkept")
    assert not locked.exists()

    # An interrupt in a turn ends that turn, and leaves ncu and its script running.
    ada.begin(f"%%ncu\n{ENDLESS}").shows("begun")
    assert "KeyboardInterrupt" in ada.interrupt().finish() and not locked.exists()
    assert time.monotonic() > began + LIMIT
    assert [each.run("%%ncu\nprint(line)") for each in (bob, ada)] == ["kept"] * 2

    # With no filter, ncu profiles all that the kernel does.
    unfiltered = kernel(bob.server, "all-under-ncu")
    assert unfiltered.run("x = 1") == ""
    ada.begin(f"%%ncu\n{ENDLESS}").shows("begun")
    assert "KeyboardInterrupt" in unfiltered.begin("x = 2").shows(WAITING).interrupt().finish()
    assert ada.server.request("POST", f"{ada.path}/restart").ok
    assert unfiltered.run("print(x)").endswith("1") and not locked.exists()


@pytest.mark.slow
def test_an_images_kernels_keep_their_path_and_reach_our_profilers(
    shared_card, kernel, repository, tmp_path
):
    def lesson(name, source):
        cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
        spec = {"kernelspec": {"name": name, "display_name": name}}
        cells = [cell | {"execution_count": None}]
        return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": spec, "cells": cells})

    path = "tutorials/vectors/notebooks/solutions/profiled__SOLUTION.ipynb"
    text = lesson("under-ncu", "%%ncu\npass")
    repository.commit({path: text, "tutorials/vectors/notebooks/profiled.ipynb": text})
    hub = shared_card()
    ada = hub.server("ada").start()
    installed = {each.name for each in (tmp_path / "jupyter/kernels").iterdir()}
    assert ada.get("api/kernelspecs")["kernelspecs"].keys() == installed | {"python3"}
    for name, rest in {"own-path": "/usr/bin:/bin", "own-launcher": "/bin"}.items():
        assert kernel(ada, name).run("!echo $PATH") == f"{WRAPPERS}:{tmp_path}/cuda:{rest}"

    only = ["--tutorial", "vectors", "--notebook", "profiled"]
    finished("validate", repository, *only, "--state-dir", hub.state, env=hub.env)
    assert len((tmp_path / "counters.resets").read_text().split()) == 1  # by the cell's turn


@pytest.mark.streamer
def test_the_real_nsys_profiles_cells_and_takes_a_turn_only_for_the_counters(
    shared_card, kernel, tmp_path
):
    (real,) = nsight.installed()[0].parent.glob("nsight-compute*/host/target-*/nsys")
    # With no GPU it refuses that option, which only our wrapper needs to see.
    drop = 'for x; do shift; case "$x" in --gpu-metrics*) ;; *) set -- "$@" "$x";; esac; done'
    nsys = script(tmp_path / "cuda/nsys", f'{drop}\nexec {real} "$@"')
    hub = shared_card(ACH_NSYS_PATH=str(nsys))
    ada, bob = (kernel(hub.server(name).start(), "under-nsys") for name in ("ada", "bob"))
    assert [each.run("x = 1") for each in (ada, bob)] == ["", ""]
    counters = "--gpu-metrics-devices=all"

    ada.begin(f"%%nsys {counters} -o {tmp_path}/ada\n{ENDLESS}").shows("begun")
    nap = "import time; time.sleep(0.2); print(x)"
    assert bob.run(f"%%nsys -o {tmp_path}/bob --export=sqlite\n{nap}") == "1"
    with contextlib.closing(sqlite3.connect(tmp_path / "bob.sqlite")) as report:
        assert report.execute("SELECT count(*) FROM OSRT_API").fetchone()[0]
    bob.begin(f"%%nsys {counters} -o {tmp_path}/again\n{nap}").shows(WAITING)
    assert "kept a classmate waiting" in ada.finish() and bob.finish().endswith("1")
    assert (tmp_path / "ada.nsys-rep").exists()
    for _ in range(2):
        assert "KeyboardInterrupt" in ada.begin(ENDLESS).shows("begun").interrupt().finish()
    assert ada.run("print(x)") == "1"

    # By hand, the turn outlasts `nsys start`, until the hub has the collection stopped.
    env = json.loads(ada.server.execute("import os, json; print(json.dumps({**os.environ}))"))
    session = f"--session=by-hand-{os.getpid()}"
    with subprocess.Popen(["nsys", "launch", session, "-t", "osrt", "sleep", "99"], env=env) as job:
        listing = [real, "sessions", "list"]
        eventually(lambda: session[10:].encode() in subprocess.check_output(listing))
        start = ["start", session, counters, "--sample=none", "--cpuctxsw=none", "-o", "hand"]
        subprocess.run(["nsys", *start], env=env, cwd=tmp_path, check=True, capture_output=True)
        bob.begin(f"%%nsys {counters} -o {tmp_path}/last\n{nap}").shows(WAITING).finish()
        assert (tmp_path / "hand.nsys-rep").exists() and job.poll() is None
        job.terminate()

    for each in (ada, bob):
        each.server.stop()
    eventually(lambda: b"cells-" not in subprocess.check_output(listing))


@pytest.mark.streamer
def test_the_real_ncu_takes_the_command_line_and_then_wants_a_driver(image, tmp_path):
    env = {
        "PATH": f"{WRAPPERS}:{os.defpath}",
        "ACH_PYTHON": sys.executable,
        "ACH_NCU_PATH": str(nsight.installed()[0] / "ncu"),
    }
    launch = [sys.executable, STANDINS / "cell_magics.py", "ncu", tmp_path / "kernel.json"]
    said = subprocess.run(launch, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "failed to connect to the CUDA driver" in said.stdout + said.stderr
    reset = subprocess.run(["ncu", "--clock-control", "reset"], env=env, capture_output=True)
    assert b"Failed to load the driver" in reset.stdout + reset.stderr


@pytest.mark.docker
@pytest.mark.slow
def test_cells_take_turns_on_an_images_own_python(
    engine, gpus, repository, run_hub, kernel, tmp_path
):
    (tmp_path / "gpus.txt").write_text("GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\n")
    (folder := tmp_path / "card/kernels/under-ncu").mkdir(parents=True)
    (tmp_path / "card").chmod(0o777)
    argv = ["python", "/standins/cell_magics.py", "ncu", "{connection_file}"]
    spec = {"argv": argv, "env": {"PATH": "/opt/python/bin:/usr/bin"}, "display_name": "ncu"}
    (folder / "kernel.json").write_text(json.dumps(spec))
    lent = {"ACH_NCU_PATH": "/standins/profiler", "FAKE_COUNTERS": "/card/counters"}
    volumes = {f"{tmp_path}/card": "/card", str(STANDINS): {"bind": "/standins", "mode": "ro"}}
    config = f"""c.Spawner.environment = {lent | {"JUPYTER_PATH": "/card"}}
c.DockerSpawner.volumes = {volumes}
c.GpuPool.seats_per_gpu, c.Profiling.turn_limit = 2, {LIMIT}"""
    hub = run_hub(repository, "docker", env=gpus, config=config)
    ada, bob = (kernel(hub.server(name).start(), "under-ncu") for name in ("ada", "bob"))
    ada.begin(f"%%ncu\nx = 1\n{ENDLESS}").shows("begun")
    assert bob.begin("%%ncu\nprint('done')").shows(WAITING).finish().endswith("done")
    assert "KeyboardInterrupt" in ada.finish() and ada.run("print(x)") == "1"
