"""Saves drafts: the text of documents that had unsaved changes when a tab lost its server."""

import asyncio
import contextlib
import json
import posixpath
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jupyter_server.utils import ensure_async
from tornado import web

from ..base.errors import AchError
from ..workspace.disk import copy_names
from ..workspace.merge import is_notebook

_saving = asyncio.Lock()  # Two tabs may have drafts of one file.


@dataclass(frozen=True)
class Draft:
    path: str
    text: str
    last_modified: datetime  # of the file, when the tab last read or saved it

    @classmethod
    def from_json(cls, data: Any) -> "Draft":
        with contextlib.suppress(KeyError, TypeError, ValueError):
            path, text, modified = (data[key] for key in ("path", "text", "last_modified"))
            if isinstance(path, str) and isinstance(text, str):
                return cls(path, text, datetime.fromisoformat(str(modified).replace("Z", "+00:00")))
        raise AchError('Send "path", "text" and "last_modified", all as text.', status=400)


async def save_draft(contents: Any, draft: Draft) -> dict[str, str]:
    """Save a draft through Jupyter's contents manager, and return its path and time.

    If the file has changed since the tab read it, both are kept: the draft goes beside it.
    """
    async with _saving:
        model, path = _model(draft), draft.path
        found = await _read(contents, path)
        if found is None and not await ensure_async(contents.dir_exists(posixpath.dirname(path))):
            path = posixpath.basename(path)  # Its folder has been moved or deleted.
            found = await _read(contents, path)
        if found and (path, found["last_modified"]) != (draft.path, draft.last_modified):
            if _is_same(found, model):
                return _place(found)
            for path in copy_names(found["path"], "unsaved"):
                if (beside := await _read(contents, path)) is None or _is_same(beside, model):
                    break
        elif found and model["type"] == "file" and "\r\n" in found["content"]:
            model["content"] = draft.text.replace("\n", "\r\n")  # Lab's editor took them out.
        return _place(await ensure_async(contents.save(model, path)))


def _place(model: dict[str, Any]) -> dict[str, str]:
    return {"path": model["path"], "last_modified": model["last_modified"].isoformat()}


def _model(draft: Draft) -> dict[str, Any]:
    """Make a draft's contents model. A notebook that was open as text may not be JSON."""
    with contextlib.suppress(ValueError):
        notebook = json.loads(draft.text) if is_notebook(draft.path) else None
        if isinstance(notebook, dict) and "cells" in notebook:
            return {"type": "notebook", "format": "json", "content": notebook}
    return {"type": "file", "format": "text", "content": draft.text}


async def _read(contents: Any, path: str) -> dict[str, Any] | None:
    if not await ensure_async(contents.exists(path)):
        return None
    try:
        return dict(await ensure_async(contents.get(path)))
    except web.HTTPError:  # such as a notebook that is damaged
        return {**await ensure_async(contents.get(path, content=False)), "content": ""}


def _is_same(found: dict[str, Any], model: dict[str, Any]) -> bool:
    """Whether a draft equals the saved file. Notebooks are compared by what was typed."""
    if (found["type"], model["type"]) == ("notebook", "notebook") and found["content"]:
        return _sources(found["content"]) == _sources(model["content"])
    return str(found["content"]).replace("\r\n", "\n") == model["content"]


def _sources(notebook: dict[str, Any]) -> list[str]:
    return ["".join(cell.get("source", "")) for cell in notebook["cells"]]
