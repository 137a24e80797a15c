"""What Slurm prints, in 22.05 and as the documentation and source of 26.11 have it."""

import pytest

from ach_hub.backends.slurm import reasons
from ach_hub.backends.slurm.cluster import Reservation, read_partitions, read_reservations
from ach_hub.backends.slurm.gres import Device, Gres, assigned
from ach_hub.backends.slurm.queue import Job, Snapshot
from ach_hub.backends.slurm.records import Submission

SEAT = "0123456789ab"


def submission(**fields):
    return Submission(SEAT, "ada", "", "", "", "", **fields)


def waiting(reason, start=None, state="PENDING"):
    return Job(1, "ada", state, start, None, "n/a", SEAT, reason)


def test_the_queue_is_read_whatever_its_reasons_and_comments_hold():
    snapshot = Snapshot(
        text=f"7|ada|RUNNING|100|200|gpu-01|{SEAT}|None\n"
        f"8|bo@example.edu|PENDING|N/A|NONE|n/a|{SEAT}|ReqNodeNotAvail, UnavailableNodes:n[1|2]\n"
        "9|eve|PENDING|Unknown|N/A|n/a|      (null)|Priority\n"
    )
    assert snapshot.jobs[7] == Job(7, "ada", "RUNNING", 100, 200, "gpu-01", SEAT, "None")
    assert (snapshot.jobs[8].start, snapshot.jobs[8].reason[-6:]) == (None, "n[1|2]")
    assert (snapshot.jobs[9].seat, snapshot.jobs[9].reason) == ("", "Priority")


def test_another_users_job_is_never_taken_for_a_seats():
    snapshot = Snapshot(5, 5, f"7|eve|RUNNING|1|2|evil|{SEAT}|None\n")
    assert snapshot.job_of(submission()) is snapshot.job_of(submission(id=7)) is None
    assert snapshot.has_lost(submission(id=7, submitted=4))
    assert not snapshot.has_lost(submission(id=7, submitted=6))


def test_a_job_whose_id_was_never_heard_is_found_by_its_seat():
    snapshot = Snapshot(5, 5, f"7|ada|PENDING|1|2|n/a|{SEAT}|None\n")
    assert snapshot.job_of(submission()).id == 7 and not Snapshot(5, 5).has_lost(submission())


def test_partitions_and_reservations_are_read():
    partitions = read_partitions(
        "gpu*|1-12:00:00|a1|10.0.0.1|gpu:a100:4(S:0-1)\n"
        "gpu*|1-12:00:00|a2|a2|(null)\n"
        "short|30:00|a1|10.0.0.1|gpu:4\n"
        "long|infinite|a1|10.0.0.1|gpu:4\n"
    )
    assert [(x.is_default, x.longest, len(x.nodes)) for x in partitions.values()] == [
        (True, 36 * 3600, 2),
        (False, 1800, 1),
        (False, None, 1),
    ]
    assert read_reservations("No reservations in the system\n") == {}
    line = "ReservationName=ws StartTime=10 EndTime=20 PartitionName={} Comment=EndTime=99\n"
    assert read_reservations(line.format("(null)")) == {"ws": Reservation(10, 20, None)}
    assert read_reservations(line.format("gpu"))["ws"].partition == "gpu"


@pytest.mark.parametrize(
    ("setting", "gpus", "exclusive", "asked"),
    [
        ("gpu", 2, False, "gpu:2"),
        ("gpu:1g.10gb", 1, False, "gpu:1g.10gb:1"),
        ("shard", 1, False, "shard:1"),
        ("shard:a100:2", 1, False, "shard:a100:2"),
        ("shard:2", 1, True, "gpu:1"),
        ("shard:a100", 2, False, "gpu:a100:2"),
    ],
)
def test_what_a_job_asks_for(setting, gpus, exclusive, asked):
    assert str(Gres.of_setting(setting).for_job(gpus, exclusive)) == asked


@pytest.mark.parametrize(
    ("job", "node", "devices"),
    [
        ("gpu:a100:3(IDX:0-1,3)", "gpu:a100:4(S:0-1)", [Device(n, "a100") for n in (0, 1, 3)]),
        ("gpu:1(IDX:2)", "gpu:h100:4", [Device(2, "h100")]),
        ("gpu:1g.10gb:1(IDX:5)", "gpu:3g.40gb:1,gpu:1g.10gb:7", [Device(5, "1g.10gb")]),
        ("shard:2(IDX:1)", "gpu:a100:2,shard:a100:8", [Device(1, "a100", 0.5)]),
        ("shard:1(0/4,1/4)", "gpu:l4:2(S:0),shard:l4:8(S:0)", [Device(1, "l4", 0.25)]),
        ("gpu:(null):1(IDX:N/A)", "gpu:2", [Device(None, "")]),
        ("", "gpu:2", []),
    ],
)
def test_what_a_job_was_given(job, node, devices):
    details = f"JobId=1\n   JOB_GRES=x\n     Nodes=n1 CPU_IDs=0-1 Mem=8192 GRES={job}\n"
    assert assigned(details, node) == devices


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("Priority", "Other jobs are ahead"),
        ("Resources", "your job is next"),
        ("Reservation", "has not begun"),
        ("QOSMaxJobsPerUserLimit", "of your jobs"),
        ("QOSMaxGRESPerUser", "of your jobs"),
        ("AssocGrpGRES", "as much of the cluster"),
        ("AssocGrpCPURunMinutesLimit", "as much of the cluster"),
        ("MaxGRESPerAccount", "as much of the cluster"),
        ("ReqNodeNotAvail, Reserved for maintenance", "close for maintenance"),
        ("Nodes required for job are DOWN, DRAINED or reserved for jobs in", "out of service"),
        ("JobHeldAdmin", "on hold"),
        ("SomethingNew", "in the cluster's queue. (Slurm: SomethingNew)"),
    ],
)
def test_a_wait_that_can_end_is_explained(reason, words):
    assert words in reasons.why_waiting(waiting(reason), 0)
    assert reasons.why_never(waiting(reason)) is None


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("PartitionTimeLimit", "more time"),
        ("QOSMaxWallDurationPerJobLimit", "more time"),
        ("AssocMaxGRESPerJob", "more than the cluster allows one job"),
        ("QOSMaxCpuPerNode", "more than the cluster allows one job"),
        ("QOSMinGRES", "less than"),
        ("AssocGrpBillingMinutes", "used up"),
        ("QOSGrpCPUMinutesLimit", "used up"),
        ("AccountNotAllowed", "Its account"),
        ("Job's QOS not permitted to use this partition (gpu allows a not b)", "Its quality"),
        ("uid 7 not in group permitted to use this partition (gpu). groups allowed: x", "closed"),
        ("user env retrieval failed requeued held", "given up"),
        ("Reservation ws is invalid", "reservation is over"),
        ("ReservationDeleted", "reservation is over"),
        ("Reservation ws was deleted", "reservation is over"),
    ],
)
def test_a_wait_that_cannot_end_is_an_error(reason, words):
    error = reasons.why_never(waiting(reason))
    assert words in error.message and reason in error.log


@pytest.mark.parametrize(
    ("start", "words"),
    [(30, "within a minute"), (601, "11 minutes"), (9000, "3 hours"), (400_000, "5 days")],
)
def test_an_estimate_is_given_from_now(start, words):
    assert reasons.why_waiting(waiting("Priority", 1000 + start), 1000).endswith(f"{words}.")


@pytest.mark.parametrize(
    ("said", "words", "status"),
    [
        ("Invalid account or account/partition combination specified", "account cs101,", 400),
        ("QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates accounting/QOS", "as many", 400),
        ("QOSMaxGRESPerJob\nsbatch: error: Job violates accounting/QOS policy", "one job", 400),
        ("Requested reservation is invalid", "reservation ws, which is over", 400),
        ("Access denied to requested reservation", "may not use the reservation ws", 400),
        ("Invalid qos specification", "may not use the default quality of service", 400),
        ("Requested node configuration is not available", "No node of the partition gpu", 400),
        ("Socket timed out on send/recv operation", "doesn't answer", 503),
        ("The site's {filter} says no", "Show this to the operator", 400),
    ],
)
def test_a_refusal_says_which_it_is(said, words, status):
    names = {"partition": "gpu", "account": "cs101", "reservation": "ws", "qos": None}
    error = reasons.refusal(f"sbatch: error: {said}", names)
    assert (words in error.message, error.status, said in error.log) == (True, status, True)
