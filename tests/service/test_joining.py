"""Links, rosters and logins."""

import json
from urllib.parse import urljoin

import pytest

from ..rigs.classes import Caller, log_in, names, slips
from ..rigs.command import ach_hub, as_json
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND
from ..rigs.rosters import CANVAS, workbook


def test_a_clean_and_an_untidy_roster_make_the_same_class(hub, courses, tmp_path):
    files = {
        "clean": b"name\nreal\nzo\xc3\xab\n",
        "untidy": "List 2;\r\n\r\nUsername;Paid\r\nZOË;x\r\nAlias;\r\n;\r\nzoë;\r\n".encode(
            "utf-16"
        ),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        options = ["--tutorial", "vectors", "--syllabus", "backwards", "--roster", tmp_path / name]
        assert ach_hub("class", "create", name, *options, "--state-dir", hub.state).exit_code == 0
        shown = as_json("class", "show", name, "--state-dir", hub.state)
        assert (shown["name"], shown["commit"]) == (name, courses.git("rev-parse", "HEAD"))
        assert shown["join_url"] == f"{hub.url}join/{shown['code']}"
        group = hub.request("GET", f"hub/api/groups/{shown['group']}").json()
        assert names(shown) == sorted(group["users"]) == ["real", "zoë"]


def test_the_command_asks_where_it_is_unsure_and_names_what_it_leaves_out(hub, owner, tmp_path):
    owner.create("asking")
    (file := tmp_path / "list").write_bytes(workbook(A=[["x"]], B=[["Nr", "Tunnus"], ["a7", "b7"]]))
    command = ["class", "roster", "asking", file, "--state-dir", hub.state]
    for answer, question in [
        (["--sheet", "B"], "roster: A, B? Answer with --sheet"),
        (["--column", "2"], '1 "Nr", 2 "Tunnus"? Answer with --column'),
        (["--heading-line", "1"], "Answer with --heading-line"),
    ]:
        result = ach_hub(*command)
        assert result.exit_code == 1 and question in result.stderr
        command += answer
    assert names(as_json(*command)) == ["b7"]
    file.write_text(CANVAS)
    said = ach_hub(*command[:6]).stderr
    assert "Line 2 (Points Possible" in said and "Line 5 (Student, Test" in said
    assert names(owner("GET", "/asking")) == ["ada", "b7", "pobrien"]


def test_the_hub_is_not_asked_about_names_that_a_class_has(hub, owner):
    roster = [f"Again{n}" for n in range(40)]
    owner.create("again", roster=roster)
    logged = len(hub.log)
    after = owner("POST", "/again/roster", roster=[*roster, "again0", "Newcomer"])
    assert names(after) == sorted([*map(str.lower, roster), "newcomer"])
    assert sorted(hub.request("GET", f"hub/api/groups/{after['group']}").json()["users"]) == names(
        after
    )
    assert names(owner.create("again-too", roster=roster)) == sorted(map(str.lower, roster))
    assert "already" not in hub.log[logged:]


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"name": "a b"}, "400 name: Use up to 64"),
        ({"tutorial": "vector"}, "Did you mean vectors?"),
        ({"syllabus": "none"}, "Choose from: backwards"),
        ({"lessons": ["x.ipynb"]}, "has no lesson 'x.ipynb'"),
        ({"ref": "nope"}, "no branch, tag or commit 'nope'"),
        ({"ref": "--all"}, "400 ref: Give the name"),
        ({"gpus": 3}, "Each learner needs 3 GPUs, and the hub has 2"),
        ({"gpu": 1}, "Did you mean gpus?"),
        ({"roster": [*(f"early{n}" for n in range(26)), "a/b"]}, "Invalid username: a/b"),
    ],
)
def test_a_wrong_class_is_refused_and_leaves_nothing(hub, owner, settings, refusal):
    body = {"name": "wrong", "tutorial": "vectors"} | settings
    assert refusal in owner.refusal("POST", "", **body)
    assert owner.refusal("GET", "/wrong").startswith("404")
    assert hub.request("GET", "hub/api/users/early0").status_code == 404


def test_a_link_can_be_closed_renewed_and_kept_to_the_roster(hub, owner):
    class_ = owner.create("links", roster=["listed"], roster_only=False)
    first, second, listed = (Caller(hub, name) for name in ("first", "second", "listed"))
    assert first.join(class_).headers["Location"] == "/hub/spawn/first?opt-class=links"
    owner("PATCH", "/links", link_open=False)
    assert "link is closed" in second.join(class_).text
    assert first.join(class_).status_code == 302
    renewed = owner("POST", "/links/link")
    assert first.join(class_).status_code == 404
    owner("PATCH", "/links", roster_only=True)
    assert "not on this class&#39;s roster" in second.join(renewed).text
    assert listed.join(renewed).status_code == 302
    owner("POST", "/links/remove", learners=["FIRST"])
    assert "You were taken off" in first.join(renewed).text
    assert hub.request("GET", "hub/api/groups/ach-class-links").json()["users"] == ["listed"]
    assert "You were taken off" in hub.server("first").failure(**{"class": "links"})
    assert "Join it by its link" in hub.server("second").failure(**{"class": "links"})
    mixed = {"class": "links", "tutorial": "waves"}
    assert "It has: courses/vectors" in hub.server("listed").failure(**mixed)
    mixed = {"class": "links", "syllabus": "backwards"}
    assert "decides its own syllabus" in hub.server("listed").failure(**mixed)


def test_a_link_to_a_lesson_opens_it_for_a_newcomer_and_in_a_running_server(hub, owner):
    link = owner.create("linked", gpus=0)["join_url"]
    login = log_in(hub, "linked", "a password", f"{link}?lesson={SECOND}")
    browser = login.browser

    def lands_on(url):
        page = browser.get(url)
        return eventually(lambda: "/lab/tree/" in (at := browser.get(page.url).url) and at)

    assert SECOND in lands_on(urljoin(hub.url, login.headers["Location"]))
    assert LESSON in lands_on(link)
    assert SECOND in lands_on(f"{link}?lesson={SECOND}")
    assert "or not be released yet" in browser.get(f"{link}?lesson=a%26b%3Fc").text
    hub.server("linked").stop()


def test_guessing_codes_is_limited_and_costs_nobody_else(hub, owner):
    class_, guesser = owner.create("guessed"), Caller(hub, "guesser")
    eventually(lambda: guesser.join({"code": "AAAA-AAAA"}).status_code == 429, 10)
    assert Caller(hub, "honest").join(class_).status_code == 302


def test_a_name_is_claimed_once_and_only_by_an_open_link(hub, owner):
    class_ = owner.create("claims", roster=["invited"], roster_only=False)
    link = class_["join_url"]
    hub.server("known")
    assert log_in(hub, "new", "a password").status_code == 403
    assert "code in your link" in log_in(hub, "new", "a password", f"{hub.url}join/X").text
    assert "8 characters or more." in log_in(hub, "new", "short", link).text
    assert "Choose a name of up to" in log_in(hub, "<b>", "a password", link).text
    assert log_in(hub, "New", "a password", link).status_code == 302
    for name in ("new", "NEW", "invited", "known", "admin", "owner"):
        assert "That name is taken" in log_in(hub, name, "another password", link).text
    assert log_in(hub, "new", "a password").status_code == 302
    assert names(owner("GET", "/claims")) == ["invited", "new"]
    assert hub.request("DELETE", "hub/api/users/new").ok
    assert log_in(hub, "new", "a password", link).status_code == 403
    owner("PATCH", "/claims", link_open=False)
    assert "link is closed" in log_in(hub, "newer", "a password", link).text


def test_a_slip_works_once_shown_and_can_be_changed_or_reset(hub, owner):
    owner.create("slips", roster=["slipped", "unlucky"])
    password = slips(owner, "slips")["slipped"]
    assert log_in(hub, "unlucky", password).status_code == 403
    assert log_in(hub, "slipped", password).status_code == 302
    assert list(slips(owner, "slips")) == ["unlucky"]
    body = {"old": password, "new": "one of my own"}
    assert Caller(hub, "slipped").request("PUT", "api/password", body).ok
    assert [log_in(hub, "slipped", body[x]).status_code for x in ("old", "new")] == [403, 302]
    assert b"one of my own" not in (hub.state / "ach.sqlite").read_bytes()
    password = owner("POST", "/slips/logins/slipped")["password"]
    assert log_in(hub, "slipped", password).status_code == 302
    eventually(lambda: log_in(hub, "unlucky", "a guess").status_code == 429, 20)


def test_a_roster_is_no_way_into_an_account(hub, owner):
    rival = Caller(hub, "rival")
    owner.create("mine", roster=["pupil1", "pupil2"])
    theirs = rival.create("theirs", roster=["admin", "owner", "pupil1"])
    assert "have a login already" in theirs["notes"][0] and "owner" in theirs["notes"][1]
    assert "someone else's class" in rival.refusal("PATCH", "/theirs", instructors=["pupil2"])
    assert slips(rival, "theirs") == {}
    for name in ("admin", "owner", "pupil1"):
        assert "not made for this class" in rival.refusal("POST", f"/theirs/logins/{name}")
    assert "someone else's class" in owner.refusal("POST", "/mine/logins/pupil1")
    hub.request("POST", "hub/api/groups/instructors/users", json={"users": ["pupil2"]})
    assert "rights beyond" in owner.refusal("POST", "/mine/logins/pupil2")


def test_a_declared_class_follows_its_declaration_and_keeps_an_instructors_changes(hub):
    admin = Caller(hub)
    eventually(lambda: admin.request("GET", "api/classes/declared").ok)
    prof = Caller(hub, "prof")
    eventually(lambda: names(prof("GET", "/declared")) == ["dee"])
    prof("PATCH", "/declared", title="Mine")
    (hub.folder / "roster.csv").write_text("Username\nDee\nEd\n")
    eventually(lambda: names(prof("GET", "/declared")) == ["dee", "ed"])
    assert prof("GET", "/declared")["title"] == "Mine"


def test_the_command_says_what_is_wrong(hub, tmp_path):
    for arguments, code, message in [
        (["show", "none", "--state-dir", hub.state], 1, "There is no class 'none'"),
        (["show", "none", "--state-dir", tmp_path], 1, "check --state-dir"),
        (["create", "x", "--state-dir", hub.state], 2, "--tutorial"),
        (["prepare", "x", "--at", "soon", "--state-dir", hub.state], 2, "Write it like"),
    ]:
        result = ach_hub("class", *arguments)
        assert (result.exit_code, message in result.output) == (code, True), result.output
    assert json.loads(ach_hub("class", "list", "--json", "--state-dir", hub.state).stdout)[
        "classes"
    ]
