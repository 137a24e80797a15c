"""A release: build, test and publish, for each variant. And the way back."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..backends.builder import Builder
from ..base.errors import AchError
from ..base.files import try_lock
from ..base.names import slug
from ..catalog.model import Tutorial
from ..classroom import orders
from ..classroom.classroom import Classroom
from ..launch.build import build_key
from ..launch.variants import ANY_CUDA, CPU, check_variant, release_tag
from ..releases.building import Context, context_of
from ..releases.commands import BuildStep
from ..releases.settings import Variant
from ..releases.store import Published
from ..validation.model import Order, Run
from .validation import run_validation

CANDIDATE = "localhost/ach-hub/untested"
ASKER = "a release"

Progress = Callable[[str, str, str], None]  # variant, step, detail


@dataclass
class Attempt:
    """How far one variant got."""

    variant: str
    step: str = "build"
    failure: str | None = None
    image: str | None = None  # once it is published
    test: dict[str, Any] | None = None  # its run's report


class Pipeline:
    """Releases and rolls back one tutorial's images. Methods block."""

    def __init__(
        self,
        classroom: Classroom,
        builder: Builder,
        tutorial: Tutorial,
        config: Path | None,
        progress: Progress,
    ) -> None:
        self.classroom, self.builder = classroom, builder
        self.settings = classroom.release_settings
        self.tutorial, self.config, self.progress = tutorial, config, progress
        self._name = slug(tutorial.folder)
        if tutorial.repository not in classroom.catalog.by_name:
            raise AchError(
                f"{tutorial.repository} is not one of the hub's repositories, and a release would "
                "go to its learners. Add it to c.Catalog.repositories, or use another --state-dir."
            )
        self._own = classroom.builds.image_of(tutorial)

    def variants(self, wanted: Sequence[str]) -> dict[str, Variant]:
        """The variants to build. If the config declares none, one that suits this machine."""
        declared = self.settings.variants_of(self.tutorial)
        if not (wanted or declared):
            wanted = [ANY_CUDA if self.tutorial.gpus and self.classroom.pool.inventory() else CPU]
        for name in map(check_variant, wanted):
            if declared and name not in declared:
                raise AchError(f"There is no variant {name}. Choose from: {', '.join(declared)}.")
        return {name: declared.get(name, Variant()) for name in wanted or declared}

    def seats(self, without: Sequence[Published] = ()) -> dict[str, str]:
        """The image for each kind of seat that this machine has."""
        kinds = {"with no GPU": 0}
        if self.classroom.pool.inventory():
            kinds["with a GPU"] = self.tutorial.gpus or 1
        return {k: self.classroom.image_for(self.tutorial, n, without) for k, n in kinds.items()}

    def release(self, variants: Mapping[str, Variant]) -> list[Attempt]:
        self.builder.check(to_build=True)
        mirror = self.classroom.catalog.repository(self.tutorial.repository).mirror
        base = self.classroom.builds.base_of(self.tutorial)
        variables = self.classroom.environments.build_variables
        with self._alone(), context_of(mirror, self.tutorial, base, variables) as context:
            earlier = self.classroom.releases.history(self.tutorial.folder)
            number = max((each.release for each in earlier), default=0) + 1
            return [self._attempt(context, number, *each) for each in variants.items()]

    def roll_back(self, only: Sequence[str]) -> tuple[list[Published], list[str]]:
        """Withdraws the last release. Returns its variants, and warnings."""
        store, tutorial = self.classroom.releases, self.tutorial
        with self._alone():
            in_force = [
                each
                for each in store.in_force(tutorial, self._own)
                if not only or each.variant in only
            ]
            if not in_force:
                raise AchError(f"{tutorial.name} has no such release. See `ach-hub images list`.")
            last = [each for each in in_force if each.release == in_force[-1].release]
            earlier, now = self.seats(without=last), self.seats()
            pushed = {each.image for each in store.in_force(tutorial, self._own) if each.pushed}
            for image in {*earlier.values()} - {*now.values(), *pushed}:
                if not (build_key(image) or self.builder.find(image)):
                    raise AchError(
                        f"That would go back to {image}, which is not here. Pull it first."
                    )
            store.withdraw(last)  # First: it must work while the registry is down.
            current = self.classroom.released(tutorial)
            warnings = [self._move_back(each, current.get(each.variant)) for each in last]
        return last, [*filter(None, warnings)]

    def _attempt(self, context: Context, number: int, name: str, variant: Variant) -> Attempt:
        attempt = Attempt(name, step="test")
        try:
            self._order(name, variant, CANDIDATE)  # What can't be tested is not worth a build.
            with self._candidate(context, attempt, variant) as (candidate, image_id):
                tag = release_tag(name, self.tutorial.commit, image_id)
                attempt.step = "test"
                run = self._test(attempt, self._order(name, variant, candidate), image_id)
                published = Published(
                    release=number,
                    repository=self.tutorial.repository,
                    folder=self.tutorial.folder,
                    replaces=self._own,
                    variant=name,
                    image=f"{self.settings.image_name(self.tutorial)}:{tag}",
                    image_id=image_id,
                    commit=self.tutorial.commit,
                    run=run.id,
                    time=time.time(),
                    pushed=bool(self.settings.registry),
                )
                step = self._begin(attempt, "publish")
                self._publish(published, published.image, step)
                self.classroom.releases.add(published)
                attempt.image = published.image
                self._publish(published, published.moving_tag, step)
        except AchError as error:
            attempt.failure = str(error)
        return attempt

    def _order(self, name: str, variant: Variant, image: str) -> Order:
        gpus = 0 if name == CPU else variant.gpus or self.tutorial.gpus or 1
        scope = variant.model_copy(update={"gpus": gpus})
        ordering = orders.for_tutorial(self.classroom, self.tutorial, scope, ASKER, image=image)
        return replace(asyncio.run(ordering), for_release=True)

    def _test(self, attempt: Attempt, order: Order, image_id: str) -> Run:
        def watch(run: Run) -> None:
            self.progress(attempt.variant, "test", run.step)

        run = run_validation(self.classroom, order, self.config, watch, self.settings.test_timeout)
        attempt.test = orders.report(self.classroom, run)
        if attempt.test["state"] == "needs_gpu":
            raise AchError("Some lessons need a GPU. Give the variant a `syllabus` without them.")
        if not attempt.test["ok"]:
            raise AchError("It failed its test.")
        if run.conditions.image_id != image_id:
            raise AchError("The test ran on another image. A pre_spawn_hook may have changed it.")
        return run

    def _publish(self, published: Published, name: str, step: BuildStep) -> None:
        self.builder.tag(published.image_id, name, step)
        if published.pushed:
            self.builder.push(name, step)

    def _move_back(self, withdrawn: Published, earlier: Published | None) -> str | None:
        if earlier is None:
            return f"{withdrawn.moving_tag} stays: that variant has no earlier release."
        try:
            step = self._begin(Attempt(earlier.variant), "publish")
            if not self.builder.find(earlier.image_id):
                self.builder.download(earlier.image, lambda size, fraction: None)
            self._publish(earlier, earlier.moving_tag, step)
        except AchError as error:
            return f"The hub has gone back, but {earlier.moving_tag} has not. {error}"
        return None

    def _begin(self, attempt: Attempt, step: str) -> BuildStep:
        attempt.step, setting = step, f"{step}_timeout"
        log = self.classroom.state.path / "logs" / f"{step}-{self._name}-{attempt.variant}.log"
        log.parent.mkdir(exist_ok=True)
        log.write_bytes(b"")
        self.progress(attempt.variant, step, f"its log is {log}")
        limit = getattr(self.settings, setting)
        return BuildStep(limit, f"c.Releases.{setting}", log)

    @contextlib.contextmanager
    def _candidate(
        self, context: Context, attempt: Attempt, variant: Variant
    ) -> Iterator[tuple[str, str]]:
        """Build an image, and yield its name and id. It gets a pushable name only if it passes."""
        tag = release_tag(attempt.variant, self.tutorial.commit, secrets.token_hex(4))
        name = f"{CANDIDATE}:{tag}"
        step = self._begin(attempt, "build")
        build = context.build_of(attempt.variant, variant.build_args, step)
        image = self.builder.build(build, name, step)
        try:
            yield name, image.id
        finally:
            self.builder.discard(name, image)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with open(self.classroom.state.path / f"release-{self._name}.lock", "a") as lock:
            if not try_lock(lock.fileno()):
                raise AchError(f"A release of {self.tutorial.name} is under way. Wait for it.")
            yield
