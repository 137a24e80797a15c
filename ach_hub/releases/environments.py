"""What operators say about the environments of plain repositories."""

import re
from typing import Any

from traitlets import Dict, Enum, Float, Integer, TraitError, Unicode, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..catalog.compose import image_name
from ..launch.build import DEFAULT_IMAGE


class Environments(Configurable):
    default_image = Unicode(
        DEFAULT_IMAGE,
        help="The image of a tutorial that names none. A repository's packages go on top of it.",
    ).tag(config=True)

    builds = Enum(
        ["configured", "all", "none"],
        "configured",
        help="""Whose packages and Dockerfiles the hub builds: those of c.Catalog.repositories and
        `--repo` ("configured"), those that instructors add too ("all"), or "none".""",
    ).tag(config=True)

    builds_at_once = Integer(2, min=1, help="How many builds run, while the rest wait.").tag(
        config=True
    )

    build_timeout = Integer(3600, min=1, help="Seconds that one build may take.").tag(config=True)

    build_memory = Float(8, min=0.01, help="GiB of memory for one build.").tag(config=True)

    build_cpus = Integer(2, min=1, help="Cores for one build.").tag(config=True)

    build_variables = Dict(
        Unicode(),
        help="""Variables for builds, such as `PIP_INDEX_URL` or `https_proxy`. A repository's code
        can read them, so put no secret there.""",
    ).tag(config=True)

    @validate("default_image")
    def _check_default_image(self, proposal: Any) -> str:
        try:
            return image_name(proposal.value)
        except AchError as error:
            raise TraitError(f"c.Environments.default_image: {error}") from None

    @validate("build_variables")
    def _check_build_variables(self, proposal: Any) -> dict[str, str]:
        for name in proposal.value:
            if not re.fullmatch(r"[A-Za-z_]\w*", str(name), re.ASCII):
                raise TraitError(f"c.Environments.build_variables: {name!r} can't name a variable.")
        return dict(proposal.value)
