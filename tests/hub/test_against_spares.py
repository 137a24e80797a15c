"""Which configs rule out seats that start before their learner is known."""

import pytest
from jupyterhub.auth import LocalAuthenticator
from traitlets.config import Config

from ach_hub.hub.sign_in import set_up_sign_in
from ach_hub.hub.spares import settings_against_spares


@pytest.mark.parametrize(
    ("line", "is_against"),
    [
        ("c.Spawner.pre_spawn_hook = print", True),
        ("c.DockerSpawner.volumes = {'/nfs/{username}': '/home/own'}", True),
        ("c.DockerSpawner.volumes.update({'/nfs/{username}': '/home/own'})", True),
        ("c.Spawner.environment = {'WHO': lambda spawner: spawner.user.name}", True),
        ("c.Spawner.group_overrides = {'a': {'groups': ['staff']}}", True),
        ("c.DockerSpawner.post_start_cmd = 'setup'", True),
        ("c.JupyterHub.active_server_limit = 40", True),
        ("c.JupyterHub.spawner_class = 'my.Spawner'", True),
        ("c.JupyterHub.active_server_limit = 0", False),
        ("c.DockerSpawner.volumes = {'/data': {'bind': '/data', 'mode': 'ro'}}", False),
        ("c.Spawner.environment = {'HTTP_PROXY': 'http://proxy:3128'}", False),
        ("c.DockerSpawner.name_template = '{username}'", False),
        ("c.Spawner.mem_limit = '4G'", False),
    ],
)
def test_a_setting_that_may_differ_by_user_is_named(line, is_against):
    c = Config({"JupyterHub": {"spawner_class": "ach", "authenticator_class": "dummy"}})
    exec(line, {"c": c})
    name = ".".join(line.split(" ")[0].split(".")[:3])
    assert [*settings_against_spares(c, "ach")] == [name] * is_against


def test_an_authenticator_that_prepares_each_start_is_named():
    c = Config({"JupyterHub": {"spawner_class": "ach", "authenticator_class": "pam"}})
    assert [*settings_against_spares(c, "ach")] == ["PAMAuthenticator.pre_spawn_start"]


def test_an_authenticator_that_needs_unix_accounts_is_named():
    c = Config({"JupyterHub": {"spawner_class": "ach", "authenticator_class": LocalAuthenticator}})
    assert [*settings_against_spares(c, "ach")] == ["c.JupyterHub.authenticator_class"]


def test_our_wrapping_of_the_authenticator_rules_nothing_out():
    c = Config({"JupyterHub": {"spawner_class": "ach", "authenticator_class": "dummy"}})
    set_up_sign_in(c)
    assert not [*settings_against_spares(c, "ach")]
