"""Checks what tutorials need against what their servers get, other than GPUs."""

import asyncio
import contextlib
from collections.abc import Iterator

from traitlets import TraitError
from traitlets.config import Config

from ...base.messages import gib
from ...classroom.classroom import Classroom
from ...classroom.launches import OTHER_IMAGE
from ...launch.model import wrong_architecture
from ..findings import Finding, failure, warning
from .host import DockerHost


def check_needs(classroom: Classroom, host: DockerHost) -> Iterator[Finding]:
    machine, memory_limit = asyncio.run(host.architectures()), _memory_limit(classroom.config)
    for tutorial in classroom.as_started(classroom.catalog.tutorials()):
        if reason := wrong_architecture(tutorial, machine):
            yield failure(f"{tutorial.name} {reason}.", OTHER_IMAGE)
        takes = f"{tutorial.name}'s largest lesson takes {tutorial.peak}"
        if 0 < (limit := tutorial.limits.memory or memory_limit) < tutorial.peak_memory:
            fix = f'Raise c.Catalog.overrides["{tutorial.name}"]["memory"].'
            yield warning(f"{takes}, and a learner may use {gib(limit)} of memory.", fix)
        if 0 < host.quota <= tutorial.peak_disk:
            fix = "Raise c.DockerHost.disk_quota."
            yield warning(f"{takes}, and a server may hold {gib(host.quota)}.", fix)


def _memory_limit(c: Config) -> int:
    """Return the operator's limit, or 0. The default grows to a tutorial's need."""
    # These take long to import, and most commands never need them.
    from jupyterhub.traitlets import ByteSpecification

    from .spawner import DockerTutorialSpawner

    for section in reversed(DockerTutorialSpawner.section_names()):
        with contextlib.suppress(TraitError, TypeError):  # The config's own check names a bad one.
            if limit := c[section].get("mem_limit"):
                return int(ByteSpecification().validate(None, limit))
    return 0
