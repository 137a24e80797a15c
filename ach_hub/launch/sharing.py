"""Folders of the operator's that learners get to read: packages, and data."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from traitlets import Dict, TraitError, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..catalog.model import Tutorial
from .variants import VARIANT

DATA_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class Shares:
    """The shared folders of one launch, as paths on the machine where servers run."""

    layers: list[str] = field(default_factory=list)  # The first takes precedence.
    data: dict[str, str] = field(default_factory=dict)  # by the name that learners see

    @property
    def folders(self) -> list[str]:
        return [*self.layers, *self.data.values()]


class Sharing(Configurable):
    tutorials = Dict(
        Dict(),
        help="""By tutorial name, or "*" for all: `packages`, a folder or a dict of them by image
        variant, and `data`, a dict of folders by the name that learners see.""",
    ).tag(config=True, names_tutorials=True)

    classes = Dict(Dict(), help="Like `tutorials`, by class name. They add to the tutorial's.").tag(
        config=True
    )

    @validate("tutorials", "classes")
    def _check(self, proposal: Any) -> dict[str, Any]:
        return {
            name: _checked(f"c.Sharing.{proposal.trait.name}[{name!r}]", entry)
            for name, entry in proposal.value.items()
        }

    def folders(self) -> list[str]:
        entries = (*self.tutorials.values(), *self.classes.values())
        return sorted(
            {path for entry in entries for each in entry.values() for path in each.values()}
        )

    def shares(self, tutorial: Tutorial, class_name: str, variant: str | None) -> Shares:
        entries = [self.tutorials.get(n, {}) for n in tutorial.names_in_config]
        entries.append(self.classes.get(class_name, {}))
        by_variant = [entry.get("packages", {}) for entry in reversed(entries)]
        keys = (variant, variant and variant.rstrip("0123456789."), "*")  # cuda13.1, cuda, any
        layers = (next(filter(None, map(each.get, keys)), None) for each in by_variant)
        data = {name: path for entry in entries for name, path in entry.get("data", {}).items()}
        return Shares([*dict.fromkeys(filter(None, layers))], data)


def missing(folder: str) -> AchError:
    return AchError(
        f"The shared folder {folder} doesn't exist. The operator can make it, or take it out of "
        "c.Sharing."
    )


def _checked(where: str, entry: dict[str, Any]) -> dict[str, Any]:
    if unknown := entry.keys() - {"packages", "data"}:
        raise TraitError(f"{where} has no setting {min(unknown)!r}. It has: packages, data.")
    packages, data = entry.get("packages", {}), entry.get("data", {})
    if not isinstance(data, dict) or not all(DATA_NAME.fullmatch(str(name)) for name in data):
        raise TraitError(f'{where}["data"] must be like {{"images": "/srv/images"}}.')
    for key in packages if isinstance(packages, dict) else ():
        if not re.fullmatch(rf"\*|{VARIANT}", str(key)):
            raise TraitError(
                f'{where}: {key!r} is not a variant. Write cpu, cuda, cuda13.1 or "*".'
            )
    folders = {
        "packages": packages if isinstance(packages, dict) else {"*": packages},
        "data": data,
    }
    for path in (path for each in folders.values() for path in each.values()):
        if not (isinstance(path, str | os.PathLike) and os.path.isabs(path)):
            raise TraitError(f"{where}: {str(path)!r} is not an absolute path.")
    return {kind: {k: os.fspath(v) for k, v in each.items()} for kind, each in folders.items()}
