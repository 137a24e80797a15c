"""A university's accounts, guests and an LMS, on one hub that has `manage_groups` on."""

import re
import time

import pytest
import requests
from playwright.sync_api import expect

from ach_hub.base.state import State
from ach_hub.classes.logins import Logins

from ..rigs.classes import OWN_LOGINS, Caller, log_in, names, slips
from ..rigs.command import ach_hub, as_json
from ..rigs.hub import Hub
from ..rigs.openid import Provider, sign_in
from ..rigs.repository import Repository, course
from ..standins import lms as standin

pytestmark = [pytest.mark.signin, pytest.mark.browser]

CONFIG = """
c.SignIn.guests = True
c.Authenticator.enable_auth_state = True
c.Authenticator.auth_refresh_age = 1
c.Authenticator.refresh_pre_spawn = True
c.Authenticator.blocked_users = {"banned", "banned@guest"}
c.GenericOAuthenticator.blocked_users = {"expelled"}
c.Classes.instructors = ["prof"]
"""
STUDENT, TEACHER = "membership#Learner", "membership#Instructor"
ASSISTANT = "membership/Instructor#TeachingAssistant"


@pytest.fixture(scope="module")
def lms():
    with standin.running() as lms:
        yield lms


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("sign-in") / "courses", course())


def hub_with(courses, name, config):
    options, env = ("--repo", courses, "--backend", "local"), {"JUPYTERHUB_CRYPT_KEY": "ab" * 32}
    return Hub(courses.path.with_name(name), *options, config=config, env=env)


@pytest.fixture(scope="module")
def hub(courses, lms):
    provider = Provider()
    hub = hub_with(courses, "hub", provider.config + lms.config + CONFIG)
    groups = {"outsider": ["alumni"], "ada": ["students", "ach-class-forged"]}
    with provider.running(hub, groups), hub:
        yield hub


@pytest.fixture(scope="module")
def prof(hub):
    return Caller(hub, "prof")


def groups_of(hub, user):
    return sorted(hub.request("GET", f"hub/api/users/{user}").json()["groups"])


def as_guest(page, name, password="long enough"):
    if not page.get_by_label("Guest's name").is_visible():
        page.get_by_text("I am a guest").click()
    page.get_by_label("Guest's name").fill(name)
    page.get_by_label("Guest's password").fill(password)
    page.get_by_role("button", name="Sign in as a guest").click()


def test_a_student_keeps_the_class_through_logins_and_a_guest_is_someone_else(hub, prof, learner):
    link, page = prof.create("mixed")["join_url"], learner.page
    page.goto(link)
    page.get_by_text("I am a guest").click()
    learner.photograph("sign-in")
    sign_in(page, "Ada")
    expect(learner.panel).to_be_visible()
    assert "/user/ada/" in page.url
    time.sleep(1.1)  # so that the next request asks the provider again
    page.goto(f"{hub.url}hub/home")
    assert groups_of(hub, "ada") == ["ach-class-mixed", "students"]
    again = learner.classmate().page
    again.goto(f"{hub.url}hub/login?next=/hub/home")
    sign_in(again, "ada")
    expect(again.locator("#stop")).to_be_visible()
    assert groups_of(hub, "ada") == ["ach-class-mixed", "students"]

    guest = learner.classmate()
    guest.page.goto(link)
    as_guest(guest.page, "Ada", "short")
    expect(guest.page.get_by_role("alert")).to_contain_text("8 characters")
    as_guest(guest.page, "Ada")
    expect(guest.panel).to_be_visible()
    assert "/user/ada@guest/" in guest.page.url
    assert names(prof("GET", "/mixed")) == ["ada", "ada@guest"]


@pytest.mark.parametrize("user", ["outsider", "eve@guest"])
def test_the_providers_rules_hold_and_it_names_no_guest(hub, learner, user):
    learner.page.goto(f"{hub.url}hub/login")
    sign_in(learner.page, user)
    expect(learner.page.get_by_role("heading", name="403")).to_be_visible()


def test_only_guests_get_passwords(hub, prof):
    link = prof.create("listed", roster=["bo", "cy@guest"])["join_url"]
    (name, password), *others = slips(prof, "listed").items()
    assert (name, others) == ("cy@guest", [])
    assert log_in(hub, name, password).status_code == 302
    for route, groups in [("remove", []), ("take-back", ["ach-class-listed"])]:
        prof("POST", f"/listed/{route}", learners=["bo"])
        assert groups_of(hub, "bo") == groups
    Logins(State(folder=str(hub.state))).issue_slips(["bo"], "listed")  # from before it had guests
    assert "not a guest's" in prof.refusal("POST", "/listed/logins/bo")
    assert log_in(hub, "dee@guest", "long enough", link).status_code == 403
    assert (
        log_in(hub, "banned@guest", "long enough", prof.create("open")["join_url"]).status_code
        == 403
    )
    assert "bo@guest" in ach_hub("login", "bo", "--state-dir", hub.state).stderr
    assert as_json("login", "bo@guest", "--state-dir", hub.state)["logins"]


def test_a_launch_lands_a_student_in_the_class_and_a_teacher_on_its_board(hub, prof, lms, learner):
    prof.create("term", roster=["someone"])
    page, board = learner.page, re.compile(r"/classes/term$")
    page.goto(lms.link(hub, "fay", STUDENT))
    expect(page.get_by_role("alert")).to_contain_text("<gpu-101> has no class here yet")
    page.goto(lms.link(hub, "prof", TEACHER))  # in the same browser
    page.get_by_label("Class", exact=True).select_option("term")
    learner.photograph("link-course")
    page.get_by_role("button", name="Link the course").click()
    expect(page).to_have_url(board)
    for user, roles in [("colleague", [TEACHER]), ("tutor", [TEACHER, ASSISTANT])]:
        page.goto(lms.link(hub, user, *roles))
        expect(page).to_have_url(board)
    page.goto(lms.link(hub, "Fay", STUDENT, "institution/person#Instructor"))
    expect(learner.panel).to_be_visible()
    assert "/user/fay/" in page.url
    shown = prof("GET", "/term")
    assert (names(shown), shown["instructors"]) == (["fay", "someone"], ["prof", "colleague"])
    assert Caller(hub, "tutor")("GET", "/term")["name"] == "term"
    assert groups_of(hub, "fay") == ["ach-class-term"]


def test_a_classes_link_makes_no_other_courses_teacher_its_owner(hub, prof, lms, learner):
    target, page = f"join/{prof.create('linked')['code']}", learner.page
    page.goto(lms.link(hub, "mallory", TEACHER, course="sandbox", target=target))
    expect(page.get_by_text("You have no class here")).to_be_visible()
    page.goto(lms.link(hub, "prof", TEACHER, course="real", target=target))
    expect(page).to_have_url(re.compile(r"/classes/linked$"))
    prof("PATCH", "/linked", ended=True)
    page.goto(lms.link(hub, "successor", TEACHER, course="real"))
    expect(page.get_by_text("You have no class here")).to_be_visible()
    assert prof("GET", "/linked")["instructors"] == ["prof"]


def test_launches_that_are_refused(hub, lms, learner):
    for link, words in [
        (lms.link(hub, "gil", STUDENT, forged=True), "The launch is not valid"),
        (lms.link(hub, "$User.username", STUDENT), "did not send your custom_username"),
        (lms.link(hub, "gil", STUDENT, custom={}), "did not send your custom_username"),
        (lms.link(hub, "gil", "membership#Mentor"), "students and teachers"),
        (lms.link(hub, "gil", TEACHER, message_type="LtiDeepLinkingRequest"), "a plain link"),
        (lms.link(hub, "ada@guest", STUDENT), "are for guests"),
        (lms.link(hub, "banned", STUDENT), "doesn't admit"),
        (lms.link(hub, "expelled", STUDENT), "doesn't admit"),
    ]:
        learner.page.goto(link)
        expect(learner.page.locator("body")).to_contain_text(words)
    assert hub.request("GET", "hub/api/users/gil").status_code == 404


def test_beside_an_lms_our_own_logins_are_guests(courses, lms):
    with hub_with(courses, "workshop", OWN_LOGINS + lms.config) as hub:
        link = Caller(hub, "instructor").create("one")["join_url"]
        assert log_in(hub, "hal", "long enough", link).status_code == 302
        assert log_in(hub, "Hal", "long enough").status_code == 302
        assert names(Caller(hub, "instructor")("GET", "/one")) == ["hal@guest"]
        (admin,) = as_json("login", "admin", "--state-dir", hub.state)["logins"]
        assert log_in(hub, "admin", admin["password"]).status_code == 302


def test_an_lms_alone_takes_no_login_form(courses, lms, learner):
    own = 'c.JupyterHub.authenticator_class = "ltiauthenticator.lti13.auth.LTI13Authenticator"'
    with hub_with(courses, "alone", f"{own}\nc.Authenticator.allow_all = True{lms.config}") as hub:
        browser = requests.Session()
        browser.get(f"{hub.url}hub/login")
        form = {"username": "x", "sub": "prof", "_xsrf": browser.cookies["_xsrf"]}
        assert browser.post(f"{hub.url}hub/login", data=form).status_code == 403
        learner.page.goto(lms.link(hub, "ivy", TEACHER))
        expect(learner.page.get_by_text("let ivy create classes")).to_be_visible()
