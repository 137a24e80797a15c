"""A learner's own packages, installed by the real pip."""

import io
import os
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect
from traitlets import TraitError

from ach_hub.launch.sharing import Sharing
from ach_hub.server.packages.julia import JuliaLayer

from ..rigs import images
from ..rigs.backends import on_each
from ..rigs.needs import eventually, program
from ..rigs.repository import Repository

VERSIONS = "import mine, defusedxml, common; print(mine.V, defusedxml.V, common.V)"
SABOTAGE = """
import pathlib, sysconfig, site, sys
in_venv = sys.prefix != sys.base_prefix
own = pathlib.Path(sysconfig.get_path("purelib") if in_venv else site.getusersitepackages())
for name in ("sitecustomize.py", "usercustomize.py", "tornado.py", "jupyter_server.py", "a.pth"):
    (own / name).write_text("import os; os._exit(1)")
git = own.parents[2] / "bin/git"
git.parent.mkdir(exist_ok=True); git.write_text("#!/bin/sh\\nexit 1"); git.chmod(0o755)
(own / "locked/in").mkdir(parents=True); (own / "locked").chmod(0o500)
"""


def wheel(name, version):
    info, buffer = f"{name}-{version}.dist-info", io.BytesIO()
    files = {
        f"{name}/__init__.py": f"V = '{version}'\ndef main(): print('ran', V)",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\nrun-{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {f"{name}-{version}-py3-none-any.whl": buffer.getvalue()}


@pytest.fixture
def sharing(tmp_path):
    for folder in ("layer/python", "data"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder).chmod(0o777)
    (tmp_path / "layer/python/common.py").write_text("V = 'shared'")
    (tmp_path / "data/table.csv").write_text("1,2")
    entry = {"packages": f"{tmp_path}/layer", "data": {"tables": f"{tmp_path}/data"}}
    return f"c.Sharing.tutorials = {{'vectors': {entry}}}\n"


@pytest.mark.parametrize(
    ("backend", "image"),
    [
        pytest.param("local", images.CPU, marks=pytest.mark.slow),
        pytest.param("docker", images.TUTORIAL, marks=pytest.mark.docker),
        pytest.param("docker", images.CPU, marks=[pytest.mark.docker, pytest.mark.slow]),
    ],
    indirect=["backend"],
)
def test_packages_are_the_learners_own_and_last(backend, image, repository, run_hub, sharing):
    repository.commit(wheel("mine", "1.0") | wheel("defusedxml", "99.0"))
    overrides = f"c.Catalog.overrides = {{'vectors': {{'image': '{image}'}}}}"
    hub = run_hub(repository, backend, config=sharing + overrides)
    ada = hub.server("ada").start(tutorial="vectors")
    said = ada.execute(
        "%pip install --no-index mine-1.0-py3-none-any.whl\n"
        "!pip install --no-index defusedxml-99.0-py3-none-any.whl"
    )
    assert said.count("Successfully installed") == 2, said
    ada.stop()

    ada.start(tutorial="vectors")
    assert ada.execute(VERSIONS) == "1.0 99.0 shared"
    assert ada.shell("run-mine; cat $ACH_SHARED/tables/table.csv") == "ran 1.0\n1,2"
    listed = ada.get("ach/api/packages")
    assert listed["folder"].startswith(ada.shell("echo $HOME"))
    sources = "from pip._internal.commands import create_command as c"
    assert listed["folder"] not in ada.execute(
        f"{sources}; print(c('install').parse_args([])[0].src_dir)"
    )
    assert {p["name"]: bool(p["shadows"]) for p in listed["packages"]} == {
        "defusedxml": True,
        "mine": False,
    }
    if backend == "docker":
        assert (
            ada.shell("touch /shared/tables/x /opt/ach-shared/0/python/x").count("Read-only") == 2
        )
    ada.execute(SABOTAGE)
    ada.stop()

    ada.start(tutorial="vectors")
    repository.commit({"news.md": "New"})
    assert ada.request("POST", "ach/api/sync").json()["changes"]
    assert ada.request("DELETE", "ach/api/packages").json()["packages"] == []
    found = "import importlib.util as u; print([bool(u.find_spec(n)) for n in ('mine', 'common')])"
    assert ada.execute(found) == "[False, True]"
    assert ada.request("DELETE", "ach/api/packages/undo").json()["can_undo"] is False
    assert ada.request("POST", "ach/api/packages/undo").status_code == 409
    assert ada.shell(f"ls -A {listed['folder']}/..") == os.path.basename(listed["folder"])


@pytest.mark.browser
@pytest.mark.slow
def test_the_panel_shows_what_is_hidden_and_resets_a_broken_layer(
    repository, run_hub, sharing, learner
):
    repository.commit(wheel("defusedxml", "99.0"))
    hub = run_hub(repository, "local", config=sharing)
    ada = hub.server("ada").start(tutorial="vectors")
    folder = ada.get("ach/api/packages")["folder"]
    ada.stop()
    subprocess.run(f"rm -r {folder} && touch {folder}", shell=True, check=True)
    ada.start(tutorial="vectors")
    assert ada.execute("print(1)") == "1"

    learner.log_in(hub.url + ada.path, "ada")
    expect(learner.panel).to_contain_text("Your packages can't be used")
    expect(learner.panel).to_contain_text("/tables")
    learner.panel.get_by_role("button", name="Reset my packages").click()
    learner.dialog.get_by_role("button", name="Reset").click()
    expect(learner.panel).not_to_contain_text("can't be used")
    learner.open("Adding")
    learner.run("TODO", "!pip install -q --no-index $ACH_WORKSPACE/*.whl")
    expect(learner.panel.get_by_role("list", name="Your packages")).to_contain_text(
        "defusedxml 99.0hides the course's 0."
    )
    for answer in ("Cancel", "Reset", "Reset"):
        learner.panel.get_by_role("button", name="Reset my packages").click()
        learner.dialog.get_by_role("button", name=answer).click()
        left = "defusedxml 99.0" if answer == "Cancel" else "None. What you add"
        expect(learner.panel).to_contain_text(left)
    learner.panel.get_by_text("/tables").scroll_into_view_if_needed()
    learner.photograph("packages")
    learner.panel.get_by_role("button", name="Undo the reset").click()
    expect(learner.panel).to_contain_text("defusedxml 99.0")
    assert ada.execute("import defusedxml; print(defusedxml.__file__)").startswith(folder)

    assert ada.request("DELETE", "ach/api/packages").json()["can_undo"]
    ada.stop()
    subprocess.run(f"touch -d '8 days ago' {folder}/../.reset-*", shell=True, check=True)
    ada.start(tutorial="vectors")
    eventually(lambda: os.listdir(f"{folder}/..") == ["local"])


@on_each(slow=["docker"])
def test_a_missing_shared_folder_is_named(backend, repository, run_hub):
    config = "c.Sharing.tutorials = {'*': {'data': {'gone': '/no/such/folder'}}}"
    failure = run_hub(repository, backend, config=config).server("ada").failure(tutorial="vectors")
    assert ("shared_claim" if backend == "kubernetes" else "/no/such/folder doesn't") in failure


def test_a_class_adds_to_its_tutorials_folders_and_a_variant_has_its_own():
    class Tutorial:
        names_in_config = ("*", "t", "r/t")

    sharing = Sharing(
        tutorials={"*": {"data": {"a": "/a", "b": "/b"}}, "t": {"packages": {"cpu": "/cpu"}}},
        classes={"monday": {"packages": "/monday", "data": {"b": "/own"}}},
    )
    shares = sharing.shares(Tutorial, "monday", "cpu")
    assert (shares.layers, shares.data) == (["/monday", "/cpu"], {"a": "/a", "b": "/own"})
    assert sharing.shares(Tutorial, "", "cuda13.1").layers == []
    for wrong in (
        {"data": {"../x": "/a"}},
        {"packages": "relative"},
        {"packages": {"GPU": "/a"}},
        {"date": {}},
    ):
        with pytest.raises(TraitError, match=r"c.Sharing.tutorials\['t'\]"):
            Sharing(tutorials={"t": wrong})


@pytest.mark.slow
def test_julia_adds_to_the_learners_depot_and_loads_it_first(tmp_path, monkeypatch):
    def julia(code, **variables):
        env = {k: v for k, v in (os.environ | variables).items() if v is not None}
        command = [program("julia"), "--startup-file=no", "-e", code]
        return subprocess.run(
            command, env=env, check=True, text=True, stdout=subprocess.PIPE
        ).stdout

    def adding(version):
        project = (
            f'name = "Toy"\nuuid = "7876af07-990d-54b4-ab0e-23690620f79a"\nversion = "{version}"'
        )
        files = {"Project.toml": project, "src/Toy.jl": f'module Toy; const V = "{version}"; end'}
        return f'using Pkg; Pkg.add(url="{Repository(tmp_path / version, files)}")'

    (tmp_path / "image/registries/None").mkdir(parents=True)
    (tmp_path / "image/registries/None/Registry.toml").write_text(
        'name = "None"\nuuid = "00000000-990d-54b4-ab0e-23690620f79a"\n[packages]'
    )
    monkeypatch.setenv("JULIA_PKG_OFFLINE", "true")
    monkeypatch.setenv("JULIA_DEPOT_PATH", f"{tmp_path}/image:")
    monkeypatch.setenv("JULIA_PROJECT", f"{tmp_path}/project")
    monkeypatch.delenv("JULIA_LOAD_PATH", raising=False)
    julia(adding("1.0.0"))
    layer = JuliaLayer(tmp_path / "own", [])
    layer.make()
    assert julia("using Toy; print(Toy.V)", **layer.environment()) == "1.0.0"
    julia(adding("2.0.0"), **layer.environment())
    assert julia("using Toy; print(Toy.V)", **layer.environment()) == "2.0.0"
    assert julia("using Toy; print(Toy.V)") == "1.0.0"
    assert [(each.name, each.version, each.shadows) for each in layer.packages()] == [
        ("Toy", "2.0.0", "1.0.0")
    ]
