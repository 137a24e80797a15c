"""The Docker back end's entry point."""

from typing import Any, cast

from traitlets.config import Config

from ...base.state import State
from ...classroom.classroom import Classroom
from ...launch.host import Host
from ..base import Backend
from ..builder import Builder
from ..findings import Results
from ..volumes import Volumes
from .builder import DockerBuilder
from .checks import check_docker
from .engine import Engine
from .host import DockerHost
from .relay import relay_services
from .setup import address_for_containers, docker_settings, pull_policy
from .volumes import EngineVolumes, HubVolumes


class DockerBackend(Backend):
    spawner = "ach"
    host_class = DockerHost
    variable_prefixes = ("DOCKER_",)

    def read_config(self, c: Config) -> None:
        c.DockerHost.client_kwargs, c.DockerHost.pull_policy = docker_settings(c), pull_policy(c)

    def configure(self, c: Config, state: State) -> list[dict[str, Any]]:
        return relay_services(c, state)

    def hub_address(self, c: Config) -> str:
        return address_for_containers(c)

    def checks(self, classroom: Classroom, reason: str) -> Results:
        return check_docker(classroom, cast(DockerHost, classroom.host))

    def volumes(self, host: Host) -> Volumes:
        return HubVolumes(cast(DockerHost, host))

    def volumes_at(self, connection: dict[str, Any]) -> Volumes:
        return EngineVolumes(Engine(**connection))

    def builder(self, host: Host) -> Builder:
        return DockerBuilder(cast(DockerHost, host))
