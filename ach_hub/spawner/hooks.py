"""What an operator's hooks have set on a spawner, as part of the launch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..launch.model import Launch

LIMITS = {"mem_limit": "memory", "cpu_limit": "cpus", "pids_limit": "processes"}
# Of a spawner's settings, those that a tutorial or a class has too. All others apply by themselves.
SHARED_SETTINGS = frozenset({"image", *LIMITS})


def with_settings(launch: Launch, settings: Mapping[str, Any]) -> Launch:
    """Apply what a hook has set to a launch. It wins over the tutorial and the class."""
    limits = {limit: settings[name] for name, limit in LIMITS.items() if name in settings}
    launch = replace(launch, limits=replace(launch.limits, **limits))
    if (image := settings.get("image")) and image != launch.image:
        return replace(launch, image=image, pinned=None, architectures=())
    return launch
