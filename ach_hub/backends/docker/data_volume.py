"""The volume in which the engine keeps data sets. The hub's own copies may be on another machine.

A learner can't list it, and so reaches only the data sets whose checksums they are told.
"""

import secrets

from ...base.background import in_thread
from ...base.files import locked_async
from ...base.state import State
from ...content.data_store import DataStore
from ...launch.runtime import DATA
from .containers import volume
from .quotas import NO_LIMIT
from .toolbox import IMAGE, Toolbox

LABEL = "ach-hub.data"  # Its value differs each time that the volume is made.
SECONDS = 1800
CLEAR = f'chmod 711 {DATA}; rm -rf -- "{DATA}/$1" "{DATA}/$1.part"'
FINISH = f'sync; mv -- "{DATA}/$1.part" "{DATA}/$1"'


class DataVolume:
    def __init__(self, toolbox: Toolbox, state: State) -> None:
        self.toolbox, self.engine, self.state = toolbox, toolbox.engine, state
        self.name = f"{state.hub_name}-data"

    async def create(self) -> str:
        """Make it if need be. Return a value that tells it from an earlier one of its name."""
        options = {"labels": {LABEL: secrets.token_hex(8)}, "driver_opts": NO_LIMIT}
        if not (found := await self.engine.find("volume", self.name)):
            found = await self.engine.call("create_volume", self.name, **options)
        return str((found["Labels"] or {}).get(LABEL, "unlabelled"))

    async def place(self, store: DataStore, key: str) -> None:
        async with locked_async(self.state.lock_of(f"data-{key}")):
            made = await self.create()
            if await in_thread(self.state.recall, self._fact(key)) == made:
                return
            await self._run(CLEAR, key)
            host_config = {"Mounts": [volume(self.name, DATA)], "NetworkMode": "none"}
            body = {"Image": IMAGE, "Cmd": ["/never"], "HostConfig": host_config}
            async with self.engine.temporary(body) as container:
                await self.engine.call(
                    "put_archive", container, DATA, store.as_tar(key, f"{key}.part")
                )
            await self._run(FINISH, key)
            await in_thread(self.state.record, self._fact(key), made)

    async def remove(self, key: str) -> None:
        async with locked_async(self.state.lock_of(f"data-{key}")):
            await in_thread(self.state.record, self._fact(key), "")
            if await self.engine.find("volume", self.name):
                await self._run(CLEAR, key)

    async def _run(self, script: str, key: str) -> None:
        # Where the engine maps users, the volume's owner is not the toolbox's root.
        power = {"CapAdd": ["DAC_OVERRIDE", "FOWNER"], "Mounts": [volume(self.name, DATA)]}
        await self.toolbox.run(script, key, seconds=SECONDS, **power)

    def _fact(self, key: str) -> str:
        return f"data {key}"
