import asyncio
import socket

import pytest
from traitlets.config import Config

from ach_hub.backends.choice import choose_backend
from ach_hub.base.errors import AchError
from ach_hub.base.ports import lasting_port
from ach_hub.classroom.classroom import Classroom
from ach_hub.gpu.model import Gpu, Learner
from ach_hub.launch.model import choose, plan
from ach_hub.service.orphans import OrphanedSeats

from ..rigs.tutorials import TUTORIALS


@pytest.fixture
def classroom(tmp_path, monkeypatch):
    monkeypatch.setattr("ach_hub.gpu.pool.read_inventory", lambda: [Gpu("a", "L4")])
    return Classroom(config=Config({"State": {"folder": tmp_path}}))


def open_seat(classroom):
    choice = choose({}, TUTORIALS, {})
    return classroom.open_seat("ada", "", "token", choice, plan(choice, True, stale=False))


def lease(classroom, seat):
    assert asyncio.run(classroom.queue.lease(seat.id, Learner("ada"), seat.launch.need, print))


def test_a_lease_that_comes_after_its_start_was_cancelled_is_given_back(classroom):
    seat = open_seat(classroom)
    asyncio.run(classroom.vacate(seat))
    lease(classroom, seat)
    asyncio.run(classroom.sweep())
    assert classroom.pool.occupancy().cards[0].free == 1


def test_a_gpu_stays_leased_until_its_seat_is_really_cleared(classroom, monkeypatch):
    async def fail(seat_id):
        raise AchError("The engine is down.")

    seat = open_seat(classroom)
    lease(classroom, seat)
    with monkeypatch.context() as patch, pytest.raises(AchError):
        patch.setattr(classroom.host, "clear", fail)
        asyncio.run(classroom.vacate(seat))
    assert classroom.pool.occupancy().cards[0].free == 0
    asyncio.run(classroom.sweep())
    assert (classroom.pool.occupancy().cards[0].free, classroom.seats.all()) == (1, [])


def test_a_seat_that_cannot_be_cleared_holds_up_no_other(classroom, monkeypatch):
    async def clear(seat_id):
        if seat_id == stuck.id:
            raise AchError("Its node is down.")
        if seat_id == slow.id:
            await asyncio.Future()

    choice = choose({}, TUTORIALS, {})
    monkeypatch.setattr("ach_hub.classroom.classroom.CLEARING_PATIENCE", 2)
    slow, stuck, other = (
        classroom.open_seat(user, "", user, choice, plan(choice, True, stale=False))
        for user in ("al", "ada", "bo")
    )
    for seat in (slow, stuck, other):
        classroom.seats.start_closing(seat)
    monkeypatch.setattr(classroom.host, "clear", clear)
    with pytest.raises(AchError, match="node is down"):
        asyncio.run(classroom.sweep())
    assert {seat.user for seat in classroom.seats.all()} == {"al", "ada"}


def test_a_hub_keeps_to_the_back_end_that_its_servers_run_on(classroom):
    open_seat(classroom)
    backend, reason = choose_backend(Config(), classroom.state)
    assert backend == "local" and "servers still run on it" in reason
    with pytest.raises(AchError, match="still running on the local"):
        choose_backend(Config({"JupyterHub": {"spawner_class": "ach"}}), classroom.state)


def test_reading_the_config_beside_a_running_hub_changes_no_port(classroom):
    port = lasting_port(classroom.state, "hub", "127.0.0.1")
    with socket.create_server(("127.0.0.1", port)):
        with classroom.state.occupied_by("service"):
            assert lasting_port(classroom.state, "hub", "127.0.0.1") == port
        assert lasting_port(classroom.state, "hub", "127.0.0.1") != port


def test_the_database_is_private_in_any_folder(classroom, tmp_path):
    open_seat(classroom)
    assert (tmp_path / "ach.sqlite").stat().st_mode & 0o077 == 0


def test_a_seat_is_no_orphan_for_falling_between_two_pages_of_users(classroom, monkeypatch):
    async def call(method, *path, **options):
        page = {"items": [], "_pagination": {"next": None}}
        return {"servers": servers} if path == ("users", "ada") else page

    seat, orphans = open_seat(classroom), OrphanedSeats(lambda: classroom)
    monkeypatch.setattr("ach_hub.classroom.hub_api.call", call)
    for servers, left in (({"": {"state": {}}}, [seat]), ({}, [])):  # noqa: B007
        for _ in range(3):
            asyncio.run(orphans.clear())
        assert classroom.seats.all() == left
