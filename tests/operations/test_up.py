"""How an operator gets a hub."""

import os
import re
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from traitlets.config import Config

import ach_hub
from ach_hub.base.ports import free_port
from ach_hub.classroom.classroom import Classroom
from ach_hub.hub.services import SERVICE_SCOPE

from ..rigs.hub import COMMAND, Hub
from ..rigs.needs import eventually
from ..rigs.repository import git

ROOT = Path(__file__).parents[2]
NO_DOCKER = {"DOCKER_HOST": "unix:///nonexistent"}
FIRST_LESSON = "tutorials/array-computing/notebooks/arrays/01__thinking_in_arrays.ipynb"


def log_in(hub, user, password):
    browser = requests.Session()
    browser.get(f"{hub.url}hub/login")
    form = {"username": user, "password": password, "_xsrf": browser.cookies["_xsrf"]}
    return browser.post(f"{hub.url}hub/login", data=form)


def assert_serves_the_sample(hub):
    ada = hub.server("ada").start()
    assert ada.sources(FIRST_LESSON)[0].startswith("# ")
    assert ada.execute("import numpy; print(numpy.arange(4).sum())") == "6"
    assert '"name": "ach-hub"' in ada.request("GET", "lab").text


def test_with_no_settings_it_serves_the_sample_and_says_how_to_log_in(tmp_path):
    with (
        Hub(tmp_path / "one", config=None, env=NO_DOCKER) as hub,
        Hub(tmp_path / "two", "--no-passwords", config=None, env=NO_DOCKER) as other,
    ):
        assert f"running at {hub.url}" in hub.log
        assert "local, because no Docker engine answers" in hub.log
        eventually(lambda: "isolates nothing" in hub.log)
        assert stat.S_IMODE((hub.state / "admin-token").stat().st_mode) == 0o600
        user, password = re.search(r"as (\w+) with the password (\w+)", hub.log).groups()
        assert "Array Computing" in log_in(hub, user, password).text
        assert log_in(other, user, password).status_code == 403
        assert log_in(hub, "admin", password).status_code == 403
        assert_serves_the_sample(hub)
        second = subprocess.run([COMMAND, "up", "--state-dir", hub.state], capture_output=True)
        assert b"A hub is running from" in second.stderr
        hub.halt()
        for log in (other.log, hub.start().log):
            assert "with the password" not in log and "ach-hub login NAME" in log
        assert log_in(hub, user, password).ok
        assert password.encode() not in (hub.state / "ach.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ([], "c.JupyterHub.ip = '0.0.0.0'", "allow_remote_access"),
        ([], "c.JupyterHub.bind_url = 'http://:8000'", "allow_remote_access"),
        ([], "\nc.GpuPool.seats_per_gpu = two", "line 2: NameError"),
        ([], "c.GpuPool.seats_per_gpu = 0", "seats_per_gpu"),
        ([], "c.JupyterHub.spawner_class = 'simple'", "one of ach, ach-kubernetes, ach-local"),
        (["--repo", "nowhere", "--backend", "local"], "", "Can't fetch"),
        (["--backend", "docker"], "", "needs a running engine"),
    ],
)
def test_a_wrong_setting_stops_it_with_the_cause(tmp_path, arguments, config, message):
    (tmp_path / "config.py").write_text(config)
    port = str(free_port("127.0.0.1"))
    command = [COMMAND, "up", "--port", port, "--state-dir", "state", "-f", "config.py", *arguments]
    result = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | NO_DOCKER,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode == 1
    assert message in result.stderr and "Traceback" not in result.stderr


def test_a_taken_port_and_a_missing_node_are_named(tmp_path):
    def refusal(port, **env):
        command = [
            COMMAND,
            "up",
            "--port",
            str(port),
            "--state-dir",
            tmp_path,
            "--backend",
            "local",
        ]
        return subprocess.run(
            command, env=os.environ | env, capture_output=True, text=True, timeout=60
        ).stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "try another --port" in refusal(taken.getsockname()[1])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    (line,) = refusal(free_port("127.0.0.1"), PATH=str(tmp_path / "bin")).splitlines()
    assert "apt install nodejs npm" in line


def test_the_example_config_works_with_plain_jupyterhub(tmp_path):
    hub = Hub(tmp_path, config=None, env=NO_DOCKER)
    hub.state, hub.token = tmp_path / "ach-state", "a-token-for-this-test"
    (tmp_path / "site.py").write_text(f"""
c.JupyterHub.port = {hub.port}
c.JupyterHub.authenticator_class = "dummy"
c.JupyterHub.services = [{{"name": "test", "api_token": "{hub.token}", "admin": True}}]
{(ROOT / "jupyterhub_config.py").read_text()}
""")
    late = "--JupyterHub.active_server_limit=9"  # `configure` can't see it.
    command = [Path(sys.executable).with_name("jupyterhub"), "-f", "site.py", late]
    with open(tmp_path / "hub.log", "w") as log:
        hub.process = subprocess.Popen(command, cwd=tmp_path, env=hub.env, stderr=log)
    try:
        eventually(lambda: "JupyterHub is now running" in hub.log)
        assert f"running at {hub.url}" in hub.log
        against = Classroom.published_in(hub.state).against_spares
        assert against == ["c.JupyterHub.active_server_limit"]
        assert_serves_the_sample(hub)
        down = subprocess.run([COMMAND, "down", "--state-dir", hub.state], capture_output=True)
        assert b"A hub is running from" in down.stderr
    finally:
        hub.__exit__()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(tmp_path, kind):
    source = tmp_path / "source"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    if kind == "wheel":
        subprocess.run([sys.executable, "-m", "build", source], check=True, capture_output=True)
        (package,) = source.glob("dist/*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            git(source, *step)
        package = f"git+file://{source}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, package], check=True)
    shutil.rmtree(source)
    with Hub(
        tmp_path / "hub", config=None, env=NO_DOCKER, command=[tmp_path / "venv/bin/ach-hub"]
    ) as hub:
        assert_serves_the_sample(hub)


@pytest.mark.docker
def test_auto_takes_docker_and_the_sample_runs_on_the_cpu_image(engine, tmp_path):
    with Hub(tmp_path, config=None) as hub:
        assert "docker, because Docker" in hub.log
        assert_serves_the_sample(hub)


def test_a_number_left_from_before_a_reboot_gets_nothing_killed(tmp_path):
    (pid_file := tmp_path / "proxy.pid").write_text(str(os.getpid()))
    ach_hub.configure(
        Config({"State": {"folder": tmp_path}, "JupyterHub": {"spawner_class": "ach-local"}})
    )
    assert not pid_file.exists()


def test_an_operators_own_lists_are_added_to(tmp_path):
    c = Config({"State": {"folder": tmp_path}, "JupyterHub": {"spawner_class": "ach-local"}})
    c.JupyterHub.services.append({"name": "culler"})
    c.JupyterHub.load_roles.append({"name": "user", "scopes": ["self", "shares!user"]})
    c.DockerSpawner.client_kwargs.update({"timeout": 5})
    c.LocalTutorialSpawner.server_token_scopes = ["users:activity!user"]
    ach_hub.configure(c)
    assert [each["name"] for each in c.JupyterHub.services] == [
        "culler",
        "ach-culler",
        "ach",
        "ach-command",
    ]
    (user,) = (role for role in c.JupyterHub.load_roles if role["name"] == "user")
    assert user["scopes"][:3] == ["self", "shares!user", SERVICE_SCOPE]
    assert c.LocalTutorialSpawner.server_token_scopes[-1] == SERVICE_SCOPE
