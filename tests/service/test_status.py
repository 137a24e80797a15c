"""What keeps one service able to answer a thousand servers."""

import asyncio
import resource
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from ach_hub.base.errors import AchError
from ach_hub.server.activity import Activity
from ach_hub.service.status import pause_for


@pytest.mark.parametrize(("seats", "seconds"), [(1, 3), (180, 3), (900, 15), (10_000, 30)])
def test_servers_ask_less_often_when_there_are_many(seats, seconds):
    assert pause_for(seats) == seconds


def activity_asking(asked, pause, is_full=False):
    idle = {"timeout": 0}

    def ask(method, route, body, watched):
        asked.append(route)
        if is_full and method == "POST":
            raise AchError("The disk is full.")
        constant = {"gpus": [], "idle": idle, "seconds_since_job": None, "pause": pause}
        return constant | {"notices": [len(asked)]}

    app = SimpleNamespace(
        kernel_manager=SimpleNamespace(list_kernels=list),
        web_app=SimpleNamespace(last_activity=lambda: datetime.now(timezone.utc)),
    )
    seat = {"idle": idle, "validation": False}
    return Activity(app, SimpleNamespace(seat=seat, hub=SimpleNamespace(ask=ask)))


@pytest.mark.parametrize(
    ("pause", "expected"),
    [(60, ["status", "progress", "status"]), (0, ["status"] * 3 + ["progress"] + ["status"] * 3)],
)
def test_a_server_keeps_an_answer_as_long_as_it_is_told_unless_its_learner_acts(pause, expected):
    asked = []

    async def run():
        activity = activity_asking(asked, pause)
        await activity.status()
        await activity.status()
        assert (await activity.report_progress({}))["notices"] == [len(asked)]
        await activity.status(fresh=True)

    asyncio.run(run())
    assert asked == expected


def test_a_report_that_fails_does_not_count_as_an_answer():
    async def run():
        activity = activity_asking([], 60, is_full=True)
        with pytest.raises(AchError):
            await activity.report_progress({})
        return (await activity.status())["notices"]

    assert asyncio.run(run()) == [2]


def test_the_service_may_open_more_files_than_the_hub_began_with(repository, run_hub):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 4096))"
    (service,) = run_hub(repository, "local", config=limit).descendants("ach_hub.service")
    assert service.rlimit(resource.RLIMIT_NOFILE) == (4096, 4096)
