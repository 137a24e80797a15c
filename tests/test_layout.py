"""The lines between the parts that import-linter's contracts can't hold."""

import ast
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

import ach_hub
from ach_hub.launch.runtime import DISTRIBUTIONS, OWN_PARTS

PACKAGE = Path(ach_hub.__file__).parent
IN_IMAGES = {
    *("jinja2", "jupyter_core", "jupyter_server", "jupyterlab", "tornado"),
    *(
        "jupyter_client",
        "nbclient",
        "nbformat",
        "traitlets",
    ),  # Jupyter Server requires them.
    *("IPython", "psutil", "pygments"),  # JupyterLab does, through ipykernel.
}
LENT = {"ach_hub", "aiohttp", "yarl", "jupyter_server_proxy", "jupyterhub", "tomli", "tomllib"}
LENT |= {"docutils", "markdown_it", "mdit_py_plugins"}


def imports(file):
    package = file.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 10))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*start, *module, alias.name] for alias in node.names)


def test_the_learners_side_imports_nothing_of_the_hubs():
    own = [Path(part).with_suffix("").parts for part in OWN_PARTS]
    files = [file for part in OWN_PARTS for file in (PACKAGE / part).rglob("*.py")]
    files += [PACKAGE / part for part in OWN_PARTS[1:] if part.endswith(".py")]
    assert PACKAGE / "server/boot.py" in files
    for file in files:
        for top, *rest in imports(file):
            assert top in sys.stdlib_module_names | IN_IMAGES | LENT, file
            assert top != "ach_hub" or any(tuple(rest[: len(part)]) == part for part in own), file


@pytest.mark.parametrize("script", ["streamers/desktop.py", "backends/kubernetes/arrival.py"])
def test_a_script_that_travels_alone_needs_only_the_standard_library(script):
    assert {top for top, *_ in imports(PACKAGE / script)} <= sys.stdlib_module_names


@pytest.mark.parametrize(
    "file", sorted(PACKAGE.glob("backends/slurm/node/*.py")), ids=lambda x: x.name
)
def test_a_jobs_program_needs_only_python_3_9s_standard_library(file):
    ast.parse(file.read_text(), feature_version=(3, 9))
    for name in imports(file):
        assert name[0] in sys.stdlib_module_names or name[1:4] == ["backends", "slurm", "node"]


def test_only_the_inventory_imports_nvml():
    users = [f for f in PACKAGE.rglob("*.py") if any(name[0] == "pynvml" for name in imports(f))]
    assert users == [PACKAGE / "gpu/inventory.py"]


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_what_the_hub_lends_to_images_runs_on_python_3_10(name):
    """When this fails, cap the package in pyproject.toml."""
    assert "3.10.0" in SpecifierSet(metadata.metadata(name).get("Requires-Python", ""))


def test_the_top_of_the_package_holds_packages_only():
    assert {file.name for file in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py"}
