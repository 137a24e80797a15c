"""The REST API of classes. docs/classes-api.md describes it."""

import asyncio
import time
from dataclasses import asdict, replace
from typing import Any

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.forms import F
from ...catalog import notebooks
from ...classes import forms
from ...classes.codes import new_code
from ...classes.model import MAX_LEARNERS, Class, Member, Preparation
from ...classes.progress import as_csv
from ...classroom import board, deletion, enrolment, lifecycle, publishing, rosters
from ...classroom.seating import check_fit
from ...launch.model import find_tutorial
from ..web import Routes
from . import visits
from .access import PersonHandler

KEPT_SECONDS, MAX_KEPT_DAYS = 2 * 3600, 7
PIN_PATIENCE = 1
STILL_HELD = "Until you release them, solutions stay held from its learners, even out of class."
NOTEBOOK = "application/x-ipynb+json"


class Api(PersonHandler):
    def body(self, form: type[F]) -> F:
        return form.read(self.request.body)

    @property
    def ref(self) -> str | None:
        return forms.Source.read({"ref": self.get_query_argument("ref", "") or None}).ref

    def require_confirmation(self, class_: Class, warning: str) -> None:
        if self.body(forms.Confirmation).confirm != class_.name:
            message = f"{warning} Confirm it with the class's name, {class_.name}."
            raise AchError(message, status=400)

    async def reply_with(self, name: str, **more: Any) -> None:
        class_ = await in_thread(self.classroom.classes.get, name)
        self.write(await board.describe(self.classroom, class_, self.join_url(class_)) | more)


class Tutorials(Api):
    async def get(self) -> None:
        self.require_creator()
        tutorials = await lifecycle.find_tutorials(self.classroom, self.ref)
        image_for = self.classroom.image_for
        offered = await in_thread(lambda: [replace(t, image=image_for(t, None)) for t in tutorials])
        self.write({"tutorials": [*map(board.describe_tutorial, offered)]})


class ComposedSyllabus(Api):
    async def post(self) -> None:
        self.require_creator()
        form = self.body(forms.Composition)
        tutorials = await lifecycle.find_tutorials(self.classroom, form.ref)
        tutorial = find_tutorial(tutorials, form.tutorial)
        lessons = lifecycle.lessons_at(tutorial, form.lessons)
        self.offer_as("syllabus.ipynb", NOTEBOOK)
        self.write(notebooks.syllabus_notebook(tutorial.folder, form.title, lessons))


class NewRosterPreview(Api):
    async def post(self) -> None:
        self.require_creator()
        self.write(await in_thread(rosters.preview, self.body(forms.Roster), ()))


class Classes(Api):
    async def get(self) -> None:
        store, runs = self.classroom.classes, self.person.runs
        own = filter(runs, await in_thread(store.all))
        deleted = filter(runs, await in_thread(store.deleted))
        self.write(
            {
                "classes": [await board.describe(self.classroom, c, self.join_url(c)) for c in own],
                "deleted": [*map(board.describe_deleted, deleted)],
            }
        )

    async def post(self) -> None:
        self.require_creator()
        form = self.body(forms.NewClass)
        notes = await lifecycle.create(self.classroom, self.person, form)
        class_ = await in_thread(self.classroom.classes.get, form.name)
        await self.log(class_, "create", f"at {class_.commits[-1][:7]}")
        await asyncio.wait([self.seating.fetch(class_.images[-1])], timeout=PIN_PATIENCE)
        self.set_status(201)
        await self.reply_with(form.name, notes=notes)


class OwnPassword(Api):
    async def put(self) -> None:
        self.require_in_person()
        form, logins, user = self.body(forms.NewPassword), self.classroom.logins, self.person.name
        self.settings["guess_limit"].count(user)
        login = await in_thread(logins.find, user) if self.classroom.own_logins else None
        if login is None or not await in_thread(logins.verify, login, form.old):
            raise AchError("That is not your present password.", status=400)
        await in_thread(logins.change, user, form.new)
        self.write({})


class Download(Api):
    async def send_work(self, class_: Class, users: list[str], name: str) -> None:
        bytes_each = int(self.classroom.class_settings.collected_per_learner * 2**30)
        with self.settings["downloads"].slot(self.person.name):
            self.offer_as(f"{name}.zip", "application/zip")
            await self.stream(self.classroom.host.collect(class_.work_of(users), bytes_each))


class OwnWork(Download):
    async def get(self, name: str) -> None:
        self.require_in_person()
        memberships = await in_thread(self.classroom.classes.memberships, self.person.name)
        if name not in memberships:
            raise AchError("You have no work in that class.", status=403)
        await self.send_work(memberships[name][0], [self.person.name], name)


class ClassApi(Api):
    """Nothing here runs before the caller is known to be an instructor of the class."""

    class_: Class

    async def prepare(self) -> None:
        await super().prepare()
        self.class_ = await self.own_class(self.path_args[0])

    def require_running(self) -> None:
        if self.class_.ended:
            raise AchError("This class has ended. Reopen it first.", status=409)

    async def members(self, names: list[str] | None, removed_too: bool = False) -> list[Member]:
        members = await in_thread(self.classroom.classes.members, self.class_.name, removed_too)
        if names is None:
            return members
        known = {m.name.lower(): m for m in members} | {m.name: m for m in members}
        for name in names:
            if name not in known and name.lower() not in known:
                raise AchError(f"{name[:100]} is not in this class. Check the name.", status=400)
        found = (known.get(name) or known[name.lower()] for name in names)
        return [*{member.name: member for member in found}.values()]

    async def chosen(self, form: forms.ForLearners, removed_too: bool = False) -> list[str] | None:
        """None is everyone, with those who have yet to join."""
        return form.learners and [m.name for m in await self.members(form.learners, removed_too)]


class OneClass(ClassApi):
    async def get(self, name: str) -> None:
        await self.reply_with(self.class_.name)

    async def patch(self, name: str) -> None:
        before, given = self.class_, self.body(forms.Change).model_dump(exclude_unset=True)
        if given.get("instructors") == [] and self.person.name in before.instructors:
            raise AchError("Name at least one instructor.", status=400)
        after = await lifecycle.change(self.classroom, self.person, before, given)
        if changed := [key for key in given if getattr(before, key) != getattr(after, key)]:
            text = ", ".join(key.replace("_", " ") for key in changed if key != "ended")
            if text:
                await self.log(after, "settings", text)
            if "ended" in changed:
                await self.log(after, "end" if after.ended else "reopen", "")
        dismissed = {*before.instructors} - {*after.instructors}
        await visits.end_those(self.classroom, after, lambda visit: visit.visitor in dismissed)
        members = await self.members(None)
        if after.ended:
            self.seating.cancel_preparation(after.name)
            seats = await in_thread(self.classroom.seats.of_class, after.name)
            names = [member.name for member in members]
            self.seating.stop(after.name, names, seats)
            await in_thread(self.classroom.classes.set_members, after.name, names, hand=None)
        notes = []
        if "hold_solutions" in changed and after.hold_solutions:
            notes = _already_given(members)
        if "ended" in changed and after.ended and after.hold_solutions:
            notes = [STILL_HELD]
        await self.reply_with(after.name, notes=notes)

    async def delete(self, name: str) -> None:
        self.require_confirmation(self.class_, "This deletes the class and everyone's work.")
        deleted = await deletion.delete(self.classroom, self.class_)
        await self.log(deleted, "delete", "")
        self.classroom.log.warning("%s deleted the class %s.", self.person.name, deleted.name)
        self.write(board.describe_deleted(deleted))


class DeletedClass(Api):
    async def delete(self, name: str) -> None:
        class_ = await self.own_class(name, deleted=True)
        self.require_confirmation(class_, "This erases everyone's work for good.")
        await deletion.erase(self.classroom, class_.name)
        self.classroom.log.warning("%s erased the class %s.", self.person.name, class_.name)
        self.write({})


class Restore(Api):
    async def post(self, name: str) -> None:
        class_ = await self.own_class(name, deleted=True)
        await deletion.restore(self.classroom, class_)
        await self.log(class_, "restore", "")
        await self.reply_with(class_.name)


def _already_given(members: list[Member]) -> list[str]:
    count = sum(member.has_commit is not None for member in members)
    note = f"{count} of the learners had the solutions already, and keep them in Git's history."
    return [note] * bool(count)


class Board(ClassApi):
    async def get(self, name: str) -> None:
        join_url = self.join_url(self.class_)
        shown = await board.board(self.classroom, self.seating, self.class_, join_url)
        self.write(shown | {"disk": self.settings["disk"].report(self.class_.name)})


class ClassTutorial(ClassApi):
    async def get(self, name: str) -> None:
        self.write(board.describe_tutorial((await self.classroom.edition(self.class_)).original))


class Log(ClassApi):
    async def get(self, name: str) -> None:
        events = await in_thread(self.classroom.classes.events, self.class_.name)
        self.write({"events": [*map(asdict, events)]})


class Syllabus(ClassApi):
    async def get(self, name: str) -> None:
        edition = await self.classroom.edition(self.class_)
        self.offer_as(f"{self.class_.name}.ipynb", NOTEBOOK)
        self.write(edition.syllabus_notebook())


class Link(ClassApi):
    async def post(self, name: str) -> None:
        name = self.class_.name
        await in_thread(self.classroom.classes.set, name, code=new_code(), link_open=True)
        await self.log(self.class_, "link", "")
        await self.reply_with(name)


class Roster(ClassApi):
    async def post(self, name: str) -> None:
        form, before = self.body(forms.AddedRoster), len(await self.members(None))
        if not (form.roster or form.roster_file is not None):
            raise AchError("Give some names, or a file.", status=400)
        notes = await enrolment.add_roster(self.classroom, self.class_, form)
        store, name = self.classroom.classes, self.class_.name
        if form.roster_only is not None:
            await in_thread(store.set, name, roster_only=form.roster_only)
        elif not self.class_.is_roster_only and (await in_thread(store.get, name)).is_roster_only:
            notes.append("From now on, the link admits only the roster and those who have joined.")
        await self.log(self.class_, "roster", str(len(await self.members(None)) - before))
        await self.reply_with(name, notes=notes)


class RosterPreview(ClassApi):
    async def post(self, name: str) -> None:
        members = await self.members(None, removed_too=True)
        self.write(await in_thread(rosters.preview, self.body(forms.Roster), members))


class TakeBack(ClassApi):
    async def post(self, name: str) -> None:
        users = await self.chosen(self.body(forms.ForLearners), removed_too=True)
        if users is None:
            raise AchError("Name the learners to take back.", status=400)
        notes = await enrolment.take_back(self.classroom, self.person, self.class_, users)
        await self.log(self.class_, "take-back", "", users)
        await self.reply_with(self.class_.name, notes=notes)


class Logins(ClassApi):
    async def get(self, name: str) -> None:
        learners, instructors = (
            [{"name": user, "password": password} for user, password in slips.items()]
            for slips in await in_thread(enrolment.slips, self.classroom, self.class_)
        )
        self.write({"logins": learners, "instructors": instructors})


class Password(ClassApi):
    async def post(self, name: str, learner: str) -> None:
        (member,) = await self.members([learner])
        user = member.name
        password = await enrolment.reset_password(self.classroom, self.person, self.class_, user)
        await self.log(self.class_, "password", "", [user])
        self.write({"name": user, "password": password})


class Fit(ClassApi):
    async def get(self, name: str) -> None:
        size = self.get_query_argument("learners", "")
        if size and not (size.isdecimal() and len(size) < 9 and int(size) <= MAX_LEARNERS):
            raise AchError(f"learners must be a count, up to {MAX_LEARNERS}.", status=400)
        checks = await check_fit(self.classroom, self.class_, int(size) if size else None)
        self.write({"fits": all(each.fits for each in checks), "checks": [*map(asdict, checks)]})


class Prepare(ClassApi):
    async def put(self, name: str) -> None:
        self.require_running()
        form, now, name = self.body(forms.Schedule), time.time(), self.class_.name
        at = form.at.timestamp() if form.at else now
        begins = form.begins.timestamp() if form.begins else max(at, now) + KEPT_SECONDS
        if at < now - 120:
            raise AchError("That time has passed. Give a later one, or none for now.", status=400)
        if not max(at, now) < begins <= at + MAX_KEPT_DAYS * 86400:
            raise AchError(
                f"The class must begin after it is prepared, and within {MAX_KEPT_DAYS} days.",
                status=400,
            )
        checks = await check_fit(self.classroom, self.class_)
        if (lacking := [each.message for each in checks if not each.fits]) and not form.anyway:
            advice = 'To start as many seats as fit, say "anyway".'
            raise AchError(f"The class doesn't fit. {' '.join(lacking)} {advice}", status=409)
        self.seating.cancel_preparation(name)
        await in_thread(self.classroom.classes.set, name, preparation=Preparation(at, begins))
        await self.log(self.class_, "prepare", "")
        await self.seating.tend()
        await self.reply_with(name, checks=[*map(asdict, checks)])

    async def delete(self, name: str) -> None:
        await in_thread(self.classroom.classes.set, self.class_.name, preparation=None)
        self.seating.cancel_preparation(self.class_.name)
        await self.reply_with(self.class_.name)


class Changes(ClassApi):
    async def get(self, name: str) -> None:
        self.write(await publishing.preview(self.classroom, self.class_, self.ref))


class Publish(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Publication)
        users = await self.chosen(form)
        commit = await publishing.publish(self.classroom, self.class_, form, users)
        await self.log(self.class_, "publish", commit[:7] + ", with its image" * form.image, users)
        await self.seating.tend()
        await self.reply_with(self.class_.name, published=commit)


class RollBack(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Rollback)
        users = await self.chosen(form)
        await publishing.roll_back(self.classroom, self.class_, form.what, users)
        await self.log(self.class_, "roll-back", form.what, users)
        await self.reply_with(self.class_.name)


class Solutions(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Release)
        users = await self.chosen(form, removed_too=True)
        titles = await publishing.release(self.classroom, self.class_, form, users)
        await self.log(
            self.class_, "release" if form.released else "hold", ", ".join(titles), users
        )
        await self.reply_with(self.class_.name)


class Messages(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Message)
        await self.log(self.class_, "message", form.text, await self.chosen(form))
        self.write({})


class Act(ClassApi):
    async def post(self, name: str, act: str) -> None:
        class_, seating, form = self.class_, self.seating, self.body(forms.ForLearners)
        users = [member.name for member in await self.members(form.learners)]
        seats = await in_thread(self.classroom.seats.of_class, class_.name)
        if act == "lower-hands":
            await in_thread(self.classroom.classes.set_members, class_.name, users, hand=None)
            self.write({"learners": users})
            return
        if act == "remove":
            if form.learners is None:
                raise AchError("Name the learners to remove.", status=400)
            await enrolment.remove(self.classroom, seating, class_, users)
        elif act == "stop":
            seating.stop(class_.name, users, seats)
        else:
            self.require_running()
            # Restarting everyone doesn't start those who have left.
            users = [user for user in users if (user in seats) == (act == "restart")]
            for user in users:
                if act == "restart":
                    seating.restart(class_, seats[user])
                else:
                    seating.start(class_, user)
        await self.log(class_, act, "", form.learners and users)
        self.set_status(202)
        self.write({"learners": users})


class Visit(ClassApi):
    async def post(self, name: str, learner: str) -> None:
        if not self.person.is_user:
            raise AchError(
                "A visit is made by a user. Use the board, or your own token.", status=400
            )
        (member,) = await self.members([learner])
        self.write(
            {"url": await visits.begin(self.classroom, self.class_, member, self.person.name)}
        )

    async def delete(self, name: str, learner: str) -> None:
        (member,) = await self.members([learner])
        await visits.end_those(self.classroom, self.class_, lambda visit: visit.user == member.name)
        self.write({})


class Work(ClassApi, Download):
    async def get(self, name: str) -> None:
        names = self.get_query_arguments("learner") or None
        users = [member.name for member in await self.members(names, removed_too=True)]
        await self.log(self.class_, "collect", "", names and users)
        await self.send_work(self.class_, users, f"{self.class_.name}-work")


class ProgressFile(ClassApi):
    async def get(self, name: str) -> None:
        edition = await self.classroom.edition(self.class_)
        self.offer_as(f"{self.class_.name}-progress.csv", "text/csv; charset=utf-8")
        removed = {m.name for m in await self.members(None, removed_too=True) if m.removed}
        self.write(await in_thread(as_csv, board.progress_rows(self.classroom, edition), removed))


CLASS = "api/classes/([^/]+)"
ROUTES: Routes = [
    ("api/tutorials", Tutorials),
    (r"api/syllabus\.ipynb", ComposedSyllabus),
    ("api/password", OwnPassword),
    ("api/roster-preview", NewRosterPreview),
    ("api/classes", Classes),
    ("api/deleted-classes/([^/]+)", DeletedClass),
    ("api/deleted-classes/([^/]+)/restore", Restore),
    (CLASS, OneClass),
    (f"{CLASS}/board", Board),
    (f"{CLASS}/tutorial", ClassTutorial),
    (f"{CLASS}/log", Log),
    (rf"{CLASS}/syllabus\.ipynb", Syllabus),
    (f"{CLASS}/link", Link),
    (f"{CLASS}/roster", Roster),
    (f"{CLASS}/roster-preview", RosterPreview),
    (f"{CLASS}/take-back", TakeBack),
    (f"{CLASS}/logins", Logins),
    (f"{CLASS}/logins/([^/]+)", Password),
    (f"{CLASS}/fit", Fit),
    (f"{CLASS}/preparation", Prepare),
    (f"{CLASS}/changes", Changes),
    (f"{CLASS}/publish", Publish),
    (f"{CLASS}/roll-back", RollBack),
    (f"{CLASS}/solutions", Solutions),
    (f"{CLASS}/messages", Messages),
    (f"{CLASS}/(start|restart|stop|remove|lower-hands)", Act),
    (f"{CLASS}/visits/([^/]+)", Visit),
    (rf"{CLASS}/work\.zip", Work),
    (rf"{CLASS}/my-work\.zip", OwnWork),
    (rf"{CLASS}/progress\.csv", ProgressFile),
]
