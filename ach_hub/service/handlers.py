"""The API for learners' servers. A token leads to one seat, and a request is about that seat."""

import contextlib
import math
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jupyterhub.services.auth import HubOAuth
from tornado import iostream, web

from ..base import clock
from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..classes.edition import Edition
from ..classes.holds import Holds
from ..classroom import editions
from ..content import revisions
from ..content.mirror import Mirror
from ..launch.model import check_syllabus
from ..launch.runtime import compressed_runtime
from ..launch.seats import Seat
from .classes import visits
from .metrics import SYNC_RESULTS
from .web import Handler, Routes

CHUNK_BYTES = 2**20
# How old the hub's knowledge of the remote may be, by what the server is doing.
MAX_AGES = {"start": math.inf, "look": 20, "sync": 0}
STALE = "The tutorial's repository can't be reached just now, so this is the hub's last good copy."

_compressing: SharedWork[bytes] = SharedWork()


class SeatHandler(Handler):
    seat: Seat

    async def prepare(self) -> None:
        token = self.request.headers.get("Authorization", "").removeprefix("Bearer ")
        seat = await in_thread(self.classroom.seats.with_token, token)
        if seat:
            self.settings["seat_limit"].count(seat.id)
        auth = HubOAuth.instance()
        user = await auth.user_for_token(token, sync=False) if seat else None
        if not (seat and user and auth.check_scopes(auth.access_scopes, user)):
            raise AchError("This API is for learners' running servers.", status=403)
        self.seat = seat

    @property
    def mirror(self) -> Mirror:
        return self.classroom.catalog.repository(self.seat.launch.repository).mirror

    async def offered(self, max_age: float = math.inf) -> Edition | Holds:
        """The content for this seat: what its class has published, or else the newest.

        Either lacks what any class holds from the seat's user. A run has holds of its own.
        """
        if edition := await editions.for_seat(self.classroom, self.seat):
            return edition
        catalog, launch = self.classroom.catalog, self.seat.launch
        if launch.run:
            return await editions.for_run(self.classroom, launch)
        if repository := catalog.by_name.get(launch.repository):
            await repository.refresh(max_age, catalog.fetch_patience)
            if repository.contents is None:  # No age is too old for a start, but it needs a copy.
                await repository.refresh(0, catalog.fetch_patience)
        if tutorial := catalog.find(launch.repository, launch.folder):
            return await editions.holds_on(self.classroom, self.seat.user, tutorial)
        raise AchError(
            f"The newest version of {launch.tutorial} is missing or broken. Your workspace is as "
            "it was. Tell your instructor.",
            status=409,
        )

    async def tell_class(self, **fields: Any) -> None:
        if name := self.seat.launch.class_name:
            await in_thread(self.classroom.classes.set_members, name, [self.seat.user], **fields)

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


class SeatInfoHandler(SeatHandler):
    async def get(self) -> None:
        # A server asks this before it serves, so no visitor of its last seat gets into this one.
        await visits.end_lapsed(self.classroom, self.seat.user)
        launch, edition = self.seat.launch, await editions.for_seat(self.classroom, self.seat)
        leases = await in_thread(self.classroom.pool.held_by, self.seat.id)
        known = self.classroom.host.picks_devices
        self.write(
            {
                "tutorial": launch.tutorial,
                "syllabus": launch.syllabus,
                "class": launch.class_name or None,
                "validation": bool(launch.run),
                "shared": [*launch.shares.data],
                "prepared": bool(edition and edition.class_.is_yet_to_begin(clock.now())),
                "first_kernel_ahead": self.classroom.host.first_kernel_ahead,
                "gpus": [{"uuid": x.uuid if known else None, "name": x.name} for x in leases],
                "gpu_notice": launch.gpu_notice,
                "gpu_limits": await self.classroom.gpu_memory.limits(self.seat.id)
                if leases
                else [],
                "idle": self.classroom.reclaim.for_servers(),
                "streamers": await in_thread(self.classroom.streamers.tools, self.seat),
            }
        )


class GpuLimitsHandler(SeatHandler):
    async def get(self) -> None:
        self.write({"limits": await self.classroom.gpu_memory.limits(self.seat.id)})


class SyncResultHandler(SeatHandler):
    async def post(self, result: str) -> None:
        self.settings["syncs"][result] += 1
        commit = self.get_query_argument("commit", "")
        if result != "failed" and re.fullmatch(r"[0-9a-f]{40}", commit):
            await self.tell_class(has_commit=commit)
        self.write({})


class ContentHandler(SeatHandler):
    async def get(self, purpose: str) -> None:
        """The revision for this seat, and the tutorial as it stands there."""
        if purpose == "start" and (edition := await editions.for_seat(self.classroom, self.seat)):
            await self.settings["deadlines"].wait_for(edition.class_, edition.member)
        offer, launch = await self.offered(MAX_AGES[purpose]), self.seat.launch
        edition, holds = offer if isinstance(offer, Edition) else None, _holds_of(offer)
        revision = await editions.revision(self.classroom, tutorial := offer.tutorial, offer)
        if purpose != "look":
            await in_thread(self.classroom.seats.offer, self.seat, revision.id)
        repository = self.classroom.catalog.repository(launch.repository)
        stale = launch.stale if purpose == "start" or edition else repository.is_stale
        shared = ("folder", "root", "title", "lessons", "syllabi", "slides", "landing")
        content = {
            "revision": revision.id,
            "tree": revision.tree,
            "lacking": list(revision.lacking),
            "commit": revision.commit,
            "warnings": [STALE] * stale + revision.warnings,
            "held": [
                x.path for x in holds.original.lessons if holds.is_held(x) and not holds.hides(x)
            ],
            **{key: value for key, value in asdict(tutorial).items() if key in shared},
        }
        content |= await self.classroom.data_sets.for_server(tutorial)
        if edition:
            content |= {"edition": edition.stamp, "taught": edition.syllabus}
        self.write(content)


class PackHandler(SeatHandler):
    async def get(self, revision: str) -> None:
        if revision != self.seat.revision:
            raise AchError("That revision was not offered to you. Update again.", status=404)
        claimed = self.get_query_argument("have", "")
        have = claimed if revisions.was_packed(self.mirror, claimed) else None
        await self.send_file(await in_thread(revisions.pack, self.mirror, revision, have))


class RuntimeHandler(SeatHandler):
    async def get(self) -> None:
        self.set_header("Content-Type", "application/gzip")
        self.write(await _compressing.join(None, lambda: in_thread(compressed_runtime)))


class DataHandler(SeatHandler):
    async def get(self, key: str) -> None:
        """A data set as a tar file, for a server on a machine that has no copy."""
        data_sets = self.classroom.data_sets
        copies = await in_thread(data_sets.available, self.seat.launch)
        if all(each["key"] != key for each in copies.values()):
            raise AchError("Your course has no such data. Start your server again.", status=404)
        self.set_header("Content-Type", "application/x-tar")
        with (
            self.settings["downloads"].hold(self.seat.id),
            contextlib.closing(data_sets.store.as_tar(key, key)) as chunks,
            contextlib.suppress(iostream.StreamClosedError),
        ):
            while chunk := await in_thread(next, chunks, b""):
                self.write(chunk)
                await self.flush()


class SlidesHandler(SeatHandler):
    async def get(self, path: str) -> None:
        holds = _holds_of(await self.offered())
        tutorial = holds.original
        if path not in tutorial.slides:
            raise AchError("The tutorial has no such slides. Update your workspace.", status=404)
        if any(path in hold.unreleased_files for hold in holds.holds):
            raise AchError("Not released yet. These slides come with their lesson.", status=403)
        if class_ := holds.holder(path):
            raise AchError(
                f"Not released yet. These slides are solutions, and the class {class_.name} holds "
                "them until its instructor has released every lesson.",
                status=403,
            )
        await self.send_file(
            await in_thread(revisions.whole_file, self.mirror, tutorial.commit, path)
        )


class SyllabusChoiceHandler(SeatHandler):
    async def put(self) -> None:
        tutorial = (await self.offered()).tutorial
        name = check_syllabus(tutorial, self.get_query_argument("name", None))
        choice = {"tutorial": tutorial.full_name, "syllabus": name}
        if not self.seat.launch.class_name:
            await in_thread(self.classroom.seats.remember_choice, self.seat.user, choice)
        self.write(choice)


class HealthHandler(web.RequestHandler):
    def get(self) -> None:
        if "text/html" in self.request.headers.get("Accept", ""):
            self.redirect("classes")
        else:
            self.write({"ok": True})


def _holds_of(offer: Edition | Holds) -> Holds:
    return offer.holds if isinstance(offer, Edition) else offer


ROUTES: Routes = [
    ("", HealthHandler),
    ("api/seat", SeatInfoHandler),
    ("api/gpu-limits", GpuLimitsHandler),
    (f"api/syncs/({'|'.join(SYNC_RESULTS)})", SyncResultHandler),
    ("api/content/(start|look|sync)", ContentHandler),
    ("api/packs/([0-9a-f]{40})", PackHandler),
    ("api/runtime", RuntimeHandler),
    ("api/data/([0-9a-z-]+)", DataHandler),
    ("api/slides/(.+)", SlidesHandler),
    ("api/syllabus", SyllabusChoiceHandler),
]
