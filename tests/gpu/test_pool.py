import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from traitlets import TraitError

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.gpu.model import Learner, Need, Outage
from ach_hub.gpu.pool import GpuPool

GPUS = [
    {"uuid": "GPU-a", "memory": "24g"},
    {"uuid": "GPU-b", "memory": "24g"},
    {"uuid": "GPU-c", "memory": "80g", "compute_capability": "9.0"},
    {"uuid": "MIG-d0", "card": "GPU-d"},
    {"uuid": "MIG-e0", "card": "GPU-e"},
]
UUIDS = st.sampled_from([gpu["uuid"] for gpu in GPUS])
LEARNERS = [Learner("ada"), Learner("bo"), Learner("cy"), Learner("di", frozenset({"staff"}))]
NEEDS = st.builds(Need, st.integers(1, 3), st.booleans(), st.sampled_from([0, 0, 40 * 2**30]))


def test_simultaneous_requests_never_overfill_a_gpu(tmp_path):
    def take(number):
        pool = GpuPool(State(folder=tmp_path), gpus=GPUS[:3], seats_per_gpu=2)
        pool.request(str(number), Learner("ada"), Need())
        return "".join(lease.uuid[-1] for lease in pool.advance().held_by(str(number)))

    with ThreadPoolExecutor(20) as threads:
        assert Counter(threads.map(take, range(20))) == {"a": 2, "b": 2, "c": 2, "": 14}


def test_the_cap_counts_all_of_a_users_servers_and_those_that_wait(tmp_path):
    pool = GpuPool(State(folder=tmp_path), gpus=GPUS[:1], max_per_user=2)
    for holder in ("first", "second"):
        pool.request(holder, Learner("ada"), Need())
        pool.advance()
    with pytest.raises(AchError, match="hold or await 2 GPUs"):
        pool.request("third", Learner("ada"), Need())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"exclude": ["0"]}, "takes UUIDs"),
        ({"gpus": [{"name": "L4"}]}, r'gpus\[0\]: It needs a "uuid"'),
        ({"gpus": GPUS[:1] * 2}, "listed twice"),
        ({"gpus": [{"uuid": "GPU-a", "ram": 1}]}, "no key 'ram'"),
        ({"gpus": [{"uuid": "GPU-a", "compute_capability": 89}]}, "like 8.9"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, cause):
    with pytest.raises((AchError, TraitError), match=cause):
        GpuPool(State(folder=tmp_path), **settings)


class ADayOfThePool(RuleBasedStateMachine):
    """Every step opens the pool anew, as a restarted hub or a command would."""

    @initialize(seats=st.integers(1, 3), reserved=st.integers(0, 2))
    def begin(self, seats, reserved):
        self.folder = tempfile.TemporaryDirectory()
        self.settings = {
            "seats_per_gpu": seats,
            "reserved_seats": {"staff": reserved},
            "exclude": ["GPU-e"],
            "max_per_user": 4,
            "claims_folder": f"{self.folder.name}/claims",
        }
        self.lost, self.drained, self.wanted, self.made = set(), set(), {}, 0

    @property
    def pool(self):
        present = [gpu for gpu in GPUS if gpu["uuid"] not in self.lost]
        return GpuPool(State(folder=self.folder.name), gpus=present, **self.settings)

    @rule(learner=st.sampled_from(LEARNERS), need=NEEDS)
    def ask(self, learner, need):
        pool, self.made = self.pool, self.made + 1
        if not pool.refusal(pool.occupancy().cards, need, learner):
            try:
                pool.request(str(self.made), learner, need)
                self.wanted[str(self.made)] = need
            except AchError as error:
                assert error.status == 409
        self.advance()

    @precondition(lambda self: self.wanted)
    @rule(data=st.data())
    def leave(self, data):
        holder = data.draw(st.sampled_from(list(self.wanted)))
        self.pool.release(holder)
        del self.wanted[holder]

    @rule()
    def advance(self):
        before = {lease for card in self.pool.occupancy().cards for lease in card.leases}
        after = {lease for card in self.pool.advance().cards for lease in card.leases}
        assert before <= after
        assert not {lease.uuid for lease in after - before} & {*self.lost, *self.drained, "MIG-e0"}

    @rule(uuid=UUIDS)
    def lose_or_find(self, uuid):
        self.lost ^= {uuid}

    @rule(uuid=UUIDS)
    def drain_or_restore(self, uuid):
        self.drained ^= {uuid}
        if uuid in self.drained:
            self.pool.take_out(uuid, Outage("drained"))
        else:
            self.pool.bring_back(uuid)

    @invariant()
    def no_card_is_over_its_seats_and_no_lease_leaks(self):
        occupancy = self.pool.occupancy()
        assert all(card.taken <= card.slots for card in occupancy.cards)
        leases = [lease for card in occupancy.cards for lease in card.leases]
        assert max(Counter(lease.user for lease in leases).values(), default=0) <= 4
        waiting = {request.holder for request in occupancy.queue}
        assert waiting <= self.wanted.keys()
        assert Counter(holder for holder, _ in {(x.holder, x.uuid) for x in leases}) == {
            holder: need.count for holder, need in self.wanted.items() if holder not in waiting
        }

    def teardown(self):
        """With every card back, all who wait are served, however many small requests follow."""
        self.lost.clear()
        for uuid in self.drained:
            self.pool.bring_back(uuid)
        occupancy = self.pool.occupancy()
        for each in occupancy.queue:  # As a spawner does. A lost card's kind was unknown.
            if self.pool.refusal(occupancy.cards, each.need, Learner(each.user, each.groups)):
                self.pool.release(each.holder)
        for turn in range(3 * len(self.wanted) + 20):
            self.pool.request(f"late{turn}", Learner(f"late{turn}"), Need())
            occupancy = self.pool.advance()
            if not any(request.holder in self.wanted for request in occupancy.queue):
                break
            with self.pool.state.transaction() as db:
                (longest,) = db.execute("SELECT holder FROM leases ORDER BY rowid").fetchone()
            self.pool.release(longest)
        else:
            pytest.fail(f"Starved: {occupancy.queue[0]}")
        self.folder.cleanup()


TestADayOfThePool = ADayOfThePool.TestCase
TestADayOfThePool.settings = settings(
    max_examples=40, stateful_step_count=30, phases=[Phase.generate]
)
