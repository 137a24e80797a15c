"""How passwords are stored, and what ends someone's access."""

from dataclasses import replace

import pytest

from ach_hub.base.state import State
from ach_hub.classes.logins import Logins
from ach_hub.classes.model import MAX_LEARNERS
from ach_hub.classes.store import ClassStore

from ..rigs.classes import CLASS, OWN_LOGINS, Caller, greeted_logins, log_in, names, slips
from ..rigs.command import as_json
from ..rigs.needs import eventually


def is_readable(folder, password):
    files = (path for path in folder.iterdir() if path.is_file())
    return any(password.encode() in file.read_bytes() for file in files)


def test_a_password_that_is_reset_while_it_is_checked_is_refused(tmp_path):
    logins = Logins(State(folder=tmp_path))
    password, before = logins.create("ada"), logins.find("ada")
    assert logins.create("ada") is None
    logins.reset("ada")
    assert not logins.verify(before, password)


def test_a_new_password_from_the_operator_does_not_lift_a_hold(tmp_path):
    state = State(folder=tmp_path)
    logins, store = Logins(state), ClassStore(state)
    store.create(replace(CLASS, hold_solutions=True))
    store.create(replace(CLASS, name="other", code="other", hold_solutions=False))
    assert logins.claim("alias", "a password", "other")
    password = logins.reset("alias")
    assert logins.verify(logins.find("alias"), password) and logins.find("alias").origin is None
    assert [class_.name for class_, _ in store.holders(["alias"])["alias"]] == [CLASS.name]


def test_a_slip_whose_key_is_lost_opens_nothing_and_can_be_renewed(tmp_path):
    Logins(State(folder=tmp_path)).issue_slips(["ada"], "c")
    (tmp_path / "slip-key").unlink()
    logins = Logins(State(folder=tmp_path))
    assert logins.unused_slips("c") == {} and not logins.verify(logins.find("ada"), "")
    password = logins.renew_slip("ada", "c")
    assert logins.verify(logins.find("ada"), password)


class Session:
    """Someone who is logged in to the hub and the service, and has an API token."""

    def __init__(self, hub, user, password):
        self.hub, self.caller = hub, Caller(hub, user)
        self.browser = log_in(hub, user, password).browser
        self.browser.get(f"{hub.url}services/ach/classes")
        assert all(self.access())

    def access(self):
        hub, caller, pages = self.hub, self.caller, ("hub/home", "services/ach/classes")
        answers = [self.browser.get(hub.url + page, allow_redirects=False) for page in pages]
        answers += [
            hub.request("GET", "hub/api/user", caller.token),
            caller.request("GET", "classes"),
        ]
        return [answer.status_code == 200 for answer in answers]

    def assert_ended(self):
        """JupyterHub refuses both from the start. It tells the service, which takes a moment."""
        assert not any(self.access()[::2])
        eventually(lambda: not any(self.access()), 20)


def test_a_new_password_and_remove_end_cookies_and_tokens_at_once(hub, owner):
    owner.create("resets", roster=["victim", "bystander"])
    passwords = slips(owner, "resets")
    bystander = Session(hub, "bystander", passwords["bystander"])
    server = hub.server("victim").start(tutorial="waves", gpus=0)
    note = {"note": f"Server at /{server.path}"}
    disguised = hub.request("POST", f"{server.account}/tokens", json=note).json()["token"]

    session = Session(hub, "victim", passwords["victim"])
    password = owner("POST", "/resets/logins/victim")["password"]
    session.assert_ended()
    assert hub.request("GET", "hub/api/user", disguised).status_code == 403

    session = Session(hub, "victim", password)
    assert session.caller.request("PUT", "api/password", {"old": password, "new": "my new one"}).ok
    session.assert_ended()

    session = Session(hub, "victim", "my new one")
    owner("POST", "/resets/remove", learners=["victim"])
    session.assert_ended()

    session = Session(hub, "victim", "my new one")
    (login,) = as_json("login", "victim", "--state-dir", hub.state)["logins"]
    session.assert_ended()
    assert log_in(hub, "victim", login["password"]).status_code == 302

    assert all(bystander.access()) and server.request("POST", "ach/api/sync").ok
    server.stop()


def test_remove_is_no_way_to_log_someone_else_out(hub, owner):
    rival = Caller(hub, "rival")
    rival.create("spite", roster=["owner"])
    rival("POST", "/spite/remove", learners=["owner"])
    assert owner("GET", "")["classes"] is not None


def test_a_roster_does_not_undo_remove_and_slips_follow_the_class(hub, owner):
    class_ = owner.create("removals", roster=["stays", "goes"], instructors=["colleague"])
    before = owner("GET", "/removals/logins")
    assert [[x["name"] for x in before[key]] for key in before] == [
        ["goes", "stays"],
        ["colleague"],
    ]
    assert not any(is_readable(hub.state, x["password"]) for each in before.values() for x in each)
    owner("POST", "/removals/remove", learners=["goes"])
    again = owner("POST", "/removals/roster", roster=["stays", "goes"])
    assert (names(again), again["removed"]) == (["stays"], ["goes"])
    assert "left out: goes" in again["notes"][0]
    assert hub.request("GET", f"hub/api/groups/{class_['group']}").json()["users"] == ["stays"]
    assert [*slips(owner, "removals")] == ["stays"]
    assert log_in(hub, "goes", before["logins"][0]["password"]).status_code == 403

    back = as_json("class", "take-back", "removals", "--learner", "Goes", "--state-dir", hub.state)
    assert (names(back), back["removed"]) == (["goes", "stays"], [])
    assert log_in(hub, "goes", slips(owner, "removals")["goes"]).status_code == 302

    owner("PATCH", "/removals", instructors=["owner"])
    assert owner("GET", "/removals/logins")["instructors"] == []
    assert log_in(hub, "colleague", before["instructors"][0]["password"]).status_code == 403


def test_a_learner_who_is_moved_to_another_class_can_be_given_a_slip_there(hub, owner):
    rival = Caller(hub, "rival")
    owner.create("morning", roster=["mover"])
    owner("POST", "/morning/remove", learners=["mover"])
    rival.create("poaching", roster=["mover"])
    assert "was not made for this class" in rival.refusal("POST", "/poaching/logins/mover")
    rival("POST", "/poaching/remove", learners=["mover"])

    (note,) = owner.create("evening", roster=["mover"])["notes"]
    assert "Reset" in note and "mover" in note
    password = owner("POST", "/evening/logins/mover")["password"]
    assert slips(owner, "evening") == {"mover": password}
    assert log_in(hub, "mover", password).status_code == 302


@pytest.mark.parametrize(
    ("name", "at_first", "later", "admits_strangers"),
    [
        ("listed", {"roster": ["a1"]}, None, False),
        ("listed-later", {}, {"roster": ["a1"]}, False),
        ("open", {"roster_only": False}, {"roster": ["a1"]}, True),
        ("open-later", {}, {"roster": ["a1"], "roster_only": False}, True),
    ],
)
def test_a_roster_admits_only_its_names_unless_one_says_otherwise(
    hub, owner, name, at_first, later, admits_strangers
):
    class_ = owner.create(name, **at_first)
    if later:
        class_ = owner("POST", f"/{name}/roster", **later)
    assert class_["roster_only"] != admits_strangers
    response = log_in(hub, f"stranger-{name}", "a password", class_["join_url"])
    assert response.status_code == (302 if admits_strangers else 403)
    assert hub.request("GET", f"hub/api/users/stranger-{name}").ok == admits_strangers


def test_a_newcomer_whom_a_full_class_refuses_gets_no_login(hub, owner):
    link, state = owner.create("full")["join_url"], State(folder=hub.state)
    ClassStore(state).enrol("full", [f"seat{n}" for n in range(MAX_LEARNERS)])
    response = log_in(hub, "latecomer", "a password", link)
    assert response.status_code == 409 and "has no room" in response.text
    assert Logins(state).find("latecomer") is None
    assert hub.request("GET", "hub/api/users/latecomer").status_code == 404


@pytest.mark.slow
def test_a_reset_while_the_hub_is_down_counts_once_it_is_up(repository, run_hub):
    hub = run_hub(repository, "local", config=OWN_LOGINS)
    session = Session(hub, "learner", greeted_logins(hub)["learner"])
    server = hub.server("learner").start(tutorial="waves")
    hub.halt()
    hub.run("login", "learner", "--state-dir", hub.state)
    hub.start()
    session.assert_ended()
    eventually(lambda: server.request("POST", "ach/api/sync").ok)
