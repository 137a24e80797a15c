"""`ach-hub exercises` and `ach-hub mark`, and keys that a real hub makes for a class."""

import asyncio
import json

import nbformat
import pytest

from ach_hub.base.state import State
from ach_hub.classroom import editions, keys
from ach_hub.classroom.classroom import Classroom

from ..rigs import images
from ..rigs.classes import Caller
from ..rigs.command import ach_hub, as_json, finished
from ..rigs.gpus import CARDS
from ..rigs.hub import Hub
from ..rigs.keys import (
    CUBES,
    PLAIN,
    SECRET,
    SOLVED,
    SQUARES,
    TODO,
    course_with_exercises,
    cubes,
    solution_of,
    squares,
)
from ..rigs.needs import eventually
from ..rigs.repository import Repository, notebook

ONE_GPU = f"c.GpuPool.gpus = [{{'uuid': {CARDS[0]!r}, 'name': 'L4'}}]\n"
KEYS = "c.Exercises.enabled = True\n"
# Answers rightly only if neither the workspace nor its history has the solution.
LOOKS_AROUND = f"""
import os, subprocess
command = "git cat-file --batch-all-objects --batch; cat $(find . -type f)"
seen = subprocess.run(command, shell=True, capture_output=True, cwd=os.environ["ACH_WORKSPACE"])
assert b"TODO" in seen.stdout and {SECRET.encode()!r} not in seen.stdout
squares = [n**2 for n in numbers]
"""


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marking") / "courses"
    return Repository(folder, course_with_exercises(image=images.TUTORIAL))


@pytest.fixture
def mark(courses, tmp_path):
    def command(text, *options, lesson=SQUARES, state=tmp_path / "state", repository=courses):
        (file := tmp_path / "mine.ipynb").write_bytes(text.encode())
        backend = () if "--backend" in options else ("--backend", "local")
        return (
            "mark",
            repository,
            file,
            "--lesson",
            lesson,
            "--state-dir",
            state,
            *backend,
            *options,
        )

    return command


def verdicts(report):
    return {each["cell"]: each["verdict"] for each in report["exercises"]}


def states(hub):
    async def ask():
        classroom = Classroom.published_in(hub.state)
        edition = await editions.of_class(classroom, classroom.classes.get("c"))
        return await keys.states_of(classroom, edition)

    return [*asyncio.run(ask()).values()]


def wait_for_keys(hub):
    eventually(lambda: {x["state"] for x in states(hub)} <= {"ready", "failed"}, 180, "the keys")
    assert [(x["state"], x["unchecked"]) for x in states(hub)] == [("ready", 0)] * len(states(hub))
    eventually(lambda: "validation" not in hub.request("GET", "hub/api/users").text)


def test_exercises_are_listed_with_notes_on_what_can_not_be_read(courses, tmp_path):
    listed = as_json("exercises", courses, "--tutorial", "vectors")["exercises"]
    found = [(each["lesson"], each["cell"]) for each in listed]
    assert found == [(SQUARES, 2), (SQUARES, 4), (SQUARES, 6), (CUBES, 2)]
    assert "4 exercises in 2 of 3 notebooks" in ach_hub("exercises", courses).stdout
    assert "Did you mean vectors?" in ach_hub("exercises", courses, "--tutorial", "vector").stderr
    broken = Repository(tmp_path / "broken", course_with_exercises() | {solution_of(CUBES): "{"})
    result = ach_hub("exercises", broken, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and len(report["exercises"]) == 3
    assert report["notes"][0]["note"].startswith(f"{solution_of(CUBES)}: It is not a notebook")


def test_a_notebook_is_marked_with_no_hub_in_a_seat_that_has_no_solutions(mark, tmp_path):
    answers = [LOOKS_AROUND, "total = sum(squares)", TODO[2]]
    text = "\ufeff" + squares(answers, before=["import os; os._exit(1)"])
    report, said = finished(*mark(text, "--json"), status=1)
    assert verdicts(report) == {2: "right", 4: "wrong", 6: "untouched"}, report
    assert (report["points"], report["max_points"], report["ok"]) == (1, 3, False)
    assert all(isinstance(each["reason"], str) for each in report["exercises"])
    assert "Making the key" in said and "1050" not in json.dumps(report["exercises"])
    assert as_json("runs", "vectors", "--state-dir", tmp_path / "state") == {"runs": []}


@pytest.mark.parametrize(
    ("text", "lesson", "said"),
    [
        ("print(1)", SQUARES, "mine.ipynb: It is not a notebook"),
        (cubes("volume = 27"), SQUARES, f"but {CUBES}. Give that as --lesson."),
        (squares(TODO), "01_squares.ipynb", f"Did you mean {SQUARES}?"),
        (squares(TODO), solution_of(SQUARES), f"Did you mean {SQUARES}?"),
        (squares(TODO), CUBES.replace("cubes", "cube"), f"Did you mean {CUBES}?"),
        (notebook("# Plain"), f"./{PLAIN}", "has no exercises"),
    ],
    ids=["a script", "another lesson", "a bare name", "a solution", "a slip", "no exercises"],
)
def test_what_can_not_be_marked_is_refused_before_a_hub_starts(mark, text, lesson, said):
    result = ach_hub(*mark(text, lesson=lesson))
    assert (result.exit_code, result.stdout) == (1, "")
    assert said in result.stderr and "Starting" not in result.stderr


@pytest.mark.slow
def test_a_key_is_kept_and_a_cell_that_hangs_stops_nothing(mark, tmp_path):
    old = nbformat.writes(nbformat.reads(squares(SOLVED), 4), version=3)
    output, said = finished(*mark(old))
    assert "3 right. Points: 3 of 3." in output and "Making the key" in said
    hangs = squares(["while True: pass", "total = input()", SOLVED[2]])
    report, said = finished(*mark(hangs, "--json", "--timeout", 2), status=1)
    assert verdicts(report)[2] == "wrong" and verdicts(report)[6] == "right", report
    assert "Making the key" not in said
    assert "Making the key" in finished(*mark(old, "--new-key"))[1]
    other_image = "UPDATE answer_keys SET entry = json_set(entry, '$.image_id', 'sha256:0')"
    State(folder=tmp_path / "state").execute(other_image)
    assert "Making the key" in finished(*mark(old))[1]


@pytest.mark.slow
def test_a_kernel_is_found_by_language_and_a_notebook_may_run_out_of_time(mark, tmp_path):
    files = course_with_exercises()
    files[SQUARES] = files[SQUARES].replace('"python3"', '"conda-env-mine-py"')
    files[CUBES] = files[CUBES].replace('"python3"', '"f"').replace('"python"', '"fortran"')
    given = {"repository": Repository(tmp_path / "courses", files)}
    _, said = finished(*mark(cubes("volume = 27"), lesson=CUBES, **given), status=1)
    assert "No key could be made" in said and "kernel 'f', which is not installed" in said
    (config := tmp_path / "config.py").write_text("c.Validation.notebook_timeout = 20")
    hangs = squares([SOLVED[0], "while True: pass", SOLVED[2]])
    report, _ = finished(*mark(hangs, "--json", "-f", config, **given), status=1)
    assert verdicts(report) == {2: "right", 4: "unchecked", 6: "unchecked"}, report
    assert "stopped after 20 seconds" in report["notes"][0]


def test_a_class_gets_its_keys_in_the_background(courses, tmp_path):
    arguments = "--repo", courses, "--backend", "local"
    with Hub(tmp_path / "hub", *arguments, config=ONE_GPU + KEYS) as hub:
        Caller(hub).create("c", lessons=[SQUARES, PLAIN])
        wait_for_keys(hub)
        assert [each["exercises"] for each in states(hub)] == [3] and hub.holders() == {}
        assert Caller(hub).request("GET", "api/classes/c/validations").json()["runs"] == []


@pytest.mark.slow
def test_a_key_gives_way_to_a_learner_and_outlasts_a_restart(mark, tmp_path):
    wait = f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.1)"
    files = {
        CUBES: cubes("# TODO\nvolume = ...", wait),
        solution_of(CUBES): cubes("volume = 27", wait),
    }
    courses = Repository(tmp_path / "courses", course_with_exercises() | files)
    arguments = "--repo", courses, "--backend", "local"
    with Hub(tmp_path / "hub", *arguments, config=ONE_GPU + KEYS) as hub:
        Caller(hub, "ada").join(Caller(hub).create("c", lessons=[CUBES]))
        eventually(lambda: states(hub)[0]["detail"] == "Running the untouched lesson")
        ada = hub.server("ada").start(**{"class": "c"})
        assert hub.holders() == {CARDS[0]: ["ada"]}
        eventually(lambda: "no learner needs" in states(hub)[0]["detail"])
        url = '"${ACH_SERVICE_URL}api/job" -H "Authorization: Bearer $JUPYTERHUB_API_TOKEN"'
        assert "not started for a validation run" in ada.shell(f"curl -s {url}")
        ada.stop()
        eventually(lambda: states(hub)[0]["detail"] == "Running the untouched lesson")
        hub.halt()
        (tmp_path / "go").touch()
        hub.start()
        wait_for_keys(hub)
        given = {"lesson": CUBES, "state": hub.state, "repository": courses}
        report, said = finished(*mark(cubes("volume = 9 * side", wait), "--json", **given))
        assert verdicts(report) == {3: "right"} and "Starting a hub" not in said
        assert hub.holders() == {} and "validation" not in hub.request("GET", "hub/api/users").text


@pytest.mark.slow
@pytest.mark.docker
@pytest.mark.image(images.TUTORIAL)
def test_keys_and_marks_on_docker(engine, courses, mark, tmp_path):
    command = mark(squares([LOOKS_AROUND, "total = 0", SOLVED[2]]), "--json", "--backend", "docker")
    assert verdicts(finished(*command, status=1)[0]) == {2: "right", 4: "wrong", 6: "right"}
    with Hub(tmp_path / "hub", "--repo", courses, "--backend", "docker", config=KEYS) as hub:
        Caller(hub).create("c")
        wait_for_keys(hub)
        assert not [each for each in engine.volumes.list() if "validation" in each.name]


@pytest.mark.slurm
def test_keys_and_marks_on_slurm(supercomputer, run_hub, courses, mark):
    hub = run_hub(courses, "slurm", config=KEYS)
    Caller(hub).create("c", partition="shared")
    wait_for_keys(hub)
    answers = squares([LOOKS_AROUND, "total = 0", SOLVED[2]])
    command = mark(answers, "--json", "--backend", "slurm", state=hub.state)
    assert verdicts(finished(*command, status=1)[0]) == {2: "right", 4: "wrong", 6: "right"}
    eventually(lambda: not supercomputer.jobs())
