"""Leaves out the server extension for language servers, unless Lab has one that uses it.

JupyterLab always installs it, and at every start it searches the machine for language servers.
"""

from pathlib import Path

from jupyter_core.paths import jupyter_path

EXTENSION, FRONT_END = "jupyter_lsp", "@jupyter-lsp/jupyterlab-lsp"


def unused_extensions() -> list[str]:
    is_used = any(Path(folder, FRONT_END).is_dir() for folder in jupyter_path("labextensions"))
    return [] if is_used else [EXTENSION]
