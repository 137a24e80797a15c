"""The board of a large class, beside the list that JupyterHub's own admin page asks for.

python -m benchmarks.board
python -m benchmarks.board --learners 1000 --seated 50 --exercises 100
"""

import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from ach_hub.base.state import State
from ach_hub.classes.progress import Step
from ach_hub.classes.store import ClassStore
from ach_hub.exercises.key_store import KeyStore
from ach_hub.exercises.model import Result
from ach_hub.exercises.results import ResultStore
from tests.rigs.browser import chromium
from tests.rigs.classes import Caller
from tests.rigs.hub import Hub
from tests.rigs.needs import eventually
from tests.rigs.repository import Repository, notebook

AIM = 1.0
ROUNDS = 30
LEARNER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("simulated_learner.py"))]
IN_A_LESSON = 5
LOOK_SECONDS = 5
REASONS = [
    "The result has shape (10,), where (10, 1) is expected.",
    "The data is still on the host.",
    "The values differ from the solution's.",
]
# The main thread's work in Chromium, in seconds since the page was opened.
BUSY = "TaskDuration"


def milliseconds(request: Callable[[], object]) -> float:
    began = time.perf_counter()
    request()
    return 1000 * (time.perf_counter() - began)


def config(learners: int) -> str:
    gpus = [{"uuid": f"GPU-{n:04}", "name": "NVIDIA L4"} for n in range(-(-learners // 4))]
    return f"""
def simulate(spawner):  # The servers that make the answer keys are real.
    if not spawner.user.name.startswith("ach-"):
        spawner.cmd = {LEARNER}

c.Spawner.pre_spawn_hook, c.Spawner.poll_interval = simulate, 5
c.JupyterHub.log_level = "WARN"
c.GpuPool.gpus, c.GpuPool.seats_per_gpu = {gpus}, 4
c.Classes.memory_per_learner = 0.02
c.Exercises.enabled = True
"""


def made_up_course(folder: Path, exercises: int) -> Repository:
    files = {"tutorials/many/brev/docker-compose.yml": "services: {jupyter: {image: 'many:1'}}"}
    for lesson in range(-(-exercises // IN_A_LESSON)):
        for path, code in (("{}", "x{} = ...  # TODO"), ("solutions/{}__SOLUTION", "x{} = 1")):
            parts = ([f"## Step {n}", code.format(n), f"print(x{n})"] for n in range(IN_A_LESSON))
            name = f"tutorials/many/notebooks/{path.format(f'{lesson:02}__lesson')}.ipynb"
            files[name] = notebook(f"# Lesson {lesson}", *(x for part in parts for x in part))
    return Repository(folder, files)


def add_results(hub: Hub, board: dict) -> int:
    """Give learners results up to where they are, and in all lessons if they have no server."""
    state, chance, total = State(folder=str(hub.state)), random.Random(0), 0
    classes, store = ClassStore(state), ResultStore(state)
    plans = KeyStore(state).plans(state.read("SELECT history FROM plans")[0][0])
    for learner in board["learners"]:
        user, is_in = learner["name"], learner["state"] == "in"
        classes.set_members("large", [user], joined=True)
        if not is_in:
            classes.record("large", user, [Step(x["path"], 10, 0) for x in board["lessons"]])
        for lesson in board["lessons"]:
            path, ids = lesson["path"], [each["id"] for each in lesson["exercises"]]
            is_last = is_in and path == learner["lesson"]
            results = {
                id_: Result(verdict="wrong", reason=chance.choices(REASONS, [6, 3, 1])[0])
                if chance.random() < (0.25 if is_last else 0.06)
                else Result(verdict="right")
                for id_ in (ids[: chance.randint(0, len(ids))] if is_last else ids)
            }
            store.record("large", user, path, results, plan=plans.get(path))
            total += len(results)
            if is_last:
                for id_ in [*results][-1:] * chance.randint(0, 4):  # They try the last again.
                    store.record("large", user, path, {id_: results[id_]}, id_, plan=plans[path])
                break
    return total


def in_chromium(hub: Hub, name: str) -> dict[str, float]:
    with chromium() as instructor:
        page = instructor.page
        instructor.log_in(f"{hub.url}services/ach/classes", "instructor")
        page.wait_for_url("**/classes")
        opening = milliseconds(
            lambda: (
                page.goto(f"{hub.url}services/ach/classes/large"),
                page.wait_for_selector("#ach-attendance:has-text('learners')"),
            )
        )
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            with page.expect_response("**/board"):
                pass
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == BUSY)

        times = [busy() for _ in range(6)]
        instructor.photograph(name)
    return {"page_ms": opening, "page_cpu_ms_per_refresh": 1000 * (times[-1] - times[0]) / 5}


@click.command()
@click.option("--repo", envvar="ACH_UPSTREAM", help="Default: $ACH_UPSTREAM.")
@click.option("--tutorial", default="accelerated-python")
@click.option("--learners", default=200)
@click.option("--seated", default=200, help="How many of them have a server running, at most.")
@click.option("--exercises", type=int, help="Teach a made-up course with so many, and not --repo.")
def main(repo: str, tutorial: str, learners: int, seated: int, exercises: int | None) -> None:
    if not (repo or exercises):
        raise click.UsageError("Give --repo or --exercises.")
    with tempfile.TemporaryDirectory() as scratch:
        if exercises:
            repo, tutorial = str(made_up_course(Path(scratch, "course"), exercises)), "many"
        arguments = ("--repo", repo, "--backend", "local")
        with Hub(Path(scratch), *arguments, config=config(min(seated, learners) + 4)) as hub:
            figures = measure(hub, tutorial, learners, seated)
    click.echo(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=1))
    sys.exit(figures["ratio"] > AIM)


def seat_learners(admin: Caller, names: list[str]) -> None:
    """Start their servers, and wait until they are at work and the answer keys have been tried."""

    def is_settled() -> bool:
        time.sleep(LOOK_SECONDS)
        board = admin("GET", "/large/board")
        working = {x["name"] for x in board["learners"] if x["state"] == "in" and x["lesson"]}
        keys = (each["key"] for each in board["lessons"])
        return working >= {*names} and not any(key and key["state"] == "making" for key in keys)

    admin("POST", "/large/start", learners=names)
    eventually(is_settled, 3600)


def measure(hub: Hub, tutorial: str, learners: int, seated: int) -> dict[str, float]:
    admin, roster = Caller(hub), [f"learner-{n + 1:03}" for n in range(learners)]
    settings = {"tutorial": tutorial, "roster": roster, "hold_solutions": True}
    figures = {"create_ms": milliseconds(lambda: admin.create("large", **settings))}
    seat_learners(admin, roster[:seated])
    figures["results"] = add_results(hub, board := admin("GET", "/large/board"))
    figures["exercises"] = sum(len(each["exercises"]) for each in board["lessons"])
    (service,) = hub.descendants("ach_hub.service")
    service.cpu_percent()
    pages = [f"hub/api/users?limit=200&offset={n}" for n in range(0, learners, 200)]
    ours, peers = [], []
    for _ in range(ROUNDS):
        ours.append(milliseconds(lambda: admin("GET", "/large/board")))
        peers.append(milliseconds(lambda: [hub.request("GET", x).json() for x in pages]))
        time.sleep(1.5)
    figures |= {
        "service_cpu_percent": service.cpu_percent(),
        "board_ms": statistics.median(ours),
        "board_worst_ms": max(ours),
        "peer_ms": statistics.median(peers),
        "ratio": statistics.median(ours) / statistics.median(peers),
    }
    response = admin.request("GET", "api/classes/large/board")
    figures["json_kb"] = len(response.content) / 1000
    figures["sent_kb"] = int(response.headers["Content-Length"]) / 1000
    admin("PATCH", "/large", instructors=["instructor"])
    return figures | in_chromium(hub, f"board-of-{learners}")


if __name__ == "__main__":
    main()
