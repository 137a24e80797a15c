"""Where a launch from an LMS lands: a student in their class, and a teacher on its board."""

import re

from ...base.background import in_thread
from ...base.errors import AchError
from ...classes.codes import tidy_code
from ...classes.lms import Arrival
from ...classes.model import Class
from ...classroom import lms
from ..web import Routes
from .access import Forbidden
from .pages import PersonalPage


class Launch(PersonalPage):
    async def get(self) -> None:
        arrival, store = await self._arrival(), self.classroom.classes
        found = re.search(r"/join/([^/?#]+)", self.get_query_argument("next", ""))
        code = tidy_code(found[1]) if found else ""
        named = await in_thread(store.with_code, code) if code else None
        class_ = await lms.class_of(self.classroom, arrival)
        if not class_ and named and arrival.role == "owner" and self.person.owns(named):
            class_ = await lms.link(self.classroom, named, self.person, arrival)
        if class_ and not (code and named and named.name != class_.name):
            await self._enter(class_, arrival)
        elif named and self.person.runs(named):
            self.redirect(f"{self.prefix}classes/{named.name}")
        elif code and (class_ or arrival.role == "learner"):  # It is an ordinary class link.
            self.redirect(f"{self.prefix}join/{code}")
        elif arrival.role == "owner":
            classes = [x for x in await in_thread(store.all) if self.person.owns(x) and not x.ended]
            self.page(
                "launch.html", arrival=arrival, classes=classes, may_create=self.person.may_create
            )
        else:
            raise AchError(
                f"{arrival.course_title} has no class here yet. Its teacher must link one.",
                status=404,
            )

    async def post(self) -> None:
        arrival = await self._arrival()
        class_ = await self.owned_class(self.get_body_argument("class"))
        await self._enter(await lms.link(self.classroom, class_, self.person, arrival), arrival)

    async def _arrival(self) -> Arrival:
        self.require_in_person()
        signed = self.get_query_argument("launch_code", "")
        arrival = await in_thread(Arrival.read, self.classroom.state, signed)
        if arrival.user != self.person.name:  # Our cookie may be of this browser's last user.
            raise Forbidden("That launch was someone else's. Open the link in your course again.")
        return arrival

    async def _enter(self, class_: Class, arrival: Arrival) -> None:
        await lms.admit(self.classroom, class_, self.person, arrival)
        page = "/enter" if arrival.role == "learner" else ""
        self.redirect(f"{self.prefix}classes/{class_.name}{page}", status=303)


ROUTES: Routes = [("launch", Launch)]
