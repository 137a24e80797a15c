from pathlib import Path

import pytest
from traitlets.config import Config

from ach_hub.operations.doctor import gpus as gpu_checks
from ach_hub.operations.doctor.settings import check_settings
from ach_hub.operations.up import read_config

from ...rigs import images
from ...rigs.doctor import doctor


@pytest.mark.parametrize(
    ("line", "level", "advice"),
    [
        ("c.GpuPool.seats_per_gup = 2", "failure", "c.GpuPool.seats_per_gpu?"),
        ("c.GPUPool.seats_per_gpu = 2", "failure", "c.GpuPool?"),
        ("c.Spawner.seats_per_gpu = 2", "failure", "c.GpuPool.seats_per_gpu?"),
        ("c.Catalog.hiden.append('x')", "failure", "c.Catalog.hidden?"),
        ("c.JupyterHub.bind_ur = 'x'", "failure", "c.JupyterHub.bind_url?"),
        ("c.JupyterHub.authenticator_class = 'githb'", "failure", "spelling"),
        ("c.Spawner.mem_limit = 'lots'", "failure", "value"),
        ("c.JupyterHub.cleanup_servers = 'nah'", "failure", "value"),
        ("c.gpuPool.seats_per_gpu = 3", "failure", "c.GpuPool?"),
        ("c.WorkshopAuthenticator.admin_usrs = ['x']", "failure", "admin_users?"),
        ("c.Authenticator.admin_users = ['a']; c.Spawner.cmd = 'x'", "ok", ""),
        ("c.Unheard.of = 1", "warning", "needed"),
        ("c.JupyterHub.concurrent_spawn_limit = 5", "warning", "Set it to 0"),
        ("c.Spawner.pids_limit = 5; c.DockerSpawner.mounts = []", "ok", ""),
        (
            "c.JupyterHub.authenticator_class = 'dummy'; c.DummyAuthenticator.password = 'x'",
            "ok",
            "",
        ),
    ],
)
def test_a_misspelt_setting_is_found(line, level, advice):
    exec(line, {"c": (c := Config())})
    (finding,) = check_settings(c)
    assert finding.level == level and advice in finding.fix


def test_the_example_config_is_clean():
    (finding,) = check_settings(read_config(Path(__file__).parents[3] / "jupyterhub_config.py"))
    assert finding.level == "ok"


@pytest.mark.parametrize(("value", "level"), [(0, "ok"), (1, "failure")])
def test_the_drivers_rule_on_profiling_is_read(tmp_path, monkeypatch, value, level):
    (tmp_path / "params").write_text(f"ModifyDeviceFiles: 1\nRmProfilingAdminOnly: {value}\n")
    monkeypatch.setattr(gpu_checks, "DRIVER_PARAMETERS", tmp_path / "params")
    assert [each.level for each in gpu_checks.check_profiling(False)] == [level]


def test_a_config_that_cannot_be_read_is_a_finding(tmp_path):
    (tmp_path / "c.py").write_text("c.GpuPool.seats_per_gpu = 'two'")
    assert (
        "failure: The 'seats_per_gpu'"
        in doctor("-f", tmp_path / "c.py", "--state-dir", tmp_path)["config"]
    )


def test_each_fault_of_a_machine_is_named(gpus, tmp_path):
    env = gpus | {"FAKE_NVML_INIT": "18", "DOCKER_HOST": f"unix://{tmp_path}/none"}
    state = tmp_path / "state"
    found = doctor(
        "--backend", "docker", "--repo", tmp_path / "gone", "--state-dir", state, env=env
    )
    assert {check for check, text in found.items() if "failure" in text} >= {
        "engine",
        "driver",
        "repositories",
    }
    assert "version mismatch" in found["driver"] and not state.exists()


@pytest.mark.docker
@pytest.mark.slow
def test_beside_a_running_hub(running_engine, engine, repository, gpus, run_hub, tmp_path):
    hub = run_hub(repository, "docker", env=gpus)
    settings = (hub.state / "settings.json").read_bytes()
    found = doctor("--state-dir", hub.state, "--deep", env=gpus)
    assert found["relay"].startswith("ok: turn:127.0.0.1:3478?transport=tcp relays")
    assert found["runtime"].startswith(f"ok: {images.TUTORIAL} starts with a GPU")
    assert "may take 50 GiB" in found["quota"] and found["firewall"].startswith("ok")
    assert "failure" not in found["images"] + found["config"] + found["engine"]
    # The stand-in for the container toolkit brings no CUDA, which is what this is meant to find.
    assert "libcuda.so.1: cannot open" in found["start"]
    assert engine.containers.list(all=True) == engine.volumes.list() == []

    (tmp_path / "other.py").write_text("""
c.DockerHost.use_cdi = True
c.Streamers.image = "127.0.0.1:1/none"
c.Turn.urls, c.Turn.secret = ["turn:127.0.0.1:3478?transport=tcp", "turn:127.0.0.1:1"], "wrong"
""")
    found = doctor(
        "-f", tmp_path / "other.py", "--repo", repository, "--state-dir", hub.state, env=gpus
    )
    assert "refuses: error 401" in found["relay"] and "doesn't answer" in found["relay"]
    by_cdi = "starts with a GPU" if running_engine.has_cdi else "CDI needs Docker 25"
    assert by_cdi in found["runtime"] and "can't be pulled" in found["images"]
    assert (hub.state / "settings.json").read_bytes() == settings


def test_a_deep_check_runs_a_cell(tmp_path):
    found = doctor("--backend", "local", "--state-dir", tmp_path / "state", "--deep")
    assert found["start"].startswith("ok: array-computing started, and ran a cell on the CPU")
