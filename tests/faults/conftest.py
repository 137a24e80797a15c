import subprocess

import pytest

from ..rigs.engine import CACHE


@pytest.fixture
def small_disk(engine, running_engine, tmp_path):
    """It holds the engine's volumes and the first hub's state. Ask for it before `run_hub`."""
    disk, volumes = tmp_path / "disk", CACHE / "docker/volumes"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", disk], check=True)
    for folder in (disk / "state", disk / "volumes", tmp_path / "hub0"):
        folder.mkdir()
    (tmp_path / "hub0/state").symlink_to(disk / "state")
    with running_engine.stopped():
        # Or Docker would bind its folder onto itself, which hides the mounts below.
        subprocess.run(["mount", "--bind", volumes.parent, volumes.parent], check=True)
        subprocess.run(["mount", "--bind", disk / "volumes", volumes], check=True)
    probe = engine.volumes.create()
    assert (disk / "volumes" / probe.name).is_dir()
    probe.remove()
    yield disk
    try:
        running_engine.clear()
    finally:
        with running_engine.stopped():
            subprocess.run(["umount", "--lazy", volumes, volumes.parent, disk], check=True)
