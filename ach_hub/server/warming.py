"""Does ahead, while Lab loads, what opening the first lesson would."""

import json
import posixpath
from pathlib import Path
from typing import Any

from jupyter_core.utils import ensure_async

from ..workspace.merge import is_notebook


def kernel_name(notebook: Path) -> str:
    return str(json.loads(notebook.read_bytes())["metadata"]["kernelspec"]["name"])


async def warm_up(server: Any, lesson: str) -> None:
    """Start a lesson's kernel ahead. Lab finds it by the lesson's path, and takes it over.

    It must be the first thing that the server does: two requests at once would get two kernels.
    """
    if not is_notebook(lesson):
        return
    try:
        await server.session_manager.create_session(
            path=lesson,
            name=posixpath.basename(lesson),
            type="notebook",
            kernel_name=kernel_name(Path(server.root_dir, lesson)),
        )
        await ensure_async(server.contents_manager.get(lesson))  # The first is slow.
    except Exception as error:  # The learner will meet the cause, where Lab can explain it.
        server.log.warning("No kernel was started ahead for %s: %r", lesson, error)
