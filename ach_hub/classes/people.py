"""Who is asking, and what JupyterHub's scopes let them do."""

from dataclasses import dataclass

from .model import Class
from .settings import ADMIN, CREATE, RUN


@dataclass(frozen=True)
class Person:
    """A caller of the API. Only scopes give rights: an admin's server's token says "admin" too."""

    name: str
    scopes: frozenset[str] = frozenset()
    is_user: bool = True
    groups: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """What tells them from a service of the same name."""
        return f"{'user' if self.is_user else 'service'} {self.name}"

    @property
    def may_create(self) -> bool:
        return bool({ADMIN, CREATE} & self.scopes)

    @property
    def is_in_person(self) -> bool:
        """Whether the caller is the user, and not code in a server that others may visit."""
        return self.is_user and bool({RUN, f"{RUN}!user={self.name}"} & self.scopes)

    def runs(self, class_: Class) -> bool:
        return self.owns(class_) or (self.is_in_person and self.name in class_.assistants)

    def owns(self, class_: Class) -> bool:
        granted = {ADMIN, RUN, f"{RUN}!group={class_.group}"} & self.scopes
        return bool(granted) or (self.is_in_person and self.name in class_.instructors)


CONFIG = Person("the operator's config", frozenset([ADMIN]), is_user=False)
