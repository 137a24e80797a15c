import pytest

from ..rigs.classes import OWN_LOGINS, Caller
from ..rigs.git_host import GitHost
from ..rigs.gpus import TWO_GPUS
from ..rigs.hub import Hub
from ..rigs.repository import Repository, course

CONFIG = f"""{OWN_LOGINS}
c.Authenticator.username_map = {{"alias": "real"}}
c.Classes.instructors = ["instructor", "owner", "rival"]
c.Catalog.class_only = ["exam"]
c.JupyterHub.load_roles = [
    {{"name": "tas", "scopes": ["custom:ach:classes!group=ach-class-routes"], "users": ["ta"]}}
]
c.Classes.declared = {{
    "declared": {{"tutorial": "waves", "roster_file": "roster.csv", "instructors": {{"Prof"}}}}
}}
"""


@pytest.fixture(scope="package")
def courses(tmp_path_factory):
    exam = {
        path.replace("waves", "exam"): text for path, text in course().items() if "waves" in path
    }
    return Repository(tmp_path_factory.mktemp("classes") / "courses", course() | exam)


@pytest.fixture(scope="package")
def git_host(tmp_path_factory):
    with GitHost(tmp_path_factory.mktemp("git-host")) as host:
        yield host


@pytest.fixture(scope="package")
def hub(courses, nvml_library, git_host):
    """One for all of these tests, so each has its own class and learners, and stops its seats."""
    folder = courses.path.with_name("hub")
    folder.mkdir()
    (folder / "gpus.txt").write_text(TWO_GPUS)
    (folder / "roster.csv").write_text("Username\nDee\n")
    env = {"LD_LIBRARY_PATH": str(nvml_library), "FAKE_NVML": str(folder / "gpus.txt")}
    config, env = f"{CONFIG}c.Catalog.pasted_hosts = [{git_host.name!r}]", env | git_host.env
    with Hub(folder, "--repo", courses, "--backend", "local", config=config, env=env) as hub:
        yield hub


@pytest.fixture(scope="package")
def owner(hub):
    return Caller(hub, "owner")
