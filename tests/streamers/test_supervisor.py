"""Streamers that misbehave in ways that are slow to bring about for real."""

import asyncio
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ach_hub.base.errors import AchError
from ach_hub.launch.streamers import Instance, Plan, Runner, StreamerRequest
from ach_hub.streamers.supervisor import MAX_DEATHS, Supervisor

PLAN = Plan(
    SimpleNamespace(id="seat"), "ncu", StreamerRequest("webrtc"), False, "image", "s3cret", 0
)


class Listener(Runner):
    """A streamer here is a socket that answers with `status`."""

    instance = server = None
    starts, status = 0, 200

    async def start(self, plan, progress):
        async def answer(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % self.status)
            writer.close()

        self.server, self.starts = await asyncio.start_server(answer, "127.0.0.1"), self.starts + 1
        port = self.server.sockets[0].getsockname()[1]
        self.instance = Instance(plan.key, time.time(), True, "127.0.0.1", port, 0, "/")

    async def find(self, seat_id, tool):
        return self.instance

    async def log_tail(self, seat_id, tool):
        return "WEB_PASSWORD=s3cret"

    async def stop(self, seat_id, tool):
        if self.server:
            self.server.close()
        self.instance = None


def supervisor(runner, timeout=30):
    return Supervisor(PLAN, runner, lambda: asyncio.sleep(0), timeout)


def test_one_that_keeps_dying_is_given_up_on():
    async def use_and_kill(kept, runner):
        while (await kept.use(PLAN, 30)).ready:
            runner.server.close()

    runner = Listener()
    with pytest.raises(AchError, match="keeps stopping") as error:
        asyncio.run(use_and_kill(supervisor(runner), runner))
    assert (runner.starts, runner.instance) == (MAX_DEATHS + 1, None)
    assert error.value.log == "WEB_PASSWORD=***"


def test_one_that_never_answers_is_removed_and_its_failure_kept_for_the_next_request():
    async def ask_twice(kept):
        assert (await kept.use(PLAN, 0.01)).step == "Starting Nsight Compute"
        await asyncio.sleep(1)
        await kept.use(PLAN, 30)

    runner = Listener()
    runner.status = 502
    with pytest.raises(AchError, match="did not come up"):
        asyncio.run(ask_twice(supervisor(runner, timeout=0.3)))
    assert (runner.starts, runner.instance) == (1, None)


def test_a_report_asked_for_during_the_start_is_the_one_that_is_shown():
    second = replace(PLAN, request=StreamerRequest("webrtc", "second.ncu-rep"))

    async def change_mind(kept):
        await kept.use(PLAN, 0.01)
        return await kept.use(second, 30)

    status = asyncio.run(change_mind(supervisor(Listener())))
    assert status.ready and status.instance.key == second.key != PLAN.key


def test_one_that_refuses_its_password_is_not_taken_for_ready():
    runner = Listener()
    runner.status = 401
    with pytest.raises(AchError, match="refuses the password"):
        asyncio.run(supervisor(runner).use(PLAN, 30))
    assert runner.instance is None
