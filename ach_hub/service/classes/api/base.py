"""What the handlers of the classes' API share: forms, rights, and finding learners."""

from typing import Any

from ....base.background import in_thread
from ....base.errors import AchError
from ....base.forms import F
from ....classes import forms
from ....classes.model import Class, Member
from ....classroom import board
from ..access import PersonHandler

CLASS = "api/classes/([^/]+)"


class Api(PersonHandler):
    def body(self, form: type[F]) -> F:
        return form.read(self.request.body)

    @property
    def ref(self) -> str | None:
        return forms.Source.read({"ref": self.get_query_argument("ref", "") or None}).ref

    def require_confirmation(self, name: str, warning: str, whose: str = "the class's") -> None:
        if self.body(forms.Confirmation).confirm != name:
            message = f"{warning} Confirm it with {whose} name, {name}."
            raise AchError(message, status=400)

    @property
    def tutorial(self) -> str | None:
        return self.get_query_argument("tutorial", "") or None

    async def reply_with(self, name: str, **more: Any) -> None:
        class_ = await in_thread(self.classroom.classes.get, name)
        class_ = class_.on_named(self.tutorial) if self.tutorial else class_
        self.write(await board.describe(self.classroom, class_, self.join_url(class_)) | more)


class ClassApi(Api):
    """A route under one class. It refuses any caller who is not on its staff."""

    class_: Class  # on the tutorial that the query names, or else on its first

    async def prepare(self) -> None:
        await super().prepare()
        self.class_ = await self.own_class(self.path_args[0])
        if self.tutorial:
            self.class_ = self.class_.on_named(self.tutorial)

    def require_owner(self) -> None:
        self.require_owner_of(self.class_)

    def require_one_tutorial(self) -> None:
        if self.class_.others and not self.tutorial:
            names = ", ".join(each.tutorial for each in self.class_.on_each())
            raise AchError(f"Say which of its tutorials you mean: {names}.", status=400)

    def of_tutorial(self, text: str) -> str:
        """Say in a line of the log which tutorial it is about, if there are several."""
        class_ = self.class_
        return f"{text} of {class_.tutorial_title or class_.folder}" if class_.others else text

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
        """The learners that the form names. None means everyone, even those yet to join."""
        return form.learners and [m.name for m in await self.members(form.learners, removed_too)]
