"""Puts guests and launches from an LMS beside a hub's own authenticator, whichever that is.

JupyterHub has one authenticator. We subclass the operator's, so all its settings and hooks hold.
"""

from typing import Any

from jupyterhub.app import JupyterHub
from jupyterhub.auth import Authenticator
from jupyterhub.utils import maybe_future
from tornado import web
from traitlets import Bool, TraitError
from traitlets.config import Config, Configurable

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.state import State
from ..classes.logins import GUEST, is_guest
from ..classes.model import GROUP_PREFIX
from ..classes.store import ClassStore
from .authenticator import WorkshopAuthenticator

FROM_LMS = {"from_lms": True}  # the `auth_state` of someone whose last login was a launch
LMS_SECTION = "LTI13Authenticator"


class SignIn(Configurable):
    """Ways to log in beside the hub's own authenticator."""

    guests = Bool(
        False,
        help="""Whether people with no account may join a class by its link, with a name and a
        password of their choice. Their names end in `@guest`, so none is a real account's.""",
    ).tag(config=True)


def own_authenticator(c: Config) -> Any:
    """The operator's authenticator class, or None if it is wrong, which JupyterHub will explain."""
    trait = JupyterHub.authenticator_class
    try:
        found = trait.validate(None, c.JupyterHub.get("authenticator_class", trait.default_value))
    except (TraitError, ImportError, AttributeError):
        return None
    return found.__bases__[1] if issubclass(found, _Beside) else found


def set_up_sign_in(c: Config) -> None:
    if not (own := own_authenticator(c)):
        return
    is_ours = issubclass(own, WorkshopAuthenticator)
    has_guests = SignIn(config=c).guests and not is_ours
    has_lms = bool(c.get(LMS_SECTION, {}).get("issuer"))
    c.Classroom.own_logins = is_ours or has_guests
    c.Classroom.marks_guests = has_guests or is_ours and has_lms
    c.Classroom.only_guests = has_guests
    if has_lms:
        _check_lms(c, is_own=LMS_SECTION in own.section_names())
    if has_lms or not is_ours:
        names = {"__module__": own.__module__, "_has_guests": has_guests, "_has_lms": has_lms}
        c.JupyterHub.authenticator_class = type(own.__name__, (_Beside, own), names)


def _check_lms(c: Config, is_own: bool) -> None:
    try:
        from . import lms  # noqa: F401
    except ImportError:
        raise AchError("For launches from an LMS, run `pip install 'ach-hub[sign-in]'`.") from None
    # Its default is the e-mail address, which some platforms let their users choose.
    wanted = ("client_id", "authorize_url", "jwks_endpoint", *["username_key"] * (not is_own))
    if lacking := [name for name in wanted if not c[LMS_SECTION].get(name)]:
        raise AchError(f"Set c.{LMS_SECTION}.{lacking[0]} too. See docs/sign-in.md.")


class _Beside(Authenticator):
    _has_guests = _has_lms = False
    guests: Any = None  # The login page reads this.

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self._has_guests:
            # A class's link admits them. The rules for real accounts know nothing of guests.
            rules: dict[str, Any] = {
                "post_auth_hook": None,
                "username_pattern": "",
                "username_map": {},
            }
            self.guests = WorkshopAuthenticator(parent=self.parent, allow_all=True, **rules)
            self.guests.marks_guests = self.guests.only_guests = True
            self.auto_login = False  # It would pass the guests' form by.
        elif isinstance(self, WorkshopAuthenticator):
            self.marks_guests = self._has_lms

    def get_handlers(self, app: JupyterHub) -> list[Any]:
        handlers: list[Any] = super().get_handlers(app)
        if not self._has_lms:
            return handlers
        from . import lms

        return [*lms.handlers_beside(self), *handlers]

    async def get_authenticated_user(self, handler: Any, data: Any) -> dict[str, Any] | None:
        form = data if isinstance(data, dict) else {}
        if self.guests and (form.get("guest") or is_guest(str(form.get("username", "")))):
            guest = await self.guests.get_authenticated_user(handler, data)
            return guest and {**guest, "groups": None}
        if LMS_SECTION in self.section_names():
            return None  # It would take the login form's fields for the claims of a launch.
        model = await super().get_authenticated_user(handler, data)
        if model and self.guests:
            refuse_guests_name(model["name"])
        return model and await self._with_classes(model["name"], model)

    async def refresh_user(self, user: Any, handler: Any = None, **kwargs: Any) -> Any:
        if self._is_guest(user.name) or self._has_lms and await user.get_auth_state() == FROM_LMS:
            return True
        model = await maybe_future(super().refresh_user(user, handler, **kwargs))
        return await self._with_classes(user.name, model) if isinstance(model, dict) else model

    async def _with_classes(self, name: str, model: dict[str, Any]) -> dict[str, Any]:
        """With `manage_groups`, these groups replace all of the user's. Classes have theirs too."""
        if not self.manage_groups or model.get("groups") is None:
            return model
        classes = await in_thread(ClassStore(State(config=self.config)).memberships, name)
        ours = [class_.group for class_, member in classes.values() if not member.removed]
        theirs = [group for group in model["groups"] if not group.startswith(GROUP_PREFIX)]
        return {**model, "groups": theirs + ours}

    def _is_guest(self, name: str) -> bool:
        return bool(self.guests) and is_guest(name)

    def _in_charge_of(self, name: str) -> Any:
        return self.guests if self._is_guest(name) else super()

    def normalize_username(self, username: str) -> Any:
        return self._in_charge_of(username).normalize_username(username)

    def validate_username(self, username: str) -> Any:
        return self._in_charge_of(username).validate_username(username)

    def add_user(self, user: Any) -> Any:
        return self._in_charge_of(user.name).add_user(user)

    def delete_user(self, user: Any) -> Any:
        return self._in_charge_of(user.name).delete_user(user)

    def pre_spawn_start(self, user: Any, spawner: Any) -> Any:
        return self._in_charge_of(user.name).pre_spawn_start(user, spawner)

    def post_spawn_stop(self, user: Any, spawner: Any) -> Any:
        return self._in_charge_of(user.name).post_spawn_stop(user, spawner)


def refuse_guests_name(name: str) -> None:
    if is_guest(name):
        raise web.HTTPError(403, f"Names that end in {GUEST} are for guests. Ask the operator.")
