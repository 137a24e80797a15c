"""Slurm's generic resources: what a job asks for, and what it was given. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

SETTING = re.compile(r"(gpu|shard)(?::(?!\d+$)([\w.+-]+))?(?::([1-9]\d*))?", re.ASCII)
# As sinfo lists a node's, and as scontrol lists a job's: gpu:a100:4(S:0-1), shard:1(IDX:5).
LISTED = re.compile(r"\b(gpu|shard):(?:([\w.+-]+|\(null\)):)?(\d+)(K?)(?:\(([^)]*)\))?")


@dataclass(frozen=True)
class Gres:
    name: str
    type: str = ""
    count: int = 1

    @classmethod
    def of_setting(cls, text: str) -> "Gres":
        if not (parts := SETTING.fullmatch(text)) or (parts[1] == "gpu" and parts[3]):
            raise ValueError(text)
        return cls(parts[1], parts[2] or "", int(parts[3] or 1))

    def __str__(self) -> str:
        return ":".join(filter(None, [self.name, self.type, str(self.count)]))

    @property
    def whole(self) -> "Gres":
        """A whole GPU of the same type."""
        return Gres("gpu", self.type)

    def for_job(self, gpus: int, exclusive: bool) -> "Gres":
        """A job's shards are all of one GPU, so it takes whole ones if it needs several."""
        is_shared = self.name == "shard" and gpus == 1 and not exclusive
        return self if is_shared else Gres("gpu", self.type, gpus)

    def count_in(self, listed: str) -> int:
        """How many of this name, and of this type if it has one, a node has."""
        found = (x for x, _ in _listed(listed) if x.name == self.name)
        return sum(each.count for each in found if self.type in ("", each.type))


@dataclass(frozen=True)
class Device:
    """A GPU or a MIG instance that a job has, or has a part of."""

    index: int | None  # among its node's, as Slurm counts them
    type: str
    fraction: float = 1


def assigned(job_details: str, node_gres: str) -> list[Device]:
    """Read `scontrol --details show job`, with its node's resources as sinfo lists them."""
    line = re.search(r"^\s+Nodes=\S+ CPU_IDs=\S+ Mem=\d+ GRES=(\S*)$", job_details, re.MULTILINE)
    types = [x.type for x, _ in _listed(node_gres) if x.name == "gpu" for _ in range(x.count)]
    each_has = Gres("shard").count_in(node_gres) // (len(types) or 1) or 1
    devices = []
    for gres, detail in _listed(line[1] if line else ""):
        indices = [*_indices(detail)]
        if gres.name == "gpu":
            unknown = [Device(None, gres.type)] * gres.count
            devices += [Device(index, gres.type) for index in indices] or unknown
            continue
        # Slurm 22.05 gives their GPU's index. Newer ones give each GPU's part, like 0/4,1/4.
        shares = re.findall(r"(\d+)/(\d+)", detail)
        parts = ((n, int(total)) for n, (part, total) in enumerate(shares) if int(part))
        index, total = next(parts, (next(iter(indices), None), each_has))
        devices.append(Device(index, gres.type, min(1, gres.count / total)))
    only_type = types[0] if len({*types}) == 1 else ""
    return [Device(x.index, x.type or only_type, x.fraction) for x in devices]


def _listed(text: str) -> Iterator[tuple[Gres, str]]:
    for name, type_, count, thousand, detail in LISTED.findall(text):
        yield Gres(name, type_.replace("(null)", ""), int(count) * 1024 ** len(thousand)), detail


def _indices(detail: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d{1,4})(?:-(\d{1,4}))?", detail) * detail.startswith("IDX"):
        yield from range(int(first), int(last or first) + 1)
