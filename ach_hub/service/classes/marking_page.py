"""The page on which staff read one hand-in after another, and mark it."""

from ..web import Routes
from .pages import PersonalPage

# The hand-in's frame inherits this, beside its own stricter one, and can be led to no address.
POLICY = "frame-ancestors 'none'; frame-src 'none'; object-src 'none'; base-uri 'none'"


class MarkingPage(PersonalPage):
    async def get(self, name: str) -> None:
        class_ = await self.own_class(name)
        self.set_header("Content-Security-Policy", POLICY)
        self.page("marking.html", class_=class_)


ROUTES: Routes = [("classes/([^/]+)/marking", MarkingPage)]
