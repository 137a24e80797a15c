"""Commands that run a hub, or look into one's state."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse

import click
from platformdirs import user_data_path

from ..base.errors import AchError
from ..base.messages import counted
from .output import printable, warn

if TYPE_CHECKING:
    from traitlets.config import Config

    from ..classroom.classroom import Classroom
    from ..operations.up import Welcome

DEFAULT_PORT = 8000
NOT_ISOLATED = "It isolates nothing: whoever logs in runs programs as you."

state_option = click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ACH_STATE_DIR",
    help="The hub's state folder. Default: $ACH_STATE_DIR, or ~/.local/share/ach-hub/PORT.",
)
config_option = click.option(
    "-f",
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A JupyterHub config file, read on top of the defaults. Flags win over it.",
)
backend_option = click.option(
    "--backend",
    default="auto",
    metavar="NAME",
    callback=lambda context, option, name: _checked_backend(name),
    help="docker, kubernetes, local or another installed back end. Default: auto.",
)


def _checked_backend(name: str) -> str:
    from ..launch.backends import backend_names

    return str(click.Choice(["auto", *backend_names()])(name))


def default_state(port: int = DEFAULT_PORT) -> Path:
    return user_data_path("ach-hub") / str(port)


def config_options(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments of `config_from`."""
    options = [
        click.option("--repo", help="A Git URL or a path. Default: the built-in sample tutorial."),
        click.option("--ref", help="A branch, tag or commit. Default: the default branch."),
        backend_option,
        click.option("--port", type=click.IntRange(1, 65535), help=f"Default: {DEFAULT_PORT}."),
        state_option,
        config_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def config_from(
    repo: str | None,
    ref: str | None,
    backend: str,
    port: int | None,
    state_dir: Path | None,
    config: Path | None,
    starting: bool = False,
) -> "Config":
    from traitlets.config import Config

    from ..backends.base import backend_named
    from ..hub.state_folder import choose_folder
    from ..operations.up import read_config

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
    from ..base.state import State
    from ..launch.seats import Seats
    from ..operations.up import run

    c = config_from(**options, starting=True)
    run(c, _greet, make_logins=not no_passwords)
    click.echo("The hub has stopped.")
    if running := len(Seats(State(config=c)).all()):
        click.echo(
            f"Servers still running: {running}. Start the hub again to reach them, or stop them: "
            f"ach-hub down --state-dir {shlex.quote(c.State.folder)}"
        )


def _apply_port(c: "Config", port: int | None) -> int:
    if "bind_url" not in c.JupyterHub:
        c.JupyterHub.port = port or int(c.JupyterHub.get("port", DEFAULT_PORT))
        return int(c.JupyterHub.port)
    url = urlparse(c.JupyterHub.bind_url)
    if port:
        host = url.netloc.removesuffix(f":{url.port}")
        c.JupyterHub.bind_url = url._replace(netloc=f"{host}:{port}").geturl()
    return port or url.port or DEFAULT_PORT


def _greet(welcome: "Welcome") -> None:
    from ..backends.base import backend_named

    classroom = welcome.classroom
    try:
        cards = [card for card in classroom.pool.occupancy().cards if not card.outage]
        slots = counted(sum(card.slots for card in cards), "slot")
        gpu_line = f"{len(cards)}, with {slots}" if cards else "none"
        for uuid in classroom.pool.unknown_exclusions():
            warn(f"c.GpuPool.exclude names {uuid}, which is not here. Check its spelling.")
    except AchError as error:
        gpu_line = error.message
    logins = [f"as {user} with the password {word}" for user, word in welcome.logins.items()]
    new_password = f"ach-hub login NAME --state-dir {shlex.quote(str(classroom.state.path))}"
    otherwise = "with the authenticator in your config"
    if classroom.own_logins:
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


def _describe_streamers(classroom: "Classroom") -> str:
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


@click.command()
@state_option
def down(state_dir: Path | None) -> None:
    """Stop the servers that a stopped hub left running. Saved work stays."""
    import asyncio

    from ..classroom.classroom import Classroom

    classroom = Classroom.published_in(state_dir or default_state())
    # An older release, run as a plain `jupyterhub`, holds the second lock alone.
    with classroom.state.occupied_by("hub"), classroom.state.occupied_by("service"):
        seats = classroom.seats.all()
        for seat in seats:
            asyncio.run(classroom.vacate(seat))
    click.echo(f"Servers stopped: {len(seats)}.")
