"""The limits that a server and its kernels give to GPU libraries, in real Pythons with no hub."""

import ast
import asyncio
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
from traitlets.config import Config

from ach_hub.server.gpu_memory import variables
from ach_hub.server.gpu_memory.holders import with_holders
from ach_hub.server.gpu_memory.variables import CUPY, JAX, JAX_NEW_NAME, SITE, TORCH, limit_server

from ..rigs.gpus import CARDS

MIB, GIB = 2**20, 2**30
GPU = {"memory": 23034 * MIB, "share": 8 * GIB, "capped": False, "processes": []}
# `cell(n)` begins a cell, for which the hub gives an allowance of n GiB.
KERNEL = f"""
import os, types
from ach_hub.server.gpu_memory import cells
hooks = {{}}
events = types.SimpleNamespace(register=hooks.__setitem__)
cells.enter_kernel(types.SimpleNamespace(events=events))
def cell(gib):
    hooks["pre_run_cell"].__self__._limits = [{GPU} | {{"allowance": gib << 30}}]
    hooks["pre_run_cell"](None)
"""


def limited(environ=(), **gpu):
    limit_server(environ := dict(environ), [GPU | gpu])
    return environ


@pytest.fixture
def image(machine):
    """The environment of an image with the stand-ins for CUDA and its libraries."""
    exec(machine(1), {"c": (c := Config())})
    return c.Spawner.environment | {"CUDA_VISIBLE_DEVICES": CARDS[0]}


@pytest.fixture
def python(image):
    """Runs code as a seat would, and returns what it prints."""

    def run(code, **changes):
        command, environ = [sys.executable, "-c", code], limited(image) | changes
        done = subprocess.run(command, env=environ, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout.strip()

    return run


@pytest.mark.parametrize(
    ("card", "share", "limit"), [(16384, 4096, 3712), (81920, 8192, 7296), (81920, 512, 256)]
)
def test_a_limit_leaves_room_for_the_context_and_for_some_arrays(card, share, limit):
    environ = limited(memory=card * MIB, share=share * MIB)
    assert int(environ[CUPY]) == limit * MIB
    assert float(environ[TORCH]) == float(environ[JAX]) == pytest.approx(limit / card, abs=1e-6)


def test_the_images_values_stay_and_a_cap_needs_no_variable():
    environ = limited({CUPY: "50%", JAX_NEW_NAME: ".5", "PYTHONPATH": "/own"})
    assert (environ[CUPY], environ["PYTHONPATH"]) == ("50%", f"{SITE}:/own")
    assert TORCH in environ and JAX not in environ
    assert not {CUPY, TORCH, JAX, "PYTHONPATH"} & limited(capped=True).keys()


def test_a_server_that_starts_itself_again_has_the_same_limits():
    assert limited(limited()) == limited()


def test_another_sitecustomize_runs_once_and_can_be_imported(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('ran'); theirs = 1")
    code = "import sitecustomize; print(sitecustomize.theirs)"
    assert python(code, PYTHONPATH=f"{SITE}:{tmp_path}") == "ran\n1"


@pytest.mark.parametrize("file", ["site/sitecustomize.py", "../jupyter/kernel_startup.py"])
def test_old_pythons_can_read_what_every_python_runs(file):
    source = Path(variables.__file__).parent.joinpath(file).read_text()
    assert ast.parse(source, feature_version=(3, 6)) and "__future__" not in source


@pytest.mark.parametrize("changes", [{"FAKE_TORCH_DEVICES": "2"}, {TORCH: "50%"}, {TORCH: "2"}])
def test_pytorch_starts_on_its_first_gpu_whatever_the_limit(python, changes):
    code = "import torch; torch.empty(1, 'int8', 'cuda'); print(torch.cuda.current_device())"
    assert python(code, **changes) == "0"


def test_a_lesson_can_use_the_other_name_of_jaxs_variable(python, tmp_path):
    (tmp_path / "jax.py").write_text(f"import os; print({JAX!r} in os.environ)")
    own = f"import os; os.environ[{JAX_NEW_NAME!r}] = '.5'"
    assert python("import jax", PYTHONPATH=f"{SITE}:{tmp_path}") == "True"
    assert python(f"{own}; import jax", PYTHONPATH=f"{SITE}:{tmp_path}") == "False"


def test_jax_never_borrows(python):
    assert python(f"{KERNEL}cell(20); print(os.environ[{JAX!r}])") == limited()[JAX]


def test_a_limit_that_a_lesson_or_a_kernel_spec_sets_holds(python):
    show = f"cell(20); cell(10); print(os.environ[{CUPY!r}])"
    assert python(KERNEL + show, **{CUPY: "123"}) == "123"
    assert python(f"{KERNEL}cell(9); os.environ[{CUPY!r}] = '456'; {show}") == "456"
    pool = f"{KERNEL}import cupy; cell(9); pool = cupy.get_default_memory_pool()"
    show = "cell(20); print(pool.get_limit() >> 30)"
    assert python(f"{pool}; pool.set_limit(2**30); {show}; pool.set_limit(0); {show}") == "1\n19"


def test_a_kernel_spec_with_its_own_pythonpath_is_limited(python, image):
    code = f"{KERNEL}cell(10); import torch; print(torch.cuda.pool().limit >> 30)"
    assert python(code, PYTHONPATH=image["PYTHONPATH"]) == "9"


def test_the_server_does_not_offer_to_free_itself():
    pids = os.getpid(), os.getppid()
    processes = [{"pid": pid, "memory": GIB, "kernel": None, "name": "python"} for pid in pids]
    app = AsyncMock(**{"session_manager.list_sessions.return_value": []})
    (gpu,) = asyncio.run(with_holders(app, [{"processes": processes}]))
    assert [holder["id"] for holder in gpu["holders"]] == [str(os.getppid())]
