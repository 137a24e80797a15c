"""GPUs that the operator lists in the config."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..base.errors import AchError
from ..base.sizes import byte_size
from .model import Gpu, capability

UUID = re.compile(r"(GPU|MIG)-[\w/-]+", re.ASCII)
KEYS = ("uuid", "name", "memory", "compute_capability", "card")


def read_listed(entries: Iterable[Mapping[str, Any]]) -> list[Gpu]:
    gpus: dict[str, Gpu] = {}
    for number, entry in enumerate(entries):
        try:
            gpu = _gpu(entry)
            if gpus.setdefault(gpu.uuid, gpu) is not gpu:
                raise AchError("That UUID is listed twice.")
        except AchError as error:
            raise AchError(f"c.GpuPool.gpus[{number}]: {error}") from None
    return list(gpus.values())


def _gpu(entry: Mapping[str, Any]) -> Gpu:
    if unknown := entry.keys() - set(KEYS):
        raise AchError(f"There is no key {unknown.pop()!r}. There are: {', '.join(KEYS)}.")
    if not UUID.fullmatch(uuid := str(entry.get("uuid"))):
        raise AchError('It needs a "uuid", as `nvidia-smi -L` prints it.')
    memory, version = entry.get("memory"), entry.get("compute_capability")
    return Gpu(
        uuid=uuid,
        name=str(entry.get("name") or "NVIDIA GPU"),
        memory=None if memory is None else byte_size(memory),
        card=str(entry.get("card") or "unknown") if uuid.startswith("MIG-") else None,
        capability=None if version is None else capability(version),
    )
