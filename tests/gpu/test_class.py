"""A class on a real hub, through the real pynvml."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs import two_tabs
from ..rigs.browser import Learner
from ..rigs.classes import Board, Caller
from ..rigs.command import finished
from ..rigs.engine import container_of, seats_containers
from ..rigs.gpus import ONE_GPU, jobs
from ..rigs.hub import ANSWER_AT_ONCE, Server, waiting
from ..rigs.needs import eventually
from ..rigs.repository import LESSON


def gpu_of(server):
    return next(iter(server.get("ach/api/status")["gpus"]), {})


def server_pid(server):
    return int(server.execute("import os; print(os.getppid())"))


def assert_all_hear_of_a_drained_card(hub, learner):
    """While the learner waits for the only one."""
    cause, queue = "No suitable GPU is in service (1 drained).", learner.page.locator("#ach-queue")
    Caller(hub, "tess").create("monday", roster=["cy"])
    _, warnings = finished("gpus", "drain", "GPU-a", "--state-dir", hub.state, env=hub.env)
    assert f"{cause} These wait until that changes: ahead, ada." in warnings
    expect(queue.get_by_role("alert")).to_contain_text(cause)
    expect(queue.get_by_text("starts by itself")).to_be_hidden()
    learner.photograph("drained")
    assert [each["obstacle"] for each in hub.pool()["queue"]] == [cause] * 2
    eventually(lambda: "GPU-aaaa is drained" in hub.log and "that changes: ahead" in hub.log)

    instructor, cy = learner.classmate(), hub.server("cy")
    instructor.log_in(f"{hub.url}hub/spawn", "tess")
    expect(instructor.page.locator("#ach-form")).to_contain_text(cause)
    instructor.photograph("drained-form")
    instructor.page.goto(f"{hub.url}services/ach/classes/monday")
    expect(instructor.page.locator("#ach-trouble")).to_contain_text(cause)
    cy.ask_to_start(**{"class": "monday"})
    Board(instructor.page).shows(cy=cause)
    instructor.photograph("drained-board")
    cy.stop()

    hub.run("gpus", "restore", "GPU-a", "--state-dir", hub.state)
    expect(queue.get_by_text("starts by itself")).to_be_visible()
    expect(instructor.page.locator("#ach-trouble")).to_be_hidden()
    instructor.page.close()


@pytest.mark.browser
@pytest.mark.slow
def test_a_learner_waits_leaves_goes_on_and_shares(repository, gpus, run_hub, learner):
    Path(gpus["FAKE_NVML"]).write_text(ONE_GPU)
    config = f"""{ANSWER_AT_ONCE}
c.GpuPool.seats_per_gpu = 2
c.Catalog.overrides = {{"waves": {{"compute_capability": 10.0}}}}
c.Spawner.consecutive_failure_limit = 1
c.Classes.instructors = ["tess"]
"""
    hub, page = (
        run_hub(repository, "local", env=gpus, config=config, base_url="/class/"),
        learner.page,
    )
    whole, ahead = hub.server("whole").start(exclusive=True), hub.server("ahead")
    ahead.ask_to_start()
    assert "capability 10.0, and the hub has none" in hub.server("x").failure(tutorial="waves")
    learner.log_in(f"{hub.url}hub/spawn", "ada")
    expect(page.locator(".card", has_text="waves")).to_contain_text(
        "none like that (it has NVIDIA L4)"
    )
    expect(page.locator("#ach-form")).to_contain_text("You can wait in the queue, behind 1 other")
    learner.photograph("full")

    place = page.locator("#ach-queue:visible #ach-place")
    learner.start("Vectors", "Back & Forth")
    expect(place).to_have_text("2")
    learner.photograph("queue")
    page.get_by_role("button", name="Leave the queue").click()
    expect(page.locator("#ach-form")).to_be_visible()
    assert waiting(hub) == ["ahead"]
    learner.start("Vectors", "Back & Forth")
    page.get_by_role("button", name="Go on without a GPU").click()
    learner.sees_heading("Back & Forth")
    expect(learner.panel).to_contain_text("You started without a GPU")

    hub.server("ada").stop()
    page.goto(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=backwards")
    expect(place).to_have_text("2")
    second = Learner(page.context.new_page())
    second.page.goto(page.url)
    assert_all_hear_of_a_drained_card(hub, learner)
    whole.stop()
    learner.sees_heading("Back & Forth")
    expect(second.panel).to_contain_text("Back & Forth")
    second.page.close()
    two_tabs.assert_two_tabs_log_in(hub, "ada", "user/ada/lab")
    two_tabs.assert_both_tabs_can_act(hub, "tess")
    two_tabs.assert_unfinished_logins_leave_few_cookies(hub)
    assert hub.holders() == {"GPU-aaaa": ["ahead", "ada"]}
    jobs(gpus, (0, server_pid(hub.server("ada")), 8192, 70), (0, 1, 1024, 5))
    expect(learner.panel).to_contain_text("9.0 of 22.5 GiB in use, 8.0 by you")
    expect(learner.panel).to_contain_text("75% busy · 2 learners share it")
    expect(learner.panel).to_contain_text("Your share is 10.7 GiB")
    learner.photograph("sharing")


@pytest.mark.slow
@pytest.mark.docker
def test_nine_at_once_on_eight_seats_with_the_hub_killed(engine, repository, gpus, run_hub):
    Path(gpus["FAKE_NVML"]).write_text("".join(ONE_GPU.replace("aaaa", name) for name in "abcd"))
    hub = run_hub(
        repository, "docker", env=gpus, config=f"{ANSWER_AT_ONCE}\nc.GpuPool.seats_per_gpu = 2"
    )
    everyone = {f"learner{n}": hub.server(f"learner{n}") for n in range(9)}

    def start_the_rest():
        with ThreadPoolExecutor(9) as threads:
            list(
                threads.map(Server.ask_to_start, [s for s in everyone.values() if not s.is_active])
            )

    def granted():
        """What the engine was really asked for."""
        by_gpu = {}
        for each in engine.containers.list(ignore_removed=True, filters={"label": "ach-hub.seat"}):
            (uuid,) = each.attrs["HostConfig"]["DeviceRequests"][0]["DeviceIDs"]
            by_gpu.setdefault(uuid, set()).add(each.labels["ach-hub.user"])
        return by_gpu

    def books_balance():
        return granted() == {uuid: set(users) for uuid, users in hub.holders().items()}

    start_the_rest()
    eventually(lambda: len(granted()) > 1)
    hub.kill()
    hub.start()
    eventually(lambda: books_balance() and not waiting(hub))

    start_the_rest()
    (last,) = eventually(lambda: waiting(hub))
    seated = [server for name, server in everyone.items() if name != last]
    assert all(server.progress()[-1].get("ready") for server in seated)
    assert [len(users) for users in granted().values()] == [2] * 4 and books_balance()
    seated[0].stop()
    events = everyone[last].progress()
    assert (
        events[-1].get("ready") and [e["queue"]["place"] for e in events if "queue" in e][-1] == 1
    )
    assert [len(users) for users in granted().values()] == [2] * 4 and books_balance()


@pytest.mark.docker
@pytest.mark.slow
def test_the_pool_follows_what_really_happens(engine, repository, gpus, run_hub):
    cards = Path(gpus["FAKE_NVML"])
    healthy = cards.read_text() + ONE_GPU.replace("aaaa", "cccc")
    cards.write_text(healthy)
    config = f"""{ANSWER_AT_ONCE}
c.JupyterHub.load_groups = {{"staff": {{"users": ["bo"]}}}}
c.GpuPool.exclude, c.GpuPool.reserved_seats = ["GPU-cccc"], {{"staff": 1}}
c.Spawner.start_timeout = 40
"""
    hub = run_hub(repository, "docker", env=gpus, config=config)
    ada, bo, cy = (hub.server(name) for name in ("ada", "bo", "cy"))
    ada.start()
    cy.ask_to_start()
    asked = time.monotonic()
    bo.start()
    assert (hub.holders(), waiting(hub)) == ({"GPU-aaaa": ["ada"], "GPU-bbbb": ["bo"]}, ["cy"])

    pid = container_of(engine, "ada").top()["Processes"][-1][1]
    jobs(gpus, (0, pid, 2048, 0), (0, 1, 1024, 0))
    eventually(lambda: gpu_of(ada).get("your_memory") == 2**31)
    assert "ada (2.0 of 21.5)" in hub.run("gpus", "--state-dir", hub.state)

    event = Path(f"{cards}.xid")
    for line_and_xid in ("0 31", "1 79"):  # A learner's bad pointer; a card that is failing.
        event.write_text(line_and_xid)
        eventually(lambda: not event.exists())
    eventually(lambda: "reported a fault" in (gpu_of(bo)["warning"] or ""))
    assert gpu_of(ada)["warning"] is None
    cards.write_text(healthy.replace(" - ", " l ", 1))
    eventually(lambda: "can't reach your GPU" in (gpu_of(ada)["warning"] or ""))
    cards.write_text(healthy)

    assert "Still on it: ada" in hub.run("gpus", "drain", "GPU-a", "--state-dir", hub.state)
    container_of(engine, "ada").remove(force=True)
    jobs(gpus, (0, 1, 1024, 0))
    eventually(lambda: not ada.is_active)
    time.sleep(max(3, asked + 42 - time.monotonic()))  # Past the start's time-out.
    out = {gpu["uuid"]: (gpu["state"], gpu["holders"]) for gpu in hub.pool()["unavailable"]}
    assert out == {
        "GPU-aaaa": ("drained", []),
        "GPU-bbbb": ("faulty", ["bo"]),
        "GPU-cccc": ("excluded", []),
    }
    metrics = hub.request("GET", "hub/metrics").text
    for line in (
        "ach_queue_length 1.0",
        'ach_gpu_seats_taken{name="NVIDIA L4",uuid="GPU-bbbb"} 1.0',
        'ach_start_phase_seconds_count{phase="server"} 2.0',
        'ach_syncs_total{result="failed"} 0.0',
        'ach_streamers{tool="nsys"} 0.0',
    ):
        assert line in metrics
    hub.run("gpus", "restore", "GPU-aaaa", "--state-dir", hub.state)
    assert cy.progress()[-1].get("ready") and hub.holders() == {"GPU-aaaa": ["cy"]}

    ada.ask_to_start()
    eventually(lambda: waiting(hub))
    hub.kill()
    (hub.state / "jupyterhub.sqlite").unlink()
    hub.start()
    eventually(lambda: not seats_containers(engine, all=True), 90)
    assert eventually(lambda: not hub.holders()) and waiting(hub) == []


@pytest.mark.browser
@pytest.mark.slow
def test_an_idle_server_is_warned_and_stopped_but_a_working_one_is_not(
    repository, gpus, run_hub, learner
):
    timeout = 20
    config = f"{ANSWER_AT_ONCE}\nc.Reclaim.idle_timeout = {timeout}"
    hub, page = run_hub(repository, "local", env=gpus, config=config), learner.page
    job = hub.server("job").start()
    jobs(gpus, (0, server_pid(job), 100, 50))
    cell = hub.server("cell").start(gpus=0)
    cell.begin("import time; time.sleep(999)")
    quiet = hub.server("quiet").start(gpus=0)
    quiet.shell("setsid sh -c 'while :; do :; done' >/dev/null 2>&1 &")

    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=backwards", "ada")
    ada = hub.server("ada")
    learner.sees_heading("Back & Forth")
    learner.open("Adding")
    learner.type_in("TODO", "unsaved = 1")
    lesson = Path(ada.session["workspace"], LESSON)
    jobs(gpus, (0, server_pid(job), 100, 50), (1, server_pid(ada), 100, 0))
    warning = page.locator(".jp-toast-message", has_text="Your server is idle")
    expect(warning).to_be_visible()
    page.get_by_role("button", name="Keep working").click()
    clicked = time.monotonic()
    expect(warning).to_be_hidden()
    expect(warning).to_be_visible()
    learner.photograph("idle")
    eventually(lambda: not ada.is_active)
    assert time.monotonic() > clicked + timeout
    expect(learner.dialog).to_contain_text("It was idle for too long")
    assert "unsaved = 1" in lesson.read_text()
    assert job.is_active and cell.is_active and quiet.is_active
