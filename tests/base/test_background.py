import asyncio

from ach_hub.base.background import SharedWork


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
