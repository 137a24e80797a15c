"""One real server on the local back end, used through its routes."""

import io
import json
import re
import zipfile
from pathlib import Path

import pytest
import requests
import websocket

from ach_hub.server.extension import ROUTES
from ach_hub.server.language_servers import unused_extensions

from ..rigs.hub import Hub
from ..rigs.repository import LESSON, SECOND, SLIDES, Repository, adding, course


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("routes") / "courses", course())


@pytest.fixture(scope="module")
def hub(repository):
    with Hub(repository.path.parent / "hub", "--repo", repository, "--backend", "local") as hub:
        yield hub


@pytest.fixture(scope="module")
def ada(hub):
    return hub.server("ada").start(tutorial="vectors", syllabus="backwards")


def test_the_session_says_where_the_learner_is(ada, repository):
    session = ada.session
    assert (session["tutorial"], session["syllabus"], session["gpus"]) == (
        "vectors",
        "backwards",
        [],
    )
    assert [lesson["path"] for lesson in session["lessons"]] == [SECOND, LESSON]
    assert session["commit"] == repository.git("rev-parse", "HEAD")
    assert (
        ada.execute("import os, sys; print(os.getcwd(), sys.path[0])").split()
        == [session["workspace"]] * 2
    )


def test_the_server_opens_on_the_syllabus_of_the_moment(ada):
    assert [each["name"] for each in ada.get("ach/api/syllabi")] == ["backwards", "short__1_hour"]
    for name, landing in [(None, "01__adding"), ("short__1_hour",) * 2, ("backwards",) * 2]:
        assert (
            ada.request("PUT", "ach/api/syllabus", json={"name": name}).json()["syllabus"] == name
        )
        redirect = ada.request("GET", "", allow_redirects=False)
        assert f"/{landing}.ipynb" in redirect.headers["Location"]


def test_language_servers_are_looked_for_only_if_lab_can_use_them(ada, tmp_path, monkeypatch):
    assert ada.request("GET", "lsp/status").status_code == 404
    (tmp_path / "labextensions/@jupyter-lsp/jupyterlab-lsp").mkdir(parents=True)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert unused_extensions() == []


def test_the_server_opens_on_the_last_lesson_of_that_syllabus(ada):
    def opens_on(query=""):
        return ada.request("GET", f"ach/open{query}", allow_redirects=False).headers["Location"]

    for path, status in (("../x", 400), (3, 400), (LESSON, 200)):
        assert ada.request("PUT", "ach/api/place", json={"path": path}).status_code == status
    assert "/short__1_hour.ipynb" in opens_on("?syllabus=short__1_hour")
    assert LESSON in opens_on("?syllabus=backwards")
    assert ada.request("GET", "ach/open?syllabus=nope").status_code == 400
    assert LESSON in opens_on(f"?syllabus=short__1_hour&lesson={LESSON}")
    missing = ada.request("GET", "ach/open?syllabus=backwards&lesson=../<b>")
    assert missing.status_code == 404 and "no lesson &#39;../&lt;b&gt;" in missing.text
    file = Path(ada.session["workspace"], LESSON)
    away = file.rename(file.with_name("away"))
    assert "/backwards.ipynb" in opens_on()
    away.rename(file)


@pytest.mark.parametrize("body", ['{"name": "nope"}', '{"name": 3}', "{}", "[]", "{", ""])
def test_a_wrong_syllabus_changes_nothing(ada, body):
    response = ada.request("PUT", "ach/api/syllabus", data=body)
    assert response.status_code == 400
    assert "nope" not in body or "backwards, short__1_hour" in response.json()["message"]
    assert ada.session["syllabus"] == "backwards"


def test_wrong_options_get_a_400_and_are_forgotten(hub):
    bo = hub.server("bo")
    response = bo.ask_to_start(tutorial="vectors", syllabus="100%s")
    assert response.status_code == 400
    assert "Choose from: backwards, short__1_hour" in response.json()["message"]
    assert hub.request("POST", bo.control).ok
    assert bo.progress()[-1]["ready"]
    bo.stop()


def test_a_request_that_was_meant_for_another_workspace_is_refused(ada):
    own = re.search(r'"achWorkspace": "(\w+)"', ada.request("GET", "lab").text)[1]
    model = {"type": "file", "format": "text", "content": "from an old tab"}
    for workspace, status in (("another", 409), (own, 201)):
        headers = {"X-Ach-Workspace": workspace}
        response = ada.request("PUT", "api/contents/tab.txt", json=model, headers=headers)
        assert response.status_code == status
    name = ada.request("POST", "api/terminals").json()["name"]
    with pytest.raises(websocket.WebSocketBadStatusException, match="409"):
        ada.socket(f"terminals/websocket/{name}?ach-workspace=another")


def test_slides_come_only_when_asked_for(ada):
    assert not Path(ada.session["workspace"], SLIDES).parent.exists()
    response = ada.request("GET", f"ach/slides/{SLIDES}")
    assert (response.text, response.headers["Content-Type"]) == (
        "%PDF-1.4 slides",
        "application/pdf",
    )
    assert ada.request("GET", "ach/slides/docs/guide.md").status_code == 404


def test_streamers_say_what_to_install(ada):
    assert "conda-forge nsight-compute" in ada.request("GET", "nsys").text


def test_a_terminal_has_our_profilers(ada):
    name = ada.request("POST", "api/terminals").json()["name"]
    with ada.socket(f"terminals/websocket/{name}") as terminal:
        terminal.send(json.dumps(["stdin", "ncu; echo status $?\r"]))
        printed = ""
        while "status 127" not in printed:
            printed += str(json.loads(terminal.recv())[1])
    assert "not installed here" in printed


@pytest.mark.parametrize("route", [pattern for pattern, _ in ROUTES])
def test_every_route_is_for_its_owner_alone(hub, ada, route):
    path = route.replace("(?:", "(").replace("(nsys|ncu)", "nsys").replace("\\", "")
    path = path.replace("([^/]+)", "x").replace("(.+)", "x").replace("(.*)", "x")
    handler = dict(ROUTES)[route]
    strangers = hub.request("POST", f"{hub.server('eve').account}/tokens").json()["token"]
    methods = {"get", "post", "put", "delete", "patch", "head"} & vars(handler).keys()
    assert methods
    for method in methods:
        for headers in ({}, {"Authorization": f"token {strangers}"}):
            url = hub.url + ada.path + path
            response = requests.request(method, url, headers=headers, allow_redirects=False)
            assert response.status_code == 403 or "/oauth2/" in response.headers["Location"]


def test_the_service_answers_only_a_running_server_about_itself(hub, ada):
    def ask(path, token):
        headers = {"Authorization": f"Bearer {token}"}
        return requests.get(f"{hub.url}services/ach/api/{path}", headers=headers)

    servers = ada.shell("echo $JUPYTERHUB_API_TOKEN")
    users = hub.request("POST", f"{ada.account}/tokens").json()["token"]
    assert [ask("seat", token).status_code for token in (servers, users, "")] == [200, 403, 403]
    assert ask(f"packs/{ada.session['commit']}", servers).status_code == 404


def test_a_servers_own_token_opens_it_only_from_inside(ada):
    token = ada.shell("echo $JUPYTERHUB_API_TOKEN")
    assert ada.request("GET", "api/sessions", token=token).status_code == 403
    from_a_cell = """import os, requests
url, token = (os.environ[f"JUPYTERHUB_{name}"] for name in ("SERVICE_URL", "API_TOKEN"))
print(requests.get(f"{url}api/sessions", headers={"Authorization": f"token {token}"}).ok)"""
    assert ada.execute(from_a_cell) == "True"


def test_an_update_is_noticed_applied_and_described(ada, repository):
    ada.answer(LESSON, "mine")
    commit = repository.commit({LESSON: adding("fixed")})
    report = ada.request("POST", "ach/api/sync").json()
    assert report["commit"] == ada.session["commit"] == commit
    assert [(c["path"], c["outcome"]) for c in report["changes"]] == [(LESSON, "merged")]
    assert ada.get("ach/api/update") == {"ready": False}
    assert ada.request("POST", "ach/api/sync").json()["changes"] == []


def test_a_restored_file_can_be_got_back(ada):
    ada.answer(LESSON, "precious")
    assert ada.request("POST", "ach/api/restore", json={"path": "../x"}).status_code == 404
    assert ada.request("POST", "ach/api/restore", json={"path": LESSON}).ok
    assert "precious" not in ada.sources(LESSON)[1]
    backup = ada.get("ach/api/backups")[0]
    assert (backup["reason"], backup["files"]) == ("restore", [LESSON])
    archive = zipfile.ZipFile(
        io.BytesIO(ada.request("GET", f"ach/backups/{backup['id']}.zip").content)
    )
    assert b"precious" in archive.read(f"vectors-backup/{LESSON}")
    assert ada.request("POST", f"ach/api/backups/{backup['id']}").ok
    assert "precious" in ada.sources(LESSON)[1]


def test_a_start_goes_on_when_the_remote_is_down(hub, ada, repository):
    away = repository.path.rename(repository.path.with_name("away"))
    try:
        cy = hub.server("cy").start(tutorial="vectors")
        assert "last good copy" in cy.session["warnings"][0]
        assert cy.sources(LESSON)
    finally:
        away.rename(repository.path)
    assert ada.request("POST", "ach/api/sync").json()["warnings"] == []
    assert cy.get("ach/api/update") == {"ready": False}
    assert cy.session["warnings"] == []
    cy.stop()


def test_a_flood_from_one_server_is_refused_and_costs_no_other(hub, ada):
    dee = hub.server("dee").start(tutorial="vectors")
    url, token = dee.shell("echo $ACH_SERVICE_URL $JUPYTERHUB_API_TOKEN").split()
    headers = {"Authorization": f"Bearer {token}"}
    statuses = (requests.get(f"{url}api/seat", headers=headers).status_code for _ in range(700))
    assert 429 in statuses
    assert ada.request("POST", "ach/api/sync").ok
    dee.stop()
