"""One notebook in a real kernel: it passes, fails, or stops at its first call to the GPU."""

import json
import subprocess
import sys

import pytest

from ach_hub.server import BOOT
from ach_hub.server.validation.gpu_errors import found_no_gpu

from ..rigs.repository import cell, notebook

EXPECTED = {"metadata": {"tags": ["raises-exception"]}}
NO_DRIVER = "cudaErrorInsufficientDriver: CUDA driver version is insufficient"


@pytest.fixture
def run(tmp_path):
    def run(*cells, answers=None):
        (tmp_path / "lesson.ipynb").write_text(notebook(*cells))
        files = [tmp_path / "lesson.ipynb", tmp_path / "status"]
        command = [sys.executable, BOOT, "--notebook", *files, json.dumps(answers or {})]
        ended = subprocess.run(command, capture_output=True, text=True)
        status = json.loads(files[1].read_text())
        assert ended.returncode == ("error" in status), ended.stderr
        return status | {"output": ended.stdout}

    return run


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("!echo broken; exit 3\n!true", "the status 3: echo broken; exit 3\nbroken"),
        ("lines = !echo broken >&2; false", "the status 1: echo broken >&2; false\nbroken"),
        ("%%capture\n!echo broken; false", "\nbroken"),
        ("def f(name):\n    !./{name}\nf('missing')", "the status 127: ./missing"),
        ("!exit 255", "the status 255"),
        ("%%bash\nexit 4", "exit status 4"),
    ],
)
def test_a_failing_shell_command_fails_its_cell(run, code, says):
    result = run("# Title", "!true", code, "print('went on')")
    assert (result["cell"], result["source"], result["found_no_gpu"]) == (3, code, False)
    assert says in result["error"] and "went on" not in result["output"]


def test_commands_run_as_in_lab_and_a_tagged_cell_may_fail(run):
    result = run(
        cell("!exit 3\nprint('status', _exit_code)") | EXPECTED,
        cell("1 / 0") | EXPECTED,
        "def f(word):\n    !echo {word} {{word}} $word\n"
        "    got = !echo {word}; echo 2\n    return got",
        "word = 'global'\nprint(f('local').s)",
    )
    assert "error" not in result
    assert all(x in result["output"] for x in ("status 3", "local {word} local", "local 2"))


def test_of_a_compilers_many_lines_the_first_error_is_shown(run):
    line = "a.cu(1): \x1b[01;31merror\x1b[0m: no member"
    error = run(f"line = {line!r}", "!seq 3000; echo '{line}'; seq 3000; echo 1 error; false")[
        "error"
    ]
    assert error.splitlines()[1] == line and len(error) < 2000


@pytest.mark.parametrize(
    ("code", "stopped"),
    [
        ("raise RuntimeError(message)", True),
        ("!echo {message} >&2; kill -ABRT $$$$", True),
        ("import sys; print(message, file=sys.stderr); open('its results')", True),
        ("!false\n!echo {message}; false", False),
        ("import warnings; warnings.warn(message); print(message); 1 / 0", False),
    ],
)
def test_the_first_failure_says_whether_it_was_for_want_of_a_gpu(run, code, stopped):
    result = run(f"message = {NO_DRIVER!r}", code)
    assert (result["cell"], result["found_no_gpu"]) == (2, stopped)


@pytest.mark.parametrize(
    "text",
    [
        "cudaErrorMemoryAllocation: out of memory",
        "nvcc warning : Cannot find valid GPU for '-arch=native', default arch is used",
        "ImportError: libcublas.so.13: cannot open shared object file",
    ],
)
def test_other_faults_are_not_blamed_on_the_missing_gpu(text):
    assert not found_no_gpu(text)


def test_answers_take_the_place_of_exercises(run, tmp_path):
    (tmp_path / "edited.sh").write_text("exit 1")
    (tmp_path / "a.solved").write_text("echo written")
    (tmp_path / "b.solved").write_text("echo edited")
    pairs = {"written.sh": "a.solved", "edited.sh": "b.solved"}
    answers = {str(tmp_path / key): str(tmp_path / value) for key, value in pairs.items()}
    cells = "%%writefile ./written.sh\nexit 1", "!sh written.sh && sh edited.sh"
    assert run(*cells, answers=answers)["output"].split()[-2:] == ["written", "edited"]
