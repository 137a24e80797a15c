"""Faults in random order while a room works. Then nothing is lost or left, and all go on."""

import os
import random
import socket
import time
from collections import Counter
from pathlib import Path

import pytest
import requests

from ach_hub.classroom.classroom import Classroom
from ach_hub.classroom.spare_store import PREFIX, owners_of_storage

from ..rigs.classes import Caller
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually
from .faults import FAULTS, Day, newcomer_walked_in
from .room import Learner

pytestmark = [pytest.mark.docker, pytest.mark.timeout(0)]

SEED = int(os.environ.get("ACH_SEED", 1))
COUNT = int(os.environ.get("ACH_FAULTS", 2 * len(FAULTS)))
NAMED = os.environ.get("ACH_FAULT_KINDS", "").split()
KINDS = [{each.__name__: each for each in FAULTS}[name] for name in NAMED] or FAULTS
SLOW, SECONDS_TO_RECOVER = 15, 240
ONE_EACH = ("ach_hub.service", "ach_hub.hub.culler", "configurable-http-proxy", "turnserver")


def complaints(day, learners, since):
    hub, api = day.hub, day.engine.client.api
    yield from (f"{x.name} can't save: {x.trouble}" for x in learners if x.saved_since < since)
    classroom = Classroom.published_in(hub.state)
    users = {seat.id: seat.user for seat in classroom.seats.all()}
    spares = [each.account for each in classroom.spares.all()]
    names = sorted([*(each.name for each in learners), *spares])
    active = hub.request("GET", "hub/api/users?state=active").json()
    seats = api.containers(all=True, filters={"label": "ach-hub.seat"})
    containers = [api.inspect_container(each) for each in seats]
    user_of = lambda x: users.get(x.get("Config", x)["Labels"]["ach-hub.seat"], "?")  # noqa: E731
    found = {
        "servers": [user["name"] for user in active],
        "containers": [user_of(each) for each in containers],
        "networks": [user_of(each) for each in api.networks() if each["Labels"]],
    }
    yield from (f"the {kind} are {x}" for kind, x in found.items() if sorted(x) != names)
    made = {x["Labels"].get("ach-hub.user", "") for x in api.volumes()["Volumes"] if x["Labels"]}
    made |= {user["name"] for user in hub.request("GET", "hub/api/users").json()}
    taken = owners_of_storage(classroom.classes.all())
    if left := {name for name in made if name.startswith(PREFIX)} - {*spares, *taken}:
        yield f"volumes or accounts are left of {left}"
    shims = len(names) + len(api.containers(filters={"label": "ach-hub.keeper"}))
    for word, count in [*((word, 1) for word in ONE_EACH), ("containerd-shim", shims)]:
        if len(running := day.processes(word)) != count:
            yield f"{word} runs as {running}"
    given = sorted(
        (uuid, user_of(each))
        for each in containers
        for request in each["HostConfig"]["DeviceRequests"] or ()
        for uuid in request["DeviceIDs"]
    )
    leased = sorted((uuid, user) for uuid, users in hub.holders().items() for user in users)
    if given != leased or len(leased) != len(names):
        yield f"the leases are {leased}, but containers have {given}"


def recover(day, regulars):
    """Returns the seconds that it took. Newcomers leave then, to make room for the next."""
    seconds = _until_all_is_well(day, [*regulars, *day.present])
    while day.present:
        (newcomer := day.present.pop()).leaving.set()
        newcomer.join()
        newcomer.server.stop()
    return seconds


def _until_all_is_well(day, learners):
    began = time.monotonic()
    while True:
        if day.hub.process.poll() is not None:
            day.hub.start()
        try:
            complaint = next(complaints(day, learners, began), None)
        except (requests.RequestException, TypeError) as error:
            complaint = repr(error)
        assert not {each.name: each.lost for each in learners if each.lost}
        if complaint is None:
            return time.monotonic() - began
        assert time.monotonic() < began + SECONDS_TO_RECOVER, complaint
        if time.monotonic() > began + SLOW:
            print(time.strftime("%X"), "Still:", complaint[:200], *day.unanswered(), flush=True)
        time.sleep(1)


@pytest.mark.parametrize(
    ("size", "count"),
    [
        pytest.param(3, len(FAULTS), marks=pytest.mark.slow),
        pytest.param(10, COUNT, marks=pytest.mark.faults),
    ],
)
def test_a_room_survives(small_disk, running_engine, repository, gpus, run_hub, size, count):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        stalled = f"127.0.0.1:{silent.getsockname()[1]}/waves:1"
        config = f"""{ANSWER_AT_ONCE}
c.Catalog.overrides = {{"*": {{"memory": "400m"}}, "waves": {{"image": "{stalled}"}}}}
c.DockerHost.pull_stall_timeout = 10
c.GpuPool.seats_per_gpu = 6
c.Reclaim.idle_timeout = 3600
c.Spawner.poll_interval = 5
c.Classes.max_spares = 2
"""
        hub = run_hub(repository, "docker", env=gpus, config=config)
        gpu_file, chance = Path(gpus["FAKE_NVML"]), random.Random(SEED)
        day = Day(hub, running_engine, repository, gpu_file, small_disk, chance)
        names = [f"learner{n}" for n in range(size)]
        class_ = Caller(hub).create("monday", roster=names[::2], roster_only=False)
        ways = [{"class": "monday"}, {"tutorial": "vectors"}]
        learners = [Learner(hub, name, ways[n % 2], SEED) for n, name in enumerate(names)]
        order = []
        while len(order) < count:
            order += chance.sample(KINDS, len(KINDS))
        for n in range(order[:count].count(newcomer_walked_in)):
            Caller(hub, f"newcomer{n}").join(class_)
            day.newcomers.append(Learner(hub, f"newcomer{n}", ways[0], SEED))
        eventually(lambda: Caller(hub)("GET", "/monday")["spares"] == 2, 120)
        try:
            for learner in learners:
                learner.start()
            recover(day, learners)
            recoveries = []
            for number, fault in enumerate(order[:count], 1):
                print(time.strftime("%X"), number, fault.__name__, flush=True)
                fault(day)
                time.sleep(chance.uniform(0, 2))
                if NAMED or number % len(KINDS) == 0 or number == count:
                    starts = hub.log.count("seconds to start")
                    recoveries.append(seconds := round(recover(day, learners)))
                    starts = hub.log.count("seconds to start") - starts
                    said = f"Recovered in {seconds} s, with {starts} servers started, at a load of"
                    print(time.strftime("%X"), said, f"{os.getloadavg()[0]:.1f}", flush=True)
            recover(day, learners)  # Each reads their last save back.
        finally:
            for learner in (*learners, *day.present):
                learner.leaving.set()
        taken = owners_of_storage(Classroom.published_in(hub.state).classes.all())
        assert len({*taken.values()}) == len(taken) >= 2
    print("Spares taken:", len(taken))
    print("Faults:", dict(Counter(fault.__name__ for fault in order[:count])))
    print("Acknowledged saves:", sum(len(each.acknowledged) for each in learners))
    print("Starts:", sum(each.starts for each in learners), "Seconds to recover:", recoveries)
    print(f"Slowest recovery: {max(recoveries)} s")
