import asyncio
import logging
import threading

from ach_hub.base import background
from ach_hub.base.background import SharedWork, in_thread, repeat
from ach_hub.base.errors import AchError


def test_slow_work_in_threads_holds_up_no_other_and_idle_threads_serve_again():
    async def run():
        gate = threading.Barrier(101, timeout=30)
        await asyncio.gather(*(in_thread(gate.wait) for _ in range(101)))
        before = {*threading.enumerate()}
        await asyncio.sleep(0.1)
        assert await in_thread(threading.current_thread) in before

    asyncio.run(run())


def test_no_work_is_lost_to_a_thread_that_is_just_ending(monkeypatch):
    async def run():
        for number in range(500):
            assert await asyncio.wait_for(in_thread(int, number), 30) == number
        return await in_thread(threading.current_thread)

    monkeypatch.setattr(background, "IDLE_SECONDS", 0.00005)
    (thread := asyncio.run(run())).join(30)
    assert not thread.is_alive()


def test_work_that_has_just_ended_is_begun_anew():
    """Joined again and again, it would freeze the hub."""

    async def run():
        work, ending = SharedWork(), asyncio.get_running_loop().create_future()
        first = asyncio.create_task(work.join("key", lambda: ending))
        await asyncio.sleep(0)
        ending.set_result("old")
        assert await work.join("key", lambda: asyncio.sleep(0, "new")) == "new"
        assert await first == "old"

    asyncio.run(run())


def test_a_repeated_job_outlives_its_failures_and_logs_each_once(caplog):
    async def run():
        failures = [AchError("down"), AchError("down"), None, AchError("down"), KeyError("bug")]
        finished = asyncio.Event()

        async def job():
            if not failures:
                finished.set()
            elif failure := failures.pop(0):
                raise failure

        task = asyncio.create_task(repeat("Sweeping", job, lambda: 0, logging.getLogger("jobs")))
        await finished.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(run())
    logged = [(record.message, bool(record.exc_info)) for record in caplog.records]
    assert logged == [("Sweeping failed: down", False)] * 2 + [("Sweeping failed: 'bug'", True)]
