"""Shares of memory on this machine's own GPU, with the real libraries. It changes no setting.

It needs one card that nothing else is using, and skips each library that is not installed.
"""

import contextlib
import importlib.util
import time

import pytest

from ach_hub.gpu.inventory import read_inventory

from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.kernels import Kernel
from ..rigs.needs import eventually

pytestmark = pytest.mark.gpu

ARRAYS = {
    "cupy": "import cupy; array = lambda size: cupy.zeros(int(size), 'int8')",
    "torch": "import torch; array = lambda n: torch.zeros(int(n), dtype=torch.int8, device='cuda')",
    "jax": "import jax; array = lambda size: jax.numpy.zeros((int(size) >> 20, 2**20), 'int8')",
}
RAW = "from cupy.cuda.runtime import malloc"  # cudaMalloc, which no pool limits


@pytest.fixture
def hub(repository, run_hub):
    if not (cards := read_inventory()):
        pytest.skip("This machine has no NVIDIA GPU")
    others = [card.uuid for card in cards[1:]]
    config = f"{ANSWER_AT_ONCE}\nc.GpuPool.seats_per_gpu, c.GpuPool.exclude = 2, {others}"
    return run_hub(repository, "local", config=config)


@pytest.fixture
def stack(hub):
    with contextlib.ExitStack() as stack:
        yield stack


def gpu_of(server):
    return eventually(lambda: server.get("ach/api/status")["gpus"])[0]


def needs(library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_library_borrows_gives_back_and_is_then_refused(library, hub, stack):
    needs(library)
    ada = hub.server("ada").start()
    share, first = gpu_of(ada)["share"], Kernel(ada, "python3", stack)
    assert first.run(f"{ARRAYS[library]}\nbig = array({share * 1.8})") == ""
    eventually(lambda: gpu_of(ada)["your_memory"] > share)
    first.run("del big")
    eventually(lambda: gpu_of(ada)["your_memory"] < share * 0.1)
    assert first.run(f"kept = array({share * 0.6})") == ""

    hub.server("bo").start()
    eventually(lambda: gpu_of(ada)["allowance"] < share * 1.01)
    eventually(lambda: "OutOfMemoryErrorThis GPU is shared" in first.run(f"array({share * 0.5});"))
    assert first.run("print(int(kept[-1]))") == "0"

    second = Kernel(ada, "python3", stack)
    assert "other kernels and programs hold" in second.run(
        f"{ARRAYS[library]}\narray({share / 2});"
    )
    holder = gpu_of(ada)["holders"][0]["id"]
    assert ada.request("DELETE", f"ach/api/gpu-holders/{holder}").ok
    assert second.run(f"kept = [array({share * 0.6})]") == ""

    # All that the library gives, with its context, is within the share.
    assert "OutOfMemoryError" in second.run("while True: kept.append(array(2**25))")
    held = eventually(lambda: (size := gpu_of(ada)["your_memory"]) > share * 0.9 and size)
    print(f"{library} holds {held / 2**20:.0f} MiB at its limit, of {share / 2**20:.0f}")
    assert held <= share and "Ended process" not in hub.log


def test_jax_takes_what_it_uses_and_no_more_than_the_share(hub, stack):
    needs("jax")
    ada, _ = hub.server("ada").start(), hub.server("bo").start()
    eventually(lambda: gpu_of(ada)["sharing"] == 2)
    share, kernel = gpu_of(ada)["share"], Kernel(ada, "python3", stack)
    kernel.run(f"{ARRAYS['jax']}\nkept = array(2**26).block_until_ready()")
    assert eventually(lambda: gpu_of(ada)["your_memory"]) < share * 0.2
    assert "This GPU is shared" in kernel.run(f"array({share * 1.2}).block_until_ready();")
    assert kernel.run("print(kept.sum())").endswith("0")


def test_cuda_malloc_past_the_share_is_ended_and_the_neighbour_goes_on(hub, stack):
    needs("cupy")
    ada, bo = hub.server("ada").start(), hub.server("bo").start()
    share, hog, fair = gpu_of(ada)["share"], *(Kernel(x, "python3", stack) for x in (ada, bo))
    fair.run(f"{ARRAYS['cupy']}\nkept = array(2**20)")
    assert hog.run(f"{RAW}\nmalloc({int(share * 1.9)});") == ""
    began = time.monotonic()
    eventually(lambda: fair.run(f"more = array({share * 0.9})") == "")
    print(f"The neighbour was refused for {time.monotonic() - began:.1f} s")
    eventually(lambda: "A kernel of yours was ended" in (gpu_of(ada)["warning"] or ""))
    assert fair.run("print(int(kept.sum()))") == "0" and hub.log.count("Ended process") == 1
