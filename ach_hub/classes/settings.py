"""What operators set for classes, and the scopes by which JupyterHub says who runs them."""

import base64
from pathlib import Path
from typing import Any

from traitlets import Dict, Float, Integer, List, Unicode
from traitlets.config import Configurable

from ..base.errors import AchError
from .forms import NewClass
from .roster import Roster
from .tables import MAX_BYTES

CREATE = "custom:ach:create-classes"
RUN = "custom:ach:classes"
ADMIN = "admin:groups"  # JupyterHub's admin role can't be given scopes of ours.
SCOPES = {
    CREATE: {"description": "Create classes."},
    RUN: {
        "description": "Run classes: with !user, those that name you as an instructor; with "
        "!group, the one with that group; with no filter, all."
    },
}


class Classes(Configurable):
    instructors = List(Unicode(), help="Users who may create classes, beside admins.").tag(
        config=True
    )

    instructor_groups = List(
        Unicode(), default_value=["instructors"], help="Groups whose members may create classes."
    ).tag(config=True)

    declared = Dict(
        Dict(),
        help="""Classes by name, with the settings that the API takes. `roster_file` is a path,
        and so is the `file` of a `timetable`.
        A declaration is applied when it changes, and moves no pinned commit or image.""",
    ).tag(config=True)

    memory_per_learner = Float(
        1, min=0.01, help="GiB that a learner must have for a class to fit the machine."
    ).tag(config=True)

    max_spares = Integer(
        50,
        min=0,
        help="""The most seats that are kept started for newcomers, over all classes. 0 is none.
        Each counts as a learner against the machine's memory.""",
    ).tag(config=True)

    collected_per_learner = Float(
        2,
        min=0.000001,
        help="GiB of one learner's files, at most, in an archive of a class's work.",
    ).tag(config=True)

    days_recoverable = Float(
        30,
        min=0,
        help="Days for which a deleted class can be restored, before all of it is erased.",
    ).tag(config=True)

    def declaration(self, name: str) -> dict[str, Any]:
        """Check a declared class, and return it as the API would be sent it. It blocks."""
        given = {
            key: sorted(value) if isinstance(value, set) else value
            for key, value in self.declared[name].items()
        } | {"name": name}
        try:
            if path := given.get("roster_file"):
                given["roster_file"] = base64.b64encode(_read(Path(str(path)))).decode()
            if isinstance(table := given.get("timetable"), dict) and (path := table.get("file")):
                data = _read(Path(str(path)), "the timetable's file")
                given["timetable"] = table | {"file": base64.b64encode(data).decode()}
            form = NewClass.read(given)
            if form.roster_file:
                Roster().read(form.roster_file, *form.choices)
        except AchError as error:
            raise AchError(f"c.Classes.declared[{name!r}]: {error}") from None
        return given


def _read(path: Path, setting: str = "roster_file") -> bytes:
    try:
        with open(path.expanduser(), "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise AchError(f"Can't read {path}: {error.strerror}. Check {setting}.") from None
