"""Installs a repository's packages for the hub's own Python, as a folder that servers share."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import yaml

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.processes import kill_all
from ...catalog.environment import conda_file
from ...launch.build import STEP_FAILED, TOO_MUCH_MEMORY, BuildJob

BUILD_VARIABLE = "ACH_BUILD"
PACKAGES = "python"  # the folder in a shared layer that kernels import from
INSTALLERS = ("PIP_", "CONDA", "MAMBA_", "REQUESTS_CA_BUNDLE")  # the hub's variables for them
PASSED_ON = re.compile(r"(HOME|PATH|SSL_CERT_\w+|\w+_PROXY)$|" + "|".join(INSTALLERS), re.I)
PYTHON = re.compile(r"(\S+::)?python(?![\w.-])")
BUILT_FOR = f"built-for-{sys.implementation.cache_tag}"  # The hub's Python may be upgraded.
POLL_SECONDS = 0.5


async def build(job: BuildJob) -> None:
    environment, folder = job.environment, job.source.parent
    if environment.conda:
        await _with_conda(job, folder)
    else:
        pip = [sys.executable, "-m", "pip", "install", "--progress-bar=off", "--no-input"]
        files = [
            "--target",
            str(folder / PACKAGES),
            "-r",
            f"{job.source}/{environment.requirements}",
        ]
        await _run(job, [*pip, "--no-user", "--disable-pip-version-check", *files])
        await in_thread(_run_on_learners_python, folder / PACKAGES / "bin")
    await in_thread((folder / BUILT_FOR).touch)


async def end(job: BuildJob) -> None:
    await in_thread(kill_all, {BUILD_VARIABLE: str(job.source)})


async def _with_conda(job: BuildJob, folder: Path) -> None:
    """Make a conda environment of the hub's version of Python, and share its packages."""
    if not (micromamba := shutil.which("micromamba")):
        raise AchError(
            "The local back end needs micromamba for it. Ask the operator to install it."
        )
    prefix, version = folder / "conda", sysconfig.get_python_version()
    job.write(f"Using Python {version}, which this hub's servers run on\n")
    await in_thread(_ask_for_python, file := job.source / job.environment.conda, version)
    options = ["--yes", "--prefix", str(prefix), "--root-prefix", str(folder / "mamba")]
    await _run(job, [micromamba, "create", *options, "--file", str(file)])
    packages = prefix / f"lib/python{version}/site-packages"
    await in_thread(shutil.rmtree, folder / "mamba", ignore_errors=True)
    await in_thread((folder / PACKAGES).symlink_to, packages)
    await in_thread((packages / "bin").symlink_to, prefix / "bin")


def _ask_for_python(file: Path, version: str) -> None:
    content = conda_file(file.read_text(encoding="utf-8"))
    others = [x for x in content["dependencies"] if not (isinstance(x, str) and PYTHON.match(x))]
    wanted = {"channels": ["conda-forge"]} | content
    file.write_text(yaml.safe_dump(wanted | {"dependencies": [f"python={version}", *others]}))


def _run_on_learners_python(programs: Path) -> None:
    """pip names the hub's own Python in each script, but only a learner's sees the packages."""
    ours = f"#!{sys.executable}\n".encode()
    for file in programs.glob("*"):
        if file.is_file() and (script := file.read_bytes()).startswith(ours):
            file.write_bytes(b"#!/usr/bin/env python3\n" + script.removeprefix(ours))


async def _run(job: BuildJob, command: list[str]) -> None:
    mark = {BUILD_VARIABLE: str(job.source)}
    env = {name: value for name, value in os.environ.items() if PASSED_ON.match(name)}
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[-job.cpus :]))
    process = await in_thread(
        lambda: subprocess.Popen(
            ["nice", "taskset", "--cpu-list", cores, *command],
            cwd=job.source / job.environment.folder,
            env=env | {**job.variables, **mark, "CUDA_VISIBLE_DEVICES": "", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            encoding="utf-8",
            errors="replace",
        )
    )
    following = in_thread(_follow, job, process)
    try:
        while not (await asyncio.wait([following], timeout=POLL_SECONDS))[0]:
            if await in_thread(_memory_of, process.pid) > job.memory:
                raise AchError(TOO_MUCH_MEMORY)
    finally:
        await end(job)
    if following.result():
        raise AchError(STEP_FAILED)


def _follow(job: BuildJob, process: "subprocess.Popen[str]") -> int:
    with process:
        assert process.stdout
        while line := process.stdout.readline(2**16):
            job.write(line.replace(f"{job.source}/", ""))
    return process.returncode


def _memory_of(pid: int) -> int:
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (first, *first.children(recursive=True)))
    return 0
