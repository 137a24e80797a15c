"""The command that runs a hub, and the options that describe one."""

import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import click
from traitlets.config import Config

from ..backends.base import backend_named
from ..base.errors import AchError
from ..base.messages import counted
from ..base.state import State
from ..classroom.classroom import Classroom
from ..hub.state_folder import choose_folder
from ..launch.backends import backend_names
from ..launch.seats import Seats
from ..operations.up import Welcome, read_config, run
from .options import DEFAULT_PORT, combined, default_state, ref_option, state_option
from .output import printable, warn

NOT_ISOLATED = "It isolates nothing: whoever logs in runs programs as you."

config_option = click.option(
    "-f",
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A JupyterHub config file, read on top of the defaults. Flags win over it.",
)
backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", *backend_names()]),
    default="auto",
    help="Where servers run. Default: auto.",
)


config_options = combined(  # the arguments of `config_from`
    click.option("--repo", help="A Git URL or a path. Default: the built-in sample tutorial."),
    ref_option,
    backend_option,
    click.option("--port", type=click.IntRange(1, 65535), help=f"Default: {DEFAULT_PORT}."),
    state_option,
    config_option,
)


def config_from(
    repo: str | None,
    ref: str | None,
    backend: str,
    port: int | None,
    state_dir: Path | None,
    config: Path | None,
    starting: bool = False,
) -> Config:
    c = read_config(config) if config else Config()
    if repo:
        c.Catalog.repositories = [{"url": repo, "ref": ref}]
    elif ref:
        raise click.UsageError("--ref needs --repo.")
    if backend != "auto":
        c.JupyterHub.spawner_class = backend_named(backend).spawner
    try:
        port = _apply_port(c, port)
    except (TypeError, ValueError):
        raise AchError("The port in c.JupyterHub.port or bind_url must be a number.") from None
    c.State.folder = str(state_dir or choose_folder(c, config, default_state(port), starting))
    return c


@click.command()
@config_options
@click.option(
    "--no-passwords",
    is_flag=True,
    help="Make and print no first passwords, as where output goes to a log. Use `ach-hub login`.",
)
def up(no_passwords: bool, **options: Any) -> None:
    """Run a hub in the foreground."""
    c = config_from(**options, starting=True)
    run(c, _greet, make_logins=not no_passwords)
    click.echo("The hub has stopped.")
    if running := len(Seats(State(config=c)).all()):
        click.echo(
            f"Servers still running: {running}. Start the hub again to reach them, or stop them: "
            f"ach-hub down --state-dir {shlex.quote(c.State.folder)}"
        )


def _apply_port(c: Config, port: int | None) -> int:
    if "bind_url" not in c.JupyterHub:
        c.JupyterHub.port = port or int(c.JupyterHub.get("port", DEFAULT_PORT))
        return int(c.JupyterHub.port)
    url = urlparse(c.JupyterHub.bind_url)
    if port:
        host = url.netloc.removesuffix(f":{url.port}")
        c.JupyterHub.bind_url = url._replace(netloc=f"{host}:{port}").geturl()
    return port or url.port or DEFAULT_PORT


def _greet(welcome: Welcome) -> None:
    classroom = welcome.classroom
    try:
        cards = [x for x in classroom.pool.occupancy(usage={}).cards if x.is_lent or not x.outage]
        slots = counted(sum(card.slots for card in cards), "slot")
        gpu_line = f"{len(cards)}, with {slots}" if cards else "none"
        gpu_line = "assigned by the cluster" if classroom.host.scheduler else gpu_line
        for uuid in classroom.pool.unknown_exclusions():
            warn(f"c.GpuPool.exclude names {uuid}, which is not here. Check its spelling.")
    except AchError as error:
        gpu_line = error.message
    logins = [f"as {user} with the password {word}" for user, word in welcome.logins.items()]
    new_password = f"ach-hub login NAME --state-dir {shlex.quote(str(classroom.state.path))}"
    otherwise = "with the authenticator in your config"
    if classroom.own_logins and not classroom.only_guests:
        otherwise = f"with your password, or get a new one: {new_password}"
    lines = [
        *(("Log in", login) for login in logins or [otherwise]),
        *[("", f"Passwords are shown only once. For a new one: {new_password}")] * bool(logins),
        ("Back end", f"{welcome.backend}, because {welcome.reason}"),
        *[("", NOT_ISOLATED)] * (not classroom.host.isolates),
        ("Tutorials", ", ".join(tutorial.name for tutorial in classroom.catalog.tutorials())),
        ("GPUs", gpu_line),
        ("Nsight", _describe_streamers(classroom)),
        ("State", f"{classroom.state.path.resolve()} (the API token is in admin-token)"),
    ]
    click.secho(f"\nach-hub is running at {welcome.url}\n", bold=True)
    for label, text in lines:
        click.echo(f"  {label:<10} {printable(text)}")
    click.echo("\nPress Ctrl-C to stop the hub.\n")
    for risk in backend_named(welcome.backend).warnings(classroom.config):
        warn(risk)
    for problem in classroom.problems():
        warn(problem)


def _describe_streamers(classroom: Classroom) -> str:
    streamers, turn = classroom.streamers, classroom.turn
    if lacking := streamers.runner.lacking():
        return f"not installed. It needs {', '.join(lacking)}"
    if turn.shared and classroom.host.runs_images:
        return f"relayed by {turn.urls[0] if turn.urls else f'TCP port {turn.port}'}"
    if streamers.own:
        return "over WebSocket"
    if turn.mode == "per-streamer":
        return f"on a TCP port for each streamer, from {turn.port} up"
    return "no picture until coturn runs. Install it, or set c.Streamers.image"
