"""The routes that a browser goes to."""

import posixpath
from collections.abc import Generator
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from tornado import iostream, web

from ..base.background import in_thread
from ..base.errors import AchError
from ..workspace.archive import zipped
from ..workspace.restore import backup_folder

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


async def send_download(
    handler: JupyterHandler, name: str, chunks: Generator[bytes, None, None]
) -> None:
    # Only a PDF is shown in place: anything else could be a page with the learner's cookies.
    is_pdf = name.lower().endswith(".pdf")
    try:
        chunk = await in_thread(next, chunks, b"")
    except AchError as error:
        show_notice(handler, error)
        return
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


class Landing(JupyterHandler):
    """Opens Lab where the learner was, or else on the syllabus. `?syllabus=` chooses one first."""

    auth_resource = "ach"

    @web.authenticated
    @authorized
    async def get(self) -> None:
        session = self.settings["ach_session"]
        if (name := self.get_query_argument("syllabus", None)) is not None:
            try:
                await in_thread(session.choose, name or None)
            except AchError as error:
                show_notice(self, error)
                return
        path = session.place
        if not (path and await in_thread((session.workspace / path).is_file)):
            path = session.landing
        folder = posixpath.dirname(path).removesuffix("/syllabi")
        query = urlencode({"file-browser-path": f"/{folder}"}, quote_via=quote)
        self.redirect(f"{self.base_url}lab/tree/{quote(path)}?{query}")


class Slides(JupyterHandler):
    auth_resource = "ach"

    @web.authenticated
    @authorized
    async def get(self, path: str) -> None:
        chunks = self.settings["ach_session"].hub.download(f"slides/{quote(path, safe='')}")
        await send_download(self, posixpath.basename(path), chunks)


class Archive(JupyterHandler):
    auth_resource = "ach"

    @web.authenticated
    @authorized
    async def get(self, backup: str | None = None) -> None:
        session = self.settings["ach_session"]
        name = session.content["folder"] + ("-backup" if backup else "")
        try:
            folder = backup_folder(session.workspace, backup) if backup else session.workspace
        except AchError as error:
            show_notice(self, error)
        else:
            home = None if backup else Path.home()
            await send_download(self, f"{name}.zip", zipped(folder, name, home))


class AddSlash(JupyterHandler):
    """Redirects to the path with a slash, which a streamer's relative links need."""

    @web.authenticated
    def get(self) -> None:
        self.redirect(f"{self.request.path}/")
