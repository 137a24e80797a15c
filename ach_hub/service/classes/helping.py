"""The Help page: a learner's JupyterLab in a sandboxed frame."""

from urllib.parse import quote

from ...background import in_thread
from ..web import Routes
from . import visits
from .pages import PersonalPage
from .tunnel import SANDBOX


class Help(PersonalPage):
    async def get(self, name: str, learner: str) -> None:
        classroom, class_ = self.classroom, await self.own_class(name)
        seat = (await in_thread(classroom.seats.of_class, class_.name)).get(learner)
        tunnel = visits.enter(seat, self.person.name, self.hub_auth.get_token(self))
        # In a layout of its own, so that the learner's tabs stay as they are.
        lab = f"{tunnel.root}lab/workspaces/help-{tunnel.seat.id}"
        if edition := await classroom.edition_for(tunnel.seat):
            for lesson in edition.original.lessons:
                if class_.key(lesson.path) == edition.member.lesson:
                    lab += f"/tree/{quote(lesson.path)}"
        self.set_header("Content-Security-Policy", "frame-ancestors 'none'; frame-src 'self'")
        self.page(
            "help.html", class_=class_, learner=learner, root=tunnel.root, lab=lab, sandbox=SANDBOX
        )


ROUTES: Routes = [("classes/([^/]+)/help/([^/]+)", Help)]
