"""When a scheduled run is due."""

from datetime import datetime

import pytest

from ach_hub.validation.schedule import Schedule


@pytest.mark.parametrize(
    ("text", "now", "due"),
    [
        ("3:00", "2026-12-24 03:00", "2026-12-24 03:00"),
        ("03:00", "2026-12-24 02:59", None),
        ("03:00", "2026-12-24 08:55", None),
        ("Mon, Thursday 23:30", "2026-12-25 00:10", "2026-12-24 23:30"),
        ("mon 03:00", "2026-12-24 03:00", None),
    ],
)
def test_a_schedule_is_due_for_an_hour(text, now, due):
    slot = Schedule.read(text).due(datetime.fromisoformat(now))
    assert slot == (due and datetime.fromisoformat(due))
