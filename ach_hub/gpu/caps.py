"""Has the driver cap the GPU memory of a cgroup. Driver 615 and later can, for root."""

import pynvml

from .inventory import open_nvml


def set_cap(uuid: str, cgroup: str, size: int) -> str | None:
    """Cap the cgroup at this full path, and return None, or else the driver's reason. It blocks."""
    # A soft limit is a reservation, and would outlive the container.
    limits = pynvml.c_nvmlSetMemoryLimits_v1_t(cgroup.encode(), 0, size)
    with open_nvml():
        try:
            pynvml.nvmlDeviceSetMemoryLimits_v1(pynvml.nvmlDeviceGetHandleByUUID(uuid), limits)
        except pynvml.NVMLError as error:
            return str(error)
    return None
