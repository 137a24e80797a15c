"""Commands that show the GPU pool, and take cards out of it."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from traitlets.config import Config

from ..base.errors import AchError
from ..classroom.classroom import SETTINGS_FILE, Classroom
from ..gpu.model import SMALL, Card, GpuProcess, Outage
from ..gpu.pool import GpuPool, Occupancy
from ..gpu.watch import GpuWatch, blocked_waits
from .options import default_state, state_option
from .output import json_option, print_json, print_table, printable, warn

COMMAND_LENGTH = 100  # in the table; JSON has all of it
STILL_OUT = {
    "excluded": "Take it out of c.GpuPool.exclude.",
    "lost": "Check nvidia-smi.",
    "taken": "It comes back when the other hub's learners stop.",
}


@click.group(invoke_without_command=True)
@state_option
@json_option
@click.pass_context
def gpus(context: click.Context, state_dir: Path | None, as_json: bool) -> None:
    """List the GPUs, who holds them, what else runs on them, and who waits."""
    context.obj = state_dir or default_state()
    if context.invoked_subcommand:
        return
    with _any_classroom(context.obj) as classroom:
        watch = classroom.watch
        try:
            asyncio.run(watch.look())
        except AchError as error:
            warn(f"Memory is not shown by learner. {error.message}")
        if watch.failure:
            raise watch.failure
        silent = classroom.pool.silent_cards()
    rows = [_row(card, watch) for card in watch.occupancy.cards]
    obstacles = watch.occupancy.obstacles
    queue = [
        {"user": each.user, "need": str(each.need), "obstacle": obstacles.get(each.holder)}
        for each in watch.occupancy.queue
    ]
    if as_json:
        leasable = [row for row in rows if row["state"] == "ready"]
        others = [row for row in rows if row["state"] != "ready"]
        print_json({"gpus": leasable, "unavailable": others, "silent": silent, "queue": queue})
        return
    _print(rows, queue)
    _warn_of_blocked_waits(watch.occupancy)
    for row in rows:
        if row["loan"] and row["loan"]["trouble"]:
            warn(f"{row['uuid']}: {row['loan']['trouble']}")
    for card in silent:
        warn(f"{card}. It is left out.")


@gpus.command()
@click.argument("uuid")
@click.option("--reason", default="", help="A note for other operators.")
@state_option
@click.pass_obj
def drain(folder: Path, uuid: str, reason: str, state_dir: Path | None) -> None:
    """Give a GPU no new learners. Those who hold it keep it."""
    pool, uuid, cards = _find(state_dir or folder, uuid)
    pool.take_out(uuid, Outage("drained", reason))
    holders = ", ".join(lease.user for card in cards for lease in card.leases) or "nobody"
    click.echo(f"{uuid} takes no new learners. Still on it: {printable(holders)}.")
    occupancy = pool.occupancy()
    if all(card.is_out_of_service or card.excluded for card in occupancy.cards):
        warn("No GPU is left in service, so every start that needs one will wait.")
    _warn_of_blocked_waits(occupancy)


@gpus.command()
@click.argument("uuid")
@state_option
@click.pass_obj
def restore(folder: Path, uuid: str, state_dir: Path | None) -> None:
    """Bring a drained or faulty GPU back."""
    pool, uuid, cards = _find(state_dir or folder, uuid)
    for each in {uuid, *(card.gpu.uuid for card in cards)}:
        pool.bring_back(each)
    for card in pool.occupancy().cards:
        if card.outage and not card.is_lent and uuid in card.gpu.uuids:
            fix = STILL_OUT.get(card.outage.kind, f"Restore its card, {card.gpu.card}.")
            raise AchError(f"{card.gpu.uuid} is still {card.outage.kind}. {fix}")
    click.echo(f"{uuid} is in the pool.")


def _warn_of_blocked_waits(occupancy: Occupancy) -> None:
    for message in blocked_waits(occupancy):
        warn(message)


def _find(folder: Path, prefix: str) -> tuple[GpuPool, str, list[Card]]:
    pool = Classroom.published_in(folder).pool
    cards = pool.occupancy().cards
    known = {uuid for card in cards for uuid in card.gpu.uuids}
    found = {prefix} & known or {uuid for uuid in known if uuid.lower().startswith(prefix.lower())}
    if len(found) != 1:
        choices = ", ".join(sorted(found or known)) or "none"
        raise AchError(
            f"{printable(prefix)} names {len(found) or 'no'} GPUs. There are: {choices}."
        )
    (uuid,) = found
    return pool, uuid, [card for card in cards if uuid in card.gpu.uuids]


@contextlib.contextmanager
def _any_classroom(folder: Path) -> Iterator[Classroom]:
    if (folder / SETTINGS_FILE).exists():
        yield Classroom.published_in(folder)
        return
    warn(f"No hub has run from {folder}, so no leases are shown. Check --state-dir.")
    with tempfile.TemporaryDirectory() as scratch:
        yield Classroom(config=Config({"State": {"folder": scratch}}))


def _row(card: Card, watch: GpuWatch) -> dict[str, Any]:
    gpu, loan, usage = card.gpu, card.loan, watch.usage.get(card.gpu.uuid)
    others = [each for each in watch.processes(card) if not each.holder]
    return {
        "uuid": gpu.uuid,
        "name": gpu.name,
        "card": gpu.card,
        "compute_capability": gpu.capability,
        "memory": gpu.memory,
        "memory_used": usage and usage.memory,
        "load": usage and usage.load,
        "state": card.outage.kind if card.outage else "ready",
        "detail": card.outage.detail if card.outage else "",
        "seats": card.slots,
        "free": card.free,
        "holders": [lease.user for lease in card.leases],
        "memory_by_holder": [watch.memory(card, lease.holder) for lease in card.leases],
        "share_by_holder": [card.share_for(lease) or None for lease in card.leases],
        "loan": loan and {"state": loan.state, "due": loan.due, "trouble": loan.trouble or None},
        "foreign_memory": card.foreign,
        "foreign_load": card.foreign_load,
        "foreign_processes": [_process(each) for each in others if each.foreign],
        "untraced_processes": [_process(each) for each in others if not each.foreign],
    }


def _process(process: GpuProcess) -> dict[str, Any]:
    return {"pid": process.pid, "memory": process.memory, "command": process.command}


def _print(rows: list[dict[str, Any]], queue: list[dict[str, Any]]) -> None:
    def gib(size: int | None) -> str:
        return "?" if size is None else f"{size / 2**30:.1f}"

    def holder(user: str, size: int | None, share: int | None) -> str:
        if share:
            return f"{user} ({gib(size)} of {gib(share)})"
        return f"{user} ({gib(size)})" if size else user

    def others(row: dict[str, Any]) -> Iterator[list[object]]:
        for whose in ("foreign", "untraced"):
            for each in row[f"{whose}_processes"]:
                command = " ".join(each["command"].split())[:COMMAND_LENGTH] or "?"
                yield [row["uuid"], whose, each["pid"], gib(each["memory"]), command]
        listed = sum(each["memory"] or 0 for each in row["foreign_processes"])
        if (unlisted := row["foreign_memory"] - listed) > SMALL:
            yield [row["uuid"], "foreign", "?", gib(unlisted), "The driver doesn't say which."]

    def cells(row: dict[str, Any]) -> list[str]:
        out = f"{row['state']}: {row['detail']}" if row["detail"] else row["state"]
        return [
            row["uuid"],
            row["name"],
            f"{row['free']} of {row['seats']}" if row["state"] == "ready" else out,
            f"{gib(row['memory_used'])} of {gib(row['memory'])}",
            "?" if row["load"] is None else f"{row['load']}%",
            ", ".join(map(holder, row["holders"], row["memory_by_holder"], row["share_by_holder"])),
        ]

    if rows:
        print_table(["GPU", "Name", "Free slots", "GiB", "Load", "Holders"], map(cells, rows))
    else:
        click.echo("This machine has no NVIDIA GPU.")
    if processes := [line for row in rows for line in others(row)]:
        click.echo()
        print_table(["GPU", "Other use", "PID", "GiB", "Command"], processes)
    if queue:
        click.echo()
        places = ([n, each["user"], each["need"]] for n, each in enumerate(queue, 1))
        print_table(["Place", "Waiting", "For"], places)
