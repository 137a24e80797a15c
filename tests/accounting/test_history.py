"""The times of leases, as the real pool and database record them."""

import csv
import io
import sqlite3
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from backports import tarfile
from traitlets import TraitError
from traitlets.config import Config

from ach_hub.accounting.budgets import Budget
from ach_hub.accounting.history import LeaseHistory, LeaseRecord
from ach_hub.accounting.report import leases_csv, weekly_csv, weekly_use
from ach_hub.accounting.settings import GpuHours
from ach_hub.accounting.weeks import Week
from ach_hub.base.state import State
from ach_hub.catalog.model import Limits
from ach_hub.classroom.budget_fit import check_budgets
from ach_hub.classroom.classroom import Classroom
from ach_hub.gpu.model import Learner, Need
from ach_hub.launch.model import Launch
from ach_hub.service.operator.budget_watch import BudgetWatch

from ..rigs.classes import CLASS

HOUR, GIB = 3600, 2**30
LAUNCH = Launch("t", "r", "t", "", None, "", Limits(), {}, 1, False, None, False)
PARIS = ZoneInfo("Europe/Paris")


@pytest.fixture
def classroom(tmp_path):
    c = Config()
    c.State.folder = str(tmp_path)
    c.GpuPool.gpus = [{"uuid": f"GPU-{name * 4}", "memory": "80G"} for name in "abcd"]
    c.GpuPool.seats_per_gpu = 4
    return Classroom(config=c)


def lease(classroom, user, need=None, hours_ago=0, **launch):
    """Give a new seat its GPUs, as if that had been some hours ago."""
    seat = classroom.seats.open(user, "", user, replace(LAUNCH, **launch))
    classroom.pool.request(seat.id, Learner(user), need or Need())
    classroom.lease_history.note_fractions(classroom.pool.advance().cards)
    query = "UPDATE lease_history SET began = began - ? WHERE holder = ?"
    classroom.state.execute(query, hours_ago * HOUR, seat.id)
    return seat


def hours(classroom, kind):
    found = classroom.lease_history.hours_since(0, kind)
    return {name: round(each, 1) for name, each in found.items()}


def test_a_lease_counts_for_its_part_of_the_slots_or_of_the_memory(classroom):
    lease(classroom, "whole", Need(2, exclusive=True), 4, class_name="c")
    lease(classroom, "large", Need(memory=40 * GIB), 4, class_name="c")
    lease(classroom, "small", Need(memory=GIB), 4)
    lease(classroom, "plain", Need(), 4)
    lease(classroom, "ach-validation-1", Need(), 4, run=1)
    expected = {"whole": 8, "large": 2, "small": 1, "plain": 1, "(validation)": 1}
    assert hours(classroom, "learner") == expected
    assert hours(classroom, "class") == {"c": 10, "(self-study)": 2, "(validation)": 1}


def test_a_release_closes_the_record_for_good(classroom):
    history, seat = classroom.lease_history, lease(classroom, "ada", hours_ago=4)
    lease(classroom, "bo", hours_ago=4)
    classroom.pool.release(seat.id)
    history.extend(time.time() + 4 * HOUR, across_gaps=True)
    assert [record.user for record in history.open()] == ["bo"]
    assert hours(classroom, "learner") == {"ada": 1, "bo": 2}


def test_time_with_the_hub_down_counts_only_for_a_server_that_outlived_it(classroom):
    dead, _ = (lease(classroom, user, hours_ago=44) for user in ("dead", "alive"))
    classroom.state.execute("UPDATE lease_history SET until = until - ?", 40 * HOUR)
    classroom.lease_history.extend(time.time(), across_gaps=False)
    classroom.pool.release(dead.id)
    assert hours(classroom, "learner") == {"dead": 1, "alive": 1}
    classroom.lease_history.extend(time.time(), across_gaps=True)
    assert hours(classroom, "learner") == {"dead": 1, "alive": 11}


def test_an_erased_class_frees_its_name_and_its_learners_keep_their_hours(classroom):
    classroom.classes.create(CLASS)
    classroom.budgets.set(Budget("class", "c", 1, "total"))
    classroom.pool.release(lease(classroom, "ada", hours_ago=4, class_name="c").id)
    assert "class's budget is spent: 1 of 1" in classroom.budgets.refusal("bo", "c", time.time())
    classroom.classes.erase("c")
    assert hours(classroom, "class") == {"(erased classes)": 1}
    assert hours(classroom, "learner") == {"ada": 1}
    assert classroom.budgets.all() == []


def test_a_weekly_budget_is_renewed_and_an_own_budget_beats_the_default(classroom):
    budgets, now = classroom.budgets, time.time()
    classroom.pool.release(lease(classroom, "ada", hours_ago=4).id)
    assert budgets.refusal("ada", "", now) is None
    classroom.gpu_hours.per_learner = 1e-9
    assert "renewed on Monday at 00:00, UTC time" in budgets.refusal("ada", "", now)
    assert budgets.refusal("bo", "", now) is None
    assert budgets.refusal("ada", "", next_week := now + 8 * 24 * HOUR) is None
    budgets.set(Budget("learner", "ada", 0.5, "total"))
    assert "your budget is spent: 1 of 0.5 GPU-hours. " in budgets.refusal("ada", "", next_week)
    budgets.set(Budget("learner", "ada", None))
    assert budgets.refusal("ada", "", now) is None


def test_a_lease_of_the_last_release_counts_from_the_upgrade(tmp_path):
    with (
        zipfile.ZipFile(Path(__file__).parents[1] / "last_release/backup.zip") as archive,
        tarfile.open(fileobj=archive.open("state.tar"), mode="r|") as tar,
    ):
        tar.extractall(tmp_path, filter="fully_trusted")
    with closing(sqlite3.connect(tmp_path / "ach.sqlite")) as db, db:
        db.execute("DELETE FROM leases")
        db.execute("INSERT INTO leases SELECT id, user, 'GPU-aaaa', 'L4', 0, '[]' FROM seats")
    before = time.time() - 1
    (record,) = LeaseHistory(State(folder=tmp_path)).open()
    assert (record.user, record.class_name, record.uuid) == ("ada", "monday", "GPU-aaaa")
    assert record.began > before


def record(began, until, user="ada"):
    times = (datetime.fromisoformat(x).replace(tzinfo=PARIS).timestamp() for x in (began, until))
    return LeaseRecord("", user, "c", "GPU-aaaa", "L4", 0.5, *times, False)


def test_a_lease_is_divided_at_the_local_midnight_between_weeks():
    first = Week.of(date(2026, 3, 25), PARIS)  # The clocks go forward on its Sunday.
    records = [record("2026-03-22 20:00", "2026-03-30 04:00")]
    rows = weekly_use(records, first, first.shifted(1))
    assert [(str(x.monday), x.hours) for x in rows] == [("2026-03-23", 167 / 2), ("2026-03-30", 2)]
    in_utc = Week.of(date(2026, 3, 30), timezone.utc)
    assert [x.hours for x in weekly_use(records, in_utc, in_utc)] == [1]


def test_a_name_stays_text_in_a_spreadsheet():
    records = [record("2026-03-23 10:00", "2026-03-23 12:00", user="=1+1;@é")]
    week = Week.of(date(2026, 3, 23), PARIS)
    files = weekly_csv(weekly_use(records, week, week)), leases_csv(records, PARIS)
    weekly, leases = (next(csv.DictReader(io.StringIO(x.decode("utf-8-sig")))) for x in files)
    assert weekly == {
        "week": "2026-03-23",
        "class": "c",
        "learner": "'=1+1;'@é",
        "gpu_hours": "1.0",
    }
    assert (leases["learner"], leases["ended"]) == ("'=1+1;'@é", "2026-03-23T12:00:00+01:00")


@pytest.mark.parametrize("name", ["Paris", "Europe", "../etc", ""])
def test_a_wrong_time_zone_is_refused_with_an_example(name):
    with pytest.raises(TraitError, match="like Europe/Paris"):
        GpuHours(time_zone=name)


def test_a_warning_is_counted_from_when_the_server_is_up(classroom):
    seat, watch, now = lease(classroom, "ada"), BudgetWatch(lambda: classroom), time.time()
    classroom.budgets.set(Budget("learner", "ada", 0))

    def stops_in(seconds_later):
        watch._endings = watch._judge(classroom, now + seconds_later)[2]
        return round(watch._endings[seat.id].at - now - seconds_later)

    assert [stops_in(0), stops_in(800)] == [900, 900]  # Its image is still being fetched.
    classroom.seats.offer(seat, "a" * 40)  # Outside a class, this is all that shows it is up.
    assert stops_in(900) == 800


def test_a_class_fits_only_within_its_budgets(classroom):
    def check(when=None):
        cards, now = classroom.pool.occupancy().cards, when or time.time()
        found = check_budgets(classroom.budgets, "c", ["ada", "bo"], 8, cards, Need(), now)
        return [(each.fits, each.room, each.message) for each in found]

    assert check() == []
    classroom.budgets.set(Budget("class", "c", 5))
    used = "The class has used 0 of 5 GPU-hours for this week."
    assert check() == [(True, 8, f"{used} With 8 learners, the rest lasts 2.5 hours.")]
    classroom.pool.release(lease(classroom, "ada", hours_ago=24, class_name="c").id)
    classroom.gpu_hours.per_learner = 1e-9
    classroom.budgets.set(Budget("class", "c", 1e-9))
    (_, room, whole), (fits, _, own) = check()
    assert room == 0 and "only without a GPU" in whole
    assert not fits and own.endswith("refused a GPU: ada. Ask the operator for more hours.")
    assert all(fits for fits, *_ in check(time.time() + 8 * 24 * HOUR))
