"""An example back end: the local one, with servers that run at a lower priority."""

import os

from traitlets import Integer

from ach_hub.backends.findings import ok
from ach_hub.backends.local.backend import LocalBackend
from ach_hub.backends.local.host import LocalHost
from ach_hub.backends.local.spawner import LocalTutorialSpawner


class NiceHost(LocalHost):
    niceness = Integer(10, min=0, max=19, help="The priority of servers.").tag(config=True)


class NiceSpawner(LocalTutorialSpawner):
    backend = "nice"

    async def start_server(self):
        address = await super().start_server()
        os.setpriority(os.PRIO_PROCESS, self.pid, self.classroom.host.niceness)
        return address


class NiceBackend(LocalBackend):
    spawner = "ach_hub_nice.NiceSpawner"
    host_class = NiceHost

    def checks(self, classroom, reason):
        yield from super().checks(classroom, reason)
        yield "priority", ok(f"Servers run with a niceness of {classroom.host.niceness}.")
