"""Routes that export and erase one learner: for a class's owners, and for the whole hub."""

from ....base.background import in_thread
from ....base.errors import AchError
from ....classes.settings import ADMIN
from ....classroom import personal_data, renaming
from ....classroom.hub_api import COMMAND_SERVICE
from ...web import Routes
from ..access import Forbidden
from .base import CLASS, Api, ClassApi

FOR_GOOD = "This erases their work and records for good."


class LearnerHandler(ClassApi):
    async def get(self, name: str, learner: str) -> None:
        self.require_owner()
        (member,) = await self.members([learner], removed_too=True)
        await self.log(self.class_, "export", "", [member.name])
        with self.settings["downloads"].hold(self.person.name):
            self.offer_as(f"{self.class_.name}-learner.zip", "application/zip")
            await self.stream(personal_data.export(self.classroom, member.name, self.class_))

    async def delete(self, name: str, learner: str) -> None:
        self.require_owner()
        (member,) = await self.members([learner], removed_too=True)
        if not member.removed:
            raise AchError(f"Remove {member.name} from the class first.", status=409)
        self.require_confirmation(member.name, FOR_GOOD, "their")
        await personal_data.erase_from_class(self.classroom, self.class_, member.name)
        await self.log(self.class_, "erase", "")
        await self.reply_with(self.class_.name)


class UserHandler(Api):
    async def prepare(self) -> None:
        await super().prepare()
        if ADMIN not in self.person.scopes and self.person.key != f"service {COMMAND_SERVICE}":
            raise Forbidden("This is for the hub's admins. Ask the operator.")

    async def get(self, user: str) -> None:
        if not await in_thread(renaming.is_known, self.classroom.state, user):
            raise AchError(f"This hub has no work or class of {user[:100]}.", status=404)
        with self.settings["downloads"].hold(self.person.name):
            self.offer_as("learner.zip", "application/zip")
            await self.stream(personal_data.export(self.classroom, user))

    async def delete(self, user: str) -> None:
        self.require_confirmation(user, FOR_GOOD, "their")
        await personal_data.erase(self.classroom, user)
        self.classroom.log.warning("%s erased a user.", self.person.name)
        self.write({})


ROUTES: Routes = [(f"{CLASS}/learners/([^/]+)", LearnerHandler), ("api/users/([^/]+)", UserHandler)]
