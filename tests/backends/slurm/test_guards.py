"""What keeps users' text from becoming code, and a learner's files from misleading us."""

import io
import json
import socket
import subprocess
import sys
import threading
import zipfile
from dataclasses import asdict, fields
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
from hypothesis import example, given, settings
from hypothesis import strategies as st
from traitlets import TraitError
from traitlets.config import Config

from ach_hub.backends.slurm import script
from ach_hub.backends.slurm.backend import SlurmBackend
from ach_hub.backends.slurm.host import SlurmHost
from ach_hub.backends.slurm.node import relay, web_proxy
from ach_hub.backends.slurm.node.order import Order
from ach_hub.backends.slurm.storage import check_collection
from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.classes.forms import Settings


@settings(max_examples=25)
@given(st.text())
@example("\nORDER\n#SBATCH --uid=0\necho $(echo ran) `echo ran` '\\\r\0")
def test_any_text_reaches_the_jobs_program_unchanged(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("a 'b' $c")
    (folder / "program.py").write_text("import sys; print(sys.stdin.read())")
    order = Order(**dict.fromkeys((each.name for each in fields(Order)), text))
    commands = script.carrying_out(order, sys.executable, str(folder / "program.py"))
    whole = script.logged(str(log := folder / "logs/job.log"), commands)
    subprocess.run(["bash", "-c", whole], check=True)
    assert json.loads(log.read_text()) == asdict(order)
    assert log.stat().st_mode & 0o777 == 0o600 and "\n#SBATCH" not in whole


@pytest.mark.parametrize("name", ["a,b", "-x", "a b", "a\n--uid=0", "$(id)", "*"])
def test_a_class_gives_one_plain_name(name):
    with pytest.raises(AchError, match="partition: Give one name"):
        Settings.read({"partition": name})


def test_a_link_in_the_place_of_a_socket_is_not_followed(tmp_path):
    with socket.socket(socket.AF_UNIX) as private, pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        private.bind("private")
        private.listen()
        (tmp_path / "server").symlink_to("private")
        relay.connect_inside(tmp_path / "private").close()
        with pytest.raises(OSError, match="is no socket"):
            relay.connect_inside(tmp_path / "server")


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "100.64.0.1", "169.254.0.1", "::1", "::ffff:10.0.0.1", "224.0.0.1"],
)
def test_the_sites_own_addresses_are_not_the_web(address):
    assert not web_proxy.is_public(address) and web_proxy.is_public("93.184.216.34")


def test_the_web_proxy_serves_only_what_is_allowed():
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    mirror, private = (HTTPServer(("127.0.0.1", 0), Page) for _ in range(2))
    for server in (mirror, private):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    allowed, other = (f"127.0.0.1:{each.server_port}" for each in (mirror, private))
    listener = socket.create_server(("127.0.0.1", 0))
    relay.serve(listener, partial(web_proxy.handle, [allowed]))
    with requests.Session() as http:
        http.trust_env, http.proxies = (
            False,
            {"http": "http://{}:{}".format(*listener.getsockname())},
        )
        assert http.get(f"http://{allowed}/simple/?a=1").text == "/simple/?a=1"
        refused = http.get(f"http://{other}/")
    assert refused.status_code == 403 and "c.SlurmHost.allowed_hosts" in refused.reason
    with socket.create_connection(listener.getsockname()) as tunnel:
        tunnel.sendall(f"CONNECT {allowed} HTTP/1.1\r\n\r\nGET /inside HTTP/1.0\r\n\r\n".encode())
        assert tunnel.makefile("rb").read().endswith(b"/inside")
    for server in (mirror, private):
        server.shutdown()


def archive(name, data=b"x", mode=0o100644):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        made.writestr("ada/workspace/mine", b"")
        (entry := zipfile.ZipInfo(name)).external_attr = mode << 16
        made.writestr(entry, data)
    return file


@pytest.mark.parametrize(
    "file",
    [
        archive("bo/workspace/lesson.ipynb"),
        archive("ada/../bo/workspace/lesson.ipynb"),
        archive("ada/workspace/link", mode=0o120777),
        archive("ada/workspace/large", bytes(2000)),
        archive("NOT-INCLUDED.txt", b"ada/a: a link\nbo/workspace/lesson.ipynb: a link\n"),
        archive("NOT-INCLUDED.txt", b"ada/a: a link\rbo/workspace/lesson.ipynb: a link"),
    ],
)
def test_an_owner_can_hand_in_only_their_own_work(file):
    check_collection(archive("NOT-INCLUDED.txt", b"ada/home/a: a link\n"), ["ada"], 1000)
    with pytest.raises(ValueError, match="Its archive"):
        check_collection(file, ["ada"], 1000)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"defaults": {"partiton": "gpu"}}, "Did you mean partition?"),
        ({"allowed": {"qos": ["a,b"]}}, "single names"),
        ({"gres": {"*": "gpu:2"}}, "The class says how many"),
        ({"work_folder": "ach/{account}"}, "absolute path"),
        ({"work_folder": "/scratch/{user}"}, "{account}"),
        ({"work_folder": "/scratch/ach"}, "{account}"),
        ({"folder": "/a:b"}, "no comma or colon"),
        ({"web_proxy": "proxy:3128"}, "like http://"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, given, words):
    with pytest.raises(TraitError) as caught:
        SlurmHost(State(folder=tmp_path), **given)
    assert words in str(caught.value)


def test_without_containers_nobody_shares_an_account_with_the_hub(monkeypatch):
    config = Config({"SlurmHost": {"modules": ["python"], "learners_group": "students"}})
    for hub, words in (("root", "not run as root"), ("achhub", "that is not the hub's")):
        monkeypatch.setattr("ach_hub.backends.slurm.backend.hub_account", lambda hub=hub: hub)
        with pytest.raises(AchError, match=words):
            SlurmBackend().check_config(config)
    config.SlurmHost.project_account = "runs"
    SlurmBackend().check_config(config)
    assert "without containers" in SlurmBackend().warnings(config)[0]
