"""When a budget or the longest session stops a server."""

import math
from dataclasses import replace
from datetime import date, timezone

from ach_hub.accounting.budgets import Balance
from ach_hub.accounting.endings import low_balance_notice, next_ending
from ach_hub.accounting.weeks import Week
from ach_hub.classes.model import Preparation
from ach_hub.service.operator.budget_watch import session_begins

from ..rigs.classes import CLASS

WEEK = Week.of(date(2026, 3, 23), timezone.utc)
NOW, WARNING = WEEK.begins + 86400, 900


def balance(used, gpus=1, period="week"):
    return Balance("learner", "ada", 10, period, used, gpus)


def ending(*balances, before=None, session_ends=math.inf, now=NOW):
    return next_ending(before, balances, session_ends, now, WEEK, WARNING)


def test_the_warning_begins_sooner_the_more_gpus_draw_on_a_budget():
    assert ending() is None
    assert ending(balance(9.5)) is None
    assert ending(balance(9.5, gpus=2)).at == NOW + WARNING


def test_a_budget_that_is_cut_still_gives_a_full_warning_which_does_not_creep():
    first = ending(balance(12))
    later = ending(balance(12.2), before=first, now=NOW + 840)
    assert first.at == later.at == NOW + WARNING
    assert (
        "in 15 minutes, because your budget of GPU-hours is spent" in first.notice(NOW)["message"]
    )
    assert later.notice(NOW + 840)["id"] != first.notice(NOW)["id"]


def test_more_hours_or_a_new_week_lift_the_warning():
    assert ending(replace(balance(12), hours=20), before=ending(balance(12))) is None
    assert ending(balance(9.9), now=WEEK.ends - 60) is None
    assert ending(balance(9.9, period="total"), now=WEEK.ends - 60).reason == "budget"


def test_the_first_limit_to_be_reached_is_the_one_named():
    assert ending(balance(9.9), session_ends=NOW + 60).reason == "session"
    assert ending(balance(9.9), session_ends=NOW + 600).reason == "budget"


def test_a_prepared_seats_session_begins_with_the_class():
    prepared = replace(CLASS, preparations=(Preparation(at=100, begins=500),))
    assert [session_begins(leased, prepared) for leased in (50, 200, 600)] == [50, 500, 600]


def test_a_learner_hears_early_of_a_low_budget():
    assert low_balance_notice(balance(8)) is None
    assert "9.25 of 10 GPU-hours for this week" in low_balance_notice(balance(9.25))["message"]
