"""Adds our routes to a learner's server."""

import os
import threading
from typing import Any, ClassVar

from jupyter_server.extension.application import ExtensionApp
from tornado.ioloop import IOLoop

from ..base.nsight import TOOL_PATTERN, TOOLS
from . import api, events, pages
from .activity import Activity, ReadingIsNoActivity
from .exercises import api as exercises
from .exporters import Exporters
from .nsight import api as nsight
from .nsight.link import StreamerLink
from .nsight.proxy import StreamerProxy
from .packages.layer import Layer
from .profilers.clocks import keep_clocks_free
from .rendering.api import RenderedPage
from .session import Session
from .tabs import Tabs, TabSocket, tie_tabs_to_workspace


class AchExtension(ExtensionApp):
    name = "ach_hub"
    session: ClassVar[Session]
    layer: ClassVar[Layer]

    def initialize_settings(self) -> None:
        assert self.serverapp and self.serverapp.event_logger
        self.serverapp.event_logger.register_event_schema(events.SCHEMA)
        self.settings["ach_session"] = self.session
        self.settings["ach_layer"] = self.layer
        self.settings["ach_sheets"] = exercises.Sheets(self.session)
        self.serverapp.web_app.add_transform(ReadingIsNoActivity)
        self.serverapp.web_app.add_transform(pages.CompressedAssets)
        activity = self.settings["ach_activity"] = Activity(self.serverapp, self.session)
        IOLoop.current().spawn_callback(activity.follow)
        # To see whether Lab needs building takes a second, and a learner could not build it.
        self.serverapp.web_app.settings.setdefault("page_config_data", {})["buildCheck"] = False
        tie_tabs_to_workspace(self.serverapp)
        tabs = self.settings["ach_tabs"] = Tabs(activity.reason_for_stop)
        IOLoop.current().add_callback(tabs.save_before_stopping)
        self.settings["ach_streamers"] = {
            tool: StreamerLink(self.session.hub, tool) for tool in TOOLS
        }
        if os.environ.get("ACH_GPUS"):
            arguments = (self.session.hub.ask, self.log)
            threading.Thread(target=keep_clocks_free, args=arguments, daemon=True).start()

    def initialize_handlers(self) -> None:
        routes: list[Any] = [*ROUTES]
        if not os.environ.get("JUPYTERHUB_DEFAULT_URL"):
            routes.append(("/?", pages.Landing))
        self.handlers = routes


ROUTES = [
    ("ach/api/session", api.SessionInfo),
    ("ach/api/syllabi", api.Syllabi),
    ("ach/api/syllabus", api.SyllabusChoice),
    ("ach/api/place", api.Place),
    ("ach/api/page", RenderedPage),
    ("ach/api/sync", api.Sync),
    ("ach/api/update", api.UpdateReady),
    ("ach/api/open-file", api.OpenFile),
    ("ach/api/drafts", api.Drafts),
    ("ach/api/tab", TabSocket),
    ("ach/api/restore", api.Restore),
    ("ach/api/backups", api.Backups),
    ("ach/api/backups/([^/]+)", api.Recover),
    ("ach/api/packages", api.Packages),
    ("ach/api/packages/undo", api.PackagesUndo),
    ("ach/api/status", api.Status),
    ("ach/api/gpu-holders/([^/]+)", api.GpuHolder),
    ("ach/api/hand", api.Hand),
    ("ach/api/hand-ins", api.HandIn),
    ("ach/api/progress", api.Progress),
    ("ach/api/exercises", exercises.Exercises),
    ("ach/api/exercises/places", exercises.Places),
    ("ach/api/exercises/runs", exercises.Runs),
    ("ach/api/activity", api.Activity),
    ("ach/api/reports", nsight.Reports),
    ("ach/api/relay", nsight.Relay),
    (f"ach/api/streamers/({TOOL_PATTERN})", nsight.Streamer),
    ("api/nbconvert", Exporters),
    ("ach/open", pages.Landing),
    (r"ach/backups/([^/]+)\.zip", pages.Archive),
    (r"ach/work\.zip", pages.Archive),
    ("ach/slides/(.+)", pages.Slides),
    (f"(?:{TOOL_PATTERN})", pages.AddSlash),
    (f"({TOOL_PATTERN})/(.*)", StreamerProxy),
]
