"""Moves the clock of a real hub and its service. The product has no setting for that."""

import runpy
import sys
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from ach_hub.base import clock
from ach_hub.base.files import write_whole


class MovedClock:
    """It runs on from wherever it is set. Add its `config` to a hub's."""

    def __init__(self, file, zone):
        self.file, self.zone = file, ZoneInfo(zone)
        write_whole(file, "0")
        self.config = f"\nimport runpy\nrunpy.run_path({__file__!r})['move_hub']({str(file)!r})\n"

    def instant(self, local):
        return datetime.fromisoformat(local).replace(tzinfo=self.zone).timestamp()

    def set(self, local):
        write_whole(self.file, str(self.instant(local) - time.time()))


def follow(file):
    clock.now = lambda: time.time() + float(Path(file).read_text())


def move_hub(file):
    from ach_hub.hub import services

    def add_services(c, *added):
        for service in added:
            if service.get("command", [])[1:3] == ["-m", "ach_hub.service"]:
                service["command"][1:3] = [__file__, file]
        original(c, *added)

    original, services.add_services = services.add_services, add_services
    follow(file)


if __name__ == "__main__":
    follow(sys.argv.pop(1))
    runpy.run_module("ach_hub.service", run_name="__main__")
