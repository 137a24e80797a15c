"""The cluster's partitions, nodes and reservations. While Slurm is silent, the last ones stand."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ...base.background import Remembered
from ...base.errors import AchError
from ...base.messages import did_you_mean
from .commands import Failed, run
from .queue import EPOCH, epoch
from .reasons import SILENT

T = TypeVar("T")
LONG_SECONDS, BRIEF_SECONDS = 60, 5  # for which an answer is used
DURATION = re.compile(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)")


@dataclass(frozen=True)
class Node:
    address: str
    gres: str


@dataclass(frozen=True)
class Partition:
    name: str
    is_default: bool
    longest: int | None  # seconds
    nodes: dict[str, Node]


@dataclass(frozen=True)
class Reservation:
    begins: float
    ends: float
    partition: str | None


def read_partitions(text: str) -> dict[str, Partition]:
    partitions: dict[str, Partition] = {}
    for row in re.findall(r"^(\S+?)(\*?)\|(\S+)\|(\S+)\|(\S*)\|(.*)$", text, re.M):
        name, star, limit, node, address, gres = row
        parts = DURATION.fullmatch(limit)
        units = zip(parts.groups("0"), (86400, 3600, 60, 1), strict=True) if parts else ()
        longest = sum(int(count) * unit for count, unit in units) or None
        partition = partitions.setdefault(name, Partition(name, bool(star), longest, {}))
        partition.nodes[node] = Node(address or node, gres)
    return partitions


def read_reservations(text: str) -> dict[str, Reservation]:
    found = {}
    for line in text.splitlines():
        fields = dict(reversed(re.findall(r"(\w+)=(\S*)", line)))  # A comment comes last.
        begins, ends = (epoch(fields.get(name, "")) for name in ("StartTime", "EndTime"))
        if begins and ends:
            partition = fields.get("PartitionName", "").replace("(null)", "") or None
            found[fields["ReservationName"]] = Reservation(begins, ends, partition)
    return found


async def _partitions() -> dict[str, Partition]:
    options = ["--all", "--Node", "--noheader", "--format=%P|%l|%N|%o|%G"]
    return read_partitions(await run(["sinfo", *options]))


class Cluster:
    def __init__(self) -> None:
        self._remembered = Remembered()
        self._last: dict[str, Any] = {}

    async def partitions(self) -> dict[str, Partition]:
        return await self._recent("partitions", LONG_SECONDS, _partitions)

    async def partition(self, name: str | None) -> Partition:
        """The partition of that name, or else the cluster's default one."""
        partitions = await self.partitions()
        for each in partitions.values():
            if each.name == name or (each.is_default and not name):
                return each
        if not name:
            raise AchError("Slurm has no default partition. Name one in c.SlurmHost.defaults.")
        guess = did_you_mean(name, partitions)
        raise AchError(f"The cluster has no partition {name}.{guess}", status=400)

    async def node(self, name: str) -> Node:
        """A node that was powered up for a job may be newer, or have a newer address."""
        for partition in (await self._recent("nodes", BRIEF_SECONDS, _partitions)).values():
            if name in partition.nodes:
                return partition.nodes[name]
        raise AchError(f"Slurm doesn't list the node {name}.", status=503)

    async def reservation(self, name: str) -> Reservation | None:
        async def read() -> dict[str, Reservation]:
            command = ["scontrol", "--all", "--oneliner", "show", "reservation"]
            return read_reservations(await run(command, variables=EPOCH))

        return (await self._recent("reservations", BRIEF_SECONDS, read)).get(name)

    async def settings(self) -> dict[str, str]:
        async def read() -> dict[str, str]:
            text = await run(["scontrol", "show", "config"])
            return dict(re.findall(r"^(\w+) *= *(.*)$", text, re.MULTILINE))

        return await self._recent("settings", LONG_SECONDS, read)

    async def _recent(self, what: str, seconds: float, read: Callable[[], Awaitable[T]]) -> T:
        async def newest() -> T:
            try:
                self._last[what] = await read()
            except Failed as error:
                if what not in self._last:
                    raise AchError(
                        f"{SILENT} Try again later.", status=503, log=error.log
                    ) from None
            last: T = self._last[what]
            return last

        return await self._remembered.get(what, seconds, newest)
