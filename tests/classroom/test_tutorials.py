"""A class's tutorials and repositories, as the config and the operator change them. No hub runs."""

import asyncio
import logging
from dataclasses import replace

import pytest
from traitlets.config import Config

from ach_hub.base.errors import AchError
from ach_hub.classes.model import Class, Part
from ach_hub.classes.people import Person
from ach_hub.classes.settings import CREATE
from ach_hub.classroom import board, declared, editions, pasting, renaming
from ach_hub.classroom.classroom import Classroom
from ach_hub.content.addresses import read_pasted
from ach_hub.launch.image import Image

from ..rigs.repository import Repository, course, notebook

IMAGES = (Image("any", "pin"),)


def classroom_in(folder, **settings):
    c = Config(settings)
    c.State.folder = str(folder / "state")
    return Classroom(config=c, backend="local", log=logging.getLogger("classroom"))


def test_a_declaration_adds_several_at_once_and_keeps_an_instructors_changes(tmp_path, caplog):
    courses = Repository(tmp_path / "courses", course())
    labs = Repository(tmp_path / "labs", {"01.ipynb": notebook("# One")})
    catalog, commit = {"repositories": [str(courses), str(labs)]}, courses.git("rev-parse", "HEAD")

    def declare(*names):
        term = {"tutorial": "waves", "more_tutorials": [{"tutorial": name} for name in names]}
        classroom = classroom_in(tmp_path, Catalog=catalog, Classes={"declared": {"term": term}})
        asyncio.run(classroom.catalog.refresh())
        asyncio.run(declared.apply_declarations(classroom))
        return classroom.classes

    store = classroom_in(tmp_path).classes
    store.create(Class("term", "Term", "courses", "waves", "CODE", (commit,), IMAGES))
    folders = [each.folder for each in declare("vectors", "labs").get("term").on_each()]
    assert folders == ["waves", "vectors", "labs"]
    store.change("term", lambda class_: replace(class_, syllabus="backwards"), on=1)
    assert declare("vectors").get("term").on(1).syllabus == "backwards"
    assert "keeps its tutorial labs" in caplog.text


def test_the_csv_tells_apart_two_tutorials_that_share_a_folder(tmp_path):
    remotes = [Repository(tmp_path / name, course()) for name in ("ours", "theirs")]
    ours, theirs = ((each.git("rev-parse", "HEAD"),) for each in remotes)
    classroom = classroom_in(tmp_path, Catalog={"repositories": [*map(str, remotes)]})
    second = Part(1, "theirs", "waves", "Waves", theirs, IMAGES, IMAGES)
    class_ = Class("term", "Term", "ours", "waves", "CODE", ours, IMAGES, others=(second,))
    classroom.classes.create(class_)
    classroom.classes.enrol("term", ["tia"], rostered=True)
    asyncio.run(classroom.catalog.refresh())
    taught = (asyncio.run(editions.of_class(classroom, each)) for each in class_.on_each())
    names = [row[-1] for each in taught for row in board.progress_rows(classroom, each)]
    assert names == ["ours/waves", "theirs/waves"]


@pytest.fixture
def adas(tmp_path):
    """A repository that she has pasted, and that nothing fetches."""
    store = classroom_in(tmp_path, Catalog={"pasted_hosts": ["git.invalid"]}).catalog.pasted
    return store.add(Person("ada").key, read_pasted("https://git.invalid/ada/labs"), ())


def test_a_repository_follows_its_owner_to_a_new_name(tmp_path, adas):
    classroom = classroom_in(tmp_path)
    assert renaming.is_known(classroom.state, "ada")
    renaming.rename(classroom.state, "ada", "lovelace")
    assert classroom.catalog.pasted.get(adas.name).owner == Person("lovelace").key


def test_no_new_class_comes_from_a_host_that_has_left_the_list(tmp_path, adas):
    classroom = classroom_in(tmp_path, Catalog={"pasted_hosts": []})
    ada = Person("ada", frozenset([CREATE]))
    with pytest.raises(AchError, match="may not fetch from git.invalid"):
        asyncio.run(pasting.tutorial_in(classroom, ada, adas.name, "labs", None, shared=False))
