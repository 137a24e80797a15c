"""Checks a config for what traitlets passes over in silence."""

import contextlib
import difflib
from collections.abc import Collection, Iterator
from typing import Any

from jupyterhub.app import JupyterHub
from traitlets import TraitError
from traitlets.config import Config, Configurable
from traitlets.config.loader import LazyConfigValue
from traitlets.utils.importstring import import_item

from ...backends.base import backend_named
from ...backends.findings import Finding, failure, ok, warning
from ...base.config import resolved
from ...classroom.classroom import Classroom
from ...hub.authenticator import WorkshopAuthenticator
from ...hub.proxy import HubProxy
from ...hub.sign_in import SignIn
from ...launch.backends import backend_names
from ...launch.reclaim import Reclaim

PLUGGABLE = ("authenticator_class", "spawner_class", "proxy_class")
ALWAYS_THERE: tuple[type[Configurable], ...] = (
    *(JupyterHub, HubProxy, Classroom, *Classroom.PARTS),
    SignIn,
    WorkshopAuthenticator,  # `up` uses it, though no config names it.
)


def check_settings(c: Config) -> Iterator[Finding]:
    found = [*_check_names(c), *_check_limits(c)]
    yield from found or [ok("Every setting is known.")]


def _check_names(c: Config) -> Iterator[Finding]:
    classes = [*ALWAYS_THERE]
    for name in backend_names():
        classes += backend_named(name).settings_classes()
    with contextlib.suppress(ImportError):  # It works beside any authenticator.
        classes.append(import_item("ltiauthenticator.lti13.auth.LTI13Authenticator"))
    for name in PLUGGABLE:
        trait = getattr(JupyterHub, name)
        try:
            classes.append(trait.validate(None, c.JupyterHub.get(name, trait.default_value)))
        except (TraitError, ImportError, AttributeError):
            yield failure(
                f"c.JupyterHub.{name} can't be loaded.", "Check its spelling, or install it."
            )
    # A section reaches every class that inherits from it.
    owners: dict[str, list[type[Configurable]]] = {}
    for each in classes:
        for section in each.section_names():
            owners.setdefault(section, []).append(each)
    for section, settings in c.items():
        if not isinstance(settings, Config):
            guess = _guess(section, owners)
            fix = f"Did you mean c.{guess}?" if guess else "Settings are like c.GpuPool.exclude."
            yield failure(f"c.{section} is not a section.", fix)
        elif not settings:
            continue
        elif section in owners:
            for name, value in settings.items():
                yield from _check_setting(section, name, value, owners[section], classes)
        elif guess := _guess(section, owners):
            yield failure(f"c.{section} is not known.", f"Did you mean c.{guess}?")
        else:
            yield warning(
                f"Nothing that ach-hub knows reads c.{section}.", "Check that it is needed."
            )


def _check_setting(
    section: str,
    name: str,
    value: object,
    owners: list[type[Configurable]],
    classes: list[type[Configurable]],
) -> Iterator[Finding]:
    traits = {k: v for each in owners for k, v in each.class_traits(config=True).items()}
    plain = value is not None and not isinstance(value, LazyConfigValue)
    if name in traits and plain and name not in PLUGGABLE:
        try:
            trait: Any = traits[name]
            trait.validate(None, value)
        except TraitError as error:
            yield failure(f"c.{section}.{name}: {error}", "Give it a value of that kind.")
        except Exception:
            return  # This one can be checked only on the object that owns it.
    if name in traits or isinstance(value, Config):
        return
    if isinstance(value, LazyConfigValue) and not value.to_dict():  # It was only read.
        return
    elsewhere = [each.__name__ for each in classes if name in each.class_traits(config=True)]
    if guess := f"{elsewhere[0]}.{name}" if elsewhere else None:
        fix = f"Did you mean c.{guess}?"
    elif guess := _guess(name, traits):
        fix = f"Did you mean c.{section}.{guess}?"
    else:
        fix = "Remove it: it does nothing."
    yield failure(f"c.{section}.{name} is not a setting.", fix)


def _check_limits(c: Config) -> Iterator[Finding]:
    for name in ("concurrent_spawn_limit", "active_server_limit"):
        if c.JupyterHub.get(name):
            yield warning(
                f"Those who queue for a GPU count against c.JupyterHub.{name}, and can keep out "
                "those who need none.",
                "Set it to 0, or above the size of the class.",
            )
    services = resolved(c.JupyterHub, "services", [])
    if "culler" in str(services) and c[Reclaim.__name__].get("idle_timeout") != 0:
        yield warning(
            "There is an idle culler beside ach-hub's, and Lab doesn't warn of it.",
            "Remove it, and set c.Reclaim.idle_timeout.",
        )


def _guess(name: str, names: Collection[str]) -> str | None:
    by_case = {each.lower(): each for each in names}
    return next(
        (by_case[m] for m in difflib.get_close_matches(name.lower(), by_case, 1, 0.8)), None
    )
