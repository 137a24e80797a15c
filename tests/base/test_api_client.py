import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ach_hub.base.api_client import ApiClient, Unreachable
from ach_hub.base.errors import AchError

ANSWERS = {  # status, type, body, and the bytes that are promised but never sent
    "/refused": (409, "application/json", b'{"message": "No.", "log": "why"}', 0),
    "/page": (500, "text/html", b"<p>Oops", 0),
    "/empty": (500, "application/json", b"", 0),
    "/list": (400, "application/json", b"[]", 0),
    "/cut": (200, "application/zip", b"half", 4),
    "/gateway": (503, "text/plain", b"no healthy upstream", 0),
    "/portal": (200, "text/html", b"<p>Log in to the network", 0),
    "/endless": (200, "application/zip", b"half", 4),
}
hung_up = threading.Semaphore(0)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        echo = json.dumps([self.path, self.headers["Authorization"]]).encode()
        status, kind, body, missing = ANSWERS.get(self.path, (200, "application/json", echo, 0))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)
        if self.path == "/endless":
            self.rfile.read()
            hung_up.release()


@pytest.fixture(scope="module")
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def api(url):
    return ApiClient(url, "secret")


def test_a_request_keeps_its_quoting_and_leaves_out_what_is_none(api):
    answer = api.ask("GET", "a%2Fb", learner=("ada", "b&o"), ref=None, count=0)
    assert answer == ["/a%2Fb?learner=ada&learner=b%26o&count=0", "Bearer secret"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("refused", (409, "No.", "why")),
        ("page", (500, "The answer had the status 500.", "")),
        ("empty", (500, "The answer had the status 500.", "")),
        ("list", (400, "The answer had the status 400.", "")),
    ],
)
def test_a_refusal_is_raised_with_its_status(api, path, expected):
    with pytest.raises(AchError) as raised:
        api.ask("GET", path)
    assert (raised.value.status, raised.value.message, raised.value.log) == expected


def test_a_download_that_is_cut_off_does_not_look_whole(api):
    with pytest.raises(Unreachable):
        b"".join(api.download("cut"))


@pytest.mark.parametrize("path", ["gateway", "portal"])
def test_an_answer_from_something_in_between_counts_as_none(api, path):
    with pytest.raises(Unreachable):
        api.ask("GET", path)


def test_a_web_proxy_is_not_used(api, url, monkeypatch):
    monkeypatch.setenv("http_proxy", url)  # It would be asked for the whole URL.
    monkeypatch.setenv("no_proxy", "")
    assert api.ask("GET", "direct")[0] == "/direct"


def test_a_download_that_is_given_up_is_closed(api):
    chunks = api.download("endless")
    assert next(chunks) == b"half"
    chunks.close()
    assert hung_up.acquire(timeout=60)


def test_a_request_under_way_does_not_keep_its_process_from_exiting(url):
    program = (
        "from ach_hub.base.api_client import ApiClient\n"
        f"next(chunks := ApiClient({url!r}, '').download('endless'))"
    )
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    assert hung_up.acquire(timeout=60)
