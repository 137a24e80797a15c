"""Which keys a class needs, and when their runs may go. No server is started here."""

import asyncio
import time
from dataclasses import replace

import pytest
from traitlets.config import Config

from ach_hub.classes.model import Member
from ach_hub.classroom import background_runs, editions, key_making, keys, orders
from ach_hub.classroom.classroom import Classroom
from ach_hub.classroom.seating import check_fit
from ach_hub.gpu.model import Learner, Need
from ach_hub.launch.image import Image
from ach_hub.validation.model import Outcome

from ..rigs.classes import CLASS
from ..rigs.gpus import CARDS
from ..rigs.keys import CUBES, SECRET, SOLVED, SQUARES, TODO, course_with_exercises, solution_of
from ..rigs.keys import squares as squares_with
from ..rigs.repository import Repository


class School:
    """A class on a hub with one GPU, whose runs end as the test says."""

    def __init__(self, folder):
        self.repository = Repository(folder / "courses", course_with_exercises())
        self.config = Config(
            State={"folder": folder / "state"},
            Catalog={"repositories": [str(self.repository)]},
            GpuPool={"gpus": [{"uuid": CARDS[0]}]},
        )
        self.restart()
        self.mirror.fetch()
        self.hub.classes.create(replace(CLASS, commits=(self.mirror.position().commit,)))

    def restart(self):
        self.hub = Classroom(config=self.config)
        self.mirror = self.hub.catalog.repository("courses").mirror
        self.maker = key_making.KeyMaker(lambda: self.hub)

    def publish(self, files, **changes):
        commit = self.repository.commit(files)
        self.mirror.fetch()
        self.hub.classes.set("c", commits=(*self.class_.commits, commit), **changes)

    @property
    def class_(self):
        return self.hub.classes.get("c")

    def ask(self, question, *arguments, member=Member("")):  # noqa: B008
        async def ask():
            self.hub.remembered.forget(keys.PROGRESS)
            edition = await editions.of_class(self.hub, self.class_, member)
            return await question(self.hub, edition, *arguments)

        return asyncio.run(ask())

    def key(self, path, gpus=None):
        return self.ask(keys.keys_of, [path], gpus).get(path)

    def states(self):
        return [each["state"] for each in self.ask(keys.states_of).values()]

    def ordered(self):
        asyncio.run(self.maker.advance())
        return [run for run in self.hub.runs.unfinished() if not run.has_result]

    def finish(self, failure=None, reports=None):
        """End the one run that is ordered, and return its lesson."""
        (run,) = self.ordered()
        if failure:
            self.hub.runs.fail(run.id, failure)
        for part in run.order.paths:
            self.hub.runs.report_steps(run.id, part, reports or {})
            self.hub.runs.report(run.id, Outcome(part, 1))
        self.hub.runs.end(run.id)
        self.ordered()
        return run.order.stepwise.lesson


@pytest.fixture
def school(tmp_path, monkeypatch):
    monkeypatch.setattr(key_making, "REVIEW_SECONDS", 0)
    return School(tmp_path)


def ids(school, path=SQUARES, **options):
    return [each.id for each in school.ask(keys.plans_of, **options)[path].exercises]


def test_keys_are_made_in_order_and_only_for_lessons_with_exercises(school):
    assert school.states() == ["waiting", "waiting"] and not school.key(SQUARES)
    assert school.finish() == SQUARES and school.states() == ["ready", "waiting"]
    school.restart()
    assert school.finish() == CUBES and not school.ordered()
    assert school.key(SQUARES).plan == school.ask(keys.plans_of)[SQUARES]
    assert not school.key(SQUARES, gpus=0)  # It was made with a GPU.
    assert orders.history(school.hub, "courses", "vectors", 10) == []
    school.hub.classes.create(replace(school.class_, name="twin", code="TWIN"))
    assert not school.ordered()


def test_after_a_fix_an_unchanged_lesson_keeps_its_key_until_it_has_a_new_one(school):
    school.finish(), school.finish()
    school.publish({solution_of(CUBES): None, "README.md": "x"})
    assert school.ask(keys.states_of)[SQUARES]["detail"] == keys.FROM_BEFORE
    assert school.key(SQUARES) and school.finish() == SQUARES
    assert school.ask(keys.states_of)[SQUARES]["detail"] == "" and not school.ordered()
    school.publish({solution_of(SQUARES): squares_with([*SOLVED[:2], "largest = 9"])})
    assert not school.key(SQUARES)
    school.finish()
    school.hub.classes.set("c", images=(Image("another", "pin 2"),))
    assert not school.key(SQUARES) and school.ordered()


def test_ids_outlast_fixes_a_move_a_broken_version_and_restarts(school):
    first, moved = ids(school), SQUARES.replace("01_", "09_")
    alone = school.ask(lambda hub, x: keys.assignment_in(hub, x.original, x.lessons[0], 0))
    assert [each.id for each in alone.lesson.plan.exercises] == first
    for count in (1, 2):
        todo = [text.replace("TODO", "TODO" + ", please" * count) for text in TODO]
        before = [f"extra = {n}" for n in range(count)]
        files = {SQUARES: squares_with(todo, before)}
        school.publish(files | {solution_of(SQUARES): squares_with(SOLVED, before)})
    school.restart()  # Nobody has asked for either fix.
    assert ids(school) == first
    school.publish({solution_of(SQUARES): "{"})
    assert SQUARES not in school.ask(keys.plans_of)
    files = {SQUARES: None, moved: squares_with(todo), solution_of(moved): squares_with(SOLVED)}
    school.publish(files, moves={moved: SQUARES})
    school.restart()
    assert ids(school, moved) == first
    assert ids(school, member=Member("ada", commit=school.class_.commits[1])) == first


def test_a_failed_key_holds_up_no_other_and_is_tried_again_ever_more_rarely(school, monkeypatch):
    assert [school.finish("No kernel."), school.finish()] == [SQUARES, CUBES]
    state = school.ask(keys.states_of)[SQUARES]
    assert state["state"] == "failed" and state["detail"].endswith("No kernel.")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for pause in (60, 600, 3600, 86400, 86400):
        now += pause - 30
        assert not school.ordered()
        now += 31
        assert school.finish("No kernel.") == SQUARES


def test_a_key_whose_solution_had_an_error_is_used_and_made_once_more(school, monkeypatch):
    reports = {1: {"cell": 2, "error": "OSError: no route"}, 2: {"cell": "not a report"}}
    school.finish(reports=reports), school.finish()
    assert school.states() == ["ready", "ready"] and not school.ordered()
    now = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: now)
    assert school.finish("No room.") == SQUARES and school.key(SQUARES)
    now += 10**6
    assert not school.ordered()


def test_what_no_class_needs_is_cancelled_and_deleted(school):
    school.finish()
    school.hub.classes.set("c", ended=True)
    assert not school.ordered() and school.key(SQUARES)
    school.hub.classes.erase("c")
    school.ordered()
    assert SECRET.encode() not in (school.hub.state.path / "ach.sqlite").read_bytes()


def test_a_hub_can_do_without_keys(school):
    school.hub.exercises.enabled = False
    assert not school.ordered() and school.states() == [] and school.ask(keys.plans_of) == {}


def test_a_run_in_the_background_takes_only_what_learners_leave(school):
    hub, (run,) = school.hub, school.ordered()

    def seat(user, launch):
        opened = hub.seats.open(user, "", user, launch)
        hub.pool.request(opened.id, Learner(user), Need(1))
        hub.pool.advance()
        return opened

    theirs = replace(run.order.launch, run=0, class_name="c")
    hub.seats.reach(ada := seat("ada", theirs), "server")
    assert background_runs.next_to_start(hub, [run]) is None
    assert hub.runs.get(run.id).step == background_runs.BEHIND_STARTS
    hub.seats.reach(ada, "ready")
    assert background_runs.next_to_start(hub, [run]) is None
    assert hub.runs.get(run.id).step == background_runs.BEHIND_LEARNERS
    asyncio.run(hub.vacate(ada))
    assert background_runs.next_to_start(hub, [run]) == run

    run = hub.runs.set(run.id, account="maker")
    seat("maker", run.order.launch)
    assert not background_runs.is_in_the_way(hub, run)
    assert all(check.fits for check in asyncio.run(check_fit(hub, school.class_, 1)))
    seat("bob", theirs)
    assert background_runs.is_in_the_way(hub, run)
    hub.runs.give_way(run.id)
    hub.runs.fail(run.id, "Its server was stopped.")
    again = hub.runs.end(run.id)
    assert (again.ended, again.account, again.is_decided) == (None, "", False)
