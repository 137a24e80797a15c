"""The operator's page, in Chromium, on a real hub with the real pynvml and real processes."""

import csv
import math
import random
import time
import uuid
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ach_hub.base.state import State

from ..rigs.classes import Caller
from ..rigs.gpus import MIG, ONE_GPU, jobs
from ..rigs.needs import eventually
from ..rigs.operator import ADMIN, OperatorPage, operator_api

pytestmark = [pytest.mark.sharing, pytest.mark.browser]

MARKUP = "<img src=x onerror=alert(1)>"
# Starts take real seats and leases, and then wait, so that eighty fit on a small machine.
STARTS_THAT_WAIT = """
import asyncio
from ach_hub.backends.local.spawner import LocalTutorialSpawner
async def wait(spawner):
    await asyncio.Event().wait()
LocalTutorialSpawner.prepare = wait
"""
CLASSES = {"cuda-101": 38, "hpc-lab": 22, "deep-learning": 12}
NAMES = """ada bo chen dara emil fatima goran hana ivo jun kemal lena mateo nia omar priya
quinn rosa sami tove uma viktor wen xenia yusuf zoe"""


def test_an_operator_watches_drains_restores_and_reports(
    repository, gpus, run_hub, learner, program_on_gpu
):
    Path(gpus["FAKE_NVML"]).write_text(ONE_GPU)
    config = f"{ADMIN}c.GpuPool.seats_per_gpu = 4\nc.GpuHours.learners_in_metrics = 1"
    hub = run_hub(repository, "local", env=gpus, config=config, base_url="/class/")
    Caller(hub).create("monday", roster=["=ada"])
    ada = hub.server("=ada").start(**{"class": "monday"})
    operator = OperatorPage(learner, hub)
    page, card = operator.page, operator.card("GPU-aaaa")
    own, other = int(ada.execute("import os; print(os.getppid())")), program_on_gpu(MARKUP)
    jobs(gpus, (0, own, 2048, 30), (0, other, 1024, 20))
    expect(card.get_by_role("row", name="=ada")).to_contain_text("monday2.0 of 5.4")
    expect(card).to_contain_text(f"Not ours: {other} {MARKUP} 3600")
    expect(card).to_contain_text("3.0 of 22.5 GiB50% load")
    expect(operator["findings"]).to_contain_text("engine: warning", timeout=180_000)
    expect(operator["passed"]).to_contain_text("1 in the pool, with 4 slots")
    expect(operator["storage"]).to_contain_text("GiB free")

    operator.button("Drain GPU-aaaa").focus()
    page.keyboard.press("Enter")
    expect(operator.dialog).to_contain_text("Nobody is stopped: 1 learner")
    page.keyboard.type(f"Fan {MARKUP}\n")
    expect(card).to_contain_text(f"Fan {MARKUP}")
    expect(operator.button("Restore GPU-aaaa")).to_be_focused()
    assert hub.pool()["unavailable"][0]["state"] == "drained"
    assert "root drained GPU-aaaa" in hub.log
    (bo := hub.server("bo")).ask_to_start()
    expect(operator["waiting"]).to_contain_text("bo for 1 GPUNo suitable GPU is in service")
    expect(operator["attention"]).to_contain_text("It holds up 1 learner.")
    expect(operator["findings"]).to_contain_text("GPU-aaaa is drained", timeout=180_000)
    operator.photograph("operator-drained")
    operator.button("Restore GPU-aaaa").click()
    operator.confirm()
    assert bo.progress()[-1].get("ready")
    expect(card.get_by_role("row", name="bo")).to_contain_text("self-study")
    expect(operator["attention"]).to_be_hidden()
    bo.stop()

    def peak():
        samples = operator_api(hub, "GET", "/samples?hours=1")["gpus"].get("GPU-aaaa", [])
        return max(((x["memory"], x["foreign"]) for x in samples), default=None)

    eventually(lambda: peak() == (3 * 2**30, 2**30))
    hub.kill()
    jobs(gpus)
    expect(operator["trouble"]).to_contain_text("This page is not live")
    hub.start()
    expect(operator["trouble"]).to_be_hidden()
    operator["hours"].select_option("1")
    expect(card).to_contain_text("peak 3.0 GiB")
    expect(card).to_contain_text("0.0 of 22.5 GiB")

    with page.expect_download() as download:
        page.get_by_role("link", name="Leases as CSV").click()
    rows = [*csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())]
    assert [(x["class"], x["learner"], x["fraction"], bool(x["ended"])) for x in rows] == [
        ("monday", "'=ada", "0.25", False),
        ("(self-study)", "bo", "0.25", True),
    ]
    metrics = hub.request("GET", "hub/metrics").text
    for series in (
        'ach_gpu_hours_total{class="monday"} 0.0',
        'ach_class_gpu_hours_this_week{class="(self-study)"} 0.0',
        'ach_learner_gpu_hours_this_week{learner="=ada"} 0.0',
    ):
        assert series in metrics
    assert 'learner="bo"' not in metrics

    other = learner.classmate()
    other.log_in(f"{hub.url}hub/home", "bo")
    expect(other.page.get_by_role("link", name="Classes")).to_be_visible()
    expect(other.page.get_by_role("link", name="Operator")).to_have_count(0)
    other.page.goto(page.url)
    expect(other.page.locator("main")).to_contain_text("This is for the hub's admins.")
    assert not operator.errors


def test_the_page_makes_sense_with_no_gpu_with_mig_and_with_counted_gpus(
    repository, gpus, run_hub, learner
):
    cards = Path(gpus["FAKE_NVML"])
    cards.write_text("")
    hub = run_hub(repository, "local", env=gpus, config=ADMIN)
    operator = OperatorPage(learner, hub)
    expect(operator["gpus"]).to_contain_text("This hub has no GPU")
    expect(operator["findings"]).to_contain_text("There is no NVIDIA GPU", timeout=180_000)
    expect(operator["usage"]).to_be_hidden()
    operator.photograph("operator-no-gpu")

    cards.write_text(MIG)
    operator.button("Check again").click()
    expect(operator["passed"]).to_contain_text("3 in the pool", timeout=180_000)
    expect(operator.card("MIG-b003")).to_contain_text("A100 MIG 3g.40gb on GPU-bbbb")
    expect(operator.card("MIG-b003")).not_to_contain_text("load")
    assert operator_api(hub, "POST", "/gpus/GPU-bbbb/drain")["state"] == "drained"
    operator.button("Restore MIG-b000").click()
    operator.photograph("operator-mig")
    operator.dialog.locator("[name=accept]").click()
    operator.button("Restore them all").click()
    expect(operator["tiles"]).to_contain_text("3 of 3")

    cards.write_text(ONE_GPU.replace(" - ", " l "))
    expect(operator["trouble"]).to_contain_text("The hub's NVIDIA driver doesn't work")

    hub.halt()
    slots = [
        {"uuid": f"GPU-slot-{n}", "card": f"GPU-slot-{n}", "memory": "80G"} for n in range(1, 7)
    ]
    with open(hub.folder / "config.py", "a") as config:  # as the Kubernetes back end sets it
        config.write(f"\nc.GpuPool.gpus = {slots}\n{STARTS_THAT_WAIT}")
    hub.start().server("ada").ask_to_start()
    expect(operator["gpus"]).to_contain_text("The hub can't measure these GPUs")
    expect(operator.card("GPU-slot-1")).to_contain_text("adaself-study80.0")
    expect(operator["gpus"].get_by_role("img")).to_have_count(0)
    operator.photograph("operator-counted")
    assert not operator.errors


def test_a_lent_card_is_followed_until_it_is_back(repository, gpus, run_hub, learner, tmp_path):
    Path(gpus["FAKE_NVML"]).write_text(ONE_GPU)
    (status := tmp_path / "status").write_text("0")
    hook = ["/bin/sh", "-c", f'echo "It says no."; exit $(/bin/cat {status})', "hook"]
    lending = f"c.Lending.cards, c.Lending.hook, c.Lending.spare_slots = ['GPU-aaaa'], {hook}, 0"
    hub = run_hub(repository, "local", env=gpus, config=ADMIN + STARTS_THAT_WAIT + lending)
    operator = OperatorPage(learner, hub)
    card = operator.card("GPU-aaaa")
    expect(card).to_contain_text("Batch jobs have it until learners need it.", timeout=200_000)
    status.write_text("75")
    hub.server("ada").ask_to_start()
    expect(card).to_contain_text("It has been asked back from batch jobs, by")
    expect(operator["waiting"]).to_contain_text("within 5 minutes")
    status.write_text("1")
    expect(operator["attention"]).to_contain_text("It says no.")
    operator.photograph("operator-lent")
    status.write_text("0")
    expect(card.get_by_role("row", name="ada")).to_be_visible()
    expect(operator["attention"]).to_be_hidden()
    assert not operator.errors


def add_a_past(state, uuids, members, dice):
    """Write eleven weeks of leases and six hours of samples, as a term would leave them."""
    now, gib = time.time(), 2**30
    with state.transaction() as db:
        for week in range(11):
            for user, name in members.items():
                if week < {"deep-learning": 5, "hpc-lab": 8}.get(name, 11):
                    until = now - week * 7 * 86400 - 3 * 3600
                    began = until - dice.uniform(2, 16 - week) * 3600
                    db.execute(
                        "INSERT INTO lease_history VALUES (NULL,'',?,?,?,'',0,0,0.1,?,?,0)",
                        [user, name or "(self-study)", dice.choice(uuids), began, until],
                    )
        for n, gpu in enumerate(uuids):
            for age in range(1, 720):
                arrived = min(1, max(0, (430 - 30 * n - age) / 60))
                foreign = 62 * gib if n > 4 and age > 470 else 20 * gib * (n == 2 and age < 200)
                memory = foreign + arrived * (34 + 7 * math.sin(age / 37 + n)) * gib
                load = 92 if foreign > 30 * gib else arrived * (50 + 22 * math.sin(age / 14 + n))
                load = min(100, load * dice.uniform(0.7, 1.3))
                row = [gpu, (int(now) // 30 - age) * 30, int(memory), foreign, load]
                db.execute("INSERT OR REPLACE INTO gpu_samples VALUES (?, ?, ?, ?, ?)", row)


def test_eight_cards_and_eighty_learners(repository, gpus, run_hub, learner, program_on_gpu):
    """With ACH_SCREENSHOTS, this also takes the picture in the manual."""
    dice = random.Random(1)
    uuids = [f"GPU-{uuid.UUID(int=dice.getrandbits(128))}" for _ in range(8)]
    lines = (f"{each} -1 0 81559 0 0 - NVIDIA H100 80GB HBM3\n" for each in uuids)
    Path(gpus["FAKE_NVML"]).write_text("".join(lines))
    research = (2, program_on_gpu("python train.py"), 20480, 25)
    jobs(gpus, research)
    config = f"{ADMIN}{STARTS_THAT_WAIT}c.GpuPool.seats_per_gpu = 10\nc.GpuHours.per_learner = 4"
    hub = run_hub(repository, "local", env=gpus, config=config)
    names = dice.sample([f"{name}.{initial}" for name in NAMES.split() for initial in "kmst"], 80)
    places = [name for name, size in CLASSES.items() for _ in range(size)] + [None] * 8
    members = dict(zip(names, places, strict=True))
    for name in CLASSES:
        Caller(hub).create(name, roster=[user for user in names if members[user] == name])
    for user in dice.sample(names, 80):
        hub.server(user).ask_to_start(**{"class": members[user]} if members[user] else {})

    def everyone_is_seated_or_waiting():
        shown = operator_api(hub, "GET")
        return len(shown["queue"]) + sum(len(gpu["holders"]) for gpu in shown["gpus"]) == 80

    eventually(everyone_is_seated_or_waiting, 180)
    state = State(folder=hub.state)
    work = [
        (
            uuids.index(gpu),
            program_on_gpu("kernel", seat),
            dice.randrange(500, 6500),
            dice.randrange(11),
        )
        for seat, gpu in state.read("SELECT holder, uuid FROM leases")
    ]
    jobs(gpus, research, (*work[0][:2], 11000, 9), *work[1:])
    add_a_past(state, uuids, members, dice)
    operator_api(hub, "POST", f"/gpus/{uuids[7]}/drain", reason="Fan is replaced on Friday")
    operator_api(hub, "PUT", "/budgets/class/cuda-101", hours=600, period="total")

    learner.page.set_viewport_size({"width": 1600, "height": 1000})
    operator = OperatorPage(learner, hub)
    expect(operator["cards"].get_by_title("Over their share")).to_have_count(1)
    expect(operator["cards"].get_by_text("Owner unknown")).to_have_count(0)
    expect(operator["waiting"].get_by_role("listitem")).to_have_count(80 - len(work))
    expect(operator["by-learner"].get_by_role("row")).to_have_count(80)
    expect(operator["by-class"].get_by_role("row", name="cuda-101")).to_contain_text(
        "of 600 in all"
    )
    expect(operator["checks"]).to_contain_text("ach-hub doctor ran at", timeout=180_000)
    operator.photograph("operator")

    operator["by-week"].get_by_role("button").nth(3).press("Enter")
    expect(operator["by-class"].get_by_role("row")).to_contain_text(["cuda-101", "self-study"])
    operator["class"].select_option("cuda-101")
    expect(operator["by-learner"].get_by_role("row")).to_have_count(CLASSES["cuda-101"])
    operator["search"].fill(names[0].upper())
    expect(operator["by-learner"].get_by_role("row")).to_contain_text([names[0]])
    assert not operator.errors
