"""Gives a running hub a repository that is not in its config, and renews the access to one."""

import time
from collections.abc import Sequence
from typing import IO

import click

from ...base.errors import AchError
from ...base.messages import counted
from ...content.text import decoded
from ..options import combined
from ..output import printable
from ..service import Service
from .inputs import NAME, TUTORIAL
from .shared import Json, command, say

TOKEN_FILE = click.option(
    "--token-file",
    type=click.File("rb"),
    help="A file with a read-only token for a private repository, or - for standard input.",
)
PASTING = combined(
    click.option("--repo", metavar="URL", help="A repository that is not one of the hub's."),
    TOKEN_FILE,
)


def chosen_tutorials(
    service: Service,
    names: Sequence[str],
    url: str | None,
    token_file: IO[bytes] | None,
    ref: str | None,
) -> list[str]:
    """The API's names for the tutorials that the options name, on the hub or else at `url`."""
    if url is None:
        if token_file or not names:
            raise click.UsageError("Give --repo URL, or name one of the hub's with --tutorial.")
        return [*names]
    look = _read(service, {"url": url, "token": _token(token_file), "ref": ref})
    found = {each["name"].partition("/")[2]: each for each in look["tutorials"]}
    if not {*names} <= found.keys() or (not names and len(found) > 1):
        raise AchError(f"Choose with --tutorial from: {', '.join(found)}.")
    chosen = [found[name] for name in names or found]
    for tutorial in chosen:
        _tell(f"{tutorial['title']} has {counted(len(tutorial['lessons']), 'lesson')}.")
        for note in tutorial["inferred"]:
            _tell(f"  {note}")
    return [tutorial["name"] for tutorial in chosen]


def _read(service: Service, body: Json) -> Json:
    look, said = service.ask("POST", "repositories", body=body), ""
    while look["state"] in ("fetching", "checking"):
        if (step := f"{look['state'].capitalize()}: {look['bytes'] // 2**20} MiB") != said:
            _tell(said := step)
        time.sleep(1)
        look = service.ask("GET", "repositories", look["name"])
    for finding in reversed(look["findings"]):  # Errors come last, where they stay on the screen.
        _tell(f"{finding['level']}: {finding['path']}: {finding['message']}")
    if look["more_findings"]:
        _tell(f"There are {look['more_findings']} more. `ach-hub check` lists them all.")
    _raise_any_problem(look)
    return look


@command(
    NAME,
    TUTORIAL,
    TOKEN_FILE,
    click.option("--trust-new-host-key", is_flag=True, help="If the host's ssh key has changed."),
)
def repository(
    service: Service,
    name: str,
    tutorial: str | None,
    token_file: IO[bytes] | None,
    trust_new_host_key: bool,
) -> Json:
    """Try the connection to a class's own repository, with a new token if you give one."""
    known = service.ask("GET", "classes", name, tutorial=tutorial)
    if not known["repository"]:
        raise AchError(f"{known['tutorial']} is one of the hub's. Name another with --tutorial.")
    body = {"token": _token(token_file), "trust_new_host_key": trust_new_host_key}
    now = service.ask("PATCH", "repositories", known["repository"]["name"], body=body)
    _raise_any_problem(now)
    say(f"The hub can read {now['url']}.")
    return now


def _raise_any_problem(repository: Json) -> None:
    if repository["problem"]:
        keys = {"The hub's key": repository["deploy_key"], "The host's": repository["host_key"]}
        lines = (f"{label}: {key}" for label, key in keys.items() if key)
        raise AchError(repository["problem"], log="\n".join(lines))


def _token(file: IO[bytes] | None) -> str:
    return decoded(file.read(4000)) if file else ""


def _tell(text: str) -> None:
    click.echo(printable(text), err=True)
