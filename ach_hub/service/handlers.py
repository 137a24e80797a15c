"""The API for learners' servers. A token leads to one seat, and a request is about that seat."""

import contextlib
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jupyterhub.services.auth import HubAuth
from tornado import iostream, web

from ..background import in_thread
from ..catalog.model import Tutorial
from ..classroom import Classroom
from ..content import revisions
from ..content.mirror import Mirror
from ..errors import AchError
from ..launch import check_syllabus
from ..seats import Seat
from .metrics import SYNC_RESULTS

CHUNK_BYTES = 2**20
# How old the hub's knowledge of the remote may be, by what the server is doing.
MAX_AGES = {"start": math.inf, "look": 20, "sync": 0}
STALE = "The tutorial's repository can't be reached just now, so this is the hub's last good copy."


class SeatHandler(web.RequestHandler):
    seat: Seat

    async def prepare(self) -> None:
        self.classroom: Classroom = self.settings["classroom"]()
        token = self.request.headers.get("Authorization", "").removeprefix("Bearer ")
        seat = await in_thread(self.classroom.seats.with_token, token)
        if seat:
            self.settings["rate_limit"].count(seat.id)
        auth = HubAuth.instance()
        user = await auth.user_for_token(token, sync=False) if seat else None
        if not (seat and user and auth.check_scopes(auth.access_scopes, user)):
            raise AchError("This API is for learners' running servers.", status=403)
        self.seat = seat

    @property
    def mirror(self) -> Mirror:
        return self.classroom.catalog.by_name[self.seat.launch.repository].mirror

    async def tutorial(self, max_age: float = math.inf) -> Tutorial:
        catalog, launch = self.classroom.catalog, self.seat.launch
        if repository := catalog.by_name.get(launch.repository):
            await repository.refresh(max_age, catalog.fetch_patience)
        if tutorial := catalog.find(launch.repository, launch.folder):
            return tutorial
        raise AchError(
            f"The newest version of {launch.tutorial} is missing or broken. Your workspace is as "
            "it was. Tell your instructor.",
            status=409,
        )

    async def send_file(self, path: Path) -> None:
        self.set_header("Content-Type", "application/octet-stream")
        with (
            await in_thread(open, path, "rb") as file,
            contextlib.suppress(iostream.StreamClosedError),
        ):
            self.set_header("Content-Length", os.fstat(file.fileno()).st_size)
            while chunk := await in_thread(file.read, CHUNK_BYTES):
                self.write(chunk)
                await self.flush()

    def log_exception(self, kind: Any, error: Any, traceback: Any) -> None:
        if not isinstance(error, AchError):
            super().log_exception(kind, error, traceback)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else None
        if not isinstance(error, AchError):
            error = AchError(f"The hub failed: {self._reason}. See its log.", status=status_code)
        self.set_status(error.status)
        self.finish({"message": error.message, "log": error.log})


class SeatInfo(SeatHandler):
    async def get(self) -> None:
        launch = self.seat.launch
        leases = await in_thread(self.classroom.pool.held_by, self.seat.id)
        self.write(
            {
                "tutorial": launch.tutorial,
                "syllabus": launch.syllabus,
                "gpus": [{"uuid": lease.uuid, "name": lease.name} for lease in leases],
                "gpu_notice": launch.gpu_notice,
                "idle": self.classroom.reclaim.for_servers(),
                "streamers": await in_thread(self.classroom.streamers.tools, self.seat),
            }
        )


class Status(SeatHandler):
    def get(self) -> None:
        classroom = self.classroom
        self.write(classroom.watch.report(self.seat.id) | {"idle": classroom.reclaim.for_servers()})


class SyncResult(SeatHandler):
    def post(self, result: str) -> None:
        self.settings["syncs"][result] += 1
        self.write({})


class Content(SeatHandler):
    async def get(self, purpose: str) -> None:
        """The newest revision for this seat, and the tutorial as it stands there."""
        tutorial, launch = await self.tutorial(MAX_AGES[purpose]), self.seat.launch
        revision = await self.classroom.revision(launch, tutorial.commit)
        if purpose != "look":
            await in_thread(self.classroom.seats.offer, self.seat, revision.id)
        repository = self.classroom.catalog.by_name[launch.repository]
        stale = launch.stale if purpose == "start" else repository.is_stale
        shared = ("folder", "title", "lessons", "syllabi", "slides", "landing")
        self.write(
            {
                "revision": revision.id,
                "tree": revision.tree,
                "lacking": list(revision.lacking),
                "commit": revision.commit,
                "warnings": [STALE] * stale + revision.warnings,
                **{key: value for key, value in asdict(tutorial).items() if key in shared},
            }
        )


class Pack(SeatHandler):
    async def get(self, revision: str) -> None:
        if revision != self.seat.revision:
            raise AchError("That revision was not offered to you. Update again.", status=404)
        claimed = self.get_query_argument("have", "")
        have = claimed if revisions.was_packed(self.mirror, claimed) else None
        await self.send_file(await in_thread(revisions.pack, self.mirror, revision, have))


class Slides(SeatHandler):
    async def get(self, path: str) -> None:
        tutorial = await self.tutorial()
        if path not in tutorial.slides:
            raise AchError("The tutorial has no such slides. Update your workspace.", status=404)
        await self.send_file(
            await in_thread(revisions.whole_file, self.mirror, tutorial.commit, path)
        )


class SyllabusChoice(SeatHandler):
    async def put(self) -> None:
        tutorial = await self.tutorial()
        name = check_syllabus(tutorial, self.get_query_argument("name", None))
        choice = {"tutorial": tutorial.full_name, "syllabus": name}
        await in_thread(self.classroom.seats.remember_choice, self.seat.user, choice)
        self.write(choice)


class Health(web.RequestHandler):
    def get(self) -> None:
        self.write({"ok": True})


ROUTES: list[tuple[str, type[web.RequestHandler]]] = [
    ("", Health),
    ("api/seat", SeatInfo),
    ("api/status", Status),
    (f"api/syncs/({'|'.join(SYNC_RESULTS)})", SyncResult),
    ("api/content/(start|look|sync)", Content),
    ("api/packs/([0-9a-f]{40})", Pack),
    ("api/slides/(.+)", Slides),
    ("api/syllabus", SyllabusChoice),
]
