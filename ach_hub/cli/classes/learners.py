"""Commands for a class's learners: the board, the roster, passwords, messages and servers."""

from typing import IO, Any

import click

from ...base.messages import gib
from ..service import Service
from .inputs import LEARNERS, NAME, ROSTER_CHOICES, ROSTER_ONLY, TUTORIAL, only_given, roster_body
from .shared import Json, build_notes, command, say, summarise, tabulate


@command(NAME, TUTORIAL)
def board(service: Service, name: str, tutorial: str | None) -> Json:
    """Show who is in, how far they are, and whom to help next."""
    found = service.ask("GET", "classes", name, "board", tutorial=tutorial)
    titles = {lesson["path"]: lesson["title"] for lesson in found["lessons"]}

    def gpu(held: Json) -> str:
        own = held["your_memory"]
        return str(held["name"]) + (f" ({gib(own)})" if own else "")

    def row(learner: Json) -> list[object]:
        here = learner["progress"].get(learner["lesson"])
        is_here = learner["tutorial"] == found["tutorial"]
        return [
            learner["name"] + " (hand up)" * bool(learner["hand"]),
            learner["state"],
            ", ".join(map(gpu, learner["gpus"])),
            (learner["commit"] or "")[:7],
            titles.get(learner["lesson"], "") if is_here else f"(in {learner['tutorial']})",
            f"{here['run']}/{here['cells']}" if here else "",
            f"{learner['results'].count('r')}/{len(learner['results'])}",
            here["error"] if here and here["stuck"] else learner["detail"].partition("\n")[0],
        ]

    headings = ["Learner", "State", "GPU", "Version", "Lesson", "Cells", "Right", "Trouble"]
    tabulate(headings, [*map(row, found["learners"])])
    if waiting := [need["learner"] for need in found["queue"] if need["kind"] != "visited"]:
        say(f"Help next: {', '.join(waiting)}")
    if plan := found["preparation"]:
        say(f"Preparation: {plan['state']}. {plan['detail']}")
    holders = sorted({name for learner in found["learners"] for name in learner["held_by"]})
    if holders:
        say(f"Other classes hold solutions from some of these learners: {', '.join(holders)}")
    notes = (found["problem"], found["image_step"], (found["repository"] or {}).get("problem"))
    return found | {
        "notes": [*filter(None, notes), *found["data_problems"], *build_notes(found["build"])]
    }


@command(
    NAME,
    click.argument("file", type=click.File("rb")),
    ROSTER_CHOICES,
    ROSTER_ONLY,
    click.option("--preview", is_flag=True, help="Only show who would be added and dropped."),
    click.option("--drop", is_flag=True, help="Also remove those whom only earlier rosters had."),
)
def roster(
    service: Service, name: str, file: IO[bytes], preview: bool, drop: bool, **given: Any
) -> Json:
    """Add the learners in FILE, or - for standard input. Those who were removed stay out."""
    only = only_given({"roster_only": given.pop("roster_only")})
    body = roster_body(file) | only_given(given)
    if preview or drop:
        found = service.ask("POST", "classes", name, "roster-preview", body=body)
        if found["problem"] and preview:
            raise click.ClickException(found["problem"])
        for kind in ("added", "dropped", "changed"):
            say(f"{kind.title()}: {', '.join(found[kind]) or 'nobody'}")
        if preview:
            return found | {"notes": found["left_out"]}
        body["drop"] = found["dropped"]
    return summarise(service.ask("POST", "classes", name, "roster", body=body | only))


@command(NAME, click.option("--learner", "learners", multiple=True, required=True))
def take_back(service: Service, name: str, **given: Any) -> Json:
    """Let learners who were removed into the class again."""
    return summarise(service.ask("POST", "classes", name, "take-back", body=given))


@command(NAME, click.option("--reset", metavar="LEARNER", help="Give this one a new password."))
def logins(service: Service, name: str, reset: str | None) -> Json:
    """List the passwords that were made for a roster, and are not yet used."""
    if reset:
        found: Json = {"logins": [service.ask("POST", "classes", name, "logins", reset)]}
    else:
        found = service.ask("GET", "classes", name, "logins")
    for heading, key in (("Name", "logins"), ("Instructor", "instructors")):
        tabulate([heading, "Password"], [[x["name"], x["password"]] for x in found.get(key, ())])
    return found


@command(NAME, click.argument("text"), LEARNERS)
def message(service: Service, name: str, **given: Any) -> Json:
    """Show a message in learners' Lab."""
    return service.ask("POST", "classes", name, "messages", body=only_given(given))


@command(NAME, click.argument("learner"))
def end_visits(service: Service, name: str, learner: str) -> Json:
    """Close instructors' access to a learner's server."""
    return service.ask("DELETE", "classes", name, "visits", learner)


def _add_action(verb: str, about: str, *options: Any) -> None:
    def run(service: Service, name: str, tutorial: str | None = None, **given: Any) -> Json:
        done = service.ask("POST", "classes", name, verb, body=only_given(given), tutorial=tutorial)
        say(f"For: {', '.join(done['learners']) or 'nobody'}")
        return done

    run.__doc__ = about
    command(NAME, LEARNERS, *options, name=verb)(run)


_add_action("start", "Start learners' servers.", TUTORIAL)
_add_action("restart", "Restart learners' running servers.")
_add_action("stop", "Stop learners' servers.")
_add_action("lower-hands", "Lower raised hands.")
_add_action("remove", "Take learners off a class. Their work stays.")
