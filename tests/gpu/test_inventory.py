"""Through the real pynvml, on a stand-in for NVIDIA's library."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from ..rigs.gpus import MIG
from ..rigs.hub import COMMAND

MIXED = f"""{MIG}\
GPU-cccc -1 0 0 0 77 uw NVIDIA GB10
GPU-dddd -1 0 0 0 0 l Fallen off the bus
GPU-eeee -1 0 0 0 0 p Not ours
"""


def listing(tmp_path, env):
    command = [COMMAND, "gpus", "--state-dir", tmp_path / "none", "--json"]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def test_offers_cards_and_mig_instances_that_work(gpus, tmp_path):
    Path(gpus["FAKE_NVML"]).write_text(MIXED)
    found, _, silent, _ = json.loads(listing(tmp_path, gpus).stdout).values()
    assert silent == ["GPU 3: GPU is lost", "GPU 4: Insufficient Permissions"]
    assert [gpu["compute_capability"] for gpu in found] == [8.9, 8.0, 8.0, 8.0]
    assert [(gpu["uuid"], gpu["memory"]) for gpu in found] == [
        ("GPU-aaaa", 23034 << 20),
        ("MIG-b000", 9728 << 20),
        ("MIG-b003", 40192 << 20),
        ("GPU-cccc", None),
    ]


@pytest.mark.parametrize("init", ["9", "18", "0"], ids=["not loaded", "mismatch", "all lost"])
def test_a_broken_driver_is_not_a_cpu_host(gpus, tmp_path, init):
    Path(gpus["FAKE_NVML"]).write_text("GPU-dddd -1 0 0 0 0 l Lost\n")
    result = listing(tmp_path, gpus | {"FAKE_NVML_INIT": init})
    assert result.returncode == 1
    assert "driver doesn't work" in result.stderr


def test_mig_with_no_instances_is_not_a_cpu_host(gpus, tmp_path):
    Path(gpus["FAKE_NVML"]).write_text("GPU-bbbb -1 0 81920 0 0 m NVIDIA A100\n")
    assert "MIG is on, and it has no instances" in listing(tmp_path, gpus).stderr


def test_a_machine_with_no_library_has_no_gpus(gpus, tmp_path):
    assert json.loads(listing(tmp_path, gpus | {"FAKE_NVML_INIT": "12"}).stdout)["gpus"] == []
