"""A plain repository's packages, from its requirements.txt to learners' kernels."""

import asyncio
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from ach_hub.classroom import builds
from ach_hub.launch.build import DEFAULT_IMAGE, build_key
from ach_hub.launch.variants import layer_name, on_image
from ach_hub.releases import build_store

from ..rigs.classes import Caller
from ..rigs.command import finished
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import program
from ..rigs.packages import LESSON, SAY_VERSION, Index, Site, plain_course
from ..rigs.repository import notebook

PASTED = "pasted-0123456789ab"
NEEDS_GREETER = {"requirements.txt": "greeter==1"}


def test_packages_are_installed_once_for_everyone_and_again_when_they_change(run_hub, tmp_path):
    course = plain_course(tmp_path, {"requirements.txt": "greeter==1\r\n".encode("utf-16")})
    with Index(tmp_path / "wheels") as index:
        hub = run_hub(course, "local", config=index.config + ANSWER_AT_ONCE)
        ada = hub.server("ada")
        ada.ask_to_start()
        said = [step.get("message", "") for step in ada.progress()]
        assert any("Building the environment" in each for each in said)
        assert ada.execute(f"{SAY_VERSION}\n!greet").split() == ["1", "hello", "from", "1"]

        course.commit({LESSON: notebook("# Greeting, corrected")})
        said = finished("images", "build", "--state-dir", hub.state)[0]
        assert "greetings: built" in said
        assert index.downloads == ["1"]

        ada.stop()
        teacher = Caller(hub)
        teacher.create("monday", tutorial="greetings")
        teacher("PATCH", "/monday", ended=True)
        teacher("DELETE", "/monday", confirm="monday")  # It can be restored, with its packages.
        said = finished("images", "build", "--again", "--state-dir", hub.state, status=1)[0]
        assert "A class or a server uses it" in said

        course.commit({"requirements.txt": "greeter==3"})
        failure = hub.server("eve").failure()
        assert "can't be built from requirements.txt" in failure and "greeter==3" in failure


@pytest.mark.parametrize("default", [DEFAULT_IMAGE, DEFAULT_IMAGE.replace("latest", "held")])
def test_the_default_image_and_builds_on_it_are_known_to_need_a_recent_gpu(tmp_path, default):
    course = plain_course(tmp_path, {})
    site = Site(course, "docker", default_image=default)
    assert site.image == default
    for tutorial in (site.tutorial, replace(site.tutorial, image=default)):
        on_it = on_image(tutorial, default)
        assert (on_it.architectures, on_it.compute_capability) == (("amd64",), 7.5)
    course.commit(NEEDS_GREETER)
    first = site.image
    assert on_image(site.tutorial, first).compute_capability == 7.5
    assert site.builds.image_of(site.tutorial, packages=False) == default
    assert "without the packages" in site.builds.lacking(site.tutorial, default)
    course.commit({"requirements.txt": "greeter==2"})
    assert len({first, site.image, Site(course, "docker").image}) == 3
    assert layer_name(first) == layer_name(site.image)  # Learners keep their own packages.

    site.classroom.host._architectures = frozenset(["arm64"])
    site.classroom.host.has_build = lambda image: asyncio.sleep(0, False)  # There is no engine.
    assert "for x86-64 only" in site.build().message


@pytest.mark.parametrize(
    ("backend", "allowed", "changes", "refusal"),
    [
        ("docker", "configured", {}, None),
        ("docker", "all", {"repository": PASTED}, None),
        ("docker", "configured", {"repository": PASTED}, 'builds = "all", or to run `ach-hub'),
        ("local", "none", {}, 'builds = "configured"'),
        ("kubernetes", "all", {}, "name it as the tutorial's `image`"),
        ("docker", "all", {"image": "localhost/ach-hub/other-tutorial:cpu"}, "private"),
        ("docker", "all", {"image": "ach-01234567-pinned:1"}, "private"),
        ("docker", "all", {"image": "nvidia/cuda:13", "repository": PASTED}, None),
        ("docker", "all", {"image": "other/cuda:13", "repository": PASTED}, "pasted_images"),
        ("docker", "all", {"image": "3f", "repository": PASTED, "environment": None}, "private"),
    ],
)
def test_a_build_is_refused_with_what_to_ask_for(tmp_path, backend, allowed, changes, refusal):
    site = Site(plain_course(tmp_path, NEEDS_GREETER), backend, builds=allowed)
    site.classroom.host.has_build = lambda image: asyncio.sleep(0, False)  # There is no engine.
    image = site.classroom.image_for(replace(site.tutorial, **changes), 0)

    async def crowd():
        ask = site.builds.start if refusal else site.builds.status
        return await asyncio.gather(*(ask(image) for _ in range(20)))

    status, *others = asyncio.run(crowd())
    assert {each.stage for each in (status, *others)} == {"refused" if refusal else "new"}
    assert not refusal or (refusal in status.message and "default image" in status.message)


def test_the_local_back_end_says_what_it_does_not_apply(tmp_path):
    course = plain_course(tmp_path, {"Dockerfile": "FROM a:1"})
    site = Site(course, "local")
    assert site.image == ""
    assert "doesn't apply Dockerfile" in site.builds.lacking(site.tutorial, "")
    course.commit({"Dockerfile": None, "apt.txt": "gcc", **NEEDS_GREETER})
    assert build_key(site.image)
    assert site.builds.lacking(site.tutorial, site.image).endswith("apply apt.txt.")


def running_at_install(code):
    """The files of a package that runs `code` as pip builds it."""
    project = '[build-system]\nrequires = []\nbuild-backend = "make"\nbackend-path = ["."]'
    return {"requirements.txt": "./own", "own/pyproject.toml": project, "own/make.py": code}


@pytest.mark.slow
def test_a_local_build_has_limits_and_none_of_the_hubs_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", "hush")
    code = "import os; print('cores:', len(os.sched_getaffinity(0)), 'hush' in str(os.environ))"
    course = plain_course(tmp_path, running_at_install(f"{code}; exit(1)"))
    site = Site(course, "local", build_memory=0.3, build_cpus=1, build_timeout=20)
    assert "cores: 1 False" in map(str.strip, site.build().lines)

    course.commit(running_at_install("import time; held = b'x' * 2**29; time.sleep(600)"))
    assert "c.Environments.build_memory" in site.build().message

    pid = tmp_path / "pid"
    code = f"import os, time; print(os.getpid(), file=open('{pid}', 'w'), flush=True)"
    course.commit(running_at_install(f"{code}; time.sleep(600)"))
    assert "stopped after 20 seconds" in site.build().message
    assert not os.path.exists(f"/proc/{int(pid.read_text())}/exe")

    monkeypatch.setattr(build_store, "MAX_LOG_BYTES", 10)
    assert "Make it quieter" in site.build().message


@pytest.mark.slow
def test_builds_take_turns_and_those_that_nothing_uses_are_deleted(tmp_path, monkeypatch):
    course = plain_course(tmp_path, NEEDS_GREETER)
    with Index(tmp_path / "wheels") as index:
        site = Site(course, "local", index, builds_at_once=1)
        old = site.image
        course.commit({"requirements.txt": "greeter==2"})
        new = site.image

        async def both():
            index.open.clear()
            waits = [asyncio.create_task(site.builds.ensure(x)) for x in (old, new, old)]
            while not index.downloads:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            stages = {(await site.builds.status(image)).stage for image in (old, new)}
            index.open.set()
            await asyncio.gather(*waits)
            return stages

        assert asyncio.run(both()) == {"waiting", "building"}
        assert sorted(index.downloads) == ["1", "2"]
    (folder,) = site.builds.layers(old)
    asyncio.run(site.classroom.keep_builds())
    assert os.path.exists(folder)
    monkeypatch.setattr(builds, "KEEP_SECONDS", 0)
    asyncio.run(site.classroom.keep_builds())
    assert not os.path.exists(folder)
    assert asyncio.run(site.builds.status(new)).stage == "ready"


@pytest.mark.slow
def test_a_conda_environment_is_made_for_the_hubs_own_python(tmp_path):
    program("micromamba")
    conda = "name: a\r\ndependencies:\r\n- python=3.9\r\n- regex\r\n- pip\r\n- pip: [greeter==2]"
    with Index(tmp_path / "wheels") as index:
        course = plain_course(tmp_path, {"environment.yml": conda.encode("utf-16")})
        status = (site := Site(course, "local", index)).build()
    assert status.stage == "ready", status.error
    (layer,) = site.builds.layers(status.image)
    code = f"import regex._regex as x; print(x.__file__); {SAY_VERSION}"
    env = {"PYTHONPATH": f"{layer}/python"}
    compiled, version = subprocess.check_output([sys.executable, "-c", code], env=env).split()
    assert compiled.decode().startswith(layer) and version == b"2"
