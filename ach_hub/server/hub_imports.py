"""Imports JupyterHub's single-user server without the hub's database and pages.

The two share modules, so a server would load SQLAlchemy and Alembic, and never call them. That
is a fifth of its start and of its memory.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

# With the classes that are imported from each by name. A server has no instance of those.
UNUSED: dict[str, dict[str, type]] = {
    "sqlalchemy": {},
    "sqlalchemy.exc": {"SQLAlchemyError": Exception},
    "jupyterhub.orm": {},
    "jupyterhub.roles": {},
    "jupyterhub.handlers": {},
    "jupyterhub.handlers.pages": {"HealthCheckHandler": object},
}


class _Deferred(ModuleType):
    """Takes a module's place, and imports it if anything of it is used after all."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _withdraw()
        return getattr(importlib.import_module(self.__name__), name)


def import_single_user_server() -> None:
    """Whatever imports those modules afterwards gets the real ones."""
    for name, classes in UNUSED.items():
        module = _Deferred(name)
        vars(module).update({each: type(each, (base,), {}) for each, base in classes.items()})
        sys.modules.setdefault(name, module)
    try:
        importlib.import_module("jupyterhub.singleuser.extension")
    finally:
        _withdraw()


def _withdraw() -> None:
    for name in UNUSED:
        if isinstance(sys.modules.get(name), _Deferred):
            del sys.modules[name]
