"""Talks to NVML about this machine's GPUs. Every call blocks."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import pynvml

from ..base.errors import AchError
from .claims import start_of
from .model import Driver, Gpu, Usage

T = TypeVar("T")

NO_INSTANCES = (
    "MIG is on, and it has no instances that the hub can see. Make some, and under Compose add "
    "compose.mig.yaml"
)


def read_inventory() -> list[Gpu]:
    """List the GPUs that can be leased. No NVIDIA driver gives none, and a broken one raises."""
    with _nvml() as count:
        cards = [_card(index) for index in range(count)]
    if cards and all(isinstance(card, str) for card in cards):
        raise BrokenDriver("; ".join(map(str, cards)))
    return [gpu for card in cards if not isinstance(card, str) for gpu in card]


def read_silent_cards() -> list[str]:
    """The cards that the inventory leaves out, and why."""
    with _nvml() as count:
        return [card for index in range(count) if isinstance(card := _card(index), str)]


def read_driver() -> Driver | None:
    with _nvml() as count:
        if not count:
            return None
        cuda = _optional(pynvml.nvmlSystemGetCudaDriverVersion_v2)
        version = _optional(pynvml.nvmlSystemGetDriverVersion)
    return Driver(version, (cuda // 1000, cuda % 1000 // 10) if cuda else None)


def read_usage(seconds: float) -> dict[str, Usage]:
    """Each GPU's usage by UUID, with the load of the last `seconds`."""
    usage = {}
    with _nvml() as count:
        for index in range(count):
            with contextlib.suppress(pynvml.NVMLError):
                for handle in _leasable(pynvml.nvmlDeviceGetHandleByIndex(index)):
                    usage[pynvml.nvmlDeviceGetUUID(handle)] = _usage(handle, seconds)
    return usage


def set_cap(uuid: str, cgroup: str, size: int) -> str | None:
    """Cap the memory of the cgroup at this full path. Return None, or else why the driver won't.

    Driver 615 and later can, for root.
    """
    # The 0 is the soft limit. That is a reservation, and would outlive the container.
    limits = pynvml.c_nvmlSetMemoryLimits_v1_t(cgroup.encode(), 0, size)
    with _nvml():
        try:
            pynvml.nvmlDeviceSetMemoryLimits_v1(pynvml.nvmlDeviceGetHandleByUUID(uuid), limits)
        except pynvml.NVMLError as error:
            return str(error)
    return None


def follow_faults() -> Iterator[tuple[str, int]]:
    """Each Xid error as it comes, with its card's UUID. It ends if no card reports them."""
    with _nvml() as count:
        if not count:
            return
        events, uuids = pynvml.nvmlEventSetCreate(), {}
        try:
            for index in range(count):
                with contextlib.suppress(pynvml.NVMLError):
                    card = pynvml.nvmlDeviceGetHandleByIndex(index)
                    pynvml.nvmlDeviceRegisterEvents(
                        card, pynvml.nvmlEventTypeXidCriticalError, events
                    )
                    uuids[bytes(card)] = pynvml.nvmlDeviceGetUUID(card)  # It may not say, by then.
            while uuids:
                with contextlib.suppress(pynvml.NVMLError_Timeout):
                    event = pynvml.nvmlEventSetWait_v2(events, 1000)
                    if uuid := uuids.get(bytes(event.device)):
                        yield uuid, event.eventData
        finally:
            pynvml.nvmlEventSetFree(events)


@contextlib.contextmanager
def _nvml() -> Iterator[int]:
    """Initialise NVML for the length of the block, and yield the number of cards."""
    with contextlib.ExitStack() as stack:
        try:
            try:
                pynvml.nvmlInit()
            except pynvml.NVMLError_LibraryNotFound:
                count = 0
            else:
                stack.callback(_shut_down)
                count = pynvml.nvmlDeviceGetCount()
            yield count
        except pynvml.NVMLError as error:
            raise BrokenDriver(str(error)) from None


def _shut_down() -> None:
    with contextlib.suppress(pynvml.NVMLError):
        pynvml.nvmlShutdown()


class BrokenDriver(AchError):
    def __init__(self, cause: str) -> None:
        self.fault = f"The hub's NVIDIA driver doesn't work ({cause})."
        advice = "Start without a GPU, or ask the operator to check nvidia-smi on the hub."
        super().__init__(f"{self.fault} {advice}", status=503)


def _card(index: int) -> list[Gpu] | str:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        card = _describe(handle)
        return [
            card
            if each is handle
            else replace(_describe(each), card=card.uuid, capability=card.capability)
            for each in _leasable(handle)
        ] or f"GPU {index}: {NO_INSTANCES}"
    except pynvml.NVMLError as error:
        return f"GPU {index}: {error}"


def _leasable(card: Any) -> Iterator[Any]:
    if _optional(lambda: pynvml.nvmlDeviceGetMigMode(card)[0]) != pynvml.NVML_DEVICE_MIG_ENABLE:
        yield card
        return
    for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card)):
        with contextlib.suppress(pynvml.NVMLError_NotFound):  # An empty slot.
            yield pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot)


def _describe(handle: Any) -> Gpu:
    version = _optional(lambda: pynvml.nvmlDeviceGetCudaComputeCapability(handle))
    memory = _optional(lambda: _memory(handle))
    return Gpu(
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        name=_optional(lambda: pynvml.nvmlDeviceGetName(handle)) or "NVIDIA GPU",
        memory=memory.total if memory else None,
        capability=float("{}.{}".format(*version)) if version else None,
        reserved=memory.reserved if memory else 0,
    )


def _usage(handle: Any, seconds: float) -> Usage:
    processes = _optional(lambda: pynvml.nvmlDeviceGetComputeRunningProcesses(handle)) or ()
    memory = _optional(lambda: _memory(handle))
    return Usage(
        memory=memory.used if memory else None,
        free=memory.free if memory else None,
        load=_optional(lambda: pynvml.nvmlDeviceGetUtilizationRates(handle).gpu),
        processes={process.pid: process.usedGpuMemory for process in processes},
        starts={process.pid: start_of(process.pid) for process in processes},
        loads=_optional(lambda: _loads(handle, seconds)),
    )


def _loads(handle: Any, seconds: float) -> dict[int, int]:
    """The highest load of each process that has computed in the last `seconds`."""
    try:
        since = int((time.time() - seconds) * 1e6)
        samples = pynvml.nvmlDeviceGetProcessUtilization(handle, since)
    except pynvml.NVMLError as error:
        if error.value not in (pynvml.NVML_SUCCESS, pynvml.NVML_ERROR_NOT_FOUND):  # No samples.
            raise
        return {}
    rising = sorted(samples, key=lambda sample: sample.smUtil)
    return {sample.pid: sample.smUtil for sample in rising if sample.smUtil or sample.memUtil}


def _memory(handle: Any) -> Any:
    return pynvml.nvmlDeviceGetMemoryInfo(handle, version=pynvml.nvmlMemory_v2)


def _optional(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
            raise
        return None
