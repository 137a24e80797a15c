"""Lists nbconvert's formats without loading it, which takes a second and 30 MB of each server.

Lab asks for the list whenever it opens, to fill a menu that few learners use.
"""

import json
from importlib import metadata

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

TYPES = {
    **dict.fromkeys(("html", "slides", "qtpdf", "qtpng", "webhtml", "webpdf"), "text/html"),
    "asciidoc": "text/asciidoc",
    "latex": "text/latex",
    "markdown": "text/markdown",
    "notebook": "application/json",
    "pdf": "application/pdf",
    "python": "text/x-python",
    "rst": "text/x-rst",
}


class Exporters(APIHandler):
    auth_resource = "nbconvert"

    @web.authenticated
    @authorized
    def get(self) -> None:
        names = sorted(metadata.entry_points(group="nbconvert.exporters").names)
        self.finish(json.dumps({name: {"output_mimetype": TYPES.get(name, "")} for name in names}))
