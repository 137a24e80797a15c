"""Decides which build a tutorial runs on, who may have it built, and how long it is kept."""

import asyncio
import logging
import re
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import some_of
from ..base.names import digest, is_pasted
from ..catalog.catalog import Catalog
from ..catalog.environment import Environment
from ..catalog.model import Tutorial
from ..catalog.overrides import with_tag
from ..content.source import read_source
from ..launch.build import (
    DEFAULT_IMAGE_CUDA,
    build_key,
    built_name,
    is_default_image,
    result_folder,
)
from ..launch.host import Host
from ..launch.variants import variant_of
from ..releases.build_store import UNDER_WAY, Plan, Stage
from ..releases.dockerfiles import MICROMAMBA
from ..releases.environments import Environments
from .build_runner import POLL_SECONDS, BuildRunner

RETRY_SECONDS = 300  # after a failure, before a learner's start tries again
KEEP_SECONDS = 86400  # after a build's last use
# What is only on this machine, a class's pin, and an image's id or the beginning of one.
PRIVATE = re.compile(
    r"(localhost|127\.[\d.]+)[:/].*|.*ach-[0-9a-f]{8}-pinned.*|(sha256:)?[0-9a-f]+"
)
BUILDING = "Building the environment, once for everyone:"
WITHOUT = "Meanwhile, an instructor can run a class on the default image, without these packages."
NO_BUILDER = (
    "This hub's back end can't build {}. The operator can run `ach-hub images build` on a machine "
    "with Docker, push the result, and name it as the tutorial's `image` in c.Catalog.overrides."
)
NOT_ALLOWED = (
    'This hub is not allowed to build {}. Ask the operator to set c.Environments.builds = "{}"{}.'
)


@dataclass(frozen=True)
class BuildStatus:
    image: str
    stage: Stage
    sources: list[str]  # the repository's files that it is built from
    message: str  # a sentence on how it stands and, if it can't be had, what to do
    lines: list[str] = field(default_factory=list)  # the end of its log

    @property
    def error(self) -> AchError:
        return AchError(self.message, status=409, log="\n".join(self.lines))


class Builds:
    def __init__(
        self,
        settings: Environments,
        host: Host,
        catalog: Catalog,
        registry: str,
        log: logging.Logger,
    ) -> None:
        self.settings, self.host, self.catalog = settings, host, catalog
        self._runner = BuildRunner(settings, host, catalog, self._check_base, log)
        self.store = self._runner.store
        self._registry = registry
        self._configured = {read_source(each).name for each in catalog.repositories}

    # Which image a tutorial runs on.

    def image_of(self, tutorial: Tutorial, packages: bool = True) -> str:
        """The image that the tutorial names, the default, or that of its build. It blocks."""
        base = self.base_of(tutorial) if packages else self.base_of(replace(tutorial, image=""))
        environment = self._applied(tutorial.environment) if packages else None
        try:
            if self.host.runs_images and (environment or is_pasted(tutorial.repository)):
                self._check_base(tutorial.repository, base)
        except AchError as error:  # Raised here, it would take the other tutorials with it.
            environment = Environment(fault=error.message, digest=digest(error.message))
        if environment is None:
            return base
        cuda = DEFAULT_IMAGE_CUDA if is_default_image(base) else tutorial.cuda
        if environment.dockerfile:
            base, cuda = "", environment.cuda
        key = digest(tutorial.repository, tutorial.folder, base, environment.digest)
        name = built_name(tutorial.folder, key, cuda)
        self.store.note(Plan(name, tutorial.repository, tutorial.commit, base, environment))
        return name

    def base_of(self, tutorial: Tutorial) -> str:
        return tutorial.image or (self.settings.default_image if self.host.runs_images else "")

    def lacking(self, tutorial: Tutorial, image: str) -> str:
        """A sentence on what the repository asks for and a server on `image` goes without."""
        if not (wanted := tutorial.environment):
            return ""
        applied = self._applied(wanted)
        if applied and not (build_key(image) or variant_of(image)):
            return f"This server runs without the packages of {_named(wanted)}."
        if left := [x for x in wanted.sources if not applied or x not in applied.sources]:
            return f"This hub runs no images, so it doesn't apply {some_of(left)}."
        return ""

    def layers(self, image: str) -> list[str]:
        """The folder with a build's packages, on a back end that runs no images."""
        is_a_folder = not self.host.runs_images and build_key(image)
        return [str(result_folder(self.host.state.path, image))] if is_a_folder else []

    def _applied(self, environment: Environment | None) -> Environment | None:
        if environment is None or self.host.runs_images or environment.fault:
            return environment
        packages = replace(environment, dockerfile="", apt="", post_build="", runtime="")
        return packages if packages.sources else None

    # How a build stands, and how to get it.

    async def status(self, image: str, by_operator: bool = False) -> BuildStatus | None:
        """None if the image needs no build. `by_operator` is for the operator's own commands."""
        if not (build_key(image) and (plan := await in_thread(self.store.plan, image))):
            return None
        outcome, what = await in_thread(self.store.outcome, image), _named(plan.environment)
        stage, status = outcome.stage, partial(BuildStatus, image, sources=plan.environment.sources)
        refusal = self._refusal(plan, by_operator)
        # The operator's command may be running a build that the hub itself would refuse.
        goes_on = stage in UNDER_WAY and (
            not refusal or await in_thread(self.store.is_running, image)
        )
        if not goes_on and await self.host.has_build(image):  # It outlasts a try that fails.
            return status("ready", message=f"The environment is built from {what}.")
        if refusal and not goes_on:
            return status("refused", message=f"{refusal} {WITHOUT}")
        if stage in ("new", "ready"):  # Someone has deleted the result.
            return status("new", message=f"The environment will be built from {what}.")
        if stage == "waiting":
            return status(stage, message=f"The build of {what} is waiting for its turn.")
        message = f"Building the environment from {what}. This happens once for everyone."
        if stage == "failed":
            message = f"The environment can't be built from {what}. {outcome.failure} {WITHOUT}"
        return status(stage, message=message, lines=await in_thread(self.store.last_lines, image))

    async def start(
        self, image: str, retry: bool = False, by_operator: bool = False
    ) -> BuildStatus | None:
        """Begin or resume a build that is allowed, and return at once. `retry` a failed one."""
        status = await self.status(image, by_operator)
        if not (status and status.stage in ("new", *UNDER_WAY, *["failed"] * retry)):
            return status
        if (plan := await in_thread(self.store.plan, image)) and self._refusal(plan, by_operator):
            return status
        if is_new := status.stage not in UNDER_WAY:
            await self._runner.order(image)
        self._runner.start(image)
        return await self.status(image, by_operator) if is_new else status

    async def ensure(
        self,
        image: str,
        report: Callable[[str], None] = lambda line: None,
        retry: bool = False,
        by_operator: bool = False,
    ) -> None:
        """Wait until the image is built, if it is one to build, or raise `AchError`."""
        said = ""
        while (status := await self.start(image, retry, by_operator)) and status.stage != "ready":
            if status.stage in ("failed", "refused"):
                raise status.error
            now = "".join(f"{BUILDING} {line.strip()}" for line in status.lines[-1:])
            if (now := now or status.message) != said:
                report(said := now)
            retry = False
            await asyncio.sleep(POLL_SECONDS)

    async def rebuild(self, image: str, report: Callable[[str], None]) -> None:
        """Build anew for the operator. If that fails, an image that is there stays in use."""
        plan = await in_thread(self.store.plan, image)
        if plan and (refusal := self._refusal(plan, by_operator=True)):
            raise AchError(refusal)
        await self._runner.order(image)
        await self.ensure(image, report, by_operator=True)
        if (outcome := await in_thread(self.store.outcome, image)).stage == "failed":
            lines = await in_thread(self.store.last_lines, image)
            raise AchError(f"{outcome.failure} The earlier build stays.", log="\n".join(lines))

    async def may_retry(self, image: str) -> bool:
        """Whether its last try is long enough ago for a passing fault to be over."""
        if not build_key(image):
            return False
        return time.time() > (await in_thread(self.store.outcome, image)).time + RETRY_SECONDS

    async def keep_up(self, wanted: Collection[str], used: Collection[str]) -> None:
        """Resume builds, begin those that are `wanted`, and delete those long not `used`."""
        for plan in await in_thread(self.store.plans):
            stage = (await in_thread(self.store.outcome, plan.name)).stage
            if stage in UNDER_WAY or plan.name in wanted:
                await self.start(plan.name)
            if plan.name in used:
                await in_thread(self.store.note, plan)
            elif await in_thread(self._is_disused, plan.name):
                await self.host.remove_build(plan.name)
                folder = result_folder(self.host.state.path, plan.name)
                await in_thread(shutil.rmtree, folder, ignore_errors=True)
                await in_thread(self.store.forget, plan.name)

    def _is_disused(self, image: str) -> bool:
        return self.store.unused_for(image) > KEEP_SECONDS and not self.store.is_running(image)

    # Who may build what.

    def _refusal(self, plan: Plan, by_operator: bool) -> str:
        what, allowed = _named(plan.environment), self.settings.builds
        is_operators = plan.repository in self._configured
        if plan.environment.fault:
            return plan.environment.fault
        if not self.host.builds:
            return NO_BUILDER.format(what)
        if allowed == "none":
            return NOT_ALLOWED.format(what, "configured" if is_operators else "all", "")
        if allowed == "all" or is_operators or by_operator:
            return ""
        return NOT_ALLOWED.format(what, "all", f", or to run `ach-hub images build {plan.name}`")

    def _check_base(self, repository: str, image: str) -> None:
        overridden = (each.get("image") for each in self.catalog.overrides.values())
        if image in (self.settings.default_image, MICROMAMBA, *overridden):
            return
        is_released = self._registry and image.lower().startswith(f"{self._registry}/")
        if is_released or PRIVATE.fullmatch(image.lower()):
            raise AchError(
                f"The repository names the image {image}, which is private to this hub. Name a "
                "public image."
            )
        untagged, allowed = with_tag(image, "").removesuffix(":"), self.catalog.pasted_images
        if is_pasted(repository) and not any(fnmatchcase(untagged, each) for each in allowed):
            raise AchError(
                f"This hub doesn't allow the image {image}. Ask the operator to add it to "
                "c.Catalog.pasted_images."
            )


def _named(environment: Environment) -> str:
    return some_of(environment.sources) or "the repository's files"
