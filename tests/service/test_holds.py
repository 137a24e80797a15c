"""A held solution reaches none of a class's learners, by any route."""

import subprocess
from dataclasses import replace

import pytest

from ach_hub.classes.holds import holders
from ach_hub.classes.model import Member

from ..rigs.classes import CLASS, OWN_LOGINS, Caller, log_in
from ..rigs.command import ach_hub, as_json
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SLIDES, SOLUTION, Repository, course, notebook

VECTORS = "courses/vectors"
SOLVED_SLIDES = [f"tutorials/vectors/slides/{x}.pdf" for x in ("solutions/one", "two_solutions")]
COPY = "tutorials/waves/notebooks/solutions/01_sine__SOLUTION.ipynb"


@pytest.mark.parametrize(
    ("member", "self_made", "is_held"),
    [
        (None, None, False),
        (Member("ada", rostered=True), None, True),
        (Member("ada", removed=True), None, True),
        (Member("ada", teaches=True), None, False),
        (None, 101, True),
        (None, 99, False),
    ],
)
def test_a_class_holds_from_its_learners_and_from_newer_self_made_logins(
    member, self_made, is_held
):
    class_, members = replace(CLASS, created=100, ended=True), {"c": member} if member else {}
    assert bool(holders("ada", [class_], members, self_made)) == is_held
    assert not holders("ada", [replace(class_, instructors=("ada",))], members, self_made)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """Its repository is offered twice, and has a branch."""
    folder = tmp_path_factory.mktemp("holds")
    files = course() | dict.fromkeys(SOLVED_SLIDES, "%PDF solved")
    courses = Repository(folder / "courses", files | {COPY: files[SOLUTION]})
    courses.git("switch", "-qc", "other")
    courses.commit({SOLUTION: notebook("# Adding, solved anew")})
    courses.git("switch", "-q", "main")
    repositories = [str(courses), {"url": f"file://{courses}/.git", "name": "twin", "ref": "other"}]
    config = f"{OWN_LOGINS}\nc.Catalog.repositories = {repositories!r}"
    with Hub(folder / "hub", "--backend", "local", config=config) as hub:
        yield hub


def has_seen_it(server):
    """Whether the solution is in any object of the workspace's Git repositories."""
    dump = ["cat-file", "--batch-all-objects", "--batch"]
    folders = (f"{server.session['workspace']}/{name}" for name in (".git", ".ach/store"))
    outputs = (subprocess.check_output(["git", "--git-dir", x, *dump]) for x in folders)
    return any(b"Adding, solved" in output for output in outputs)


def after_sync(server, path=SOLUTION):
    assert server.request("POST", "ach/api/sync").ok
    return server.sources(path)[0]


def test_a_hold_follows_its_learners_until_it_is_released_or_the_class_is_deleted(hub):
    admin, state = Caller(hub), ["--state-dir", hub.state]
    early, stranger = (hub.server(x).start(tutorial=VECTORS) for x in ("early", "stranger"))
    admin.create("a", tutorial=VECTORS, hold_solutions=True, roster=["ada", "early"])
    assert "the class a releases it" in after_sync(early)
    assert after_sync(stranger) == "# Adding, solved"
    assert stranger.request("GET", f"ach/slides/{SOLVED_SLIDES[0]}").text == "%PDF solved"
    stranger.stop()

    # By herself: from another spelling of the repository, and in a tutorial that has a copy.
    ada = hub.server("ada").start(tutorial="twin/vectors")
    assert ada.session["held"] == [LESSON] and not has_seen_it(ada)
    assert ada.request("GET", f"ach/slides/{SLIDES}").ok
    for path in SOLVED_SLIDES:
        assert "the class a holds them" in ada.request("GET", f"ach/slides/{path}").text
    waves = hub.server("ada", "waves").start(tutorial="courses/waves")
    assert "Not released yet" in waves.sources(COPY)[0] and not has_seen_it(waves)
    waves.stop()

    # In another class, at another commit, which has released everything.
    b = admin.create("b", tutorial=VECTORS, ref="other", hold_solutions=True)
    admin("POST", "/b/solutions")
    Caller(hub, "ada").join(b)
    assert log_in(hub, "alias", "a password", b["join_url"]).status_code == 302
    in_b = hub.server("ada", "b").start(**{"class": "b"})
    alias = hub.server("alias").start(**{"class": "b"})
    assert [row["held_by"] for row in admin.rows("b").values()] == [["a"], ["a"]]

    admin("POST", "/a/remove", learners=["ada"])
    assert "--release" in ach_hub("class", "end", "a", *state).output
    for server in (ada, in_b, alias):
        assert "the class a releases it" in after_sync(server) and not has_seen_it(server)

    admin("POST", "/b/roster", roster=["alias"])
    assert "solved anew" in after_sync(alias)
    admin("POST", "/a/solutions", learners=["ada"])
    eventually(lambda: in_b.get("ach/api/status") and "solved anew" in in_b.sources(SOLUTION)[0])
    assert "Not released yet" in after_sync(early)

    as_json("class", "delete", "a", "--confirm", "a", *state)
    assert after_sync(early) == "# Adding, solved"
    as_json("class", "restore", "a", *state)
    assert "Not released yet" in after_sync(early)
    as_json("class", "end", "a", "--release", *state)
    assert after_sync(early) == "# Adding, solved"
