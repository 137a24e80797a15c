"""What all of the service's handlers share."""

import contextlib
from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import quote

from tornado import iostream, web

from ..base.errors import AchError, ExpectsAchErrors
from ..classroom.classroom import Classroom

Routes = list[tuple[str, type[web.RequestHandler]]]


class Handler(ExpectsAchErrors, web.RequestHandler):
    def initialize(self) -> None:
        self.classroom: Classroom = self.settings["classroom"]()

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")
        # Learners' servers may share this origin. Their pages get no hold on ours.
        self.set_header("Content-Security-Policy", "frame-ancestors 'none'")
        self.set_header("Cross-Origin-Opener-Policy", "noopener-allow-popups")

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else None
        if not isinstance(error, AchError):
            advice = " See the hub's log." * (status_code >= 500)
            error = AchError(f"{self._reason}.{advice}", status=status_code)
        self.set_status(error.status)
        self.clear_header("Content-Disposition")
        self.show_error(error)

    def show_error(self, error: AchError) -> None:
        self.finish({"message": error.message, "log": error.log})

    def offer_as(self, name: str, content_type: str) -> None:
        self.set_header("Content-Type", content_type)
        self.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name)}")

    async def stream(self, chunks: AsyncGenerator[bytes, None]) -> None:
        """A download that fails midway is cut off, so that it doesn't look whole."""
        async with contextlib.aclosing(chunks):
            self.write(await anext(chunks))
            try:
                async for chunk in chunks:
                    await self.flush()
                    self.write(chunk)
            except iostream.StreamClosedError:
                pass
            except Exception as error:
                expected = isinstance(error, AchError)
                self.classroom.log.error("A download failed: %s", error, exc_info=not expected)
                self.detach().close()
