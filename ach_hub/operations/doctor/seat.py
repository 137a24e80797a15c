"""A server on a throwaway hub, and the programs that `doctor` runs in it. Every call blocks."""

import ast
import asyncio
import contextlib
import json
import queue
import re
import secrets
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import aiohttp

from ...base.api_client import ApiClient
from ...base.errors import AchError
from ..throwaway import Throwaway
from . import probe

ANSWER_SECONDS = 120
JOB_SECONDS = 180
SHOWN_CHARACTERS = 1500
UNREACHABLE = (aiohttp.ClientError, OSError)
# The first cell. Commands run from a kernel, so that they have a learner's variables.
SET_UP = """
import json, os, pathlib, subprocess, sys, tempfile
os.chdir(tempfile.mkdtemp(dir=pathlib.Path.home()))
pathlib.Path("probe.py").write_text({source!r})
jobs = []

def begin(command):
    with open(f"{{len(jobs)}}.log", "w") as log:
        jobs.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
    return len(jobs) - 1

def look(job):
    return jobs[job].poll(), pathlib.Path(f"{{job}}.log").read_text(errors="replace")
"""


class TrialSeat:
    def __init__(self, hub: Throwaway, user: str) -> None:
        self.url = f"{hub.url}user/{user}/"
        self._account = ApiClient(f"{hub.url}hub/api/users/{user}", hub.token, ANSWER_SECONDS)
        self.ask = ApiClient(self.url, hub.token, ANSWER_SECONDS).ask
        self._login = {"Authorization": f"Bearer {hub.token}"}
        self._send: Future[Callable[[object], Future[None]]] = Future()  # once it is connected
        self._replies: queue.Queue[dict[str, Any]] = queue.Queue()

    def start(self, options: dict[str, object], say: Callable[[str], None]) -> None:
        self._account.ask("POST", "")
        self._account.ask("POST", "/server", {"user_options": options})
        last: dict[str, Any] = {"message": "The hub did not say how the start went."}
        for line in _lines(self._account.download("/server/progress")):
            if line.startswith(b"data:"):
                last = json.loads(line.removeprefix(b"data:"))
                say(last.get("message", ""))
        if not last.get("ready"):
            raise AchError(last["message"])
        kernel = self.ask("POST", "api/kernels", {"name": "python3"})["id"]
        threading.Thread(target=asyncio.run, args=[self._listen(kernel)], daemon=True).start()
        set_up = SET_UP.format(source=Path(probe.__file__).read_text())
        self._python = self.evaluate("sys.executable", after=set_up)

    def stop(self) -> None:
        self._account.ask("DELETE", "/server")

    @contextlib.asynccontextmanager
    async def connect(self, path: str) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        """Open a WebSocket to the seat's server."""
        async with (
            aiohttp.ClientSession(headers=self._login) as http,
            http.ws_connect(self.url + path, max_msg_size=0) as socket,
        ):
            yield socket

    def evaluate(self, expression: str, after: str = "") -> Any:
        """Run the code `after` in the seat's kernel, and return the value of `expression`."""
        wanted = {"value": f"json.dumps({expression})"}
        content = {"code": after, "silent": True, "user_expressions": wanted}
        header = {"msg_id": secrets.token_hex(8), "msg_type": "execute_request", "version": "5.3"}
        request = {"header": header, "content": content, "channel": "shell"}
        self._send.result()(request | {"parent_header": {}, "metadata": {}}).result(ANSWER_SECONDS)
        reply = self._reply_to(header["msg_id"])
        result = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        if result["status"] != "ok":
            raise AchError(f"A cell failed: {result.get('ename')}: {result.get('evalue')}")
        return json.loads(ast.literal_eval(result["data"]["text/plain"]))

    def begin(self, *command: str) -> "SeatCommand":
        return SeatCommand(self, self.evaluate(f"begin({command!r})"))

    def begin_probe(self, *arguments: str, under: tuple[str, ...] = ()) -> "SeatCommand":
        return self.begin(*under, self._python, "probe.py", *arguments)

    def probe(self, *arguments: str, under: tuple[str, ...] = ()) -> Any:
        return self.begin_probe(*arguments, under=under).finish().answer

    async def _listen(self, kernel: str) -> None:
        """Keep one connection to the kernel. A request on a new one is now and then lost."""
        loop = asyncio.get_running_loop()
        try:
            async with self.connect(f"api/kernels/{kernel}/channels") as channel:
                self._send.set_result(
                    lambda sent: asyncio.run_coroutine_threadsafe(channel.send_json(sent), loop)
                )
                async for frame in channel:
                    message = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {}
                    if message.get("msg_type") == "execute_reply":
                        self._replies.put(message)
        except (*UNREACHABLE, asyncio.TimeoutError):
            pass  # The next request says so.
        finally:
            if self._send.done():
                self._send = Future()
            self._send.set_exception(AchError("The connection to the seat's kernel has closed."))

    def _reply_to(self, request: str) -> Any:
        with contextlib.suppress(queue.Empty):
            while True:
                message = self._replies.get(timeout=ANSWER_SECONDS)
                if message["parent_header"]["msg_id"] == request:
                    return message["content"]
        raise AchError(f"The seat's kernel did not answer within {ANSWER_SECONDS} seconds.")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


class SeatCommand:
    """A command in a seat, as it was when it was last looked at."""

    def __init__(self, seat: TrialSeat, number: int) -> None:
        self._seat, self._number = seat, number
        self.status: int | None = None
        self.output = ""

    @property
    def answer(self) -> Any:
        """The value that the probe printed, or None if it has printed none yet."""
        told = re.search(f"{probe.MARK}(.*)\n", self.output)
        return told and json.loads(told[1])

    def look(self) -> "SeatCommand":
        self.status, self.output = self._seat.evaluate(f"look({self._number})")
        return self

    def wait(self, until: Callable[["SeatCommand"], object] = lambda job: False) -> "SeatCommand":
        """Wait for `until` to be true of the command, or for the command to end."""
        deadline = time.monotonic() + JOB_SECONDS
        while not until(self.look()) and self.status is None:
            if time.monotonic() > deadline:
                self.kill()
                raise self.error(f"It did not finish within {JOB_SECONDS} seconds.")
            time.sleep(0.2)
        return self

    def wait_for_answer(self) -> "SeatCommand":
        if self.wait(lambda job: job.answer is not None).status is not None:
            raise self.error(f"It ended early, with the status {self.status}.")
        return self

    def finish(self) -> "SeatCommand":
        if self.wait().status:
            raise self.error(f"It ended with the status {self.status}.")
        return self

    def kill(self) -> None:
        self._seat.evaluate(f"jobs[{self._number}].kill()")

    def error(self, message: str) -> AchError:
        return AchError(message, log=self.output.strip()[-SHOWN_CHARACTERS:])
