"""How long a large class's deadline takes, and how the board answers meanwhile.

python -m benchmarks.deadline
python -m benchmarks.deadline --backend docker --image IMAGE
"""

import asyncio
import base64
import io
import json
import random
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import docker

from ach_hub.backends.local import folders
from ach_hub.classroom.classroom import Classroom
from ach_hub.server.account import UID
from tests.rigs.classes import Caller
from tests.rigs.hub import Hub
from tests.rigs.needs import eventually
from tests.rigs.repository import Repository, notebook
from tests.rigs.term import lesson, weeks

from .board import milliseconds

AIM_SECONDS = 60
WEEKS, MOUNTS = 12, 100


def workspaces(learners: int, size: int) -> Iterator[dict[str, bytes]]:
    """The course, in which each learner's first notebook has `size` bytes of pictures."""
    course = {path: text.encode() for path, text in weeks(WEEKS).items()}
    for number in range(learners):
        picture = base64.b64encode(random.Random(number).randbytes(size * 3 // 4)).decode()
        yield course | {lesson(1): notebook("# Mine", f"## {picture}").encode()}


def fill_folders(classroom: Classroom, names: list[str], size: int) -> None:
    for name, files in zip(names, workspaces(len(names), size), strict=True):
        for path, data in files.items():
            file = folders.workspace(classroom.state, name) / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)


def fill_volumes(classroom: Classroom, names: list[str], size: int, image: str) -> None:
    engine, files = docker.from_env(timeout=600), workspaces(len(names), size)
    for at in range(0, len(names), MOUNTS):
        volumes = [classroom.host.volume("workspace", name) for name in names[at : at + MOUNTS]]
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as tar:
            for volume in volumes:
                for path, content in next(files).items():
                    info = tarfile.TarInfo(f"{volume}/{path}")
                    info.size, info.uid = len(content), UID
                    tar.addfile(info, io.BytesIO(content))
        container = engine.containers.create(image, "true", volumes=[f"{x}:/{x}" for x in volumes])
        container.put_archive("/", data.getvalue())
        container.remove()


@click.command()
@click.option("--backend", type=click.Choice(["local", "docker"]), default="local")
@click.option("--image", help="For Docker: any image that learners' servers can run on.")
@click.option("--learners", default=1000)
@click.option("--kilobytes", default=200, help="The size of each learner's notebook.")
def main(backend: str, image: str | None, learners: int, kilobytes: int) -> None:
    if (backend == "docker") != bool(image):
        raise click.UsageError("Give --image with --backend docker, and only then.")
    config = "c.JupyterHub.log_level = 'WARN'\n"
    config += f"c.Catalog.overrides = {{'*': {{'image': {image!r}}}}}" * bool(image)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (
            "--repo",
            Repository(Path(scratch, "term"), weeks(WEEKS)),
            "--backend",
            backend,
        )
        with Hub(Path(scratch), *arguments, config=config) as hub:
            admin, roster = Caller(hub), [f"learner-{n:04}" for n in range(learners)]
            admin.create("large", tutorial="term", gpus=0)
            classroom = Classroom.published_in(hub.state)
            classroom.classes.enrol("large", roster, joined=True)  # Nobody needs to log in.
            class_ = classroom.classes.get("large")
            names = [class_.storage_of(user)[0] for user in roster]
            try:
                if image:
                    fill_volumes(classroom, names, 1000 * kilobytes, image)
                    eventually(lambda: admin("GET", "/large")["image"]["id"], 300)
                else:
                    fill_folders(classroom, names, 1000 * kilobytes)
                figures = measure(admin, classroom, learners)
            finally:
                asyncio.run(classroom.host.erase(class_.work_of(roster)))
    click.echo(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=1))
    sys.exit(figures["seconds"] > AIM_SECONDS)


def measure(admin: Caller, classroom: Classroom, learners: int) -> dict[str, float]:
    def board() -> float:
        time.sleep(0.5)
        return milliseconds(lambda: admin("GET", "/large/board"))

    before, during, deadline = [board() for _ in range(10)], [], int(time.time()) + 2
    due = {"lesson": lesson(1), "deadline": time.strftime("%F %T", time.gmtime(deadline))}
    admin("PUT", "/large/timetable", time_zone="UTC", lessons=[due])
    time.sleep(max(0, deadline - time.time()))
    while len(kept := classroom.hand_ins.of_class("large")) < learners:
        during.append(board())
        if time.time() > deadline + 10 * AIM_SECONDS:
            raise click.ClickException(f"Only {len(kept)} versions were kept.")
    if any(each.state != "kept" or each.left_out for each in kept):
        raise click.ClickException("Some versions are not whole.")
    return {
        "seconds": time.time() - deadline,
        "last_read_after_seconds": max(each.taken for each in kept) - deadline,
        "board_before_ms": statistics.median(before),
        "board_during_ms": statistics.median(during),
        "board_worst_ms": max(during),
    }


if __name__ == "__main__":
    main()
