"""A real hub, run as an operator runs it, and used through its public routes."""

import base64
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import docker
import psutil
import requests
import websocket

from ach_hub.base.ports import free_port

from .engine import Engine
from .needs import eventually, program

COMMAND = str(Path(sys.executable).with_name("ach-hub"))
CONFIG = """
c.JupyterHub.authenticator_class = "dummy"
c.JupyterHub.allow_named_servers = True
c.JupyterHub.log_level = "INFO"
c.Spawner.poll_interval = 1
c.Reclaim.idle_timeout = 0
c.Host.first_kernel_ahead = False
c.Exercises.enabled = False
c.Classes.max_spares = 0
"""
ANSWER_AT_ONCE = "c.JupyterHub.tornado_settings = {'slow_spawn_timeout': 0}"


def make_certificate(certificate, key):
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)


def command_line(process):
    """Empty once it has ended."""
    with contextlib.suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def is_closed(socket):
    """Whether the other side closes a WebSocket within a minute."""
    deadline = time.monotonic() + 60
    try:
        while time.monotonic() < deadline:
            if socket.recv_data(control_frame=True)[0] == websocket.ABNF.OPCODE_CLOSE:
                return True
    except (websocket.WebSocketConnectionClosedException, ConnectionError):
        return True
    return False


class Hub:
    def __init__(
        self, folder, *arguments, config="", env=None, base_url="/", command=(COMMAND,), tls=False
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.state, self.port = folder, folder / "state", free_port("127.0.0.1")
        self.url = f"http{'s' * tls}://127.0.0.1:{self.port}{base_url}"
        self.certificate = str(folder / "hub.pem")
        if tls:
            make_certificate(self.certificate, key := str(folder / "hub.key"))
            config += (
                f"\nc.JupyterHub.ssl_cert, c.JupyterHub.ssl_key = {self.certificate!r}, {key!r}"
            )
        self.command, self.env = command, os.environ | (env or {})
        self._children = []
        self.arguments = ["up", "--port", self.port, "--state-dir", self.state, *arguments]
        if config is not None:
            text = f"{CONFIG}c.JupyterHub.base_url = {base_url!r}\n{config}"
            (folder / "config.py").write_text(text)
            self.arguments += ["-f", folder / "config.py"]

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.halt()
        if self.env.get("DOCKER_HOST") == Engine.url:
            with contextlib.closing(docker.from_env(environment=self.env)) as engine:
                for container in engine.containers.list(all=True, ignore_removed=True):
                    with contextlib.suppress(docker.errors.APIError):
                        print(container.name, container.logs(tail=60).decode(errors="replace"))
        self.run("down", "--state-dir", self.state)
        print(self.log[-8000:])

    @property
    def log(self):
        return (self.folder / "hub.log").read_text()

    def start(self):
        with contextlib.suppress(FileNotFoundError), open(self.folder / "earlier.log", "a") as kept:
            kept.write(self.log)
        with open(self.folder / "hub.log", "w") as log:
            command = [*map(str, [*self.command, *self.arguments])]
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=log, stderr=log
            )

        def greeted():
            assert self.process.poll() is None, self.log
            return "Press Ctrl-C" in self.log

        eventually(greeted, 300)
        self.token = (self.state / "admin-token").read_text()
        own = psutil.Process(self.process.pid).children()  # A scheduled run may have a server up.
        self._children = [x for x in own if "boot.py" not in command_line(x)]
        return self

    def halt(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(60)
        for child in self._children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()

    def descendants(self, word):
        everyone = psutil.Process(self.process.pid).children(recursive=True)
        return [each for each in everyone if word in command_line(each)]

    def run(self, *arguments):
        command = [*map(str, [*self.command, *arguments])]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def pool(self):
        return json.loads(self.run("gpus", "--state-dir", self.state, "--json"))

    def holders(self):
        return {gpu["uuid"]: gpu["holders"] for gpu in self.pool()["gpus"] if gpu["holders"]}

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, token=None, **options):
        headers = {"Authorization": f"token {token or self.token}", **options.pop("headers", {})}
        return requests.request(
            method,
            self.url + path,
            headers=headers,
            timeout=120,
            verify=self.certificate,
            **options,
        )

    def server(self, user, name=""):
        self.request("POST", "hub/api/users", json={"usernames": [user]})
        return Server(self, user, name)


class DeployedHub(Hub):
    """One that something else runs."""

    def __init__(self, url, token, certificate=None):
        self.url, self.token, self.certificate = url, token, certificate

    def wait_until_up(self):
        def answers():
            with contextlib.suppress(requests.ConnectionError, requests.Timeout):
                return self.request("GET", "services/ach/").ok and self.request("GET", "hub/api").ok

        eventually(answers, 180, "the hub")
        return self


class Server:
    def __init__(self, hub, user, name):
        self.hub, self.user, self.name = hub, user, name
        self.account = f"hub/api/users/{quote(user, safe='')}"
        self.control = f"{self.account}/servers/{name}" if name else f"{self.account}/server"
        self.path = f"user/{quote(user, safe='@')}/{name}".rstrip("/") + "/"

    def ask_to_start(self, **options):
        return self.hub.request("POST", self.control, json={"user_options": options})

    def steps(self):
        """Its start's events, as they come."""
        with self.hub.request("GET", f"{self.control}/progress", stream=True) as response:
            lines = response.iter_lines(chunk_size=None)
            yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))

    def progress(self):
        return [*self.steps()]

    def start(self, **options):
        response = self.ask_to_start(**options)
        assert response.status_code in (201, 202), response.text
        last = self.progress()[-1]
        assert last.get("ready"), last
        return self

    def failure(self, **options):
        """What the learner is told, however soon the start fails."""
        response = self.ask_to_start(**options)
        last = self.progress()[-1] if response.ok else response.json()
        assert not last.get("ready")
        return last["message"]

    @property
    def is_active(self):
        return self.name in self.hub.request("GET", self.account).json()["servers"]

    def stop(self):
        assert self.hub.request("DELETE", self.control).ok
        eventually(lambda: not self.is_active)

    def request(self, method, path, **options):
        return self.hub.request(method, self.path + path, **options)

    def get(self, path):
        response = self.request("GET", path)
        assert response.ok, response.text
        return response.json()

    @property
    def session(self):
        return self.get("ach/api/session")

    def sources(self, path):
        return [cell["source"] for cell in self.get(f"api/contents/{path}")["content"]["cells"]]

    def answer(self, path, text):
        """Edit the first TODO cell and save."""
        model = self.get(f"api/contents/{path}")
        next(c for c in model["content"]["cells"] if "TODO" in c["source"])["source"] += f"\n{text}"
        assert self.request("PUT", f"api/contents/{path}", json=model).ok

    def write(self, path, data):
        model = {"type": "file", "format": "base64", "content": base64.b64encode(data).decode()}
        assert self.request("PUT", f"api/contents/{quote(path)}", json=model).ok

    def socket(self, path, **options):
        url = self.hub.url.replace("http", "ws", 1) + self.path + path
        options.setdefault("header", [f"Authorization: token {self.hub.token}"])
        options["sslopt"] = {"ca_certs": self.hub.certificate}
        return contextlib.closing(websocket.create_connection(url, timeout=60, **options))

    def execute(self, code):
        """What a new kernel prints."""
        kernel = self.request("POST", "api/kernels", json={}).json()["id"]
        printed = self._run(kernel, code, until="idle")
        self.request("DELETE", f"api/kernels/{kernel}")
        return printed.strip()

    def begin(self, code):
        """Leave a cell running."""
        self._run(self.request("POST", "api/kernels", json={}).json()["id"], code, until="busy")

    def _run(self, kernel, code, until):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
        request = {
            "header": header | {"session": "test", "username": "test"},
            "content": {"code": code, "silent": False},
            "channel": "shell",
            "parent_header": {},
            "metadata": {},
        }
        printed = ""
        with self.socket(f"api/kernels/{kernel}/channels") as channel:
            channel.send(json.dumps(request))
            while True:
                message = json.loads(channel.recv())
                content = message["content"]
                if message["parent_header"].get("msg_id") == header["msg_id"]:
                    assert message["msg_type"] != "error", content
                    printed += content.get("text", "")
                    if content.get("execution_state") == until:
                        return printed

    def shell(self, command):
        return self.execute(f"import subprocess; print(subprocess.getoutput({command!r}))")


def waiting(hub):
    return [each["user"] for each in hub.pool()["queue"]]


def said_to(server, words):
    """The first event of its start that has them."""
    with server.hub.request("GET", f"{server.control}/progress", stream=True) as progress:
        events = (json.loads(x[5:]) for x in progress.iter_lines(1) if x.startswith(b"data:"))
        return next(event for event in events if words in event.get("message", ""))
