"""Shares of GPU memory on a real hub, with real processes on the stand-ins for CUDA and NVML."""

import contextlib
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Board, Caller
from ..rigs.engine import container_of
from ..rigs.gpus import CARDS, jobs
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.kernels import Kernel
from ..rigs.needs import eventually

pytestmark = pytest.mark.sharing

GIB = 2**30
SHARED = f"{ANSWER_AT_ONCE}\nc.GpuPool.seats_per_gpu = 2\nc.Classes.instructors = ['tess']\n"
ARRAYS = {
    "cupy": "import cupy; array = lambda gib: cupy.empty(int(gib * 2**30), 'int8')",
    "torch": "import torch; array = lambda gib: torch.empty(int(gib * 2**30), 'int8', 'cuda')",
}
RAW = """import ctypes, sys, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
take = lambda gib: cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(gib << 30))
"""


def gpu_of(server):
    return eventually(lambda: server.get("ach/api/status")["gpus"])[0]


def holders_of(server):
    return [(each["name"], each["memory"] // GIB) for each in gpu_of(server)["holders"]]


def program(server, gib, name="hog.py", loop=False):
    """Starts a program that takes memory with no library to stop it, and returns its pid."""
    command = f"python {name}"
    command = f"while :; do {command}; done" if loop else f"exec {command}"
    return server.execute(
        f"open({name!r}, 'w').write({RAW + f'take({gib}); time.sleep(600)'!r})\n"
        f"import subprocess; print(subprocess.Popen(['sh', '-c', {command!r}], "
        "start_new_session=True, stderr=subprocess.DEVNULL).pid)"
    )


@pytest.mark.parametrize("library", ARRAYS)
def test_a_librarys_limit_follows_the_allowance(library, machine, repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=machine(1) + SHARED)
    ada = hub.server("ada").start()
    with contextlib.ExitStack() as stack:
        first, second = (Kernel(ada, "python3", stack) for _ in range(2))
        # She is alone, so she may borrow. What she then drops goes back to the card.
        assert first.run(f"{ARRAYS[library]}\nbig = array(20)") == ""
        eventually(lambda: "more than your share" in (gpu_of(ada)["warning"] or ""))
        first.run("del big")
        eventually(lambda: gpu_of(ada)["your_memory"] == 0)
        first.run("kept = array(7)")

        hub.server("bo").start()
        eventually(lambda: gpu_of(ada)["allowance"] == gpu_of(ada)["share"] == 23034 * 2**19)
        eventually(lambda: "may use 11.2 GiB of its memory. Delete" in first.run("array(5);"))
        assert first.run("array(3); print(type(kept).__name__)") == "Array"
        first.run("import cupy, torch; torch.cuda.empty_cache()")

        eventually(lambda: gpu_of(ada)["your_memory"] == 7 * GIB)
        refused = "other kernels and programs hold 7.0 GiB"
        eventually(lambda: refused in second.run(f"{ARRAYS[library]}\narray(5);"))
        script = f"{ARRAYS[library]}; array(5)"
        assert "Out of memory allocating" in second.run(f'!python -c "{script}"')

        holder = gpu_of(ada)["holders"][0]["id"]
        assert ada.request("DELETE", f"ach/api/gpu-holders/{holder}").ok
        assert second.run("more = array(5);") == ""  # At once, though the hub hasn't looked again.
        for gone in (holder, "1", "-1", "nonsense"):
            assert ada.request("DELETE", f"ach/api/gpu-holders/{gone}").status_code == 404
    assert "Ended process" not in hub.log


def test_an_unshared_card_has_no_limits(machine, repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=machine() + SHARED)
    show = "import os; print([x for x in os.environ if 'FRACTION' in x or 'MEMORY_LIMIT' in x])"
    assert hub.server("ada").start(exclusive=True).execute(show) == "[]"
    assert "CUPY_GPU_MEMORY_LIMIT" in hub.server("bo").start().execute(show)


@pytest.mark.parametrize("backend", ["local", "docker"], indirect=True)
def test_only_a_process_over_its_share_is_ended(backend, machine, repository, gpus, run_hub):
    hub = run_hub(repository, backend, env=gpus, config=machine(1) + SHARED)
    ada, bo = hub.server("ada").start(), hub.server("bo")
    program(ada, 2, "small.py")
    program(ada, 18)
    borrowing = [("python hog.py", 18), ("python small.py", 2)]
    eventually(lambda: holders_of(ada) == borrowing)

    # The service's next look is a later process's, and still nobody needs the room.
    jobs(gpus, (0, 1, 100, 0))
    eventually(lambda: gpu_of(ada)["memory_used"] == 20 * GIB + 100 * 2**20)
    assert holders_of(ada) == borrowing

    program(bo.start(), 2, "fair.py")
    eventually(lambda: holders_of(ada) == [("python small.py", 2)])
    # The list is the server's own. The warnings are the hub's, and follow some seconds later.
    eventually(lambda: "Your python hog.py was ended, because a classm" in gpu_of(ada)["warning"])
    eventually(lambda: holders_of(bo) == [("python fair.py", 2)])
    eventually(lambda: gpu_of(bo)["warning"] is None)
    assert "hog" not in json.dumps(gpu_of(bo))
    assert hub.log.count("Ended process") == 1

    jobs(gpus, (0, 1, 16 * 1024, 0))  # Nothing of a learner's is ended for a foreign program.
    eventually(lambda: "a program outside the class" in (gpu_of(bo)["warning"] or ""))
    assert hub.log.count("Ended process") == 1


def test_a_loop_that_keeps_filling_the_card_stops_its_server(machine, repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=machine(1) + SHARED)
    ada, bo = hub.server("ada").start(), hub.server("bo").start()
    program(ada, 20, loop=True)
    eventually(lambda: not ada.is_active, 120)
    assert "it keeps filling a GPU" in hub.log and bo.is_active


@pytest.mark.docker
@pytest.mark.parametrize("flag", "cr-")
def test_the_driver_caps_a_container_where_it_can(flag, engine, machine, repository, gpus, run_hub):
    hub = run_hub(repository, "docker", env=gpus, config=machine(1, flag) + SHARED)
    ada, caps = hub.server("ada").start(), Path(f"{gpus['FAKE_NVML']}.caps")
    has_limit = ada.execute("import os; print('CUPY_GPU_MEMORY_LIMIT' in os.environ)") == "True"
    assert has_limit == (flag != "c") == (not caps.exists())
    if flag != "c":
        return
    uuid, cgroup, soft, hard = caps.read_text().split()
    pid = container_of(engine, "ada").attrs["State"]["Pid"]
    assert str(pid) in Path(cgroup, "cgroup.procs").read_text().split()
    assert (uuid, soft, int(hard)) == (CARDS[0], "0", 23034 * 2**20)
    hub.server("bo").start()
    eventually(lambda: f"{cgroup} 0 {23034 * 2**19}" in caps.read_text())


@pytest.mark.browser
def test_the_learner_and_the_instructor_are_told(machine, repository, gpus, run_hub, learner):
    hub = run_hub(repository, "local", env=gpus, config=machine(1) + SHARED)
    Caller(hub, "tess").create("monday", roster=["ada", "bo"])
    ada, page = hub.server("ada").start(**{"class": "monday"}), learner.page
    learner.log_in(f"{hub.url}user/ada/lab", "ada")
    section = page.locator("#ach-gpus")
    expect(section).to_contain_text("Your share is 11.2 GiB · up to 22.5 until classmates come")

    learner.open("Adding vectors")
    learner.run("TODO", f"{ARRAYS['cupy']}\nkept = array(3)")
    expect(section.get_by_role("listitem")).to_contain_text(["3.0 GiB"])
    learner.open("Scaling")
    indicator = page.locator(".jp-Notebook-ExecutionIndicator:visible")
    expect(indicator).to_have_attribute("data-status", "idle")
    learner.run("", f"{RAW}take(15)")
    expect(section.get_by_role("listitem")).to_contain_text(["15.0 GiB", "3.0 GiB"])
    expect(section).to_contain_text("will be ended if a classmate needs it")
    page.get_by_role("tab", name="File Browser").click()
    learner.toasts.get_by_role("button", name="Show").click()
    expect(section).to_be_in_viewport()
    learner.photograph("gpu-borrowed")

    hub.server("bo").start(**{"class": "monday"})
    expect(section).to_contain_text("A kernel of yours was ended, because a classmate needed")
    page.get_by_role("dialog").get_by_role("button").last.click()  # Lab says that it has died.
    learner.photograph("gpu-ended")
    instructor = learner.classmate()
    instructor.log_in(f"{hub.url}services/ach/classes/monday", "tess")
    Board(instructor.page).shows(ada="Over GPU share: kernel ended at 18.0 GiB")
    instructor.photograph("gpu-ended-board")
    instructor.page.close()

    section.get_by_role("button", name="Free").click()
    expect(section.get_by_role("listitem")).to_have_count(0)
    eventually(lambda: gpu_of(ada)["your_memory"] == 0)
    learner.open("Adding vectors")
    learner.notebook.locator(".jp-CodeCell", has_text="TODO").locator(".cm-content").click()
    page.keyboard.press("Control+Enter")  # The notebook starts a new kernel by itself.
    expect(section.get_by_role("listitem")).to_contain_text(["3.0 GiB"])
