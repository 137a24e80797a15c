"""What `doctor` runs inside a seat: `python probe.py NAME ARGUMENTS`. It prints a line of JSON.

It is copied there alone, and needs only Python, the driver, and Jupyter's client.
"""

import contextlib
import ctypes
import importlib.util
import json
import os
import re
import sqlite3
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

MARK = "PROBE "
BLOCKS, THREADS = 16, 256
SPIN_NANOSECONDS = 200_000_000
PATIENCE = 120
# How each library that limits its own memory makes an array of a number of bytes.
ARRAYS: dict[str, Callable[[Any, int], object]] = {
    "cupy": lambda cupy, size: cupy.empty(size, "int8"),
    "torch": lambda torch, size: torch.empty(size, dtype=torch.int8, device="cuda"),
    "jax": lambda jax, size: jax.numpy.zeros((size >> 20, 1 << 20), "int8").block_until_ready(),
}

# The driver compiles this for the card: any since Maxwell, and any driver since CUDA 9.
PTX = b"""
.version 6.0
.target sm_50
.address_size 64

// out[i] = i * i + offset
.visible .entry prove_sum(.param .u64 out, .param .u64 offset)
{
    .reg .u32 %block, %size, %thread, %index;
    .reg .u64 %i, %place, %value;
    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %index, %block, %size, %thread;
    cvt.u64.u32 %i, %index;
    ld.param.u64 %value, [offset];
    mad.lo.u64 %value, %i, %i, %value;
    ld.param.u64 %place, [out];
    cvta.to.global.u64 %place, %place;
    mad.lo.u64 %place, %i, 8, %place;
    st.global.u64 [%place], %value;
    ret;
}

// Waits for `length` nanoseconds. out[0] = cycles, out[1] = nanoseconds
.visible .entry prove_spin(.param .u64 out, .param .u64 length)
{
    .reg .pred %again;
    .reg .u64 %place, %wanted, %began, %passed, %first, %cycles;
    ld.param.u64 %wanted, [length];
    mov.u64 %began, %globaltimer;
    mov.u64 %first, %clock64;
WAIT:
    mov.u64 %passed, %globaltimer;
    sub.u64 %passed, %passed, %began;
    setp.lt.u64 %again, %passed, %wanted;
    @%again bra WAIT;
    mov.u64 %cycles, %clock64;
    sub.u64 %cycles, %cycles, %first;
    ld.param.u64 %place, [out];
    cvta.to.global.u64 %place, %place;
    st.global.u64 [%place], %cycles;
    st.global.u64 [%place+8], %passed;
    ret;
}
"""


class CudaError(Exception):
    pass


class Cuda:
    """The driver's API. A plain `int` goes to it as C's, so sizes and addresses are wrapped."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self._module = ctypes.c_void_p()
        self.call("cuInit", 0)

    def call(self, name: str, *arguments: object) -> None:
        if error := getattr(self._library, name)(*arguments):
            text = ctypes.c_char_p()
            self._library.cuGetErrorName(error, ctypes.byref(text))
            raise CudaError(f"{name} failed with {(text.value or b'?').decode()} ({error})")

    def devices(self) -> list[ctypes.c_int]:
        self.call("cuDeviceGetCount", ctypes.byref(count := ctypes.c_int()))
        found = [ctypes.c_int() for _ in range(count.value)]
        for ordinal, device in enumerate(found):
            self.call("cuDeviceGet", ctypes.byref(device), ordinal)
        return found

    def uuid_of(self, device: ctypes.c_int) -> str:
        """The first version of this call gives a MIG instance its card's."""
        self.call("cuDeviceGetUuid_v2", raw := ctypes.create_string_buffer(16), device)
        return str(uuid.UUID(bytes=raw.raw))

    @contextlib.contextmanager
    def loaded(self) -> Iterator["Cuda"]:
        device, context = self.devices()[0], ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", ctypes.byref(self._module), PTX)
        yield self
        self.call("cuDevicePrimaryCtxRelease_v2", device)  # A profiler then gets all its records.

    def launch(self, name: str, blocks: int, threads: int, argument: int) -> list[int]:
        """What the kernel writes: a number for each thread, and at least two."""
        function, memory = ctypes.c_void_p(), ctypes.c_uint64()
        result = (ctypes.c_uint64 * max(2, blocks * threads))()
        size, given = ctypes.c_size_t(ctypes.sizeof(result)), ctypes.c_uint64(argument)
        self.call("cuModuleGetFunction", ctypes.byref(function), self._module, name.encode())
        self.call("cuMemAlloc_v2", ctypes.byref(memory), size)
        parameters = (ctypes.c_void_p * 2)(ctypes.addressof(memory), ctypes.addressof(given))
        shape, shared_bytes, stream = (blocks, 1, 1, threads, 1, 1), 0, None
        self.call("cuLaunchKernel", function, *shape, shared_bytes, stream, parameters, None)
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoH_v2", result, memory, size)
        self.call("cuMemFree_v2", memory)
        return list(result)


def tell(value: object) -> None:
    print(f"{MARK}{json.dumps(value)}", flush=True)


def account() -> None:
    effective = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[0]
    tell({"uid": os.getuid(), "capabilities": int(effective, 16)})


def devices() -> None:
    try:
        cuda = Cuda()
    except (CudaError, OSError) as error:
        tell({"uuids": [], "reason": str(error)})
    else:
        tell({"uuids": [*map(cuda.uuid_of, cuda.devices())], "reason": ""})


def add(until: str = "") -> None:
    """It then stays, idle, `until` that file exists."""
    offset = int.from_bytes(os.urandom(4), "little")
    with Cuda().loaded() as cuda:
        sums = cuda.launch("prove_sum", BLOCKS, THREADS, offset)
        if wrong := sum(each != i * i + offset for i, each in enumerate(sums)):
            sys.exit(f"{wrong} of the kernel's {len(sums)} results are wrong.")
        tell(len(sums))
        deadline = time.monotonic() + PATIENCE
        while until and not os.path.exists(until) and time.monotonic() < deadline:
            time.sleep(0.1)


def speed(then_seconds: str = "0") -> None:
    """Of the clock, in MHz, once it has woken. It then keeps launching for `then_seconds`."""
    with Cuda().loaded() as cuda:
        spins = [cuda.launch("prove_spin", 1, 1, SPIN_NANOSECONDS) for _ in range(4)]
        tell(max(1000 * cycles // nanoseconds for cycles, nanoseconds in spins[1:]))
        deadline = time.monotonic() + float(then_seconds)
        while time.monotonic() < deadline:
            cuda.launch("prove_spin", 1, 1, SPIN_NANOSECONDS)


def hold(size: str, seconds: str = "0") -> None:
    """Take that many bytes with no library between, say whether CUDA gave them, and keep them."""
    with Cuda().loaded() as cuda:
        try:
            cuda.call("cuMemAlloc_v2", ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(int(size)))
        except CudaError as error:
            if "OUT_OF_MEMORY" not in str(error):
                raise
            tell(False)
        else:
            tell(True)
        time.sleep(float(seconds))


def library(name: str, *sizes: str) -> None:
    """Say of each size whether this library gives an array of it. The list is empty without it."""
    if not importlib.util.find_spec(name):
        return tell([])
    module, given = importlib.import_module(name), []
    for size in map(int, sizes):
        try:
            ARRAYS[name](module, size)
            given.append(True)
        except (MemoryError, RuntimeError, ValueError) as error:
            if not re.search("out of memory", str(error), re.IGNORECASE):
                raise
            given.append(False)
    return tell(given)


def nap() -> None:
    time.sleep(0.2)
    tell(True)


def rows(report: str, table: str) -> None:
    """A report has no table for what it didn't record, and one that is missing has none."""
    with contextlib.closing(sqlite3.connect(report)) as db:
        exists = db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
        tell(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] if exists else 0)


def interrupt(*profiler: str) -> None:
    """Start a kernel under `profiler`, and interrupt a cell, twice."""
    from jupyter_client.manager import KernelManager

    manager: Any = KernelManager()
    launcher = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.kernel_spec.argv = [*profiler, *launcher]
    manager.start_kernel()
    try:
        (client := manager.client()).start_channels()
        client.wait_for_ready(PATIENCE)
        cell = "import time; print(flush=True); time.sleep(30)"

        def on_output(message: dict[str, Any]) -> None:
            if message["msg_type"] == "stream" and message["content"]["name"] == "stdout":
                manager.interrupt_kernel()

        options = {"timeout": 40, "stop_on_error": False, "output_hook": on_output}
        for _ in range(2):
            if client.execute_interactive(cell, **options)["content"]["status"] == "ok":
                sys.exit("The interrupt did not reach the cell.")
        time.sleep(1)
        tell(manager.is_alive())
    finally:
        manager.shutdown_kernel()


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]](*sys.argv[2:])
    except (CudaError, OSError) as problem:
        sys.exit(str(problem))
