"""What a hub does, and says, as it starts and stops."""

import contextlib
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

import ach_hub
from ach_hub.base.ports import free_port
from ach_hub.hub.proxy import ROUTE_TABLE, proxy_command

from ..rigs.classes import Caller
from ..rigs.hub import Hub
from ..rigs.needs import eventually

PLAIN = """
import ach_hub
c.JupyterHub.port = {port}
c.JupyterHub.authenticator_class, c.JupyterHub.spawner_class = "dummy", "ach-local"
c.JupyterHub.services = [{{"name": "test", "api_token": "{token}", "admin": True}}]
c.State.folder = "{state}"
ach_hub.configure(c)
service = next(each for each in c.JupyterHub.services if each["name"] == "ach")
service["command"] = ["sh", "-c", 'until [ -e go ]; do sleep 0.1; done; exec "$@"', "sh",
    *service["command"]]
"""


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def first_answer(hub, path):
    """That of a browser which has been trying since before the hub began."""
    eventually(lambda: is_listening(hub.port), 300)
    return requests.get(hub.url + path, allow_redirects=False, timeout=120).status_code


@pytest.mark.parametrize(
    "backend", ["local", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow])]
)
def test_a_start_a_stop_and_a_restart_are_quiet_and_nobody_comes_too_early(
    backend, tmp_path, request
):
    if backend == "docker":
        request.getfixturevalue("engine")
    hub = Hub(tmp_path, "--backend", backend, config=None)
    # `python -m` would run this copy as the service, whose sample the hub has never fetched.
    shutil.copytree(Path(ach_hub.__file__).parent, tmp_path / "ach_hub")

    def said_beside_the_welcome():
        hub.process.send_signal(signal.SIGINT)
        assert hub.process.wait(60) == 0
        return re.sub(r"(?s)\nach-hub is running at .*Ctrl-C to stop the hub\.\n\n", "", hub.log)

    with ThreadPoolExecutor() as browsers:
        login = browsers.submit(first_answer, hub, "hub/login")
        with hub:
            ada = hub.server("ada").start()
            assert login.result() == 200
            stopped = said_beside_the_welcome()
            assert re.fullmatch("The hub has stopped.\nServers still running: 1.*\n", stopped)

            lab = browsers.submit(first_answer, hub, f"{ada.path}api")
            link = browsers.submit(first_answer, hub, "join/abcd")
            hub.start()
            assert (lab.result(), link.result()) == (200, 302)
            assert said_beside_the_welcome() == stopped


@pytest.mark.slow
def test_under_plain_jupyterhub_all_wait_for_a_service_that_is_late(tmp_path):
    hub = Hub(tmp_path, config=None)
    hub.token = "a-token-for-this-test"
    (tmp_path / "site.py").write_text(PLAIN.format(**vars(hub)))
    command = [Path(sys.executable).with_name("jupyterhub"), "-f", "site.py"]
    with open(tmp_path / "hub.log", "w") as log:
        hub.process = subprocess.Popen(command, cwd=tmp_path, env=hub.env, stderr=log)
    try:
        with ThreadPoolExecutor() as early:
            eventually(lambda: "Hub API listening" in hub.log)
            listing = early.submit(hub.run, "class", "list", "--state-dir", hub.state, "--json")
            form = early.submit(first_answer, hub, "hub/spawn")
            # As a proxy of the operator's own does, which has kept its routes.
            direct = Hub(tmp_path, config=None)
            direct.url = re.search(r"Hub API listening on (\S+/)hub/", hub.log)[1]
            direct.token = hub.token
            ada = direct.server("ada")
            start = early.submit(ada.start)
            eventually(lambda: ada.is_active)
            assert any("to finish starting" in step.get("message", "") for step in ada.steps())
            (tmp_path / "go").touch()
            assert start.result() and form.result() == 302 and listing.result()

        second = subprocess.run(command, cwd=tmp_path, env=hub.env, capture_output=True)
        assert b"A hub is running from" in second.stderr
        class_ = Caller(hub).create("monday", tutorial="array-computing")
        for word in ("configurable-http-proxy", "ach_hub.service"):
            (process,) = hub.descendants(word)
            process.kill()
            eventually(lambda: hub.descendants(word) not in ([], [process]))  # noqa: B023
        eventually(lambda: first_answer(hub, f"join/{class_['code']}") != 503)
        assert "/join/" in hub.request("GET", "hub/api/proxy").json()
    finally:
        hub.__exit__()


def test_the_proxy_finds_the_longest_route_and_gives_up_on_a_server_that_is_silent():
    port, api = free_port("127.0.0.1"), free_port("127.0.0.1")
    addresses = ["--ip", "127.0.0.1", "--port", str(port), "--api-port", str(api)]
    with (
        subprocess.Popen(
            [*proxy_command(), *ROUTE_TABLE, *addresses, "--api-ip=127.0.0.1"]
        ) as proxy,
        # With its backlog full, it is as silent as a dead container's address.
        socket.create_server(("127.0.0.1", 0), backlog=0) as silent,
        socket.create_connection(silent.getsockname()),
    ):
        try:
            eventually(lambda: is_listening(api))
            routes = f"http://127.0.0.1:{api}/api/routes"
            dead = f"http://127.0.0.1:{silent.getsockname()[1]}"
            assert requests.post(f"{routes}/user/ada", json={"target": dead}).ok
            assert requests.post(routes, json={"target": f"http://127.0.0.1:{api}", "hub": True}).ok

            def status(path):
                return requests.get(f"http://127.0.0.1:{port}/{path}", timeout=60).status_code

            assert status("user/ada/api/contents") == 503
            assert [status(path) for path in ("api/routes", "user/adam", "user")] == [200, 404, 404]
            assert requests.delete(f"{routes}/user/ada").ok
            assert status("user/ada/") == 404 and [*requests.get(routes).json()] == ["/"]
        finally:
            proxy.kill()


@pytest.mark.slow
@pytest.mark.docker
def test_a_hub_that_serves_plain_http_to_a_network_is_still_warned(engine, repository, run_hub):
    config = 'c.JupyterHub.ip, c.JupyterHub.public_url = "0.0.0.0", "https://hub.example"'
    assert "without SSL" in run_hub(repository, "docker", config=config).log
