"""A tag that moves in a real registry."""

import asyncio
import socket

import pytest

from ach_hub.backends.docker import refreshing
from ach_hub.backends.docker.host import DockerHost
from ach_hub.base.state import State
from ach_hub.launch.image import Image
from ach_hub.launch.runtime import member, tar_of

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.engine import container_of

pytestmark = pytest.mark.docker


def built(engine, name, text):
    engine.api.import_image_from_data(tar_of([member("version", text.encode())]), name, "latest")
    return engine.images.get(name).id


def published_elsewhere(engine, name, build):
    """The registry's tag moves, and the engine's stays where it was."""
    before = engine.images.get(name)
    new = build()
    engine.images.push(name, "latest")
    before.tag(name, "latest")
    engine.images.remove(new, force=True)
    return new


def test_a_moved_tag_is_pulled_again(engine, registry, tmp_path, monkeypatch):
    name, host = f"{registry}/vectors", DockerHost(State(folder=tmp_path))
    monkeypatch.setattr(refreshing, "ANSWER_SECONDS", 60)
    monkeypatch.setattr(refreshing, "GRACE_SECONDS", 0)

    def ensure(content, policy="ifnotpresent"):
        return host.refresher.ensure(name, policy, content, lambda pull: None)

    def move(text):
        return published_elsewhere(engine, name, lambda: built(engine, name, text))

    async def story():
        first = built(engine, name, "1")
        engine.images.push(name, "latest")
        assert await host.pins.ensure(pinned := Image(name, "pin"), "ifnotpresent") == first
        second = move("2")
        assert await ensure("one commit", "never") == first
        assert await ensure("another") == second
        assert await host.pins.ensure(pinned, "ifnotpresent") == first

        third = move("3")  # The image is published some time after its commit.
        monkeypatch.setattr(refreshing, "ASK_SECONDS", 0)
        while await ensure("another") != third or await host.engine.find("image", second):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        assert engine.images.get(first)

    asyncio.run(asyncio.wait_for(story(), 120))


@pytest.mark.parametrize("store", ["classic", "containerd"])
def test_an_image_that_was_built_here_is_not_replaced(
    engine, registry, tmp_path, monkeypatch, store
):
    name, host = f"{registry}/vectors", DockerHost(State(folder=tmp_path))
    find = host.engine.find

    async def with_its_id_as_digest(kind, wanted):
        found = await find(kind, wanted)
        return found | {"RepoDigests": [f"{name}@{found['Id']}"]}

    monkeypatch.setattr(refreshing, "ANSWER_SECONDS", 60)
    if store == "containerd":
        monkeypatch.setattr(host.engine, "find", with_its_id_as_digest)
    built(engine, name, "theirs")
    engine.images.push(name, "latest")
    theirs, ours = engine.images.get(name), built(engine, name, "ours")
    theirs.remove()
    assert asyncio.run(host.refresher.ensure(name, "ifnotpresent", "", print)) == ours


@pytest.mark.parametrize("hangs", [False, True])
def test_a_dead_registry_leaves_the_copy_that_is_here(engine, tmp_path, monkeypatch, hangs):
    monkeypatch.setattr(refreshing, "digest_from", lambda image, digests: "as if it was pulled")
    host = DockerHost(State(folder=tmp_path), pull_stall_timeout=3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        name = f"127.0.0.1:{silent.getsockname()[1] if hangs else 1}/vectors"
        here = built(engine, name, "1")

        async def start():
            image_id = await host.refresher.ensure(name, "ifnotpresent", "", print)
            assert not hangs or name in host.refresher._pulls.running, (
                "it waited for the pull to end"
            )
            return image_id

        assert asyncio.run(start()) == here


@pytest.mark.slow
def test_new_lessons_get_the_new_image_and_a_class_keeps_its_own(
    engine, registry, repository, run_hub
):
    name = f"{registry}/vectors"

    def commit():
        container = engine.containers.create(images.TUTORIAL)
        image = container.commit(name, "latest")
        container.remove()
        return image.id

    first = commit()
    engine.images.push(name, "latest")
    config = f"""
c.Catalog.overrides = {{"vectors": {{"image": "{name}:latest"}}}}
import ach_hub.backends.docker.refreshing; ach_hub.backends.docker.refreshing.ANSWER_SECONDS = 60
"""
    hub = run_hub(repository, "docker", config=config)
    Caller(hub).create("monday", roster=["bo"])
    ada = hub.server("ada").start(tutorial="vectors")
    ada.stop()
    second = published_elsewhere(engine, name, commit)
    repository.commit({"tutorials/vectors/news.md": "needs the new image"})
    ada.start(tutorial="vectors")
    hub.server("bo").start(**{"class": "monday"})
    assert [container_of(engine, user).image.id for user in ("ada", "bo")] == [second, first]
