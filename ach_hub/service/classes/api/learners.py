"""Routes for a class's learners: the roster, passwords, seats, messages and visits."""

from ....base.background import in_thread
from ....base.errors import AchError
from ....classes import forms
from ....classroom import enrolment, exercise_grid, rosters, taught
from ....exercises.results import ResultStore
from ...web import Routes
from .. import visits
from .base import CLASS, Api, ClassApi


class NewRosterPreviewHandler(Api):
    async def post(self) -> None:
        self.require_creator()
        self.write(await in_thread(rosters.preview, self.body(forms.Roster), ()))


class RosterPreviewHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        members = await self.members(None, removed_too=True)
        self.write(await in_thread(rosters.preview, self.body(forms.Roster), members))


class RosterHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        form, before = self.body(forms.AddedRoster), len(await self.members(None))
        if not (form.roster or form.roster_file is not None):
            raise AchError("Give some names, or a file.", status=400)
        dropped = [each.name for each in await self.members(form.drop, removed_too=True)]
        listed, notes = await enrolment.add_roster(self.classroom, self.class_, form)
        store, name = self.classroom.classes, self.class_.name
        if form.roster_only is not None:
            await in_thread(store.set, name, roster_only=form.roster_only)
        elif not self.class_.is_roster_only and (await in_thread(store.get, name)).is_roster_only:
            notes.append("From now on, the link admits only the roster and those who have joined.")
        await self.log(self.class_, "roster", str(len(await self.members(None)) - before))
        if dropped := [user for user in dropped if user not in listed]:
            await enrolment.remove(self.classroom, self.seating, self.class_, dropped)
            await self.log(self.class_, "remove", "", dropped)
        await self.reply_with(name, notes=notes)


class TakeBackHandler(ClassApi):
    async def post(self, name: str) -> None:
        self.require_owner()
        users = await self.chosen(self.body(forms.ForLearners), removed_too=True)
        if users is None:
            raise AchError("Name the learners to take back.", status=400)
        notes = await enrolment.take_back(self.classroom, self.person, self.class_, users)
        await self.log(self.class_, "take-back", "", users)
        await self.reply_with(self.class_.name, notes=notes)


class LoginsHandler(ClassApi):
    async def get(self, name: str) -> None:
        self.require_owner()
        learners, instructors = (
            [{"name": user, "password": password} for user, password in slips.items()]
            for slips in await in_thread(enrolment.slips, self.classroom, self.class_)
        )
        self.write({"logins": learners, "instructors": instructors})


class PasswordHandler(ClassApi):
    async def post(self, name: str, learner: str) -> None:
        self.require_owner()
        (member,) = await self.members([learner])
        user = member.name
        password = await enrolment.reset_password(self.classroom, self.person, self.class_, user)
        await self.log(self.class_, "password", "", [user])
        self.write({"name": user, "password": password})


class OwnPasswordHandler(Api):
    async def put(self) -> None:
        self.require_in_person()
        form, logins, user = self.body(forms.NewPassword), self.classroom.logins, self.person.name
        self.settings["guess_limit"].count(user)
        login = await in_thread(logins.find, user) if self.classroom.own_logins else None
        if login is None or not await in_thread(logins.verify, login, form.old):
            raise AchError("That is not your present password.", status=400)
        await in_thread(logins.change, user, form.new)
        self.write({})


class MessagesHandler(ClassApi):
    async def post(self, name: str) -> None:
        form = self.body(forms.Message)
        await self.log(self.class_, "message", form.text, await self.chosen(form))
        self.write({})


class LearnerActionHandler(ClassApi):
    async def post(self, name: str, act: str) -> None:
        class_, seating, form = self.class_, self.seating, self.body(forms.ForLearners)
        users = [member.name for member in await self.members(form.learners)]
        seats = await in_thread(self.classroom.seats.of_class, class_.name)
        if act == "lower-hands":
            await in_thread(self.classroom.classes.set_members, class_.name, users, hand=None)
            self.write({"learners": users})
            return
        if act == "remove":
            self.require_owner()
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
                    seating.start(class_, user, self.tutorial and class_.tutorial)
        await self.log(class_, act, "", form.learners and users)
        self.set_status(202)
        self.write({"learners": users})


class ResultsHandler(ClassApi):
    async def get(self, name: str, learner: str) -> None:
        (member,) = await self.members([learner], removed_too=True)
        lessons = await taught.lessons_of(self.classroom, self.class_)
        store = ResultStore(self.classroom.state)
        own = await in_thread(store.of_learner, self.class_.name, member.name)
        self.write({"results": exercise_grid.describe_results(lessons, own)})


class VisitHandler(ClassApi):
    async def post(self, name: str, learner: str) -> None:
        if not self.person.is_user:
            raise AchError(
                "A visit is made by a user. Use the board, or your own token.", status=400
            )
        (member,) = await self.members([learner])
        if member.name in self.class_.instructors:  # Their browser runs what that server sends.
            self.require_owner()
        visitor, to = self.person.name, self.body(visits.Destination)
        self.write({"url": await visits.begin(self.classroom, self.class_, member, visitor, to)})

    async def delete(self, name: str, learner: str) -> None:
        (member,) = await self.members([learner])
        await visits.end_those(self.classroom, self.class_, lambda visit: visit.user == member.name)
        self.write({})


ROUTES: Routes = [
    ("api/password", OwnPasswordHandler),
    ("api/roster-preview", NewRosterPreviewHandler),
    (f"{CLASS}/roster", RosterHandler),
    (f"{CLASS}/roster-preview", RosterPreviewHandler),
    (f"{CLASS}/take-back", TakeBackHandler),
    (f"{CLASS}/logins", LoginsHandler),
    (f"{CLASS}/logins/([^/]+)", PasswordHandler),
    (f"{CLASS}/messages", MessagesHandler),
    (f"{CLASS}/(start|restart|stop|remove|lower-hands)", LearnerActionHandler),
    (f"{CLASS}/results/([^/]+)", ResultsHandler),
    (f"{CLASS}/visits/([^/]+)", VisitHandler),
]
