"""Several hubs on one machine."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.gpu.model import Learner, Need
from ach_hub.gpu.pool import GpuPool

from ..rigs.gpus import ONE_GPU
from ..rigs.hub import ANSWER_AT_ONCE, waiting
from ..rigs.needs import eventually, missing

GPUS = [{"uuid": f"GPU-{letter}"} for letter in "abc"]
# It leases as another user, and holds on until its input closes.
OTHER_USER = """
import os, sys
from tests.gpu.test_claims import lease, pool_in
os.umask(0o077), os.setgid(65534), os.setuid(65534)
print(lease(pool_in(sys.argv[1], claims_folder=sys.argv[2]), "theirs"), flush=True)
sys.stdin.read()
"""


def pool_in(folder, **settings):
    return GpuPool(State(folder=folder), gpus=GPUS, **settings)


def lease(pool, holder):
    pool.request(holder, Learner("ada"), Need())
    return "".join(each.uuid[-1] for each in pool.advance().held_by(holder))


def test_hubs_that_ask_at_once_get_different_gpus(tmp_path):
    pools = [pool_in(tmp_path / str(number), seats_per_gpu=4) for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        leased = [*threads.map(lease, pools, "x" * 8)]
    assert Counter(leased) == {"a": 1, "b": 1, "c": 1, "": 5}
    pools[leased.index("b")].release("x")
    assert [each.uuid for each in pools[leased.index("")].advance().held_by("x")] == ["GPU-b"]


def test_a_throwaway_hub_lends_what_was_leased_for_it(tmp_path):
    hub = pool_in(tmp_path / "hub")
    assert lease(hub, "run") == "a"
    assert lease(pool_in(tmp_path / "throwaway", lender=hub.name), "seat") == "a"
    hub.release("run")
    assert lease(pool_in(tmp_path / "other"), "seat") == "b"


def test_another_users_claim_counts_until_its_process_is_killed(tmp_path):
    if os.geteuid():
        missing("only root can become another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as shared:
        os.chmod(shared, 0o777)
        ours = pool_in(tmp_path, claims_folder=f"{shared}/claims")
        assert lease(ours, "first") == "a"
        command = [sys.executable, "-c", OTHER_USER, f"{shared}/state", f"{shared}/claims"]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], **options) as theirs:
            assert theirs.stdout.readline() == "b\n"
            assert (lease(ours, "second"), lease(ours, "third")) == ("c", "")
            theirs.kill()
        assert [each.uuid for each in ours.advance().held_by("third")] == ["GPU-b"]


def test_what_is_no_claim_is_passed_over(tmp_path):
    (folder := tmp_path / "claims").mkdir()
    (folder / "torn.json").write_text('{"claims": [')
    (folder / "folder.json").mkdir()
    os.mkfifo(folder / "pipe.json")
    assert lease(pool_in(tmp_path / "hub", claims_folder=str(folder)), "seat") == "a"


def test_no_gpu_is_lent_that_cannot_be_claimed(tmp_path):
    pool = pool_in(tmp_path / "hub", claims_folder=str(tmp_path / "no/such"))
    with pytest.raises(AchError, match="Can't tell other hubs"):
        lease(pool, "seat")
    assert not pool.held_by("seat")
    pool.release("seat")


@pytest.mark.parametrize(
    "backend",
    ["local", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow])],
    indirect=True,
)
@pytest.mark.slow
def test_a_learner_waits_for_a_gpu_that_a_killed_hubs_server_holds(
    backend, repository, gpus, run_hub
):
    Path(gpus["FAKE_NVML"]).write_text(ONE_GPU)
    first = run_hub(repository, backend, env=gpus)
    first.server("ada").start()
    first.kill()
    second = run_hub(repository, backend, env=gpus, config=ANSWER_AT_ONCE)
    bo = second.server("bo")
    bo.ask_to_start()
    assert eventually(lambda: waiting(second)) == ["bo"]
    (card,) = second.pool()["unavailable"]
    assert (card["state"], card["detail"]) == ("taken", f"by the hub in {first.state}")
    first.run("down", "--state-dir", first.state)
    assert bo.progress()[-1]["ready"] and second.holders() == {"GPU-aaaa": ["bo"]}
