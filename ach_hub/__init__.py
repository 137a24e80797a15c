"""JupyterHub for GPU workshops."""

from typing import Any

__all__ = ["__version__", "configure"]
__version__ = "0.1.0.dev0"


def __getattr__(name: str) -> Any:
    # Imported late: learners' servers import this package, and have no hub-side libraries.
    if name == "configure":
        from .hub.config import configure

        return configure
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
