"""Validation runs on a real hub, and without one."""

import json
import re
import signal
import time
from datetime import datetime
from xml.etree import ElementTree

import psutil
import pytest
from playwright.sync_api import expect

from ach_hub.base.state import State
from ach_hub.classroom.classroom import Classroom
from ach_hub.gpu.pool import GpuPool
from ach_hub.validation.store import Runs

from ..rigs import images
from ..rigs.classes import Caller
from ..rigs.command import ach_hub, finished, launch
from ..rigs.gpus import TWO_GPUS
from ..rigs.hub import Hub, command_line
from ..rigs.needs import eventually
from ..rigs.repository import SOLUTION, Repository, cell, course, notebook

ROOT = "tutorials/vectors"
SCRIPT = f"{ROOT}/brev/test.bash"
SECOND_SOLUTION = f"{ROOT}/notebooks/advanced/solutions/10__scaling__SOLUTION.ipynb"
MEASURES = 'import os; print("size=" + os.path.basename(os.getcwd()), "at 12.5 GB/s")'
DECLARED = {
    "parameters": {"size": r"size=(\w+)"},
    "metrics": {"rate": {"pattern": r"(\S+) GB/s", "required": True}},
}
CONFIG = f"""
c.Classes.instructors = ["teacher"]
c.Validation.tutorials = {{"vectors": {DECLARED}}}
"""
EXPECTED = {"metadata": {"tags": ["raises-exception"]}}
NOISE = "print(*range(99), sep=chr(10))\n"
SHOWS_ITS_END = "x => x.scrollTop > 0 && x.scrollTop + x.clientHeight + 2 > x.scrollHeight"
FILES = {
    SOLUTION: notebook("# Solved", MEASURES),
    SCRIPT: 'printf "[%s]" "$@"; sleep ${NAP:-0}; exit $#',
}


def with_lessons(**solutions):
    folder = f"{ROOT}/notebooks/more"
    return {
        **{f"{folder}/{name}.ipynb": notebook("# Lesson") for name in solutions},
        **{f"{folder}/solutions/{name}__SOLUTION.ipynb": text for name, text in solutions.items()},
    }


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("validation") / "courses", course() | FILES)


@pytest.fixture(scope="module")
def hub(courses, nvml_library):
    folder = courses.path.with_name("hub")
    folder.mkdir()
    (folder / "gpus.txt").write_text(TWO_GPUS)
    env = {"LD_LIBRARY_PATH": str(nvml_library), "FAKE_NVML": str(folder / "gpus.txt")}
    with Hub(folder, "--repo", courses, "--backend", "local", config=CONFIG, env=env) as hub:
        yield hub


def command(repository, state, *options):
    return "validate", repository, "--tutorial", "vectors", "--state-dir", state, *options


def validate(hub, repository, *options, status=0):
    return finished(
        *command(repository, hub.state, "--json", *options), status=status, env=hub.env
    )[0]


def assert_nothing_is_left(hub):
    users = hub.request("GET", "hub/api/users").json()
    assert not [each for each in users if "validation" in each["name"]] and hub.holders() == {}
    for kept in ("workspaces", "homes", "logs"):
        assert not [*hub.state.glob(f"{kept}/ach-validation*")]


def test_a_run_is_stored_with_its_conditions_and_readings(hub, courses):
    report = validate(hub, courses)
    assert [(each["path"], each["ok"]) for each in report["notebooks"]] == [(SOLUTION, True)]
    assert report["commit"] == courses.git("rev-parse", "HEAD")
    assert (report["gpus"], report["driver"]) == (["NVIDIA L4"], "570.86.10")
    assert (report["parameters"], report["metrics"]) == ({"size": "solutions"}, {"rate": 12.5})
    listed = json.loads(hub.run("runs", "vectors", "--state-dir", hub.state, "--json"))
    assert listed["runs"][0] == report
    assert_nothing_is_left(hub)


@pytest.mark.slow
def test_each_notebook_fails_by_itself_in_a_repository_that_the_hub_does_not_offer(hub, tmp_path):
    broken = with_lessons(
        a_raises=notebook("# Title", "x = 1", "x / 0"),
        b_dies=notebook("import os; os.abort()"),
        c_floods=notebook("1", "import time\nwhile True: print('x' * 9999); time.sleep(0.001)"),
        d_kernel=notebook("1").replace('"python3"', '"fortran"'),
        e_invalid="{",
        f_hides=notebook("%%capture\n1 / 0"),
    )
    broken[f"{ROOT}/notebooks/solutions/g_orphan.ipynb"] = notebook(cell("1 / 0") | EXPECTED)
    draft, xml = Repository(tmp_path / "draft", course() | FILES | broken), tmp_path / "run.xml"
    report = validate(hub, draft, "--timeout", 12, "--junit", xml, status=1)
    results = {each["path"].split("/")[-1][0]: each for each in report["notebooks"]}
    assert results["0"]["ok"] and results["g"]["ok"] and results["a"]["source"] == "x / 0"
    for key, number, says in [
        ("a", 3, "ZeroDivisionError"),
        ("b", 1, "kernel died"),
        ("c", 2, "after 12 seconds"),
        ("d", None, "'fortran'"),
        ("e", None, "can't be run"),
        ("f", 1, "ZeroDivisionError"),
    ]:
        assert results[key]["cell"] == number and says in results[key]["error"], results[key]
    assert ElementTree.parse(xml).getroot()[0].get("failures") == "6"
    shown = hub.run("runs", "vectors", report["id"], "--state-dir", hub.state)
    assert "failed in cell 3" in shown and "2 of 8 passed" in shown
    assert_nothing_is_left(hub)


@pytest.mark.slow
def test_source_solutions_are_run_by_their_lessons_and_a_missing_gpu_is_told_apart(hub, tmp_path):
    folder, writes = f"{ROOT}/notebooks/native", "%%writefile {0}.sh\nexit 1 # TODO"
    answers = {"a": "echo 1 GB/s", "b": "echo cudaErrorNoDevice; exit 1", "c": "no-such-compiler"}
    files = {f"{folder}/Solutions/{name}.sh": text for name, text in (answers | {"d": ""}).items()}
    files |= {f"{folder}/{x}.ipynb": notebook(writes.format(x), f"!sh {x}.sh") for x in answers}
    draft = Repository(tmp_path / "draft", course() | files)
    report = validate(hub, draft, "--gpus", 0, status=1)
    results = [each["result"] for each in report["notebooks"]]
    assert results == ["passed", "passed", "needs_gpu", "failed"]
    assert report["left_out"] == [f"{folder}/Solutions/d.sh"]
    shown = hub.run("runs", "vectors", report["id"], "--state-dir", hub.state)
    assert "stopped at the GPU in cell 2" in shown and "no-such-compiler: not found" in shown
    assert "2 of 4 passed, 1 failed, 1 stopped at the GPU" in shown and "Solutions/d.sh" in shown

    with_a_gpu = validate(hub, draft, "--notebook", "Solutions/b.sh", status=1)
    assert [each["result"] for each in with_a_gpu["notebooks"]] == ["failed"]


def test_the_script_gets_its_arguments_as_they_are(hub, courses):
    report = validate(hub, courses, "--gpus", 0, "--", "-k", "a or $(b)", status=1)
    (script,) = report["notebooks"]
    assert (script["path"], script["output"]) == (SCRIPT, "[-k][a or $(b)]")
    assert "status 2" in script["error"] and "rate" in report["failure"] and not report["gpus"]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--tutorial", "waves"], "no solutions, and there is no tutorials/waves/brev"),
        (["--tutorial", "vector"], "Did you mean vectors"),
        (["--syllabus", "long"], "There is no syllabus 'long'"),
        (["--notebook", "nope"], "No solution has 'nope'"),
        (["--gpus", "3"], "This run"),
        (["--ref", "gone"], "no branch, tag or commit 'gone'"),
    ],
)
def test_what_cannot_run_is_refused_at_once(hub, courses, options, says):
    assert says in finished(*command(courses, hub.state, *options), status=1, env=hub.env)[1]


def test_a_course_of_pages_is_told_what_validation_can_run(tmp_path):
    pages = Repository(tmp_path / "pages", {"a.md": "# A", "a_solution.md": "# Solved"})
    arguments = ("validate", pages, "--tutorial", "pages", "--backend", "local")
    assert (
        "To test pages and source files, add the script tests/test.bash"
        in ach_hub(*arguments).output
    )


def test_a_run_waits_its_turn_for_a_gpu_and_nobody_else_can_take_its_place(hub, courses):
    holder = hub.server("holder").start(tutorial="vectors", gpus=2)
    waiting = launch(*command(courses, hub.state), env=hub.env)
    assert any("Number 1 for a GPU" in line for line in waiting.stderr)
    (run,) = Runs(State(folder=hub.state)).unfinished()
    assert "no option 'validation'" in hub.server("eve").failure(validation=run.id)
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == 1
    eventually(lambda: Runs(State(folder=hub.state)).get(run.id).ended)
    assert hub.pool()["queue"] == []
    holder.stop()
    assert_nothing_is_left(hub)


@pytest.mark.browser
@pytest.mark.slow
def test_an_instructor_sees_the_last_result_and_runs_it_again(hub, courses, learner):
    page, card = learner.page, learner.page.locator("#ach-validation")
    teacher = Caller(hub, "teacher")
    teacher.create("held", hold_solutions=True, ref=courses.commit({}))  # which no run has had
    courses.commit({SECOND_SOLUTION: notebook(f"{NOISE}raise ValueError('<img src=x>')")})
    learner.log_in(f"{hub.url}services/ach/new?tutorial=vectors&syllabus=backwards", "teacher")
    card.get_by_role("button", name="Run now").click()
    expect(card.get_by_role("status")).to_contain_text("of 2 done")
    expect(card.get_by_role("button", name="Cancel")).to_be_visible()
    expect(card).to_contain_text("1 of 2 passed")
    learner.photograph("validation-new")
    card.get_by_role("button", name="Details").click()
    expect(page.locator("dialog[open]")).to_contain_text("Cell 1: ValueError: <img src=x>")
    page.locator("dialog[open] summary").click()
    eventually(lambda: page.locator("dialog[open] details pre").evaluate(SHOWS_ITS_END))
    learner.photograph("validation-details")

    page.goto(f"{hub.url}services/ach/classes/held")
    expect(card).to_contain_text(re.compile("Not run.*were on another commit"))
    learner.photograph("validation-other-commit")
    bars = card.locator(".ach-trend button").count()
    teacher("POST", "/held/validations")  # The page has yet to hear of it.
    card.get_by_role("button", name="Run now").click()
    expect(card.get_by_role("alert")).to_contain_text("That run is under way already")
    expect(card.get_by_role("status")).to_be_visible()
    expect(card).to_contain_text(re.compile(r"Passed.*1 of 1 passed on NVIDIA L4, [^.]*\.$"))
    expect(card.get_by_role("alert")).to_be_hidden()
    expect(card.locator(".ach-trend button")).to_have_count(bars + 1)
    learner.photograph("validation-board")
    assert teacher("GET", "/held/validations")["runs"][0]["metrics"] == {"rate": 12.5}
    assert teacher("GET", "/held")["learners"] == []

    page.goto(f"{hub.url}services/ach/new?tutorial=vectors&syllabus=backwards")
    expect(card).to_contain_text(re.compile("Failed.*1 of 2 passed"))

    # The newest run of these lessons passed, on another commit than this class's.
    teacher.create("broken", syllabus="backwards", hold_solutions=True, roster=["reader"])
    courses.commit({SECOND_SOLUTION: notebook("mended = True")})
    validate(hub, courses)
    page.goto(f"{hub.url}services/ach/classes/broken")
    expect(card).to_contain_text(re.compile("Failed.*1 of 2 passed"))

    # A report shows a solution's cell, but not to someone from whom it is held.
    teacher("PATCH", "/held", instructors=["teacher", "reader"])
    reports = (
        x.request("GET", "api/classes/held/validations") for x in (teacher, Caller(hub, "reader"))
    )
    assert ["img src=x" in report.text for report in reports] == [True, False]


@pytest.mark.browser
@pytest.mark.slow
def test_the_board_tells_a_missing_gpu_from_a_failing_compiler(hub, courses, learner):
    page, card = learner.page, learner.page.locator("#ach-validation")
    folder, teacher = f"{ROOT}/notebooks/native", Caller(hub, "teacher")
    answers = {"gpu": "echo cudaErrorNoDevice; exit 1", "broken": "echo 'a.cu: error: <b>'; exit 2"}
    files = {f"{folder}/Solutions/{name}.sh": text for name, text in answers.items()}
    files |= {
        f"{folder}/{x}.ipynb": notebook(f"%%writefile {x}.sh\n", f"!sh {x}.sh") for x in answers
    }
    courses.git("switch", "-qc", "native")
    courses.commit(files)
    courses.git("switch", "-q", "main")
    teacher.create("native", ref="native", gpus=0, lessons=[f"{folder}/gpu.ipynb"])
    learner.log_in(f"{hub.url}services/ach/classes/native", "teacher")
    page.get_by_role("link", name="Check that the lessons run").click()
    card.get_by_role("button", name="Run now").click()
    expect(card).to_contain_text(re.compile("Needs a GPU.*1 stopped at the first call to a GPU"))
    learner.photograph("validation-needs-gpu")

    teacher("PATCH", "/native", lessons=[f"{folder}/{name}.ipynb" for name in answers])
    card.get_by_role("button", name="Run now").click()
    expect(card).to_contain_text(re.compile("Failed.*0 of 2 passed"))
    card.get_by_role("button", name="Details").click()
    expect(page.locator("dialog[open] li")).to_contain_text(
        [re.compile(r"status 2: sh broken\.sh.*a\.cu: error: <b>"), "Cell 2 needs a GPU"]
    )
    learner.photograph("validation-three-results")


@pytest.mark.slow
def test_a_scheduled_run_happens_once_and_outlasts_a_restart(repository, run_hub):
    repository.commit({SOLUTION: notebook("import time; time.sleep(8)")})
    config = f"c.Validation.tutorials = {{'vectors': {{'schedule': '{datetime.now():%H:%M}'}}}}"
    hub = run_hub(repository, "local", config=config)
    runs = Runs(State(folder=hub.state))
    eventually(lambda: [run for run in runs.unfinished() if run.step.startswith("Running")])
    hub.halt()
    hub.start()
    eventually(lambda: runs.get(1).ended)
    time.sleep(16)
    (run,) = json.loads(hub.run("runs", "vectors", "--state-dir", hub.state, "--json"))["runs"]
    assert (run["state"], run["asker"]) == ("passed", "the schedule")


def test_with_no_hub_a_run_takes_a_real_lease_and_a_killed_one_gives_it_back(tmp_path, gpus):
    assert ach_hub("new", "vectors", "--repo", tmp_path / "new").exit_code == 0
    arguments = command(tmp_path / "new", tmp_path / "state", "--backend", "local", "--json")
    killed, pool = launch(*arguments, env=gpus), GpuPool(State(folder=tmp_path / "state"))
    assert any("Starting a hub" in line for line in killed.stderr)
    pool.release_seatless()
    assert [lease.uuid for lease in pool.held_by("run-1")] == ["GPU-aaaa"]
    behind = launch(*arguments, "--gpus", 2, env=gpus)
    assert any("Number 1 for a GPU" in line for line in behind.stderr)
    killed.kill()
    report = json.loads(behind.communicate()[0])
    assert report["ok"] and report["gpus"] == ["NVIDIA L4"] * 2
    assert pool.held_by("run-1") == pool.held_by("run-2") == []
    assert "killed" in Runs(pool.state).get(1).failure


@pytest.mark.parametrize(
    "backend",
    ["local", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow])],
    indirect=True,
)
def test_a_killed_command_leaves_nothing_of_its_hub(backend, repository, tmp_path, request):
    repository.commit({SOLUTION: notebook("import time; time.sleep(600)")})
    (scratch := tmp_path / "scratch").mkdir()
    arguments = command(repository, tmp_path / "state", "--backend", backend)
    with launch(*arguments, env={"TMPDIR": str(scratch)}) as killed:
        assert any("Running" in line for line in killed.stderr)
        started = psutil.Process(killed.pid).children(recursive=True)
        assert len([*scratch.glob("ach-hub-*")]) == 1
        killed.kill()
    eventually(lambda: not [*scratch.glob("ach-hub-*")])
    eventually(lambda: not any(map(command_line, started)))
    if backend == "docker":
        engine = request.getfixturevalue("engine")
        assert engine.volumes.list() == engine.containers.list(all=True) == []


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_command_that_ends_as_its_hub_starts_leaves_no_process(repository, tmp_path, ending):
    (scratch := tmp_path / "scratch").mkdir()
    arguments = command(repository, tmp_path / "state", "--backend", "local")
    with launch(*arguments, env={"TMPDIR": str(scratch)}) as ended:

        def with_the_service():
            started = psutil.Process(ended.pid).children(recursive=True)
            return any("ach_hub.service" in command_line(x) for x in started) and started

        started = eventually(with_the_service)
        ended.send_signal(ending)
    eventually(lambda: not [*scratch.glob("ach-hub-*")])
    eventually(lambda: not any(map(command_line, started)))


def test_runs_can_have_an_account_that_exists_however_it_is_spelt(repository, run_hub):
    hub = run_hub(repository, "local", config="c.Validation.user = 'Validator'")
    account = hub.server("validator").account
    assert validate(hub, repository)["ok"] and hub.request("GET", account).ok


@pytest.mark.docker
def test_on_docker_a_run_has_a_learners_user_limits_and_gpu(engine, repository, run_hub, gpus):
    probe = "import os, time; print('as', os.getuid(), os.environ['ACH_GPUS']); time.sleep(2)"
    repository.commit({SOLUTION: notebook(probe)})
    config = """
c.Catalog.overrides = {"vectors": {"memory": "1g"}}
c.Validation.tutorials = {"*": {"parameters": {"as": "as (.+)"}}}
"""
    hub = run_hub(repository, "docker", config=config, env=gpus)
    running = launch(*command(repository, hub.state, "--json"), env=gpus)
    assert any("Running" in line for line in running.stderr)
    (server,) = engine.containers.list(filters={"label": "ach-hub.seat"})
    limits = server.attrs["HostConfig"]
    assert (limits["Memory"], limits["DeviceRequests"][0]["DeviceIDs"]) == (2**30, ["GPU-aaaa"])
    report = json.loads(running.communicate()[0])
    assert report["parameters"] == {"as": "1000 GPU-aaaa"}
    assert report["image_id"] == engine.images.get(images.TUTORIAL).id
    assert all("runtime" in volume.name for volume in engine.volumes.list())
    assert Classroom.published_in(hub.state).seats.all() == []

    output, _ = finished(*command(repository, hub.state, "--image", "gone:1"), status=1, env=gpus)
    assert "Can't download the image gone:1" in output and "not run" in output


@pytest.mark.docker
@pytest.mark.slow
def test_upstreams_numpy_solution_passes_on_the_cpu_image(engine, upstream, tmp_path):
    options = ["--tutorial", "accelerated-python", "--notebook", "01__numpy_intro", "--json"]
    where = ["--image", images.CPU, "--backend", "docker", "--state-dir", tmp_path]
    report, _ = finished("validate", upstream, *options, *where)
    assert [each["ok"] for each in report["notebooks"]] == [True]
