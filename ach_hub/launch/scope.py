"""Which part of a tutorial a validation run, or a release's test, carries out."""

from typing import Annotated

from pydantic import Field

from ..base.forms import Form


class Scope(Form):
    """What is run, and on how many GPUs. By default: every solution, as the tutorial asks."""

    syllabus: str | None = None
    script: list[str] | None = None  # the arguments of test.bash
    gpus: Annotated[int, Field(ge=0)] | None = None
