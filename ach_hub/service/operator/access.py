"""Lets only admins reach the operator's page and its API."""

from ...classes.settings import ADMIN
from ..classes.access import Forbidden, PersonHandler


class OperatorHandler(PersonHandler):
    async def prepare(self) -> None:
        await super().prepare()
        # A page sends someone who is not logged in to the login, and has no `person`.
        if hasattr(self, "person") and ADMIN not in self.person.scopes:
            raise Forbidden("This is for the hub's admins. Log in as one, or ask the operator.")
