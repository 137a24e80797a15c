from dataclasses import replace

import pytest

from ach_hub.base.state import State
from ach_hub.classes.model import Class
from ach_hub.classes.store import ClassStore
from ach_hub.classroom.spare_store import SpareStore
from ach_hub.gpu.ledger import Ledger
from ach_hub.gpu.model import Learner, Lease, Need, Request
from ach_hub.launch.seats import Seats

from ..rigs.validation import LAUNCH


@pytest.mark.parametrize("blocked", [(), ["earlier"]])
def test_a_newcomer_passes_only_those_whom_the_spares_gpu_would_not_help(tmp_path, blocked):
    state, launch = State(folder=tmp_path), replace(LAUNCH, class_name="walk")
    seats, spares = Seats(state), SpareStore(state)
    ClassStore(state).create(class_ := Class("walk", "Walk", "r", "t", "", (), ()))
    spare = seats.open(spares.add(class_).account, "", "one", launch.as_spare())
    with state.transaction() as db:
        Ledger(db).grant([Lease(spare.id, spare.user, "GPU-1", "L4", False)])
        Ledger(db).enqueue(Request("earlier", "bo", Need(1), frozenset()))
    own = seats.open("ada", "", "two", launch)
    taken = spares.take(own, [spare], Learner("ada"), None, blocked)
    assert seats.of_learner("walk", "ada") == (taken or own)
    with state.transaction() as db:
        (lease,) = Ledger(db).held_by(spare.id)
    assert (lease.user, lease.is_spare) == (("ada", False) if blocked else (spare.user, True))
