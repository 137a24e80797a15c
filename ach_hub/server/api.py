"""The JSON routes under ach/api."""

import json
import os
from dataclasses import asdict
from typing import Any, TypeVar

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from ..base.background import in_thread
from ..base.errors import AchError, ExpectsAchErrors
from ..workspace import restore
from ..workspace.journal import Change
from . import events
from .drafts import Draft, save_draft
from .gpu_memory.holders import free
from .session import Session

T = TypeVar("T")


class AchHandler(ExpectsAchErrors, APIHandler):
    auth_resource = "ach"
    # The panel asks by itself, which must not keep an abandoned server alive.
    counts_as_activity = False

    @property
    def session(self) -> Session:
        session: Session = self.settings["ach_session"]
        return session

    @property
    def is_visit(self) -> bool:
        is_owner = self.current_user.username == os.environ["JUPYTERHUB_USER"]
        return not is_owner or "X-Ach-Visit" in self.request.headers  # Help sends it.

    def update_api_activity(self) -> None:
        if self.counts_as_activity:
            super().update_api_activity()

    def reply(self, value: object) -> None:
        self.finish(json.dumps(value))

    def text(self, name: str) -> str:
        if (value := self.text_or_null(name)) is None:
            raise AchError(f'"{name}" must be text.', status=400)
        return value

    def text_or_null(self, name: str) -> str | None:
        body = self.get_json_body()
        if not isinstance(body, dict) or name not in body or not isinstance(body[name], str | None):
            raise AchError(f'Send a JSON object with "{name}" as text or null.', status=400)
        return body[name]

    def option(self, name: str, kind: type[T]) -> T | None:
        value = (self.get_json_body() or {}).get(name)
        if value is not None and not isinstance(value, kind):
            wanted = "text" if kind is str else "true or false"
            raise AchError(f'"{name}" must be {wanted}.', status=400)
        return value

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else None
        if isinstance(error, AchError):
            self.set_status(error.status)
            self.reply({"message": error.message, "log": error.log})
        else:
            super().write_error(status_code, **kwargs)


class SessionInfo(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(self.session.describe() | {"visiting": self.is_visit})


class Status(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        # However long answers are kept, the learner hears of a visitor at their next look.
        self.reply(await self.settings["ach_activity"].status(fresh=self.is_visit))


class GpuHolder(AchHandler):
    counts_as_activity = True

    @web.authenticated
    @authorized
    async def delete(self, holder: str) -> None:
        assert self.serverapp
        activity = self.settings["ach_activity"]
        await free(self.serverapp, (await activity.status())["gpus"], holder)
        self.reply(await activity.status(fresh=True))


class Hand(AchHandler):
    counts_as_activity = True

    @web.authenticated
    @authorized
    async def put(self) -> None:
        await in_thread(self.session.hub.ask, "PUT", "hand", self.get_json_body())
        self.reply(await self.settings["ach_activity"].status(fresh=True))


class HandIn(AchHandler):
    counts_as_activity = True

    @web.authenticated
    @authorized
    async def post(self) -> None:
        if self.is_visit:
            raise AchError("Only the learner can hand in their work.", status=403)
        receipt = await in_thread(self.session.hub.ask, "POST", "hand-ins", self.get_json_body())
        status = await self.settings["ach_activity"].status(fresh=True)
        self.reply({"receipt": receipt, "status": status})


class Progress(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.reply(await self.settings["ach_activity"].report_progress(self.get_json_body()))


class Activity(AchHandler):
    """Says that someone is at work where Jupyter can't see it: reading, or in Nsight."""

    counts_as_activity = True

    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.reply({})


class Syllabi(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(self.session.content["syllabi"])


class SyllabusChoice(AchHandler):
    @web.authenticated
    @authorized
    async def put(self) -> None:
        await in_thread(self.session.choose, self.text_or_null("name"))
        self.reply(self.session.describe())


class Place(AchHandler):
    @web.authenticated
    @authorized
    async def put(self) -> None:
        await in_thread(self.session.mark_place, self.text("path"))
        self.reply({})


class Sync(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        changes = await in_thread(self.session.update)
        commit, warnings = self.session.content["commit"], self.session.content["warnings"]
        events.announce_update(self.event_logger, commit)
        self.reply({"commit": commit, "warnings": warnings, **_report(changes)})


class UpdateReady(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply({"ready": await in_thread(self.session.is_behind)})


class OpenFile(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        path, since, text = self.text("path"), self.text("since"), self.text_or_null("text")
        unsaved = None if text is None else text.encode(errors="replace")
        place = await in_thread(
            restore.follow_open_file, self.session.workspace, path, since, unsaved
        )
        self.reply({"path": place})


class Drafts(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        draft = Draft.from_json(self.get_json_body())
        self.reply(await save_draft(self.contents_manager, draft))


class Restore(AchHandler):
    @web.authenticated
    @authorized
    async def post(self) -> None:
        changes = await in_thread(
            restore.restore, self.session.workspace, self.text_or_null("path")
        )
        self.reply(_report(changes))


class Backups(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(
            [asdict(each) for each in await in_thread(restore.backups, self.session.workspace)]
        )


class Recover(AchHandler):
    @web.authenticated
    @authorized
    async def post(self, backup: str) -> None:
        self.reply(_report(await in_thread(restore.recover, self.session.workspace, backup)))


class Packages(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(await in_thread(self.settings["ach_layer"].describe))

    @web.authenticated
    @authorized
    async def delete(self) -> None:
        await in_thread(self.settings["ach_layer"].reset)
        self.reply(await in_thread(self.settings["ach_layer"].describe))


class PackagesUndo(AchHandler):
    """Brings back the packages that the last reset set aside."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        await in_thread(self.settings["ach_layer"].undo)
        self.reply(await in_thread(self.settings["ach_layer"].describe))

    @web.authenticated
    @authorized
    async def delete(self) -> None:
        await in_thread(self.settings["ach_layer"].forget_reset)
        self.reply(await in_thread(self.settings["ach_layer"].describe))


def _report(changes: list[Change]) -> dict[str, Any]:
    return {"changes": [asdict(change) | {"description": change.describe()} for change in changes]}
