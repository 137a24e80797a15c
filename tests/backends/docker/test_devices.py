"""What a server gets of the GPUs and their driver."""

import json
from pathlib import Path

import pytest

from ach_hub.launch.runtime import driver_capabilities

from ...rigs import images
from ...rigs.gpus import MIG

CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES"


def devices(server):
    return server.shell("cd /dev; find nvidia* -type c 2>&- | sort").split()


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ([], "compute,utility"),
        ([f"{CAPABILITIES}="], "compute,utility"),
        ([f"{CAPABILITIES}=graphics, video", "A=b=c"], "compute,graphics,utility,video"),
        ([f"{CAPABILITIES}=all"], "all"),
    ],
)
def test_an_image_adds_to_the_drivers_capabilities(asked, given):
    assert driver_capabilities(asked) == {CAPABILITIES: given}


@pytest.mark.docker
@pytest.mark.slow
def test_the_toolkit_is_asked_for_what_the_image_or_the_operator_wants(
    engine, repository, gpus, run_hub
):
    container = engine.containers.create(images.TUTORIAL)
    container.commit("localhost/graphics", "1", changes=f"ENV {CAPABILITIES}=graphics")
    container.remove()
    config = f"""
c.Catalog.overrides = {{"vectors": {{"image": "localhost/graphics:1"}}}}
c.GpuPool.seats_per_gpu = 2
def for_cy(spawner):
    spawner.environment = {{"{CAPABILITIES}": "video"}} if spawner.user.name == "cy" else {{}}
c.Spawner.pre_spawn_hook = for_cy
"""
    hub = run_hub(repository, "docker", config=config, env=gpus)

    def asked(user, tutorial):
        server = hub.server(user).start(tutorial=tutorial, gpus=1)
        return dict(json.loads(server.shell("cat /run/fake-gpu.json"))["env"])[CAPABILITIES]

    assert asked("ada", "vectors") == "compute,graphics,utility"
    assert asked("bo", "waves") == "compute,utility"
    assert asked("cy", "vectors") == "video"


@pytest.mark.docker
def test_by_cdi_a_seat_has_its_leased_device_and_no_other(
    running_engine, engine, repository, gpus, run_hub
):
    if not running_engine.has_cdi:
        pytest.skip("this engine has no CDI: set ACH_DOCKER")
    Path(gpus["FAKE_NVML"]).write_text(f"{MIG}GPU-cccc -1 0 23034 0 0 - NVIDIA L4\n")
    hub = run_hub(repository, "docker", config="c.DockerHost.use_cdi = True", env=gpus)
    hub.run("gpus", "drain", "GPU-cccc", "--state-dir", hub.state)
    found = {}
    for user in ("ada", "bo", "cy"):
        server = hub.server(user).start()
        found[server.session["gpus"][0]["uuid"]] = devices(server)
        assert (
            server.shell("head -qc1 /dev/nvidia[0-9] | wc -c; echo $NVIDIA_VISIBLE_DEVICES")
            == "1\nvoid"
        )
    assert found == {
        "GPU-aaaa": ["nvidia0", "nvidiactl"],
        "MIG-b000": ["nvidia-caps/nvidia-cap12", "nvidia1", "nvidiactl"],
        "MIG-b003": ["nvidia-caps/nvidia-cap21", "nvidia1", "nvidiactl"],
    }
    assert devices(hub.server("di").start(gpus=0)) == []

    hub.run("gpus", "restore", "GPU-cccc", "--state-dir", hub.state)  # The spec lacks it.
    assert "unresolvable CDI devices nvidia.com/gpu=GPU-cccc" in hub.server("ed").failure()
    assert "GPU-cccc" not in hub.holders()
