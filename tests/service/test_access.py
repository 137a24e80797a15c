"""Every route of classes and of the operator's page, tried as everyone."""

import re

import pytest
import requests
from traitlets.config import Config

from ach_hub.backends.base import backend_named
from ach_hub.base.state import State
from ach_hub.hub.services import add_own_service
from ach_hub.service.classes import api, launch_page, pages, seat_api
from ach_hub.service.operator import api as operator_api
from ach_hub.service.operator import page as operator_page
from ach_hub.service.validation import api as validation

from ..rigs.classes import Caller, greeted_logins, log_in
from ..rigs.repository import LESSON

OWNERS = {"owner", "ta", "admin"}  # ta has a scope for the class's group
STAFF = {*OWNERS, "deputy"}
CREATORS = {"owner", "rival", "admin"}
USERS = {"owner", "rival", "ta", "deputy", "learner"}
EVERYONE = {*USERS, "admin", "owner's server", "anonymous"}
COMPOSED = {"tutorial": "vectors", "title": "T", "lessons": [LESSON]}
C = "api/classes/routes"
# Method, path, body, who may, and what they get. Anyone else is turned away.
TABLE = [
    ("GET", "api/tutorials", None, CREATORS, 200),
    ("POST", "api/syllabus.ipynb", COMPOSED, CREATORS, 200),
    ("PUT", "api/password", {"old": "", "new": ""}, USERS, 400),
    ("GET", "api/classes", None, EVERYONE - {"anonymous"}, 200),
    ("POST", "api/classes", {"name": "routes", "tutorial": "vectors"}, CREATORS, 409),
    ("GET", C, None, STAFF, 200),
    ("PATCH", C, {"title": "New"}, OWNERS, 200),
    ("DELETE", C, {"confirm": "routes"}, OWNERS, 409),
    ("GET", f"{C}/board", None, STAFF, 200),
    ("GET", f"{C}/tutorial", None, STAFF, 200),
    ("POST", f"{C}/tutorials", {"tutorial": "vectors"}, {"owner", "admin"}, 409),
    ("DELETE", f"{C}/tutorials", None, OWNERS, 409),
    ("POST", f"{C}/build", None, OWNERS, 202),
    ("GET", "api/build?tutorial=vectors", None, CREATORS, 200),
    ("POST", "api/build?tutorial=vectors", None, CREATORS, 202),
    ("GET", "api/repositories", None, CREATORS, 200),
    ("POST", "api/repositories", {"url": "no address"}, CREATORS, 400),
    # Someone else's is one that doesn't exist.
    ("GET", "api/repositories/pasted-0123456789ab", None, EVERYONE - {"anonymous"}, 404),
    ("PATCH", "api/repositories/pasted-0123456789ab", None, EVERYONE - {"anonymous"}, 404),
    ("POST", f"{C}/copy", {"name": "routes"}, {"owner", "admin"}, 409),
    ("GET", f"{C}/learners/pupil", None, OWNERS, 200),
    ("DELETE", f"{C}/learners/pupil", {"confirm": "pupil"}, OWNERS, 409),
    ("GET", "api/users/pupil", None, {"admin"}, 200),
    ("DELETE", "api/users/pupil", None, {"admin"}, 400),
    ("GET", f"{C}/log", None, STAFF, 200),
    ("GET", f"{C}/syllabus.ipynb", None, STAFF, 200),
    ("POST", f"{C}/link", None, OWNERS, 200),
    ("POST", f"{C}/roster", {"roster": "pupil"}, OWNERS, 200),
    ("POST", f"{C}/roster-preview", {"roster": "pupil"}, OWNERS, 200),
    ("POST", "api/roster-preview", {"roster": "pupil"}, CREATORS, 200),
    ("POST", f"{C}/take-back", {"learners": ["pupil"]}, OWNERS, 200),
    ("DELETE", "api/deleted-classes/binned", None, {"owner", "admin"}, 400),
    ("POST", "api/deleted-classes/none/restore", None, EVERYONE - {"anonymous"}, 404),
    ("GET", f"{C}/logins", None, OWNERS, 200),
    ("POST", f"{C}/logins/forgetful", None, OWNERS, 200),
    ("GET", f"{C}/fit", None, STAFF, 200),
    ("PUT", f"{C}/preparation", {"at": "2999-01-01T00:00:00Z", "anyway": True}, STAFF, 200),
    ("DELETE", f"{C}/preparation", None, STAFF, 200),
    ("GET", f"{C}/timetable", None, STAFF, 200),
    ("PUT", f"{C}/timetable", {"time_zone": "UTC"}, OWNERS, 200),
    ("DELETE", f"{C}/timetable", None, OWNERS, 200),
    ("GET", f"{C}/timetable.csv", None, STAFF, 200),
    ("POST", f"{C}/extensions", None, STAFF, 400),
    ("GET", f"{C}/hand-ins", None, STAFF, 200),
    ("GET", f"{C}/hand-ins.zip", None, STAFF, 200),
    ("GET", f"{C}/changes", None, STAFF, 200),
    ("POST", f"{C}/publish", None, OWNERS, 200),
    ("POST", f"{C}/roll-back", {"what": "content"}, OWNERS, 409),
    ("POST", f"{C}/solutions", None, OWNERS, 200),
    ("POST", f"{C}/messages", {"text": "Hello"}, STAFF, 200),
    ("POST", f"{C}/start", {"learners": ["nobody"]}, STAFF, 400),
    ("POST", f"{C}/restart", None, STAFF, 202),
    ("POST", f"{C}/stop", None, STAFF, 202),
    ("POST", f"{C}/remove", None, OWNERS, 400),
    ("POST", f"{C}/lower-hands", None, STAFF, 200),
    ("POST", f"{C}/visits/nobody", None, STAFF, 400),
    ("DELETE", f"{C}/visits/pupil", None, STAFF, 200),
    ("GET", f"{C}/work.zip", None, STAFF, 200),
    ("GET", f"{C}/progress.csv", None, STAFF, 200),
    ("GET", f"{C}/results.csv", None, STAFF, 200),
    ("GET", f"{C}/results/pupil", None, STAFF, 200),
    ("GET", f"{C}/marks", None, STAFF, 200),
    ("GET", f"{C}/marks.csv?for=canvas", None, STAFF, 200),
    ("POST", f"{C}/marks/return", {"lesson": "none"}, STAFF, 400),
    ("POST", f"{C}/marks/again", {"lesson": "none"}, STAFF, 400),
    ("GET", f"{C}/marks/0", None, STAFF, 404),
    ("PUT", f"{C}/marks/0", {"revision": 0}, STAFF, 404),
    ("GET", f"{C}/marks/0/page", None, STAFF, 404),
    ("GET", f"{C}/my-work.zip", None, {"learner"}, 200),
    ("GET", "api/validations?tutorial=vectors", None, CREATORS, 200),
    ("POST", "api/validations", {"tutorial": "waves"}, CREATORS, 400),
    ("DELETE", "api/validations/1", None, {"owner", "admin"}, 200),
    ("GET", f"{C}/validations", None, STAFF, 200),
    ("POST", "api/classes/empty/validations", None, {"owner", "admin"}, 400),
    ("GET", "api/operator", None, {"admin"}, 200),
    ("GET", "api/operator/samples", None, {"admin"}, 200),
    ("POST", "api/operator/gpus/GPU-aaaa/drain", None, {"admin"}, 200),
    ("POST", "api/operator/gpus/GPU-aaaa/restore", None, {"admin"}, 200),
    ("GET", "api/operator/checks", None, {"admin"}, 200),
    ("POST", "api/operator/checks", None, {"admin"}, 202),
    ("GET", "api/operator/gpu-hours", None, {"admin"}, 200),
    ("GET", "api/operator/gpu-hours.csv", None, {"admin"}, 200),
    ("GET", "api/operator/leases.csv", None, {"admin"}, 200),
    ("GET", "api/operator/budgets", None, {"admin"}, 200),
    ("PUT", "api/operator/budgets/class/routes", {"hours": 5}, {"admin"}, 200),
    ("DELETE", "api/operator/budgets/class/routes", None, {"admin"}, 200),
    ("GET", "operator", None, {"admin"}, 200),
    ("GET", "api/job", None, set(), None),
    ("POST", "api/job", None, set(), None),
    ("PATCH", "api/job", None, set(), None),
    ("PUT", "api/hand", {"raised": True}, {"owner's server"}, 409),
    ("POST", "api/progress", {"steps": []}, {"owner's server"}, 409),
    ("POST", "api/hand-ins", {"path": LESSON}, {"owner's server"}, 409),
    ("GET", "api/exercises", None, {"owner's server"}, 409),
    ("GET", "api/exercises/sheet", None, {"owner's server"}, 409),
    ("POST", "api/exercises/reports", None, {"owner's server"}, 400),
    ("GET", "api/stop-reason", None, {"owner's server"}, 200),
    ("GET", "classes", None, USERS, 200),
    ("GET", "new", None, CREATORS, 200),
    ("GET", "classes/routes", None, STAFF, 200),
    ("GET", "classes/routes/projector", None, STAFF, 200),
    ("GET", "classes/routes/slips", None, OWNERS, 200),
    ("GET", "classes/routes/enter", None, {"learner"}, 302),
    ("POST", "classes/routes/enter", None, {"learner"}, 303),
    ("GET", "join/WRONG", None, USERS, 404),
    ("POST", "join/WRONG", None, USERS, 404),
    ("GET", "launch", None, USERS, 400),
    ("POST", "launch", None, USERS, 400),
    ("GET", "oauth_callback", None, EVERYONE, 400),
    ("GET", "static/board.js", None, EVERYONE, 200),
]


@pytest.fixture(scope="module")
def tokens(hub, owner):
    owner.create(
        "routes", roster=["pupil", "forgetful"], hold_solutions=True, assistants=["deputy"]
    )
    owner.create("binned", assistants=["deputy"])
    owner("PATCH", "/binned", ended=True)
    owner("DELETE", "/binned", confirm="binned")
    Caller(hub, "rival").create("rivals")
    owner.create("empty", tutorial="waves")
    assert owner("POST", "/routes/validations")["id"] == 1
    server = hub.server("owner").start(tutorial="waves", gpus=0)
    yield {
        **{name: Caller(hub, name).token for name in ("owner", "rival", "ta", "deputy")},
        "learner": Caller(hub, "pupil").token,
        "admin": hub.token,
        "owner's server": server.shell("echo $JUPYTERHUB_API_TOKEN"),
        "anonymous": None,
    }
    server.stop()


def test_the_table_has_every_route():
    parts = (api, launch_page, pages, seat_api, validation, operator_api, operator_page)
    for pattern, handler in (route for part in parts for route in part.ROUTES):
        for method in ("get", "post", "put", "patch", "delete"):
            if hasattr(getattr(handler, method), "__code__") and (
                getattr(handler, method).__name__ == method
            ):
                rows = (row for row in TABLE if row[0] == method.upper())
                assert any(re.fullmatch(pattern, row[1].split("?")[0]) for row in rows), (
                    method,
                    pattern,
                )


@pytest.mark.parametrize("row", TABLE, ids=lambda row: f"{row[0]} {row[1]}")
def test_a_route_is_for_those_whom_the_table_names(hub, tokens, row):
    method, path, body, allowed, status = row
    for who, token in tokens.items():
        response = requests.request(
            method,
            f"{hub.url}services/ach/{path}",
            json=body,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            allow_redirects=False,
        )
        if who in allowed:
            assert response.status_code == status, (who, response.text)
        else:
            to_login = "/oauth2/authorize" in response.headers.get("Location", "")
            assert response.status_code == 403 or to_login, (who, response.text)
            assert "pupil" not in response.text or who == "learner"


def test_each_is_shown_only_their_own_classes(hub, tokens):
    def listed(who):
        classes = hub.request("GET", "services/ach/api/classes", tokens[who]).json()["classes"]
        return {each["name"] for each in classes} & {"routes", "rivals"}

    assert {who: listed(who) for who in tokens if who != "anonymous"} == {
        "owner": {"routes"},
        "ta": {"routes"},
        "deputy": {"routes"},
        "rival": {"rivals"},
        "admin": {"routes", "rivals"},
        "learner": set(),
        "owner's server": set(),
    }


def test_a_cookie_alone_changes_nothing(hub, tokens):
    browser = log_in(hub, "admin", greeted_logins(hub)["admin"]).browser
    page = browser.get(f"{hub.url}services/ach/classes/routes")
    url, token = f"{hub.url}services/ach/{C}/link", re.search(r'xsrf_token: "(.+)"', page.text)[1]
    assert browser.post(url).status_code == 403
    by_script = {"Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Site": "same-origin"}
    assert browser.get(page.url, headers=by_script).status_code == 403
    assert browser.post(url, headers={"X-XSRFToken": token}).ok


def test_joining_the_instructors_group_counts_at_once(hub):
    password = hub.run("login", "late", "--state-dir", hub.state).split()[-1]
    browser = log_in(hub, "late", password).browser
    assert browser.get(f"{hub.url}services/ach/new").status_code == 403
    assert "Teach this" not in browser.get(f"{hub.url}hub/spawn").text
    assert hub.request("POST", "hub/api/groups/instructors/users", json={"users": ["late"]}).ok
    assert "Teach this" in browser.get(f"{hub.url}hub/spawn").text
    assert "New class" in browser.get(f"{hub.url}services/ach/new").text


def test_an_authenticator_that_manages_roles_is_left_to_give_ours_out(tmp_path):
    c = Config()
    c.OAuthenticator.manage_roles = True
    add_own_service(c, State(folder=tmp_path), backend_named("local"), "127.0.0.1", "127.0.0.1")
    roles = {role["name"]: role for role in c.JupyterHub.load_roles}
    assert "ach-instructor" in roles
    assert not any({"users", "groups"} & role.keys() for role in roles.values())
