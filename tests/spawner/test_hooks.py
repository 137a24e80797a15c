"""An operator's hooks work as in any other spawner."""

import pytest

from ach_hub.base.errors import AchError
from ach_hub.launch.model import choose, without_operators_options

from ..rigs import images
from ..rigs.backends import on_each
from ..rigs.classes import Caller
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually

HOOKS = """
from jupyterhub.spawner import SpawnException

def note(hook, spawner):
    with open("hooks.log", "a") as log:
        print(hook, spawner.user.name, file=log)

def on_auth_state(spawner, auth_state):
    spawner.environment = {"FROM_AUTH_STATE": "1"}

def apply_options(spawner, options):
    if options.get("size") == "large":
        spawner.mem_limit = "600M"

async def before(spawner):
    note("before", spawner)
    assert "JUPYTERHUB_USER" in spawner.get_env()
    if spawner.user.name == "barred":
        raise SpawnException("Sign the lab's rules first.", reason="rules", status_code=403)
    spawner.user_options = spawner.user_options | {"tutorial": "waves", "gpus": 0}
    spawner.environment["FROM_HOOK"] = "2"
    spawner.image = IMAGE
    spawner.volumes = {"hooks-data": "/hooks-data"} if spawner.backend == "docker" else []

async def after(spawner):
    note("after", spawner)

c.Spawner.auth_state_hook, c.Spawner.apply_user_options = on_auth_state, apply_options
c.Spawner.pre_spawn_hook, c.Spawner.post_stop_hook = before, after
c.Catalog.overrides = {"waves": {"memory": "400m", "image": "localhost/none:1"}}
"""


@on_each(slow=["docker"])
def test_hooks_refuse_and_change_a_start_before_anything_is_chosen(
    backend, repository, gpus, run_hub
):
    config = f"{ANSWER_AT_ONCE}\nIMAGE = {images.TUTORIAL!r}{HOOKS}"
    hub = run_hub(repository, backend, env=gpus, config=config)
    for gpu in hub.pool()["gpus"]:  # A start that got as far as the queue would stay there.
        hub.run("gpus", "drain", gpu["uuid"], "--state-dir", hub.state)
    teacher = Caller(hub)
    teacher.create("monday", roster=["barred"])
    hub.server("barred").ask_to_start(**{"class": "monday"})
    row = teacher.wait_for("monday", barred="failed")["barred"]
    assert row["detail"] == "Sign the lab's rules first."
    assert hub.pool()["queue"] == []

    ada = hub.server("ada").start(tutorial="no such", gpus=1, size="large")
    assert (ada.session["tutorial"], ada.session["gpus"]) == ("waves", [])
    assert ada.shell("echo $FROM_AUTH_STATE $FROM_HOOK $MEM_LIMIT") == f"1 2 {600 * 2**20}"
    if backend == "docker":
        assert ada.shell("grep -c ' /hooks-data ' /proc/mounts") == "1"
    ada.stop()
    calls = ["before barred", "after barred", "before ada", "after ada"]
    eventually(lambda: (hub.folder / "hooks.log").read_text().splitlines() == calls)


def test_a_misspelt_option_is_not_taken_for_the_operators():
    options = {"gpus": 1, "size": "large", "gpu_type": "L4", "class_id": 7, "tutorail": "waves"}
    assert [*without_operators_options(options)] == ["gpus", "tutorail"]
    with pytest.raises(AchError, match="Did you mean tutorial"):
        choose(without_operators_options(options), [], {})
