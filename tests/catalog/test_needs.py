"""What a tutorial needs of a machine is known before a learner starts."""

import asyncio
import json
from dataclasses import replace
from hashlib import sha256

import pytest
from traitlets.config import Config

from ach_hub.backends.docker.containers import archive_of
from ach_hub.backends.docker.needs import check_needs
from ach_hub.base.errors import AchError
from ach_hub.catalog.recipe import cuda_major
from ach_hub.classes.fit import check_peak
from ach_hub.classroom import launches
from ach_hub.classroom.classroom import Classroom
from ach_hub.gpu.model import Gpu, Learner
from ach_hub.launch.runtime import member, tar_of
from ach_hub.launch.variants import on_image
from ach_hub.operations.doctor.rehearsal import choose_tutorial
from ach_hub.spawner.form import render_form

from ..rigs.command import as_json
from ..rigs.engine import seats_containers
from ..rigs.repository import COMPOSE, Repository, compose, course
from ..rigs.tutorials import WAVES

GIB = 2**30
CUDA_13 = {"tutorials/vectors/brev/dockerfile": "FROM nvidia/cuda:13.1.0-devel-ubuntu22.04\n"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on an Arm machine with a V100, which is too old for CUDA 13."""

    async def architectures(host):
        return frozenset(["arm64"])

    def make(files, override=None, backend="docker", line=""):
        repository = Repository(tmp_path / "courses", course() | files)
        catalog = {"repositories": [str(repository)], "overrides": {"*": override or {}}}
        config = Config({"State": {"folder": tmp_path / "state"}, "Catalog": catalog})
        exec(line, {"c": config})
        return Classroom(config=config, backend=backend)

    v100 = Gpu("a", "V100", 16 * GIB, capability=7.0)
    monkeypatch.setattr("ach_hub.gpu.pool.read_inventory", lambda: [v100])
    monkeypatch.setattr("ach_hub.backends.docker.host.DockerHost.architectures", architectures)
    return make


def start(classroom, **options):
    return asyncio.run(
        launches.decide(classroom, Learner("ada"), {"tutorial": "vectors", **options})
    )[1]


def form(classroom):
    return asyncio.run(render_form(classroom, Learner("ada"), "/hub/"))


@pytest.mark.parametrize(
    ("recipe", "major"),
    [
        ("FROM example.invalid/mirrors/nvidia-cuda-13.1.0-devel-ubuntu22.04", 13),
        ("# syntax=1\r\nfrom nvidia/cuda:12.8.1-base AS final\r\n", 12),
        ("FROM pytorch-2.12.1-cuda13.2-cudnn9-runtime", 13),
        ('ARG CUDA_VERSION="13.0"\nFROM nvidia/cuda:${CUDA_VERSION}-devel', 13),
        ("nvhpc_ver = '24.3'\ncuda_ver = '12.3'", 12),
        ("FROM nvidia/cuda:13.0.0-devel AS tools\nFROM nvidia/cuda:12.4.0-base", 12),
        ("FROM python:3.12\n# cuda 13.0 would do too", 0),
    ],
)
def test_a_recipe_tells_its_cuda(recipe, major):
    assert cuda_major(recipe) == major


def test_a_card_that_is_too_old_for_the_images_cuda_is_refused_at_once(hub):
    classroom = hub(CUDA_13)
    with pytest.raises(AchError, match=r"compute capability 7\.5.*it has V100"):
        start(classroom)
    assert "compute capability 7.5, and the hub has none" in form(classroom)
    assert start(classroom, gpus=0).gpus == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"override": {"image": "mine:1"}},
        {"override": {"compute_capability": 0}},
        {"backend": "local"},
    ],
)
def test_that_need_goes_with_the_image(hub, settings):
    assert start(hub(CUDA_13, **settings)).gpus == 1


@pytest.mark.parametrize(
    ("image", "capability", "architectures"),
    [
        ("r/t:event-latest", 7.5, ("amd64",)),
        ("r/t:cuda12.8-0123456-01234567", 5.0, ()),
        ("r/t:cuda-0123456-01234567", 7.5, ()),
        ("r/t:cpu-0123456-01234567", 0, ()),
        ("another:1", 0, ()),
    ],
)
def test_a_released_variant_has_its_own_needs(image, capability, architectures):
    tutorial = on_image(replace(WAVES, image="r/t:1", cuda=13, architectures=("amd64",)), image)
    assert (tutorial.compute_capability, tutorial.architectures) == (capability, architectures)


@pytest.mark.parametrize(
    "text",
    [
        compose().replace("x-config:", "x-config:\n  architectures: [amd64]"),
        compose().replace("x-config:", "x-config:\n  architectures: X86_64"),
        "services: {jupyter: {image: i, platform: linux/amd64/v3}}",
        compose("r.invalid/nvidia/vectors-tutorial:latest"),
    ],
)
def test_an_image_for_another_architecture_is_refused_before_it_is_pulled(hub, text):
    classroom = hub({COMPOSE: text})
    with pytest.raises(AchError, match="amd64 only, and this hub runs arm64.*images release"):
        start(classroom, gpus=0)
    assert "It has an image for amd64 only" in form(classroom)


def test_an_image_for_both_starts_and_says_where_it_can_run(hub):
    both = "x-config:\n  architectures: [amd64, arm64]"
    text = compose("r.invalid/nvidia/vectors-tutorial:latest").replace("x-config:", both)
    assert start(hub({COMPOSE: text})).architectures == ("amd64", "arm64")


def test_doctor_tries_a_tutorial_that_the_card_can_run(hub):
    classroom = hub(CUDA_13)
    asyncio.run(classroom.catalog.refresh())
    assert choose_tutorial(classroom, None).name == "waves"


def test_the_largest_lesson_is_told_of_and_keeps_nobody_out(hub):
    classroom = hub({}, {"peak_memory": "18g", "peak_disk": "8g"})
    assert "largest lesson takes 18.0 GiB of memory and 8.0 GiB of disk" in form(classroom)
    tutorial = classroom.catalog.tutorials()[0]
    tight = check_peak(tutorial, 200 * GIB, 30 * GIB, size=10, waiting=10)
    assert (tight.fits, tight.room) == (False, 10) and "room for 3 learners" in tight.message
    assert check_peak(tutorial, 200 * GIB, None, size=10, waiting=10).fits


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", []),
        ("c.Spawner.mem_limit = '32G'", []),
        ("c.Spawner.mem_limit = '32G'; c.DockerSpawner.mem_limit = '8G'", ["may use 8.0 GiB"]),
        ("c.DockerHost.disk_quota = 5", ["may hold 5.0 GiB"]),
    ],
)
def test_doctor_names_a_limit_that_the_largest_lesson_would_meet(hub, line, advice):
    classroom = hub({}, {"peak_memory": "18g", "peak_disk": "8g"}, line=line)
    asyncio.run(classroom.catalog.refresh())
    found = [x.message for x in check_needs(classroom, classroom.host) if "vectors" in x.message]
    assert len(found) == len(advice) and all(map(str.__contains__, found, advice))


def image_for_another_machine(tag):
    """As `docker save` writes one. Its shell is no program that this machine can run."""
    layer = tar_of([member("bin/sh", b"\x7fELF", mode=0o755)])
    layers = {"type": "layers", "diff_ids": [f"sha256:{sha256(layer).hexdigest()}"]}
    config = {"architecture": "riscv64", "os": "linux", "config": {}, "rootfs": layers}
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    texts = {"config.json": json.dumps(config), "manifest.json": json.dumps(manifest)}
    files = {name: text.encode() for name, text in texts.items()}
    return archive_of(files | {"layer.tar": layer}, owner=0)


@pytest.mark.docker
@pytest.mark.slow
def test_on_docker_the_default_limit_grows_and_a_foreign_image_is_named(
    engine, repository, run_hub
):
    engine.images.load(image_for_another_machine("localhost/foreign:1"))
    overrides = {"vectors": {"peak_memory": "18g"}, "waves": {"image": "localhost/foreign:1"}}
    hub = run_hub(repository, "docker", config=f"c.Catalog.overrides = {overrides}")
    assert "is built for riscv64, and this hub runs" in hub.server("bo").failure(tutorial="waves")
    hub.server("ada").start(tutorial="vectors")
    assert [each.attrs["HostConfig"]["Memory"] for each in seats_containers(engine)] == [18 * GIB]


def test_upstreams_needs(upstream):
    found = {t["name"]: t for t in as_json("catalog", upstream, "--ref", "a776efdf")["tutorials"]}
    capabilities = {name: each["compute_capability"] for name, each in found.items()}
    assert capabilities == dict.fromkeys(found, 7.5) | {"cuda-tile": 10.0, "stdpar": 5.0}
    assert "16 GiB" in found["stdpar"]["gpu_hint"] and found["stdpar"]["peak_disk"] == 8 * GIB
