"""Launches from a learning management system, by LTI 1.3.

jupyterhub-ltiauthenticator checks a launch. We log its user in, and send them on to the service
with a signed note of their course and role.
"""

from typing import Any
from urllib.parse import urlencode

from jupyterhub.handlers import BaseHandler
from jupyterhub.utils import maybe_future, url_path_join
from ltiauthenticator.lti13.auth import LTI13Authenticator
from ltiauthenticator.lti13.error import ValidationError
from ltiauthenticator.lti13.handlers import LTI13CallbackHandler, LTI13LoginInitHandler
from tornado import web

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.state import State
from ..classes.lms import CLAIM, Arrival
from ..classes.logins import Logins
from .services import SERVICE
from .sign_in import FROM_LMS, refuse_guests_name


def handlers_beside(own: Any) -> list[Any]:
    """`own` is the hub's authenticator."""
    lms = LTI13Authenticator(parent=own.parent)
    if not isinstance(own, LTI13Authenticator):
        lms.allow_all = own.config.LTI13Authenticator.get("allow_all", True)
    given = {"lms": lms}
    return [
        (lms.login_url(""), _Login, given),
        (lms.callback_url(""), _Launch, given),
    ]


class _Handler(BaseHandler):
    """The library's handlers take their settings from `authenticator`."""

    def initialize(self, lms: LTI13Authenticator) -> None:
        self.lms = lms

    @property
    def authenticator(self) -> LTI13Authenticator:
        return self.lms

    async def refresh_auth(self, user: Any, force: bool = False) -> Any:
        return user


class _Login(_Handler, LTI13LoginInitHandler):
    pass


class _Launch(_Handler, LTI13CallbackHandler):
    async def post(self) -> None:
        own, state = self.settings["authenticator"], State(config=self.lms.config)
        try:
            claims = await in_thread(self.decode_and_validate_launch_request)  # It fetches keys.
            self._check_name(claims)
            model = await self.lms.get_authenticated_user(self, claims)
            if not (model and await maybe_future(own.check_blocked_users(model["name"], model))):
                raise AchError("This hub doesn't admit your account. Ask its operator.", status=403)
            arrival = Arrival.of(model["name"], claims)
        except ValidationError as error:
            raise web.HTTPError(400, "%s", f"The launch is not valid: {error}") from None
        except AchError as error:
            raise web.HTTPError(error.status, "%s", error.message) from None
        refuse_guests_name(arrival.user)
        login = await in_thread(Logins(state).find, arrival.user)
        if login and login.is_usable and (login.origin or login.self_made) and not own.guests:
            raise web.HTTPError(403, "A workshop's login has your name. Ask the hub's operator.")
        is_new = self.find_user(arrival.user) is None
        self.lms.manage_groups = self.lms.manage_roles = False  # A launch names neither.
        self.lms.enable_auth_state = own.enable_auth_state
        if not isinstance(own, LTI13Authenticator):
            model["auth_state"] = FROM_LMS
        user = await self.auth_to_user(model)
        if is_new:
            await maybe_future(own.add_user(user))
        self.set_login_cookie(user)
        query = {
            "launch_code": await in_thread(arrival.signed, state),
            "next": self.get_next_url(user),
        }
        self.redirect(f"{self._service_url()}?{urlencode(query)}", status=303)

    def _check_name(self, claims: dict[str, Any]) -> None:
        """The library would fall back on another claim, which gives one person two accounts."""
        key = self.lms.username_key or "sub"
        among = claims.get(f"{CLAIM}custom", {}) if key.startswith("custom_") else claims
        name = among.get(key.removeprefix("custom_"))
        if not (isinstance(name, str) and name.strip()) or name.startswith("$"):
            raise AchError(
                f"The LMS did not send your {key}. Its administrator must let it share that with "
                "this tool.",
                status=400,
            )

    def _service_url(self) -> str:
        service = self.services[SERVICE]
        return str((service.host or "") + url_path_join(service.prefix, "launch"))
