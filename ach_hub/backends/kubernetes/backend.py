"""The Kubernetes back end's entry point."""

from typing import Any, cast

from traitlets.config import Config, Configurable

from ...base.state import State
from ...classroom.classroom import Classroom
from ...launch.host import Host
from ..base import Backend
from ..findings import Results, named
from ..streamer_checks import check_streamer_tags
from ..volumes import Volumes
from .checks import check_cluster
from .host import KubernetesHost
from .setup import own_address, set_up_cluster


class ClaimsLeftOut(Volumes):
    left_out = "Learners' claims are not in it. Back them up with the cluster's own tools."


class KubernetesBackend(Backend):
    spawner = "ach-kubernetes"
    host_class = KubernetesHost
    variable_prefixes = ("KUBE",)
    hub_address_changes = True

    def settings_classes(self) -> list[type[Configurable]]:
        return [KubernetesHost]  # KubeSpawner is installed only where it is used.

    def configure(self, c: Config, state: State) -> list[dict[str, Any]]:
        set_up_cluster(c, state)
        return []

    def hub_address(self, c: Config) -> str:
        return own_address()

    def checks(self, classroom: Classroom, reason: str) -> Results:
        yield from named("cluster", check_cluster(classroom, cast(KubernetesHost, classroom.host)))
        yield from named("relay", check_streamer_tags(classroom))

    def volumes(self, host: Host) -> Volumes:
        return ClaimsLeftOut()
