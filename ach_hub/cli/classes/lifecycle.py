"""Commands that create, show, change, prepare, end and delete a class."""

import time
from datetime import datetime
from typing import IO, Any

import click

from ...base.errors import AchError
from ..options import combined, job_options
from ..output import local_time, print_json, printable
from ..service import Service
from .inputs import (
    LESSONS,
    NAME,
    NO_PACKAGES,
    REF,
    ROSTER_CHOICES,
    ROSTER_ONLY,
    TUTORIAL,
    only_given,
    roster_body,
    switch,
)
from .repositories import PASTING, chosen_tutorials
from .shared import Json, command, is_for_people, say, summarise, tabulate

STOP_PATIENCE = 300
CONFIRM = click.option("--confirm", default="", metavar="NAME", help="Its name, once more.")
SYLLABUS = click.option("--syllabus", help='One of the tutorial\'s; "" is all lessons.')
SETTINGS = combined(
    click.option("--title"),
    SYLLABUS,
    LESSONS,
    click.option(
        "--gpus", metavar="N", help='For each learner; 0 is CPU-only, and "" the default.'
    ),
    switch("--exclusive/--shared", "Whole GPUs."),
    click.option("--head-count", metavar="N", help='The learners expected; "" is unknown.'),
    job_options,
    click.option(
        "--instructor",
        "instructors",
        multiple=True,
        help="An owner. Repeat it for all of them: it replaces the list.",
    ),
    click.option("--assistant", "assistants", multiple=True, help='Likewise; "" is none.'),
    switch("--hold-solutions/--give-solutions", "Hold solutions until they are released."),
    switch("--class-only/--self-study", "Keep its learners from starting the tutorial alone."),
    ROSTER_ONLY,
    switch("--link-open/--link-closed", "Whether newcomers may join."),
)


def _time(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    try:
        return text and datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone().isoformat()
    except ValueError:
        raise click.BadParameter("Write it like 2030-01-31T08:30, in local time.") from None


@command(
    NAME,
    click.option("--tutorial", "tutorials", multiple=True, help="Repeat it for several."),
    PASTING,
    REF,
    NO_PACKAGES,
    click.option("--roster", type=click.File("rb"), help="A list of names, CSV or .xlsx."),
    ROSTER_CHOICES,
    SETTINGS,
)
def create(
    service: Service,
    tutorials: tuple[str, ...],
    repo: str | None,
    token_file: IO[bytes] | None,
    roster: IO[bytes] | None,
    **given: Any,
) -> Json:
    """Make a class, pinned to today's content and image. A syllabus is for its first tutorial."""
    first, *more = chosen_tutorials(service, tutorials, repo, token_file, given["ref"])
    given["more_tutorials"] = [
        {"tutorial": name, "ref": given["ref"], "packages": given["packages"]} for name in more
    ]
    body = only_given(given) | roster_body(roster) | {"tutorial": first}
    return summarise(service.ask("POST", "classes", body=body))


@command(NAME, click.option("--tutorial"), PASTING, REF, NO_PACKAGES, SYLLABUS, LESSONS)
def add_tutorial(
    service: Service,
    name: str,
    tutorial: str | None,
    repo: str | None,
    token_file: IO[bytes] | None,
    **given: Any,
) -> Json:
    """Give a class one more tutorial."""
    service.ask("GET", "classes", name)  # A wrong name should not wait for a long fetch.
    named = [tutorial] if tutorial else []
    (given["tutorial"],) = chosen_tutorials(service, named, repo, token_file, given["ref"])
    return summarise(service.ask("POST", "classes", name, "tutorials", body=only_given(given)))


@command(NAME, TUTORIAL)
def remove_tutorial(service: Service, name: str, tutorial: str | None) -> Json:
    """Take an added tutorial out of a class, if nobody has started it."""
    return summarise(service.ask("DELETE", "classes", name, "tutorials", tutorial=tutorial))


@command(name="list")
def list_(service: Service) -> Json:
    """List the classes."""
    found = service.ask("GET", "classes")
    rows = [
        [
            c["name"],
            ", ".join(each["name"] for each in c["tutorials"]),
            len(c["learners"]),
            "ended" if c["ended"] else c["join_url"],
        ]
        for c in found["classes"]
    ]
    tabulate(["Class", "Tutorial", "Learners", "Link"], rows)
    rows = [[c["name"], local_time(c["kept_until"])] for c in found["deleted"]]
    tabulate(["Deleted class", "Can be restored until"], rows)
    return found


@command(NAME)
def show(service: Service, name: str) -> Json:
    """Show a class's link, content and learners."""
    class_ = summarise(service.ask("GET", "classes", name))
    for learner in class_["learners"]:
        say(f"    {learner['name']}")
    for removed in class_["removed"]:
        say(f"    {removed} (removed)")
    return class_


@command(NAME)
def log(service: Service, name: str) -> Json:
    """Show who did what."""
    found = service.ask("GET", "classes", name, "log")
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


@command(NAME, TUTORIAL, SETTINGS, name="set")
def set_(service: Service, name: str, tutorial: str | None, **given: Any) -> Json:
    """Change a class's settings."""
    body = only_given(given)
    return summarise(service.ask("PATCH", "classes", name, body=body, tutorial=tutorial))


@command(NAME)
def renew_link(service: Service, name: str) -> Json:
    """Give a class a new code. The old link stops working."""
    return summarise(service.ask("POST", "classes", name, "link"))


@command(NAME, click.option("--learners", type=click.IntRange(0), help="Default: its roster."))
def fit(service: Service, name: str, learners: int | None) -> Json:
    """Say whether a class fits the GPUs and the memory. It exits 1 if not."""
    found = service.ask("GET", "classes", name, "fit", learners=learners)
    tabulate(
        ["", "Fits", ""],
        [[c["name"], "yes" if c["fits"] else "no", c["message"]] for c in found["checks"]],
    )
    if not found["fits"]:
        if not is_for_people():
            print_json(found)
        raise click.exceptions.Exit(1)
    return found


@command(
    NAME,
    TUTORIAL,
    click.option("--at", callback=_time, metavar="TIME", help="Default: now."),
    click.option(
        "--begins",
        callback=_time,
        metavar="TIME",
        help="No server is idle till then. Default: 2 hours on.",
    ),
    click.option("--anyway", is_flag=True, help="If it doesn't fit, start as many as do."),
    click.option("--cancel", is_flag=True, help="Call a preparation off."),
)
def prepare(service: Service, name: str, tutorial: str | None, cancel: bool, **plan: Any) -> Json:
    """Fetch the image and the lessons, and start every learner's server."""
    if cancel:
        return service.ask("DELETE", "classes", name, "preparation")
    class_ = service.ask("PUT", "classes", name, "preparation", body=plan, tutorial=tutorial)
    for check in class_["checks"]:
        say(check["message"])
    say(f"Follow it with: ach-hub class board {name}")
    return class_


@command(NAME, click.option("--release", is_flag=True, help="Release every held solution too."))
def end(service: Service, name: str, release: bool) -> Json:
    """Close a class, and wait until its servers have stopped. All work stays."""
    body = {"ended": True} | ({"hold_solutions": False} if release else {})
    class_ = service.ask("PATCH", "classes", name, body=body)
    if class_["hold_solutions"]:
        advice = f"To release all its solutions: ach-hub class end {class_['name']} --release"
        class_["notes"].append(advice)
    deadline = time.monotonic() + STOP_PATIENCE
    while running := service.ask("GET", "classes", name)["running"]:
        if time.monotonic() > deadline:
            raise AchError(
                f"It has ended, but {running} servers have not stopped. See the hub's log."
            )
        time.sleep(0.5)
    return summarise(class_ | {"running": 0})


@command(NAME)
def reopen(service: Service, name: str) -> Json:
    """Let an ended class go on."""
    return summarise(service.ask("PATCH", "classes", name, body={"ended": False}))


@command(NAME, CONFIRM)
def delete(service: Service, name: str, confirm: str) -> Json:
    """Delete an ended class and its learners' work. It can be restored for some days."""
    if not confirm:
        raise click.UsageError(f"This deletes everyone's work. Add --confirm {printable(name)}.")
    deleted = service.ask("DELETE", "classes", name, body={"confirm": confirm})
    say(f"Until {local_time(deleted['kept_until'])}, undo it with: ach-hub class restore {confirm}")
    return deleted


@command(NAME)
def restore(service: Service, name: str) -> Json:
    """Bring a deleted class back, with all its work."""
    return summarise(service.ask("POST", "deleted-classes", name, "restore"))


@command(NAME, CONFIRM)
def erase(service: Service, name: str, confirm: str) -> Json:
    """Erase a deleted class now, for good. That frees its disk space and its name."""
    if not confirm:
        raise click.UsageError(f"This can't be undone. Add --confirm {printable(name)}.")
    return service.ask("DELETE", "deleted-classes", name, body={"confirm": confirm})


@command(
    NAME,
    click.argument("new"),
    click.option("--title"),
    click.option("--days", type=int, help="How much later its dates are. Default: 364."),
)
def copy(service: Service, name: str, new: str, **given: Any) -> Json:
    """Make the class NEW, with the content, settings, owners and timetable of NAME."""
    body = only_given(given) | {"name": new}
    return summarise(service.ask("POST", "classes", name, "copy", body=body))
