"""The operator's page, which does its work through the API."""

from ..classes.pages import PersonalPage
from ..web import Routes
from .access import OperatorHandler


class OperatorPage(PersonalPage, OperatorHandler):
    def get(self) -> None:
        self.page("operator.html")


ROUTES: Routes = [("operator/?", OperatorPage)]
