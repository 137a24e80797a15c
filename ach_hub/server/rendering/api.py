"""The route by which Lab has a page rendered."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from ...base.background import in_thread
from ...base.errors import AchError
from ...workspace.store import is_ordinary_path
from ..api import AchHandler


class RenderedPage(AchHandler):
    """Lab sends the text, so that a page follows what is being typed into it."""

    @web.authenticated
    @authorized
    async def post(self) -> None:
        self.reply({"html": await in_thread(self._render, self.text("path"), self.text("text"))})

    def _render(self, path: str, text: str) -> str:
        # Most tutorials have no page, and their servers shouldn't wait for these to load.
        from .directives import Page
        from .markdown import render_markdown
        from .rst import render_rst

        if not is_ordinary_path(path):
            raise AchError(f"{path[:200]!r} is no file of your workspace.", status=400)
        render = render_rst if path.lower().endswith(".rst") else render_markdown
        titles = {lesson["path"]: lesson["title"] for lesson in self.session.content["lessons"]}
        try:
            return render(Page(self.session.workspace, path, titles), text.removeprefix("\ufeff"))
        except (RecursionError, OSError, ValueError) as error:
            message = "This page can't be rendered. Press Edit to read it."
            raise AchError(message, status=400, log=repr(error)) from None
