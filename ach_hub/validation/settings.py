"""What operators say about validation runs."""

import re
from typing import Any, get_args

from traitlets import Dict, Float, Integer, TraitError, Unicode, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..base.forms import Form
from ..catalog.model import Tutorial
from ..launch.scope import Scope
from .model import Kind, Reading
from .schedule import Schedule

LONGEST = 7 * 86400


class Pattern(Form):
    pattern: str
    required: bool = False


class Declaration(Scope):
    """A tutorial's validation settings. The fields of `Scope` apply to scheduled runs."""

    schedule: str | None = None
    partitions: list[str] = []  # If servers are jobs, it is run in each of these.
    parameters: dict[str, str | Pattern] = {}
    metrics: dict[str, str | Pattern] = {}

    @property
    def readings(self) -> tuple[Reading, ...]:
        return tuple(
            Reading(kind, name, given)
            if isinstance(given, str)
            else Reading(kind, name, given.pattern, given.required)
            for kind in get_args(Kind)
            for name, given in getattr(self, kind).items()
        )


class Validation(Configurable):
    tutorials = Dict(
        Dict(),
        help="""By tutorial name, or "*" for all: `parameters` and `metrics` to read from the
        output, and a `schedule`, with its `syllabus`, `script`, `gpus` and `partitions`.""",
    ).tag(config=True, names_tutorials=True)

    notebook_timeout = Integer(1200, min=1, max=LONGEST, help="Seconds for one notebook.").tag(
        config=True
    )

    script_timeout = Integer(
        7200, min=1, max=LONGEST, help="Seconds for a tutorial's test.bash."
    ).tag(config=True)

    slow_factor = Float(
        1.5, min=1, help="A notebook is flagged when it takes this many times as long as usual."
    ).tag(config=True)

    concurrent_runs = Integer(2, min=1, help="How many run at once, while the rest wait.").tag(
        config=True
    )

    user = Unicode(
        "ach-validation-{id}",
        help="""JupyterHub's user for a run, where `{id}` is random. If your authenticator takes
        only some names, give one that nobody uses.""",
    ).tag(config=True)

    @validate("tutorials")
    def _check(self, proposal: Any) -> dict[str, Any]:
        for name, entry in proposal.value.items():
            try:
                _check(Declaration.read(entry))
            except AchError as error:
                raise TraitError(f"c.Validation.tutorials[{name!r}]: {error}") from None
        return dict(proposal.value)

    def declared_for(self, tutorial: Tutorial) -> Declaration:
        entries = (self.tutorials.get(name, {}) for name in tutorial.names_in_config)
        return Declaration.read({key: value for each in entries for key, value in each.items()})


def _check(declaration: Declaration) -> None:
    if declaration.schedule is not None:
        Schedule.read(declaration.schedule)
    if both := declaration.parameters.keys() & declaration.metrics.keys():
        raise AchError(f"{min(both)} is a parameter and a metric. Rename one.")
    for reading in declaration.readings:
        try:
            groups = re.compile(reading.pattern).groups
        except re.error as error:
            raise AchError(f"{reading.name} is not a regular expression: {error}.") from None
        if not groups:
            raise AchError(f"{reading.name} needs parentheses around its value: size=(\\d+).")
