import pytest

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.engine import container_of

pytestmark = pytest.mark.docker


def test_a_class_keeps_its_image_until_another_is_published(engine, repository, run_hub):
    name = "127.0.0.1:1/moving:1"

    def move_tag():
        container = engine.containers.create(images.TUTORIAL)
        image = container.commit(*name.rsplit(":", 1))
        container.remove()
        return image.id

    def restarted():
        admin("POST", "/pinned/restart")
        admin.wait_for("pinned", ada="ready")
        return container_of(engine, "ada").image.id

    first = move_tag()
    overrides = {"vectors": {"image": name}, "waves": {"image": "127.0.0.1:1/none"}}
    hub = run_hub(repository, "docker", config=f"c.Catalog.overrides = {overrides}")
    admin = Caller(hub)
    assert admin.create("pinned", roster=["ada"])["image"]["id"] == first
    second = move_tag()
    engine.images.prune({"dangling": True})
    hub.server("ada").start(**{"class": "pinned"})
    assert container_of(engine, "ada").image.id == first
    admin("POST", "/pinned/publish", image=True)
    assert admin.rows("pinned")["ada"]["old_image"]
    assert restarted() == second
    admin("POST", "/pinned/roll-back", what="image")
    assert restarted() == first

    admin.create("imageless", tutorial="waves", roster=["bo"])
    admin("POST", "/imageless/start")
    assert "Can't download the image" in admin.wait_for("imageless", bo="failed")["bo"]["detail"]

    hub.run("class", "end", "pinned", "--state-dir", hub.state)
    admin.erase("pinned")
    assert not engine.images.list("*-pinned")
    engine.images.remove(name)
