"""Adds our routes to a learner's server."""

import os
from typing import Any, ClassVar

from jupyter_server.extension.application import ExtensionApp

from . import api, events, pages
from .session import Session
from .streamers import StreamerLink, StreamerProxy


class AchExtension(ExtensionApp):
    name = "ach_hub"
    session: ClassVar[Session]

    def initialize_settings(self) -> None:
        assert self.serverapp and self.serverapp.event_logger
        self.serverapp.event_logger.register_event_schema(events.SCHEMA)
        self.settings["ach_session"] = self.session
        self.settings["ach_streamers"] = {
            tool: StreamerLink(self.session.hub, tool) for tool in ("nsys", "ncu")
        }

    def initialize_handlers(self) -> None:
        routes: list[Any] = [*ROUTES]
        if not os.environ.get("JUPYTERHUB_DEFAULT_URL"):
            routes.append(("/?", pages.Landing))
        self.handlers = routes


ROUTES = [
    ("ach/api/session", api.SessionInfo),
    ("ach/api/syllabi", api.Syllabi),
    ("ach/api/syllabus", api.SyllabusChoice),
    ("ach/api/sync", api.Sync),
    ("ach/api/update", api.UpdateReady),
    ("ach/api/open-file", api.OpenFile),
    ("ach/api/restore", api.Restore),
    ("ach/api/backups", api.Backups),
    ("ach/api/backups/([^/]+)", api.Recover),
    (r"ach/backups/([^/]+)\.zip", pages.Archive),
    (r"ach/work\.zip", pages.Archive),
    ("ach/slides/(.+)", pages.Slides),
    ("(?:nsys|ncu)", pages.AddSlash),
    ("(nsys|ncu)/(.*)", StreamerProxy),
]
