"""One class on several tutorials, two of which have the same paths."""

import csv
import io
import zipfile

import pytest

from ..rigs import images
from ..rigs.classes import Caller, report
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import Repository, course, notebook

LESSON, SOLUTION = "01_start.ipynb", "solutions/01_start.ipynb"


def files(text):
    return {
        LESSON: notebook("# Start", "# TODO", text),
        SOLUTION: notebook("# Solved", f"'{text}'"),
    }


@pytest.fixture(scope="module")
def term(owner, git_host):
    """The remotes of its first two tutorials. Its third is one of the hub's."""
    remotes = [Repository(git_host.folder / "term" / name, files(name)) for name in ("one", "two")]
    one, two = (owner.paste(git_host.url(each))["tutorials"][0]["name"] for each in remotes)
    settings = {"roster": ["tia"], "hold_solutions": True, "class_only": True, "gpus": 0}
    owner.create("term", tutorial=one, more_tutorials=[{"tutorial": two}], **settings)
    owner("POST", "/term/tutorials", tutorial="vectors", syllabus="short__1_hour")
    return remotes


def test_each_has_its_own_commits_and_syllabus(owner, term):
    first, second = (each.git("rev-parse", "HEAD") for each in term)
    fixed = term[1].commit({"notes.txt": "new"})
    assert "Say which of its tutorials" in owner.refusal("POST", "/term/publish")
    assert "doesn't name one tutorial" in owner.refusal("POST", "/term/publish?tutorial=waves")
    assert "already" in owner.refusal("POST", "/term/tutorials", tutorial="vectors")

    def due(tutorial):
        return owner("GET", f"/term/board?tutorial={tutorial}")["learners"][0]["due_commit"]

    for learners in (["tia"], None):
        owner("POST", "/term/publish?tutorial=two", learners=learners)
        assert (due("one"), due("two")) == (first, fixed)
        assert "no earlier" in owner.refusal("POST", "/term/roll-back?tutorial=one", what="content")
        owner("POST", "/term/roll-back?tutorial=two", what="content")
        assert (due("one"), due("two")) == (first, second)
    assert owner("PATCH", "/term?tutorial=vectors", syllabus="backwards")["syllabus"] == "backwards"
    assert owner("GET", "/term")["syllabus"] is None
    assert [each["name"] for each in owner("GET", "/term/fit")["checks"]] == ["GPUs", "Memory"]


def test_one_that_was_added_by_mistake_is_taken_out_and_leaves_nothing_to_the_next(owner):
    owner.create("slip", tutorial="waves", hold_solutions=True)
    for name in ("vectors", "exam"):
        owner("POST", "/slip/tutorials", tutorial=name)
    owner("POST", "/slip/solutions?tutorial=vectors")
    owner("PUT", "/slip/preparation?tutorial=vectors", at="2999-01-01T00:00:00Z", anyway=True)
    assert "class's first" in owner.refusal("DELETE", "/slip/tutorials?tutorial=waves")
    left = owner("DELETE", "/slip/tutorials?tutorial=vectors")
    assert [each["name"] for each in left["tutorials"]] == ["courses/waves", "courses/exam"]
    assert left["preparation"]["tutorial"] is None
    owner("POST", "/slip/tutorials", tutorial="vectors")
    assert any(x["held"] for x in owner("GET", "/slip/board?tutorial=vectors")["lessons"])


def test_a_later_tutorials_solutions_are_held_in_other_classes_too(owner, term):
    owner.create("beside-term", roster=["tia"])
    assert owner.rows("beside-term")["tia"]["held_by"] == ["term"]


def test_a_learner_moves_between_them_and_loses_nothing(hub, owner, term):
    tia = hub.server("tia")
    owner("POST", "/term/solutions?tutorial=one", lessons=[LESSON])
    owner("PUT", "/term/preparation?tutorial=two")
    owner.wait_for("term", tia="ready")
    assert eventually(lambda: owner("GET", "/term")["preparation"]["state"] == "done")
    assert "two" in tia.sources(LESSON) and "Solved" not in str(tia.sources(SOLUTION))
    tia.answer(LESSON, "in two")
    assert "someone has started it" in owner.refusal("DELETE", "/term/tutorials?tutorial=two")
    status = report(tia, LESSON, cell=0)
    assert [each["title"] for each in status["tutorials"]][2] == "Vectors & More"
    assert status["tutorial"] == status["tutorials"][1]["name"]
    owner("POST", "/term/visits/tia")
    assert f"/tree/{LESSON}" in owner.request("GET", "classes/term/help/tia").text
    second = hub.server("tia", "second")
    assert "This class is already open" in second.failure(**{"class": "term", "tutorial": "one"})
    assert "in class only" in second.failure(tutorial="vectors")

    tia.stop()
    tia.start(**{"class": "term", "tutorial": "one"}).answer(LESSON, "in one")
    assert "Solved" in str(tia.sources(SOLUTION))
    assert report(tia, LESSON)["progress"][LESSON]["run"] == 0

    table = csv.DictReader(io.StringIO(owner.request("GET", "api/classes/term/progress.csv").text))
    found = [(row["tutorial"], row["cells_run"]) for row in table]
    assert found[:3] == [("one", "0"), ("two", "1"), ("vectors", "0")]
    work = zipfile.ZipFile(io.BytesIO(owner.request("GET", "api/classes/term/work.zip").content))
    assert b"in one" in work.read(f"tia/workspace/{LESSON}")
    assert b"in two" in work.read(f"tia/workspace-2-two/{LESSON}")

    owner("POST", "/term/solutions")
    for name in ("one", "two", "vectors"):
        assert not any(x["held"] for x in owner("GET", f"/term/board?tutorial={name}")["lessons"])
    owner("PATCH", "/term", ended=True)
    eventually(lambda: not owner("GET", "/term")["running"])
    assert len([*hub.state.glob("workspaces/tia-*")]) == 2
    owner.erase("term")
    assert not [*hub.state.glob("workspaces/tia-*")]


@pytest.mark.slow
@pytest.mark.docker
def test_each_runs_on_its_own_image_and_a_declared_class_gains_one(tmp_path, engine):
    other = "example.invalid/other-tutorial:1"
    engine.images.get(images.TUTORIAL).tag(other)
    waves = {
        "tutorials/waves/brev/docker-compose.yml": f"services: {{jupyter: {{image: {other}}}}}"
    }
    courses = Repository(tmp_path / "courses", course(image=images.TUTORIAL) | waves)
    declared = 'c.Classes.declared = {"term": {"tutorial": "vectors", "roster": ["tia"], %s}}'
    arguments = (tmp_path / "hub", "--repo", courses, "--backend", "docker")
    with Hub(*arguments, config=declared % "") as hub:
        eventually(lambda: Caller(hub)("GET", "")["classes"])
    with Hub(*arguments, config=declared % '"more_tutorials": [{"tutorial": "waves"}]') as hub:
        admin, tia = Caller(hub), hub.server("tia")
        eventually(lambda: len(admin("GET", "/term")["tutorials"]) == 2)
        admin("PUT", "/term/preparation")
        eventually(lambda: admin("GET", "/term")["preparation"]["state"] == "done", 180)
        assert admin("GET", "/term?tutorial=waves")["image"]["id"]
        assert "no solutions" in admin.refusal("POST", "/term/validations?tutorial=waves")
        tia.write("tutorials/vectors/mine.txt", b"first")
        tia.stop()
        tia.start(**{"class": "term", "tutorial": "waves"}).write("mine.txt", b"second")
        row = admin("GET", "/term/board?tutorial=waves")["learners"][0]
        assert (row["tutorial"], row["old_image"]) == ("courses/waves", False)
        assert [x["image"] for x in admin("GET", "/term")["tutorials"]] == [images.TUTORIAL, other]
        tia.stop()
        assert tia.start(**{"class": "term"}).session["tutorial"] == "waves"

        archive = admin.request("GET", "api/classes/term/work.zip").content
        work = zipfile.ZipFile(io.BytesIO(archive))
        assert work.read("tia/workspace/tutorials/vectors/mine.txt") == b"first"
        assert work.read("tia/workspace-2-waves/mine.txt") == b"second"
        admin("PATCH", "/term", ended=True)
        eventually(lambda: not admin("GET", "/term")["running"])
        assert len([x for x in engine.volumes.list() if "-tia-" in x.name]) == 3
        admin.erase("term")
        assert not [x for x in engine.volumes.list() if "-tia-" in x.name]
