"""What a timetable holds from a learner, and until when."""

from dataclasses import replace
from datetime import datetime

import pytest

from ach_hub.catalog.belongings import belongings_of
from ach_hub.classes.edition import Edition
from ach_hub.classes.model import Class, Member, Preparation
from ach_hub.classes.timetable import Dates, Lab, Timetable
from ach_hub.content.tree import FILE, Entry
from ach_hub.launch.image import Image

from ..rigs.courses import course_of
from ..rigs.repository import notebook

ONE, EXAM, SOLVED = "labs/one.ipynb", "labs/exam.ipynb", "labs/one_solution.ipynb"
FILES = {
    ONE: notebook("# One", "import shared", "open('../data/both.csv')", "%%writefile made.cu\n"),
    SOLVED: notebook("# Solved"),
    EXAM: notebook(
        "# The Exam", "import shared", "!nvcc exam.cu", "join(d, 'marks.csv'), 'both.csv'"
    ),
    "labs/shared.py": "",
    "labs/exam.cu": '#include "secret.h"',
    "labs/secret.h": "",
    "labs/exam.pdf": "",
    "labs/.ipynb_checkpoints/exam-checkpoint.ipynb": notebook("# The Exam"),
    "data/both.csv": "",
    "data/marks.csv": "",
    "data/unused.csv": "",
}
EXAMS = {x for x in FILES if "exam" in x} | {"labs/secret.h", "data/marks.csv"}


def day(number):
    return datetime(2031, 2, number)


TABLE = Timetable("UTC", {ONE: Dates(day(1), day(7), day(9)), EXAM: Dates(day(20))}, since=1)
CLASS = Class("c", "C", "course", "course", "", ("",), (Image("i", "p"),), timetable=TABLE)
KEPT = Member("ada", kept={ONE: TABLE.instant(day(7))})


class Tree:
    def __init__(self, files=FILES):
        self.files = files
        self.entries = {path: Entry(FILE, "", len(text)) for path, text in files.items()}

    def read(self, path):
        return self.files[path].encode()


@pytest.fixture(scope="module")
def tutorial():
    return course_of(FILES)


@pytest.fixture
def on(tutorial):
    def edition(number, member=KEPT, **settings):
        found, now = belongings_of(Tree(), tutorial), TABLE.instant(day(number))
        return Edition(replace(CLASS, **settings), member, tutorial, None, found, now)

    return edition


def test_a_lesson_is_held_with_its_copies_and_the_files_that_only_it_uses(on):
    assert {*on(2).files(FILES)} == EXAMS | {SOLVED}
    assert {*on(19).files(FILES)} == EXAMS
    assert not on(20).files(FILES)
    assert len({on(number).stamp for number in (2, 3, 19, 20)}) == 3


def test_no_syllabus_names_a_lesson_that_is_held(on):
    edition = on(2, lessons=(ONE, EXAM))
    assert [x.path for x in edition.tutorial.lessons] == [*edition.tutorial.syllabi[0].lessons]
    assert b"One" in (written := b"".join(edition.files(FILES).values()))
    assert b"The Exam" not in written and b"exam.ipynb" not in written


def test_a_lesson_that_is_renamed_in_another_version_is_held_there_too(on):
    assert replace(on(2).own_hold, known=frozenset([EXAM, "old.ipynb"])).holds_file(ONE)


def test_a_solution_waits_until_the_learners_own_version_is_kept(on):
    extended = replace(KEPT, extensions={ONE: day(12)})
    assert SOLVED in on(8).files(FILES)
    assert SOLVED not in on(9).files(FILES)
    assert SOLVED in on(9, Member("ada")).files(FILES)  # The hub was down at the deadline.
    assert SOLVED in on(11, extended, released=(ONE,)).files(FILES)
    assert SOLVED not in on(12, replace(extended, kept={ONE: TABLE.instant(day(12))})).files(FILES)


def test_a_lessons_work_is_its_source_files_and_those_that_it_writes(tutorial):
    work = belongings_of(Tree(), tutorial).work
    assert work[ONE] == {"labs/shared.py", "labs/made.cu"}
    assert work[EXAM] == {"labs/shared.py", "labs/exam.cu", "labs/secret.h"}


def test_a_file_stays_with_the_lesson_of_its_folder_whoever_else_names_it():
    files = {"1/a.ipynb": notebook("# A", "'b.cu'"), "1/lib.py": "", "2/b.cu": ""}
    files["2/b.ipynb"] = notebook("# B", "%run ../1/lib.py")
    found = belongings_of(Tree(files), course_of(files))
    assert found.only_of(["2/b.ipynb"]) == {"2/b.cu"}


def test_each_lab_is_prepared_beside_preparations_of_other_times():
    labs = tuple(Lab(day(number), ONE) for number in (3, 10, 17))
    table, own = replace(TABLE, labs=labs, since=TABLE.instant(day(4))), Preparation(1, 2, "done")
    class_ = replace(CLASS, timetable=table, preparations=(own,))
    assert [x.begins for x in class_.plans] == [2, *(table.instant(day(n)) for n in (10, 17))]
    assert class_.current_plan(table.instant(day(11))) == class_.plans[2]
    assert class_.is_yet_to_begin(table.instant(day(10)) - 60)
