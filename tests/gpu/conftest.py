import contextlib
import ctypes
import os
import subprocess
from pathlib import Path

import pynvml
import pytest

from ..rigs.gpus import h100s


@pytest.fixture
def driver(gpus, nvml_library, monkeypatch):
    """Like `gpus`, with two H100s, which this process's own pynvml sees too."""
    Path(gpus["FAKE_NVML"]).write_text(h100s(2))
    monkeypatch.setenv("FAKE_NVML", gpus["FAKE_NVML"])
    monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(nvml_library / "libnvidia-ml.so.1"))
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    return gpus


@pytest.fixture
def start_process():
    """Starts a real process that sleeps, as a seat's if given its id."""
    with contextlib.ExitStack() as stack:

        def start(seat=None):
            env = os.environ | ({"ACH_SEAT": seat} if seat else {})
            command = ["sh", "-c", "echo; read _", "train.py"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, env=env, **pipes))
            process.stdout.readline()
            return process

        yield start
