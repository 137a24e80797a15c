"""The routes that a browser goes to."""

import posixpath
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from tornado import httputil, iostream, web

from ..base.background import in_thread
from ..base.errors import AchError, ExpectsAchErrors
from ..workspace.archive import zipped
from ..workspace.restore import backup_folder

ASSET = re.compile(r"/(static/lab|lab/extensions|lab/api/(settings|themes))(/|$)")

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)


def show_notice(handler: JupyterHandler, notice: AchError, reload: bool = False) -> None:
    """Answer with a short page that can stand in a Lab tab."""
    handler.set_status(notice.status)
    handler.set_header("Content-Security-Policy", "frame-ancestors 'self'")
    handler.set_header("Cache-Control", "no-store")
    if reload:
        handler.set_header("Retry-After", "1")
    handler.finish(_templates.get_template("notice.html").render(notice=notice, reload=reload))


class ShowsNotices(ExpectsAchErrors, JupyterHandler):
    """A handler that answers an `AchError` with a notice."""

    auth_resource = "ach"

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        if "exc_info" in kwargs and isinstance(error := kwargs["exc_info"][1], AchError):
            show_notice(self, error)
        else:
            super().write_error(status_code, **kwargs)


async def send_download(
    handler: JupyterHandler, name: str, chunks: Generator[bytes, None, None]
) -> None:
    # Only a PDF is shown in place: anything else could be a page with the learner's cookies.
    is_pdf = name.lower().endswith(".pdf")
    chunk = await in_thread(next, chunks, b"")
    handler.set_header("Content-Type", "application/pdf" if is_pdf else "application/octet-stream")
    disposition = "inline" if is_pdf else "attachment"
    handler.set_header("Content-Disposition", f"{disposition}; filename*=UTF-8''{quote(name)}")
    try:
        while chunk:
            handler.write(chunk)
            await handler.flush()
            chunk = await in_thread(next, chunks, b"")
    except (AchError, iostream.StreamClosedError):
        # A download that was cut short must not look whole.
        handler.detach().close()
    finally:
        chunks.close()


class CompressedAssets(web.GZipContentEncoding):
    """Compresses Lab's own files. A page's length, compressed, could betray the token in it."""

    def __init__(self, request: httputil.HTTPServerRequest) -> None:
        super().__init__(request)
        self._gzipping &= bool(ASSET.search(request.path))


class Landing(ShowsNotices):
    """Opens Lab on `?lesson=`, or where the learner was, or else on the syllabus.

    `?syllabus=` chooses one first.
    """

    @web.authenticated
    @authorized
    async def get(self) -> None:
        session = self.settings["ach_session"]
        if (name := self.get_query_argument("syllabus", None)) is not None:
            await in_thread(session.choose, name or None)
        asked = self.get_query_argument("lesson", "")
        if asked and all(asked != lesson["path"] for lesson in session.content["lessons"]):
            raise AchError(
                f"There is no lesson {asked[:200]!r}. It may have moved, or not be released yet. "
                "Open the link without its last part, from ?lesson, to see the syllabus.",
                status=404,
            )
        path = asked or session.place
        if not (path and await in_thread((session.workspace / path).is_file)):
            path = session.landing
        folder = posixpath.dirname(path).removesuffix("/syllabi")
        query = urlencode({"file-browser-path": f"/{folder}"}, quote_via=quote)
        self.redirect(f"{self.base_url}lab/tree/{quote(path)}?{query}")


class Slides(ShowsNotices):
    @web.authenticated
    @authorized
    async def get(self, path: str) -> None:
        chunks = self.settings["ach_session"].hub.download(f"slides/{quote(path, safe='')}")
        await send_download(self, posixpath.basename(path), chunks)


class Archive(ShowsNotices):
    @web.authenticated
    @authorized
    async def get(self, backup: str | None = None) -> None:
        session = self.settings["ach_session"]
        name, folder = session.content["folder"], session.workspace
        if backup:
            name, folder = f"{name}-backup", backup_folder(folder, backup)
        chunks = zipped(folder, name, home=None if backup else Path.home())
        await send_download(self, f"{name}.zip", chunks)


class AddSlash(JupyterHandler):
    """Redirects to the path with a slash, which a streamer's relative links need."""

    @web.authenticated
    def get(self) -> None:
        self.redirect(f"{self.request.path}/")
