"""Routes for the repositories that instructors paste."""

import asyncio

from ....base.background import in_thread
from ....base.names import PASTED
from ....catalog.pasted import Pasted
from ....classes import forms
from ....classroom import board, pasting
from ...web import Routes
from .base import Api

PATIENCE = 1  # A small repository is ready within the request.


class RepositoryApi(Api):
    async def reply_with_look(self, pasted: Pasted) -> None:
        look = pasting.look_at(self.classroom, pasted)
        if look.task:
            await asyncio.wait([look.task], timeout=PATIENCE)
        about = await in_thread(pasting.describe_look, self.classroom, pasted.name, look)
        found = look.tutorials if about["state"] == "ready" else []
        tutorials = [await board.describe_offered(self.classroom, each) for each in found]
        self.write(about | {"tutorials": tutorials})


class RepositoriesHandler(RepositoryApi):
    async def get(self) -> None:
        self.require_creator()
        own = await in_thread(self.classroom.catalog.pasted.of, self.person.key)
        described = [await in_thread(pasting.describe, self.classroom, each.name) for each in own]
        self.write({"repositories": described})

    async def post(self) -> None:
        self.require_creator()
        pasted = await pasting.paste(self.classroom, self.person, self.body(forms.Paste))
        self.set_status(202)
        await self.reply_with_look(pasted)


class RepositoryHandler(RepositoryApi):
    async def get(self, name: str) -> None:
        await self.reply_with_look(await pasting.find(self.classroom, self.person, name))

    async def patch(self, name: str) -> None:
        pasted = await pasting.find(self.classroom, self.person, name, shared=True)
        await pasting.renew_access(self.classroom, self.person, pasted, self.body(forms.NewAccess))
        self.write(await in_thread(pasting.describe, self.classroom, name))


ROUTES: Routes = [
    ("api/repositories", RepositoriesHandler),
    (f"api/repositories/({PASTED})", RepositoryHandler),
]
