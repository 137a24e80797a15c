import asyncio
import threading
from types import SimpleNamespace

import pytest

from ach_hub.backends.docker.images import Images, Pull
from ach_hub.backends.docker.refreshing import digest_from
from ach_hub.base.errors import AchError
from ach_hub.spawner.progress import Progress


def test_a_late_page_sees_every_step_once():
    async def follow():
        progress = Progress()
        for step in [(10, "One"), (5, "One"), (20, "One"), (15, "Two")]:
            progress.report(*step)
        events = progress.follow()
        return [await anext(events) for _ in range(3)]

    assert asyncio.run(follow()) == [
        {"progress": 10, "message": "One"},
        {"progress": 20},
        {"progress": 20, "message": "Two"},
    ]


def test_a_state_that_returns_is_told_again():
    async def follow():
        progress = Progress()
        for state in ("full", "full", "drained", "full", "done"):
            progress.report(4, state, queue=state)
        events = progress.follow()
        return [(await anext(events))["queue"] for _ in range(4)]

    assert asyncio.run(asyncio.wait_for(follow(), 60)) == ["full", "drained", "full", "done"]


def test_a_pull_counts_bytes_across_layers():
    pull = Pull()
    pull.hear({"id": "a", "status": "Downloading", "progressDetail": {"current": 50, "total": 300}})
    pull.hear({"id": "b", "status": "Downloading", "progressDetail": {"current": 1, "total": 100}})
    pull.hear({"id": "b", "status": "Pull complete", "progressDetail": {}})
    pull.hear({"id": "c", "status": "Already exists"})
    assert (pull.size, pull.downloaded, pull.fraction) == (400, 150, 250 / 800)


def test_a_report_that_repeats_is_no_sign_of_life():
    pull, event = Pull(), {"id": "a", "status": "Downloading", "progressDetail": {"current": 5}}
    pull.hear(event)
    heard = pull.heard
    pull.hear(event)
    assert pull.heard == heard


@pytest.mark.parametrize(
    ("image", "digest"),
    [
        ("r.invalid:5000/a:1", "r.invalid:5000/a@sha256:1"),
        ("docker.io/library/b:2", "b@sha256:1"),
        ("c", ""),
    ],
)
def test_a_pin_keeps_the_digest_that_can_be_pulled(image, digest):
    listed = ["ach-1-pinned@sha256:1", "b@sha256:1", "r.invalid:5000/a@sha256:1"]
    assert digest_from(image, listed) == digest


def test_a_silent_pull_fails_in_the_end():
    async def absent(*arguments):
        return None

    over = threading.Event()
    client = SimpleNamespace(pull=lambda *args, **kwargs: over.wait() and [])
    images = Images(SimpleNamespace(find=absent, client=client), stall_timeout=0.1)
    with pytest.raises(AchError, match="Nothing arrived"):
        asyncio.run(images.ensure("image:1"))
    over.set()
