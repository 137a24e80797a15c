import asyncio
import logging
from types import SimpleNamespace

import pytest

from ach_hub.spawner.stuck_servers import StuckServerMonitor

from ..rigs.needs import eventually

PROXY_IS_AWAY = """
from ach_hub.hub.proxy import HubProxy
async def refuse(*arguments):
    raise ConnectionRefusedError
HubProxy.delete_user = refuse
"""
PROXY_IS_SLOW = """
import asyncio
from ach_hub.hub.proxy import HubProxy
async def linger(*arguments):
    await asyncio.sleep(2)
HubProxy.delete_user = linger
"""


@pytest.mark.slow
def test_a_server_that_dies_while_the_proxy_is_away_is_still_cleared(repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=PROXY_IS_AWAY)
    ada, bo = (hub.server(name).start(tutorial="vectors") for name in ("ada", "bo"))
    ada.begin("import os, time; time.sleep(1); os.kill(os.getppid(), 9)")
    eventually(lambda: not ada.is_active, 90)
    assert "lost track of ada" in hub.log and "lost track of bo" not in hub.log
    assert [*hub.holders().values()] == [["bo"]] and bo.is_active
    assert ada.start(tutorial="vectors").execute("print(1)") == "1"


@pytest.mark.slow
def test_a_start_waits_until_a_dead_server_has_been_cleared_up(repository, run_hub):
    hub = run_hub(repository, "local", config=PROXY_IS_SLOW)
    ada = hub.server("ada").start()
    ada.begin("import os, time; time.sleep(1); os.kill(os.getppid(), 9)")
    eventually(lambda: "User ada server stopped" in hub.log)
    assert ada.start().execute("print(1)") == "1"
    assert hub.log.count("Creating oauth client jupyterhub-user-ada") == 2


class Dropped:
    is_dropped, name, log = True, "", logging.getLogger()

    def __init__(self):
        self.asked = asyncio.Event()
        self.user = SimpleNamespace(name="ada", stop=self.hang)

    async def hang(self, name):
        self.asked.set()
        await asyncio.Future()


def test_a_stop_that_hangs_holds_up_no_other(monkeypatch):
    async def one_after_the_other(monitor):
        for spawner in (spawners := [Dropped(), Dropped()]):
            monitor.watch(spawner)
            await asyncio.wait_for(spawner.asked.wait(), 10)
        return [each.asked.is_set() for each in spawners]

    monkeypatch.setattr("ach_hub.spawner.stuck_servers.PAUSE", 0.001)
    assert asyncio.run(one_after_the_other(StuckServerMonitor())) == [True, True]
