"""Rewrites the tables of configuration.md from the settings' own help: python -m docs.generate"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from traitlets import TraitType

from ach_hub.backends.docker.host import DockerHost
from ach_hub.backends.docker.spawner import DockerTutorialSpawner
from ach_hub.backends.kubernetes.host import KubernetesHost
from ach_hub.backends.local.spawner import LocalTutorialSpawner
from ach_hub.backends.slurm.host import SlurmHost
from ach_hub.classroom.classroom import Classroom
from ach_hub.hub.sign_in import SignIn

PAGE = Path(__file__).with_name("configuration.md")
OTHERS = (
    SignIn,
    DockerHost,
    KubernetesHost,
    SlurmHost,
    DockerTutorialSpawner,
    LocalTutorialSpawner,
)
OWNERS = {owner.__name__: owner for owner in (*Classroom.PARTS, *OTHERS)}
# A comment names the classes, and their table follows it.
TABLE = re.compile(r"^<!-- generated: ([\w ]+) -->\n(?:\n(?:\|.*\n)+)?", re.MULTILINE)


def default_of(trait: TraitType) -> str:
    value = trait.default()
    if value == "" or "Default:" in trait.help:
        return ""
    if isinstance(value, int) and value and value % 2**30 == 0:
        value = f"{value // 2**30}G"
    return f"`{json.dumps(value) if isinstance(value, str | list) else value}`"


def rows(names: list[str]) -> Iterator[str]:
    yield from ("| Setting | Default | Meaning |", "|---|---|---|")
    for owner in names:
        for name, trait in sorted(OWNERS[owner].class_own_traits(config=True).items()):
            if meaning := " ".join(trait.help.split()):  # Those without are ach-hub's to set.
                yield f"| `c.{owner}.{name}` | {default_of(trait)} | {meaning} |"


def generated(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        return "\n".join([f"<!-- generated: {match[1]} -->", "", *rows(match[1].split()), ""])

    return TABLE.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text()))
