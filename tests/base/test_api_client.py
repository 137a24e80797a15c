import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ach_hub.base.api_client import ApiClient, Unreachable
from ach_hub.base.errors import AchError

ANSWERS = {  # status, type, body, and the bytes that are promised but never sent
    "/refused": (409, "application/json", b'{"message": "No.", "log": "why"}', 0),
    "/page": (500, "text/html", b"<p>Oops", 0),
    "/cut": (200, "application/zip", b"half", 4),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        echo = json.dumps([self.path, self.headers["Authorization"]]).encode()
        status, kind, body, missing = ANSWERS.get(self.path, (200, "application/json", echo, 0))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield ApiClient(f"http://127.0.0.1:{server.server_port}/", "secret")
        server.shutdown()


def test_a_request_keeps_its_quoting_and_leaves_out_what_is_none(api):
    answer = api.ask("GET", "a%2Fb", learner=("ada", "b&o"), ref=None, count=0)
    assert answer == ["/a%2Fb?learner=ada&learner=b%26o&count=0", "Bearer secret"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("refused", (409, "No.", "why")), ("page", (500, "The answer had the status 500.", ""))],
)
def test_a_refusal_is_raised_with_its_status(api, path, expected):
    with pytest.raises(AchError) as raised:
        api.ask("GET", path)
    assert (raised.value.status, raised.value.message, raised.value.log) == expected


def test_a_download_that_is_cut_off_does_not_look_whole(api):
    with pytest.raises(Unreachable):
        b"".join(api.download("cut"))


def test_a_download_can_be_given_up(api):
    before, chunks = threading.active_count(), api.download("any")
    assert next(chunks)
    chunks.close()
    assert threading.active_count() <= before + 1  # The server's own may still be ending.
