"""A Git host as a lecturer has one: Git's own server behind HTTPS and tokens, or behind sshd."""

import base64
import contextlib
import getpass
import json
import os
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ach_hub.base.ports import free_port

from .hub import make_certificate
from .needs import eventually, program


class GitHost:
    """Serves each repository in `folder` as https://127.0.0.1:PORT/OWNER/NAME, with its LFS."""

    def __init__(self, folder, certificate=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.certificate = folder, certificate or folder / "host.pem"
        self.tokens = {}  # by OWNER/NAME, for those that are private
        self.moved = {}  # by OWNER/NAME: the URL that it redirects to
        self.storage = None  # the host to which it sends downloads of LFS files
        self.requests = []  # (path, password)
        self.is_down = False
        self.gate = threading.Event()  # While it is clear, packs are held up.
        self.gate.set()

    def __enter__(self):
        key = self.certificate.with_suffix(".key")
        if not self.certificate.exists():
            make_certificate(self.certificate, key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.name = f"127.0.0.1:{self._server.server_port}"
        self.env = {"GIT_SSL_CAINFO": str(self.certificate)}
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def url(self, repository):
        return f"https://{self.name}/{Path(str(repository)).relative_to(self.folder)}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        host, (path, _, query) = self.server.host, self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        host.requests.append((path, password := login.decode().partition(":")[2]))
        owner, name, rest = path[1:].split("/", 2)
        name = f"{owner}/{name.removesuffix('.git')}"
        if host.is_down:
            self.answer(503)
        elif name in host.moved:
            self.answer(301, {"Location": f"{host.moved[name]}/{rest}?{query}"})
        elif host.tokens.get(name, password) != password:
            # Some hosts repeat what they were sent.
            headers = {"WWW-Authenticate": "Basic", "Content-Type": "text/plain"}
            self.answer(401, headers, f"Wrong token: {password}".encode())
        elif rest == "info/lfs/objects/batch":
            store = f"https://{(host.storage or host).name}/{name}/stored"
            offers = [
                each | {"actions": {"download": {"href": f"{store}/{each['oid']}"}}}
                for each in json.loads(body)["objects"]
            ]
            self.answer(200, body=json.dumps({"objects": offers}).encode())
        elif rest.startswith("stored/"):
            files = [*host.folder.glob(f"{name}/.git/lfs/objects/*/*/{rest[7:]}")]
            self.answer(200, body=files[0].read_bytes()) if files else self.answer(404)
        else:
            if b"command=fetch" in body:
                host.gate.wait(60)
            self.run_git(host.folder, f"/{name}/{rest}", query, body)

    do_POST = do_GET

    def run_git(self, folder, path, query, body):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, body = reply.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, body)

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for header in ({"Content-Length": str(len(body))} | (headers or {})).items():
            self.send_header(*header)
        with contextlib.suppress(OSError):  # The client may have had enough.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class SshHost:
    """OpenSSH's server, which lets the keys in `deploy_keys` fetch as this user."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder, self.port = folder, free_port("127.0.0.1")
        self.name = f"127.0.0.1:{self.port}"
        self.deploy_keys = folder / "authorized_keys"
        self.deploy_keys.touch()
        self.renew_host_key()

    def renew_host_key(self):
        """It takes effect at the next connection."""
        key = self.folder / "host_key"
        key.unlink(missing_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.fingerprint = subprocess.check_output(["ssh-keygen", "-lf", key], text=True).split()[1]

    def __enter__(self):
        settings = {
            "ListenAddress": self.name,
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.deploy_keys,
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "yes",
            "AuthenticationMethods": "publickey",
            "SetEnv": f"PATH={self.folder}:/usr/bin:/bin",
        }
        with contextlib.suppress(PermissionError):  # Only root's sshd needs it.
            Path("/run/sshd").mkdir(exist_ok=True)
        options = (f"-o{key}={value}" for key, value in settings.items())
        log = ("-E", self.folder / "sshd.log")
        self._process = subprocess.Popen([program("sshd"), "-D", "-f", "/dev/null", *log, *options])

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listens)
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()

    def url(self, repository):
        return f"ssh://{getpass.getuser()}@{self.name}{repository}"
