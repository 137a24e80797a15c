"""What operators say about releases."""

import re
from typing import Any

from traitlets import Dict, Integer, TraitError, Unicode, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..catalog.model import Tutorial
from ..launch.scope import Scope
from ..launch.variants import check_variant

UNPUSHED = "localhost/ach-hub"  # With no host, Docker would look for it on Docker Hub.
REGISTRY = re.compile(r"[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*")


class Variant(Scope):
    """How to build one variant of an image. The fields of `Scope` say how to test it."""

    build_args: dict[str, str] = {}


class Releases(Configurable):
    registry = Unicode(
        "",
        help="""Where releases are pushed, like registry.example.org/gpu, with the credentials of
        `docker login`. Without one, they stay on this machine's engine.""",
    ).tag(config=True)

    variants = Dict(
        Dict(Dict()),
        help="""By tutorial name, or "*" for all: a dict by variant (`cpu`, `cuda13.1`) of its
        `build_args`, and its test's `syllabus`, `script` and `gpus`.""",
    ).tag(config=True, names_tutorials=True)

    build_timeout = Integer(7200, min=1, help="Seconds to build one variant.").tag(config=True)

    test_timeout = Integer(
        7200, min=1, help="Seconds to test one variant, with its wait for a GPU."
    ).tag(config=True)

    publish_timeout = Integer(3600, min=1, help="Seconds to push one variant.").tag(config=True)

    @validate("registry")
    def _check_registry(self, proposal: Any) -> str:
        if (registry := str(proposal.value).rstrip("/")) and not REGISTRY.fullmatch(registry):
            raise TraitError(
                f"{registry!r} is not a registry. Write it like registry.example.org:5000/gpu, in "
                "lower case and with no https://."
            )
        return registry

    @validate("variants")
    def _check_variants(self, proposal: Any) -> dict[str, Any]:
        for tutorial, variants in proposal.value.items():
            for name, entry in variants.items():
                try:
                    check_variant(name)
                    Variant.read(entry)
                except AchError as error:
                    where = f"c.Releases.variants[{tutorial!r}][{name!r}]"
                    raise TraitError(f"{where}: {error}") from None
        return dict(proposal.value)

    def variants_of(self, tutorial: Tutorial) -> dict[str, Variant]:
        given = (self.variants.get(name) for name in reversed(tutorial.names_in_config))
        return {name: Variant.read(each) for name, each in next(filter(None, given), {}).items()}

    def image_name(self, tutorial: Tutorial) -> str:
        """The name, without a tag, under which the tutorial's images are released."""
        words = re.findall(r"[a-z0-9]+", tutorial.name.lower())
        return f"{self.registry or UNPUSHED}/{'-'.join([*words, 'tutorial'])}"
