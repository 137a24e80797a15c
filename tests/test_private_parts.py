"""Every part of another library that we use though the library doesn't promise to keep it.

pyproject.toml bounds these libraries tightly. To raise a bound, run this, and for each failure
read the library's new source beside the file of ours that the failure names.
"""

import inspect
from fnmatch import fnmatch
from importlib.metadata import requires
from pkgutil import resolve_name

import pytest
from packaging.requirements import Requirement

# By our file: each function that it calls or overrides, and that function's parameters.
FUNCTIONS = {
    "hub/spawn_page.py": [
        ("jupyterhub.handlers.pages:SpawnHandler.get", "self user_name server_name"),
        ("jupyterhub.handlers.pages:SpawnHandler.post", "self user_name server_name ..."),
        ("jupyterhub.handlers.pages:SpawnHandler._get_user_options", "self query_options"),
        (
            "jupyterhub.handlers.pages:SpawnHandler._render_form",
            "self for_user spawner_options_form message html_message",
        ),
    ],
    "hub/proxy.py": [
        ("jupyterhub.proxy:Proxy.restore_routes", "self"),
        ("jupyterhub.proxy:Proxy.add_hub_route", "self hub"),
    ],
    "hub/logout.py": [("jupyterhub.orm:User.find", "db name")],
    "hub/services.py": [("jupyterhub.roles:get_default_roles", "")],
    "hub/culler.py": [
        ("jupyterhub_idle_culler:cull_idle", "url api_token inactive_limit logger ... cull_arbiter")
    ],
    "base/token_cache.py": [
        ("jupyterhub.services.auth:HubAuth._call_coroutine", "self sync async_f args kwargs")
    ],
    "base/oauth.py": [
        ("jupyterhub.services.auth:HubOAuth.generate_state", "self next_url extra_state"),
        ("jupyterhub.services.auth:HubOAuth.clear_oauth_state_cookies", "self handler"),
    ],
    "server/logins.py": [
        ("jupyterhub.singleuser.extension:JupyterHubIdentityProvider.get_user", "self handler")
    ],
    "spawner/readiness.py": [("jupyterhub.httpclient:fetch", "url ...")],
    "spawner/base.py": [
        ("jupyterhub.spawner:Spawner.run_pre_spawn_hook", "self"),
        ("jupyterhub.spawner:Spawner.run_post_stop_hook", "self"),
    ],
    "spawner/stuck_servers.py": [
        ("jupyterhub.spawner:Spawner.poll_and_notify", "self"),
        ("jupyterhub.spawner:Spawner.add_poll_callback", "self callback args kwargs"),
    ],
    "backends/docker/spawner.py": [
        ("dockerspawner:DockerSpawner.docker", "self method args kwargs"),
        ("dockerspawner:DockerSpawner.create_object", "self"),
        ("dockerspawner:DockerSpawner.start_object", "self"),
        ("dockerspawner:DockerSpawner.post_start_exec", "self"),
        ("docker.utils.proxy:ProxyConfig.get_environment", "self"),
    ],
    "backends/kubernetes/spawner.py": [
        ("kubespawner:KubeSpawner._start_watching_pods", "self replace"),
        ("kubespawner:KubeSpawner.get_pod_manifest", "self"),
    ],
    "backends/kubernetes/cluster.py": [
        ("kubespawner.clients:load_config", "host ssl_ca_cert verify_ssl"),
        ("kubespawner.clients:shared_client", "ClientType args kwargs"),
    ],
}

# By our file: a function or module of the library, and text in its source that we rely on.
INTERNALS = {
    "hub/application.py": [
        ("jupyterhub.app:JupyterHub.init_tornado_settings", "self._service_map"),
        (
            "jupyterhub.app:JupyterHub.init_tornado_settings",
            "oauth_no_confirm_list=oauth_no_confirm_list",
        ),
        ("jupyterhub.app:JupyterHub.init_tornado_settings", "self.tornado_settings = settings"),
        ("jupyterhub.services.service:Service.start", "self.spawner = "),
    ],
    "hub/spawn_page.py": [("jupyterhub.app:JupyterHub.init_handlers", "handlers.default_handlers")],
    "hub/proxy.py": [
        ("jupyterhub.proxy:ConfigurableHTTPProxy.start", "without SSL"),
        ("jupyterhub.proxy:ConfigurableHTTPProxy.start", "self.proxy_process = "),
    ],
    "hub/logout.py": [
        ("jupyterhub.user:User.spawn", 'note = f"Server at {base_url}"'),
        ("jupyterhub.orm:User", "cookie_id = "),
    ],
    "hub/revocations.py": [
        ("jupyterhub.apihandlers.users:UserTokenAPIHandler.delete", "self.db.delete(")
    ],
    "base/oauth.py": [
        ("jupyterhub.services.auth:HubOAuth.set_state_cookie", "self.state_cookie_name"),
        ("jupyterhub.services.auth:HubOAuth.get_state_cookie_name", "cookie_name"),
    ],
    "base/token_cache.py": [("jupyterhub.services.auth:_ExpiringDict", "self.values[key]")],
    "backends/docker/spawner.py": [
        ("docker:APIClient.__init__", "self._proxy_configs = "),
        (
            "dockerspawner:DockerSpawner.create_object",
            'self.docker("create_container", **create_kwargs)',
        ),
    ],
    "backends/kubernetes/spawner.py": [
        ("kubespawner.reflector:ResourceReflector", "self.first_load_future = "),
        ("kubespawner.reflector:ResourceReflector", "self.watch_task = "),
    ],
    "server/tabs.py": [("tornado.routing:RuleRouter.__init__", "self.rules")],
    "service/classes/pages.py": [("jupyterhub._data", "DATA_FILES_PATH = ")],
}


def rows(table):
    return [(ours, *use) for ours, uses in table.items() for use in uses]


def find(ours, name):
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        pytest.fail(f"{name} has gone, and ach_hub/{ours} uses it.")


@pytest.mark.parametrize(("ours", "name", "parameters"), rows(FUNCTIONS))
def test_a_function_has_the_parameters_that_we_know(ours, name, parameters):
    found = " ".join(inspect.signature(find(ours, name)).parameters)
    expected = parameters.replace(" ...", "*")
    assert fnmatch(found, expected), f"{name} now takes ({found}). Check ach_hub/{ours}."


@pytest.mark.parametrize(("ours", "name", "text"), rows(INTERNALS))
def test_a_library_still_works_as_we_rely_on(ours, name, text):
    is_there = text in inspect.getsource(find(ours, name))
    assert is_there, f"{name} no longer has `{text}`. Check ach_hub/{ours}."


def test_the_spawn_page_is_still_a_route_that_we_can_swap():
    served_by = [route[1] for route in resolve_name("jupyterhub.handlers:default_handlers")]
    spawn_page = resolve_name("jupyterhub.handlers.pages:SpawnHandler")
    assert any(issubclass(each, spawn_page) for each in served_by), "Check hub/spawn_page.py."


def test_sqlalchemy_has_the_events_that_announce_a_revoked_token():
    assert hasattr(resolve_name("sqlalchemy.orm:MapperEvents"), "before_delete")
    for name in ("after_commit", "after_rollback"):
        listener = getattr(resolve_name("sqlalchemy.orm:SessionEvents"), name)
        assert [*inspect.signature(listener).parameters] == ["self", "session"]


@pytest.mark.parametrize(
    "library",
    [
        "docker",
        "dockerspawner",
        "jupyterhub",
        "jupyterhub-idle-culler",
        "jupyterhub-kubespawner",
        "sqlalchemy",
    ],
)
def test_each_of_these_libraries_has_an_upper_bound(library):
    wanted = (each for each in map(Requirement, requires("ach-hub")) if each.name == library)
    assert any(limit.operator == "<" for limit in next(wanted).specifier)
