"""Releases on a real engine, pushed to a real registry."""

import shutil

import pytest
import requests

from ach_hub.content.source import SAMPLE_FOLDER

from ..rigs import images
from ..rigs.classes import Caller
from ..rigs.command import finished, launch
from ..rigs.engine import seats_containers
from ..rigs.repository import SOLUTION, Repository, course, notebook

pytestmark = pytest.mark.docker

BROADCASTING = (
    "tutorials/array-computing/notebooks/arrays/solutions/02__broadcasting__SOLUTION.ipynb"
)
RECIPE = f"""
Stage0 += baseimage(image="{images.TUTORIAL}")
Stage0 += copy(src=".", dest="/built", _chmod="0777")
Stage0 += shell(commands=["cd /built && git config --local --list", USERARG.get("ALSO", "true")])
Stage0 += environment(variables={{"BUILT_FOR": USERARG["ACH_VARIANT"]}})
"""
MANIFEST = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}


def pushed(registry, name):
    """Image ids by tag."""
    url = f"http://{registry}/v2/{name}"
    return {
        tag: requests.get(f"{url}/manifests/{tag}", headers=MANIFEST).json()["config"]["digest"]
        for tag in requests.get(f"{url}/tags/list").json().get("tags", ())
    }


@pytest.mark.slow
def test_the_sample_is_released_refused_when_broken_and_rolled_back(
    engine, registry, run_hub, tmp_path
):
    sample, name = Repository(tmp_path / "sample"), "array-computing-tutorial"
    shutil.copytree(SAMPLE_FOLDER, sample.path, dirs_exist_ok=True)
    config = f"""
c.Releases.registry = "{registry}"
c.Releases.variants = {{"*": {{"cpu": {{"syllabus": "first_steps__45_minutes"}}}}}}
"""
    first_commit = sample.commit({})
    hub = run_hub(sample, "docker", config=config)

    def command(*words, status=0):
        return finished("images", *words, "--state-dir", hub.state, status=status)[0]

    def release(status=0):
        return command("release", "array-computing", "--json", status=status)["variants"][0]

    def learners_image():
        server = hub.server("ada").start(tutorial="array-computing")
        (container,) = seats_containers(engine)
        server.stop()
        return container.image.tags

    first = release()["image"]
    assert engine.images.get(first).labels["org.opencontainers.image.revision"] == first_commit
    after_first = pushed(registry, name)
    assert after_first == dict.fromkeys(["cpu", first.split(":")[-1]], engine.images.get(first).id)

    solved = (sample.path / BROADCASTING).read_text()
    sample.commit({BROADCASTING: notebook("# Broken", "assert 1 == 2")})
    refused = release(status=1)
    assert (refused["step"], refused["image"]) == ("test", None)
    assert refused["test"]["notebooks"][-1]["cell"] == 2 and pushed(registry, name) == after_first
    assert not engine.images.list("localhost/*/*")

    sample.commit({BROADCASTING: solved})
    second = release()["image"]
    assert pushed(registry, name)["cpu"] == engine.images.get(second).id and second != first
    assert Caller(hub).create("pinned", tutorial="array-computing")["image"]["name"] == second

    assert first in command("rollback", "array-computing")
    assert pushed(registry, name).items() > after_first.items() and first in learners_image()
    assert "withdrawn" in command("list", "--all") and second not in command("list")

    engine.images.remove(first)
    assert [row["here"] for row in command("list", "--json")["images"]] == [False]
    assert command("pull", "--json")["images"] == [{"image": first, "ok": True, "failure": None}]
    assert engine.images.get(first).id == after_first["cpu"]


@pytest.mark.slow
def test_variants_fail_alone_and_each_seat_gets_its_own(engine, repository, run_hub, gpus):
    variants = {
        "cuda11.8": {"build_args": {"ALSO": "echo no such package && false"}},
        "cuda12.0": {"build_args": {"ALSO": "sleep 600"}},
        "cuda12.4": {},
        "cpu": {},
    }
    probe = "import os; assert bool(os.environ['ACH_GPUS']) == (os.environ['BUILT_FOR'] != 'cpu')"
    repository.commit(
        {"tutorials/vectors/brev/docker-recipe.py": RECIPE, SOLUTION: notebook(probe)}
    )
    config = f"c.Releases.variants = {{'vectors': {variants}}}\nc.Releases.build_timeout = 25"
    hub = run_hub(repository, "docker", config=config, env=gpus)
    arguments = ("images", "release", "vectors", "--state-dir", hub.state)

    releasing = launch(*arguments, env=gpus)
    assert any("cuda12.0, build" in line for line in releasing.stderr) and hub.holders() == {}
    assert "under way" in finished(*arguments, status=1, env=gpus)[1]
    output, _ = releasing.communicate()
    assert releasing.returncode == 1 and output.count(": not published") == 2
    assert "no such package" in output and "Raise c.Releases.build_timeout" in output

    for gpu_count, variant in [(1, "cuda12.4"), (0, "cpu")]:
        server = hub.server("ada").start(tutorial="vectors", gpus=gpu_count)
        assert server.shell("echo $BUILT_FOR") == variant
        assert variant.replace(".", "") in server.get("ach/api/packages")["folder"].replace("-", "")
        server.stop()
    teacher = Caller(hub)
    assert ":cpu-" in teacher.create("late", gpus=0)["image"]["name"]
    assert ":cuda12.4-" in teacher("PATCH", "/late", gpus=1)["image"]["name"]
    assert images.TUTORIAL in hub.run("images", "rollback", "vectors", "--state-dir", hub.state)


@pytest.mark.slow
def test_with_no_hub_a_push_or_test_that_fails_publishes_nothing(engine, repository, tmp_path):
    repository.commit({"tutorials/vectors/brev/Dockerfile": f"FROM {images.TUTORIAL}"})
    where = ("--repo", repository, "--state-dir", tmp_path / "state", "--json")

    def failure(*options):
        (attempt,) = finished("images", "release", "vectors", *options, *where, status=1)[0][
            "variants"
        ]
        return attempt["step"], attempt["failure"]

    step, says = failure("--variant", "cuda13.1")
    assert step == "test" and "GPU" in says
    step, says = failure("--registry", "127.0.0.1:9")
    assert step == "publish" and "docker login" in says
    (tmp_path / "config.py").write_text(
        f"c.Releases.test_timeout = 1\nc.Catalog.repositories = ['{repository}']"
    )
    assert failure("-f", tmp_path / "config.py")[0] == "test"
    assert "no dockerfile" in finished("images", "release", "waves", *where, status=1)[1]
    assert "no such release" in finished("images", "rollback", "vectors", *where, status=1)[1]
    fork = Repository(tmp_path / "fork", course())
    elsewhere = ("--repo", fork, "--state-dir", tmp_path / "state", "-f", tmp_path / "config.py")
    assert (
        "not one of the hub's" in finished("images", "release", "vectors", *elsewhere, status=1)[1]
    )
    listed = finished("images", "list", "vectors", "--all", *where)[0]["images"]
    assert [row["role"] for row in listed] == ["servers", "nsys"]
    assert engine.containers.list(all=True) == engine.volumes.list() == []
