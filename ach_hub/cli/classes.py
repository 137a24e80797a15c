"""`ach-hub class`: each command is a call or two to the API."""

import base64
import functools
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from ..base.errors import AchError
from ..base.messages import gib
from ..classes.tables import MAX_BYTES
from .hub import default_state, state_option
from .output import json_option, print_json, print_table, printable

if TYPE_CHECKING:
    from .service import Service

Json = dict[str, Any]
Command = Callable[..., Any]

STOP_PATIENCE = 300


@click.group("class")
def classes() -> None:
    """Create and run classes, on a hub that is running."""


def command(*options: Callable[[Command], Command], name: str | None = None) -> Command:
    """The function gets a `Service` first. What it returns is printed under --json."""

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def run(state_dir: Path | None, as_json: bool, **given: Any) -> None:
            from .service import Service

            click.get_current_context().meta["json"] = as_json
            result = function(Service(state_dir or default_state()), **given)
            for note in result.get("notes", ()):
                click.echo(printable(note), err=True)
            if as_json:
                print_json(result)

        verb = name or function.__name__.replace("_", "-")
        return classes.command(verb)(_all(*options, state_option, json_option)(run))

    return register


def say(text: object) -> None:
    if _is_for_people():
        click.echo(printable(text))


def tabulate(headings: list[str], rows: list[list[object]]) -> None:
    if _is_for_people() and rows:
        print_table(headings, rows)


def _is_for_people() -> bool:
    return not click.get_current_context().meta["json"]


def _time(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    try:
        return text and datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone().isoformat()
    except ValueError:
        raise click.BadParameter("Write it like 2030-01-31T08:30, in local time.") from None


def _all(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda function: functools.reduce(lambda f, option: option(f), options[::-1], function)


def _switch(names: str, about: str) -> Callable[[Command], Command]:
    return click.option(names, default=None, help=about)


NAME = click.argument("name")
LEARNERS = click.option(
    "--learner", "learners", multiple=True, help="Only for these. Default: all."
)
LESSONS = click.option("--lesson", "lessons", multiple=True, help="A lesson's path. Repeat it.")
REF = click.option("--ref", help="A branch, tag or commit.")
OUTPUT = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
ROSTER_CHOICES = _all(
    click.option("--column", "roster_column", help="The user names' heading, or their number."),
    click.option(
        "--heading-line",
        "roster_heading_line",
        type=click.IntRange(0),
        metavar="N",
        help="The line of the roster's headings; 0 if it has none.",
    ),
    click.option("--sheet", "roster_sheet", help="The workbook's sheet that is the roster."),
)
ROSTER_ONLY = _switch("--roster-only/--anyone", "Who may join. Default: a roster's names only.")
CONFIRM = click.option("--confirm", default="", metavar="NAME", help="Its name, once more.")
SETTINGS = _all(
    click.option("--title"),
    click.option("--syllabus", help='One of the tutorial\'s; "" is all lessons.'),
    LESSONS,
    click.option(
        "--gpus", metavar="N", help='For each learner; 0 is CPU-only, and "" the default.'
    ),
    _switch("--exclusive/--shared", "Whole GPUs."),
    click.option(
        "--instructor",
        "instructors",
        multiple=True,
        help="A user. Repeat it for all of them: it replaces the list.",
    ),
    _switch("--hold-solutions/--give-solutions", "Hold solutions until they are released."),
    _switch("--class-only/--self-study", "Keep its learners from starting the tutorial alone."),
    ROSTER_ONLY,
    _switch("--link-open/--link-closed", "Whether newcomers may join."),
)


def _given(settings: Json) -> Json:
    given = {key: value for key, value in settings.items() if value not in (None, ())}
    return given | {key: None for key in ("syllabus", "gpus") if given.get(key) == ""}


def _roster(file: IO[bytes] | None) -> Json:
    return {"roster_file": base64.b64encode(file.read(MAX_BYTES + 1)).decode()} if file else {}


def _day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%F %R}"


def _summarise(class_: Json) -> Json:
    link = class_["join_url"] + " (closed)" * (not class_["link_open"])
    link += " (for its roster only)" * (class_["link_open"] and class_["roster_only"])
    say(f"{class_['title']} ({class_['name']}){', ended' * class_['ended']}")
    for label, text in [
        ("Link", link),
        ("Content", f"{class_['tutorial']} at {class_['commit'][:7]}"),
        ("Image", class_["image"]["name"]),
        ("Instructors", ", ".join(class_["instructors"]) or "admins only"),
        ("Learners", len(class_["learners"])),
    ]:
        say(f"  {label:<12} {text}")
    return class_


@command(
    NAME,
    click.option("--tutorial", required=True),
    REF,
    click.option("--roster", type=click.File("rb"), help="A list of names, CSV or .xlsx."),
    ROSTER_CHOICES,
    SETTINGS,
)
def create(service: "Service", roster: IO[bytes] | None, **given: Any) -> Json:
    """Make a class, pinned to today's content and image."""
    return _summarise(service.ask("POST", "classes", body=_given(given) | _roster(roster)))


@command(name="list")
def list_(service: "Service") -> Json:
    """List the classes."""
    found: Json = service.ask("GET", "classes")
    rows = [
        [c["name"], c["tutorial"], len(c["learners"]), "ended" if c["ended"] else c["join_url"]]
        for c in found["classes"]
    ]
    tabulate(["Class", "Tutorial", "Learners", "Link"], rows)
    rows = [[c["name"], _day(c["kept_until"])] for c in found["deleted"]]
    tabulate(["Deleted class", "Can be restored until"], rows)
    return found


@command(NAME)
def show(service: "Service", name: str) -> Json:
    """Show a class's link, content and learners."""
    class_ = _summarise(service.ask("GET", "classes", name))
    for learner in class_["learners"]:
        say(f"    {learner['name']}")
    for removed in class_["removed"]:
        say(f"    {removed} (removed)")
    return class_


@command(NAME)
def board(service: "Service", name: str) -> Json:
    """Show who is in, and how far they are."""
    found: Json = service.ask("GET", "classes", name, "board")
    titles = {lesson["path"]: lesson["title"] for lesson in found["lessons"]}

    def gpu(held: Json) -> str:
        own = held["your_memory"]
        return str(held["name"]) + (f" ({gib(own)})" if own else "")

    def row(learner: Json) -> list[object]:
        here = learner["progress"].get(learner["lesson"])
        return [
            learner["name"] + " (hand up)" * bool(learner["hand"]),
            learner["state"],
            ", ".join(map(gpu, learner["gpus"])),
            (learner["commit"] or "")[:7],
            titles.get(learner["lesson"], ""),
            f"{here['run']}/{here['cells']}" if here else "",
            here["error"] if here and here["stuck"] else learner["detail"].partition("\n")[0],
        ]

    headings = ["Learner", "State", "GPU", "Version", "Lesson", "Cells", "Trouble"]
    tabulate(headings, [*map(row, found["learners"])])
    if plan := found["preparation"]:
        say(f"Preparation: {plan['state']}. {plan['detail']}")
    holders = sorted({name for learner in found["learners"] for name in learner["held_by"]})
    if holders:
        say(f"Other classes hold solutions from some of these learners: {', '.join(holders)}")
    return found | {"notes": [*filter(None, (found["problem"], found["image_step"]))]}


@command(NAME)
def log(service: "Service", name: str) -> Json:
    """Show who did what."""
    found: Json = service.ask("GET", "classes", name, "log")
    rows = [
        [
            f"{datetime.fromtimestamp(e['time']):%F %T}",
            e["actor"],
            e["kind"],
            e["learner"] or "",
            e["text"],
        ]
        for e in reversed(found["events"])
    ]
    tabulate(["Time", "By", "Did", "For", "Detail"], rows)
    return found


@command(NAME, SETTINGS, name="set")
def set_(service: "Service", name: str, **given: Any) -> Json:
    """Change a class's settings."""
    return _summarise(service.ask("PATCH", "classes", name, body=_given(given)))


@command(NAME)
def renew_link(service: "Service", name: str) -> Json:
    """Give a class a new code. The old link stops working."""
    return _summarise(service.ask("POST", "classes", name, "link"))


@command(NAME, click.argument("file", type=click.File("rb")), ROSTER_CHOICES, ROSTER_ONLY)
def roster(service: "Service", name: str, file: IO[bytes], **given: Any) -> Json:
    """Add the learners in FILE, or - for standard input. Those who were removed stay out."""
    body = _roster(file) | _given(given)
    return _summarise(service.ask("POST", "classes", name, "roster", body=body))


@command(NAME, click.option("--learner", "learners", multiple=True, required=True))
def take_back(service: "Service", name: str, **given: Any) -> Json:
    """Let learners who were removed into the class again."""
    return _summarise(service.ask("POST", "classes", name, "take-back", body=given))


@command(NAME, click.option("--reset", metavar="LEARNER", help="Give this one a new password."))
def logins(service: "Service", name: str, reset: str | None) -> Json:
    """List the passwords that were made for a roster, and are not yet used."""
    if reset:
        found: Json = {"logins": [service.ask("POST", "classes", name, "logins", reset)]}
    else:
        found = service.ask("GET", "classes", name, "logins")
    for heading, key in (("Name", "logins"), ("Instructor", "instructors")):
        tabulate([heading, "Password"], [[x["name"], x["password"]] for x in found.get(key, ())])
    return found


@command(NAME, click.option("--learners", type=click.IntRange(0), help="Default: its roster."))
def fit(service: "Service", name: str, learners: int | None) -> Json:
    """Say whether a class fits the GPUs and the memory. It exits 1 if not."""
    found: Json = service.ask("GET", "classes", name, "fit", learners=learners)
    tabulate(
        ["", "Fits", ""],
        [[c["name"], "yes" if c["fits"] else "no", c["message"]] for c in found["checks"]],
    )
    if not found["fits"]:
        if not _is_for_people():
            print_json(found)
        raise click.exceptions.Exit(1)
    return found


@command(
    NAME,
    click.option("--at", callback=_time, metavar="TIME", help="Default: now."),
    click.option(
        "--begins",
        callback=_time,
        metavar="TIME",
        help="No seat is idle till then. Default: 2 hours on.",
    ),
    click.option("--anyway", is_flag=True, help="If it doesn't fit, start as many as do."),
    click.option("--cancel", is_flag=True, help="Call a preparation off."),
)
def prepare(service: "Service", name: str, cancel: bool, **plan: Any) -> Json:
    """Fetch the image and the lessons, and start every learner's seat."""
    if cancel:
        return dict(service.ask("DELETE", "classes", name, "preparation"))
    class_: Json = service.ask("PUT", "classes", name, "preparation", body=plan)
    for check in class_["checks"]:
        say(check["message"])
    say(f"Follow it with: ach-hub class board {name}")
    return class_


@command(NAME, REF)
def changes(service: "Service", name: str, ref: str | None) -> Json:
    """Preview what publishing would change."""
    found: Json = service.ask("GET", "classes", name, "changes", ref=ref)
    say(f"From {found['from'][:7]} to {found['commit']}, which names {found['image']}")
    for each in found["commits"]:
        say(f"  {each['commit'][:7]} {each['subject']}")
    rows = [[each["kind"], each["path"], each["opened_by"] or ""] for each in found["files"]]
    rows += [["", f"and {found['more_files']} more", ""]] * bool(found["more_files"])
    tabulate(["Change", "File", "Opened by"], rows)
    return found | {"notes": found["warnings"]}


@command(
    NAME,
    REF,
    click.option("--commit", help="The one that `changes` showed, in case the branch has moved."),
    click.option("--image", is_flag=True, help="Pin its image too, for later starts."),
    LEARNERS,
)
def publish(service: "Service", name: str, **given: Any) -> Json:
    """Give learners a newer commit."""
    class_: Json = service.ask("POST", "classes", name, "publish", body=_given(given))
    say(f"Published {class_['published'][:7]}.")
    return class_


@command(NAME, click.argument("what", type=click.Choice(["content", "image"])), LEARNERS)
def roll_back(service: "Service", name: str, **given: Any) -> Json:
    """Go back to the content or the image that was published before."""
    return _summarise(service.ask("POST", "classes", name, "roll-back", body=_given(given)))


@command(NAME, click.argument("text"), LEARNERS)
def message(service: "Service", name: str, **given: Any) -> Json:
    """Show a message in learners' Lab."""
    return dict(service.ask("POST", "classes", name, "messages", body=_given(given)))


def _add_solutions(verb: str, about: str) -> None:
    def run(service: "Service", name: str, **given: Any) -> Json:
        body = _given(given) | {"released": verb == "release"}
        return dict(service.ask("POST", "classes", name, "solutions", body=body))

    run.__doc__ = about
    command(NAME, LESSONS, LEARNERS, name=verb)(run)


def _add_act(verb: str, about: str) -> None:
    def run(service: "Service", name: str, **given: Any) -> Json:
        done: Json = service.ask("POST", "classes", name, verb, body=_given(given))
        say(f"For: {', '.join(done['learners']) or 'nobody'}")
        return done

    run.__doc__ = about
    command(NAME, LEARNERS, name=verb)(run)


def _add_download(verb: str, route: str, default: str, about: str, *options: Any) -> None:
    def run(service: "Service", name: str, output: Path | None, learners: Any = ()) -> Json:
        output = output or Path(default.format(name.replace("/", "")))
        if output.exists():
            raise AchError(f"{output} exists. Move it, or name another with -o.")
        service.download(output, "classes", name, route, learner=learners)
        say(f"Wrote {output}")
        return {"path": str(output)}

    run.__doc__ = about
    command(NAME, OUTPUT, *options, name=verb)(run)


_add_solutions("release", "Give out the solutions of some lessons, or of all.")
_add_solutions("hold", "Take back solutions that were released.")
_add_act("start", "Start learners' seats.")
_add_act("restart", "Restart learners' running seats.")
_add_act("stop", "Stop learners' seats.")
_add_act("lower-hands", "Lower raised hands.")
_add_act("remove", "Take learners off a class. Their work stays.")
_add_download(
    "collect", "work.zip", "{}-work.zip", "Write learners' work as one archive.", LEARNERS
)
_add_download("progress", "progress.csv", "{}-progress.csv", "Write learners' progress as CSV.")
_add_download("syllabus", "syllabus.ipynb", "{}.ipynb", "Write the syllabus as a notebook.")


@command(NAME, click.argument("learner"))
def end_visits(service: "Service", name: str, learner: str) -> Json:
    """Close instructors' access to a learner's server."""
    return dict(service.ask("DELETE", "classes", name, "visits", learner))


@command(NAME, click.option("--release", is_flag=True, help="Release every held solution too."))
def end(service: "Service", name: str, release: bool) -> Json:
    """Close a class, and wait until its seats have stopped. All work stays."""
    body = {"ended": True} | ({"hold_solutions": False} if release else {})
    class_: Json = service.ask("PATCH", "classes", name, body=body)
    if class_["hold_solutions"]:
        advice = f"To release all its solutions: ach-hub class end {class_['name']} --release"
        class_["notes"].append(advice)
    deadline = time.monotonic() + STOP_PATIENCE
    while running := service.ask("GET", "classes", name)["running"]:
        if time.monotonic() > deadline:
            raise AchError(
                f"It has ended, but {running} seats have not stopped. See the hub's log."
            )
        time.sleep(0.5)
    return _summarise(class_ | {"running": 0})


@command(NAME)
def reopen(service: "Service", name: str) -> Json:
    """Let an ended class go on."""
    return _summarise(service.ask("PATCH", "classes", name, body={"ended": False}))


@command(NAME, CONFIRM)
def delete(service: "Service", name: str, confirm: str) -> Json:
    """Delete an ended class and its learners' work. It can be restored for some days."""
    if not confirm:
        raise click.UsageError(f"This deletes everyone's work. Add --confirm {printable(name)}.")
    deleted: Json = service.ask("DELETE", "classes", name, body={"confirm": confirm})
    say(f"Until {_day(deleted['kept_until'])}, undo it with: ach-hub class restore {confirm}")
    return deleted


@command(NAME)
def restore(service: "Service", name: str) -> Json:
    """Bring a deleted class back, with all its work."""
    return _summarise(service.ask("POST", "deleted-classes", name, "restore"))


@command(NAME, CONFIRM)
def erase(service: "Service", name: str, confirm: str) -> Json:
    """Erase a deleted class now, for good. That frees its disk space and its name."""
    if not confirm:
        raise click.UsageError(f"This can't be undone. Add --confirm {printable(name)}.")
    return dict(service.ask("DELETE", "deleted-classes", name, body={"confirm": confirm}))
