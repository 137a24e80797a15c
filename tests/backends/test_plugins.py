"""A back end can be installed from outside the package, and an unknown one is an error."""

import configparser
import json
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from ..rigs.command import ach_hub
from ..rigs.repository import LESSON

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

EXAMPLE = Path(__file__).with_name("example")


@pytest.fixture
def command_with_example(tmp_path):
    """`ach-hub` in an environment that has our packages and the example, laid out as pip would."""
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(
        f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
    )
    (tmp_path / "venv/share").symlink_to(Path(sys.prefix, "share"))
    shutil.copy(EXAMPLE / "ach_hub_nice.py", packages)
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (about := packages / "ach_hub_nice-1.0.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    entry_points = configparser.ConfigParser()
    entry_points.read_dict(project["entry-points"])
    with open(about / "entry_points.txt", "w") as file:
        entry_points.write(file)
    return tmp_path / "venv/bin/python", "-m", "ach_hub"


def test_a_fourth_back_end_runs_a_hub(command_with_example, repository, run_hub, tmp_path):
    config = "c.NiceHost.niceness = 19"
    hub = run_hub(repository, "nice", config=config, command=command_with_example)
    assert "nice, because you chose it" in hub.log and "won't see" not in hub.log
    ada = hub.server("ada").start(tutorial="vectors")
    assert ada.shell("nice") == "19"

    doctor = ["doctor", "--state-dir", hub.state, "-f", hub.folder / "config.py", "--json"]
    report = subprocess.run([*hub.command, *doctor], env=hub.env, capture_output=True, text=True)
    said = [each["message"] for each in json.loads(report.stdout)["checks"]]
    assert "Every setting is known." in said and "Servers run with a niceness of 19." in said

    hub.run("backup", file := tmp_path / "backup.zip", "--state-dir", hub.state)
    assert "nice" in json.loads(zipfile.ZipFile(file).read("manifest.json"))
    hub.run("restore", file, "--state-dir", tmp_path / "restored")
    assert [*(tmp_path / "restored").glob(f"workspaces/*/{LESSON}")]
    without = ach_hub("restore", file, "--state-dir", tmp_path / "elsewhere")
    assert without.exit_code == 1 and "not installed here" in without.output


def test_an_unknown_name_on_the_command_line_is_an_error(tmp_path):
    result = ach_hub("up", "--backend", "dokcer", "--state-dir", tmp_path)
    assert result.exit_code == 2 and "'dokcer' is not one of 'auto', 'docker'" in result.output


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ("c.JupyterHub.spawner_class = 'ach-dokcer'", "ach-dokcer"),
        ("c.Classroom.backend = 'dokcer'", "There is no back end 'dokcer'"),
        (
            "from ach_hub.backends.local.spawner import LocalTutorialSpawner as Local\n"
            "c.JupyterHub.spawner_class = type('Own', (Local,), {'backend': 'dokcer'})",
            "There is no back end 'dokcer'",
        ),
    ],
    ids=["spawner", "setting", "subclass"],
)
def test_an_unknown_name_in_a_config_is_an_error(tmp_path, config, says):
    (file := tmp_path / "config.py").write_text(config)
    result = ach_hub("doctor", "-f", file, "--state-dir", tmp_path / "state")
    assert result.exit_code == 1 and says in " ".join(result.output.split())


@pytest.mark.parametrize("command", ["doctor", "gpus", "down", "backup out.zip"])
def test_an_unknown_name_in_stored_settings_is_an_error(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (state := tmp_path / "state").mkdir()
    (state / "settings.json").write_text(json.dumps({"Classroom": {"backend": "dokcer"}}))
    result = ach_hub(*command.split(), "--state-dir", state)
    said = " ".join(result.output.split())
    assert result.exit_code == 1 and "no back end 'dokcer'" in said and "docker" in said


def test_doctor_reads_every_back_ends_settings_without_the_kubernetes_extra(tmp_path):
    (file := tmp_path / "config.py").write_text("c.KubernetesHost.gpu_cuont = 1")
    code = """
import sys
sys.modules["kubespawner"] = sys.modules["kubernetes_asyncio"] = None  # Importing them fails.
from ach_hub.cli import main
main()
"""
    doctor = ["doctor", "--backend", "local", "-f", file, "--state-dir", tmp_path, "--json"]
    report = subprocess.run([sys.executable, "-c", code, *doctor], capture_output=True, text=True)
    assert "Did you mean c.KubernetesHost.gpu_count?" in report.stdout, report.stderr
