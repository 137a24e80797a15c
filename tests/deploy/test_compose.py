"""deploy/compose.yaml under the real Compose, as docs/deployment.md has it."""

import contextlib
import json
import shutil
import socket
import ssl
import subprocess

import psutil
import pytest
import requests
import yaml
from playwright.sync_api import expect

from ach_hub.backends.docker.engine import Engine as Client
from ach_hub.backends.docker.networks import host_address

from ..rigs import images, nsight, pebble
from ..rigs.classes import Caller
from ..rigs.engine import Engine
from ..rigs.git_server import git_daemon
from ..rigs.gpus import MIG, TWO_GPUS
from ..rigs.hub import DeployedHub, make_certificate
from ..rigs.needs import eventually
from ..rigs.nsight import NOTEBOOKS, Tab
from ..rigs.repository import LESSON
from ..rigs.tools import conda_programs, debian_programs

pytestmark = [pytest.mark.slow, pytest.mark.docker, pytest.mark.image(images.HUB)]


@pytest.fixture(scope="module")
def program():
    return next(conda_programs("compose", ["docker-compose"]).rglob("docker-compose"))


@pytest.fixture(scope="module")
def pebbles():
    return debian_programs("pebble", "bookworm", ["pebble"]) / "usr/bin"


@pytest.fixture
def url(engine, repository):
    with git_daemon(repository.path, host_address(Client())) as url:
        yield url


class Deployment:
    def __init__(self, program, folder, repository, *overrides, **variables):
        self.program, self.folder = program, shutil.copytree(images.ROOT / "deploy", folder)
        given = {
            "ACH_TURN_SECRET": "s" * 32,
            "ACH_REPOSITORY": repository,
            "ACH_IMAGE": images.HUB,
            "ACH_DOCKER_SOCKET": Engine.url.removeprefix("unix://"),
            "ACH_ACME_URL": pebble.DIRECTORY,  # Never a real authority.
            "COMPOSE_FILE": ":".join(["compose.yaml", *overrides]),
        }
        lines = (f"{name}={value}\n" for name, value in (given | variables).items())
        (folder / ".env").write_text((folder / "env.example").read_text() + "".join(lines))

    def __call__(self, words):
        command = [self.program, *words.split()]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def stand_in_for_the_driver(self, library, folder, cards):
        """It needs the override standin.yaml."""
        folder.mkdir()
        (folder / "gpus.txt").write_text(cards)
        hub = {
            "volumes": [f"{library}:/nvml:ro", f"{folder}:/gpus:ro"],
            "environment": {"LD_LIBRARY_PATH": "/nvml", "FAKE_NVML": "/gpus/gpus.txt"},
        }
        (self.folder / "standin.yaml").write_text(yaml.safe_dump({"services": {"hub": hub}}))

    def up(self, scheme, certificate=None):
        self("up --detach --no-build")
        hub = DeployedHub(f"{scheme}://127.0.0.1:8000/", "not known yet", certificate)
        hub.wait_until_up()
        hub.token = self("exec -T hub cat /srv/ach-hub/admin-token")
        return hub


@pytest.mark.browser
def test_a_class_runs_is_backed_up_and_comes_back(
    program, engine, url, nvml_library, tmp_path, learner
):
    compose = Deployment(program, tmp_path / "deploy", url, "standin.yaml", COMPOSE_PROFILES="")
    compose.stand_in_for_the_driver(nvml_library, tmp_path / "gpus", TWO_GPUS)
    certificate = compose.folder / "config/hub.crt"
    make_certificate(certificate, certificate.with_suffix(".key"))
    hub = compose.up("https", str(certificate))
    asked = dict(json.loads(compose("exec -T hub cat /run/fake-gpu.json"))["env"])
    assert (asked["NVIDIA_VISIBLE_DEVICES"], asked["NVIDIA_DRIVER_CAPABILITIES"]) == (
        "all",
        "utility",
    )

    Caller(hub).create("monday", roster=["ada"], syllabus="backwards")
    ada = hub.server("ada").start(**{"class": "monday"})
    ada.answer(LESSON, "mine")
    ada.shell("ln -s /etc/passwd ~/link; echo kept >~/note; chmod 600 ~/note")
    (server,) = engine.containers.list(filters={"label": "ach-hub.user=ada"})
    assert [*server.attrs["NetworkSettings"]["Networks"]] == [server.name.removesuffix("-server")]
    pid = server.top()["Processes"][-1][1]
    (tmp_path / "gpus/gpus.txt").write_text(TWO_GPUS.replace("0 0 -", f"512 {pid} -", 1))
    eventually(lambda: ada.get("ach/api/status")["gpus"][0]["your_memory"] == 512 * 2**20)

    ada.write(f"{NOTEBOOKS}/first.nsys-rep", b"I am a report")
    learner.log_in(
        f"{hub.url}hub/login", "ada", compose("exec -T hub ach-hub login ada").split()[-1]
    )
    learner.sees_heading("Back &")
    learner.panel.get_by_role("button", name="first.nsys-rep").click()
    assert Tab(learner, "nsys").video() == nsight.THROUGH_THE_RELAY
    learner.page.goto("about:blank")
    assert "relays" in compose("exec -T hub ach-hub doctor -f /etc/ach-hub/jupyterhub_config.py")

    (process,) = psutil.Process(
        engine.containers.get("ach-hub-hub-1").attrs["State"]["Pid"]
    ).children()
    process.kill()
    eventually(lambda: engine.containers.get("ach-hub-hub-1").attrs["RestartCount"])
    hub.wait_until_up()
    compose("down")
    assert compose.up("https", str(certificate)) and ada.request("POST", "ach/api/sync").ok
    assert engine.containers.get(server.id).status == "running"

    compose("exec -T hub ach-hub backup /backups/monday.zip")
    compose("stop hub")
    compose("run --rm -T hub down")
    compose("down --volumes")
    for volume in engine.volumes.list():
        volume.remove()
    compose("run --rm -T hub restore /backups/monday.zip")
    assert compose.up("https", str(certificate)).token == hub.token
    eventually(lambda: not ada.is_active)
    assert ada.start(**{"class": "monday"}).sources(LESSON)[1].endswith("mine")
    assert ada.shell("readlink ~/link; stat -c %U%a ~/note; touch x ~/x") == "/etc/passwd\nach600"


def assert_takes_no_password_in_the_clear(address, name):
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://{address}:8000/hub/login")
    plain = requests.get(
        f"http://{address}/hub/login", headers={"Host": name}, allow_redirects=False
    )
    assert plain.headers["Location"] == f"https://{name}/hub/login"


def test_a_domain_name_gets_a_certificate_and_keeps_it(program, pebbles, engine, tmp_path):
    address, name = host_address(Client()), "hub.ach.test"
    files = ("compose.cpu.yaml", "pebble.yaml")
    compose = Deployment(program, tmp_path / "deploy", "sample", *files, ACH_ADDRESS=name)

    def certificate():
        trusting = ssl.create_default_context(cadata=authority.root)
        with (
            contextlib.suppress(OSError),
            trusting.wrap_socket(
                socket.create_connection((address, 443)), server_hostname=name
            ) as s,
        ):
            s.sendall(f"GET /hub/login HTTP/1.0\r\nHost: {name}\r\n\r\n".encode())
            return b" 200 " in s.recv(100) and s.getpeercert()

    with pebble.running(pebbles, tmp_path, address) as authority:
        trust = {
            "volumes": [f"{authority.certificate}:/pebble.crt:ro"],
            "environment": {"SSL_CERT_FILE": "/pebble.crt"},
        }
        (compose.folder / "pebble.yaml").write_text(yaml.safe_dump({"services": {"https": trust}}))
        compose.up("http")
        first = eventually(certificate, 120)
    assert_takes_no_password_in_the_clear(address, name)
    made = json.loads(
        compose("exec -T hub ach-hub class create a --tutorial array-computing --json")
    )
    assert made["join_url"].startswith(f"https://{name}/join/")
    assert "with the password" not in compose("logs hub")
    compose("up --detach --no-build --force-recreate https")
    assert eventually(certificate) == first


@pytest.mark.browser
def test_a_room_with_no_domain_and_no_gpu_gets_https_and_releases_the_sample(
    program, engine, tmp_path, learner
):
    address = "10.99.0.1"  # as if the machine's own, in the engine's namespace
    subprocess.run(["ip", "address", "replace", address, "dev", "lo"], check=True)
    files = ("sample", "compose.cpu.yaml")
    compose = Deployment(program, tmp_path / "deploy", *files, ACH_ADDRESS=address)
    token = compose.up("http").token
    compose("cp https:/certificates/caddy/pki/authorities/local/root.crt .")
    hub = DeployedHub(f"https://{address}/", token, str(compose.folder / "root.crt"))
    assert_takes_no_password_in_the_clear(address, address)
    assert engine.containers.get("ach-hub-hub-1").attrs["HostConfig"]["DeviceRequests"] is None
    assert "cpu: localhost/" in compose("exec -T hub ach-hub images release array-computing")
    assert hub.server("ada").start().execute("import numpy; print(numpy.arange(3).sum())") == "3"
    password = compose("exec -T hub ach-hub login ada").split()[-1]
    learner.log_in(f"http://{address}/", "ada", password)
    expect(learner.panel).to_contain_text("Thinking in arrays", ignore_case=True)
    logins = [x for x in learner.page.context.cookies() if x["name"].endswith(("login", "ada"))]
    assert len(logins) == 2 and all(cookie["secure"] for cookie in logins)


def test_with_its_override_the_hub_sees_and_lends_mig_instances(
    program, engine, url, nvml_library, tmp_path
):
    plain = Deployment(program, tmp_path / "plain", url, "standin.yaml")
    plain.stand_in_for_the_driver(nvml_library, tmp_path / "plain/gpus", MIG)
    (silent,) = json.loads(plain("run --rm -T hub gpus --json"))["silent"]
    assert "add compose.mig.yaml" in silent

    compose = Deployment(program, tmp_path / "deploy", url, "compose.mig.yaml", "standin.yaml")
    compose.stand_in_for_the_driver(nvml_library, tmp_path / "gpus", MIG)
    hub = compose.up("http")
    servers = [hub.server(user).start() for user in ("ada", "bo", "cy")]
    granted = [dict(json.loads(each.shell("cat /run/fake-gpu.json"))["env"]) for each in servers]
    assert sorted(env["NVIDIA_VISIBLE_DEVICES"] for env in granted) == [
        "GPU-aaaa",
        "MIG-b000",
        "MIG-b003",
    ]
    assert not any("NVIDIA_MIG_MONITOR_DEVICES" in env for env in granted)
