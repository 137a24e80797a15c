"""Serves the hub's copies of JupyterLab's assets. They are public, and never change."""

import gzip
import re
import zipfile
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

from ..base.background import in_thread
from ..base.errors import AchError
from ..server.lab_assets import TYPES
from .web import Handler, Routes

VERSION = re.compile(r"(v=[0-9a-f]{1,64})?")  # the query with which Lab asks for a file

# By copy: how often each file was asked for, and with which query it was first.
_asked: defaultdict[str, Counter[str]] = defaultdict(Counter)
_queries: dict[tuple[str, str], str] = {}


@lru_cache(maxsize=16)
def _archive(file: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(file)


@lru_cache(maxsize=1000)
def _compressed(file: Path, path: str) -> bytes:
    return gzip.compress(_archive(file).read(path), compresslevel=6, mtime=0)


class AssetHandler(Handler):
    async def get(self, name: str, path: str) -> None:
        file, kind = self.classroom.lab_assets.file(name), path.rpartition(".")[2]
        try:
            self.set_header("Content-Type", TYPES[kind])
            body = await in_thread(_compressed, file, path)
        except (FileNotFoundError, KeyError):
            raise AchError("The hub has no such file. Reload the page.", status=404) from None
        if "Sec-Purpose" not in self.request.headers and VERSION.fullmatch(self.request.query):
            _asked[name][path] += 1
            _queries.setdefault((name, path), self.request.query)
        self.set_header("Cache-Control", "public, max-age=31536000, immutable")
        if kind == "svg":  # Opened by itself, it could run scripts on the hub's origin.
            self.set_header("Content-Security-Policy", "sandbox")
        if "gzip" in self.request.headers.get("Accept-Encoding", ""):
            self.set_header("Content-Encoding", "gzip")
            self.write(body)
        else:
            self.write(await in_thread(gzip.decompress, body))

    def compute_etag(self) -> None:
        """No browser asks again."""


class UsualHandler(Handler):
    def get(self, name: str) -> None:
        """List what most pages of Lab have asked for, in order, for the waiting page to fetch."""
        counts = _asked.get(name, Counter())
        most = max(counts.values(), default=0)
        usual = (path for path, count in counts.items() if 2 * count >= most)
        self.write({"files": [f"{x}?{_queries[name, x]}".rstrip("?") for x in usual]})


ROUTES: Routes = [
    ("lab/([0-9a-f]{32})/usual", UsualHandler),
    ("lab/([0-9a-f]{32})/(.+)", AssetHandler),
]
