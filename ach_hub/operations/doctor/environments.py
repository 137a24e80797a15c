"""Checks that the environments of tutorials and classes are built, or can be."""

import asyncio
from collections.abc import Iterator

from ...backends.findings import Finding, failure, ok, warning
from ...classroom.classroom import Classroom
from ...launch.build import build_key


def check_environments(classroom: Classroom) -> Iterator[Finding]:
    builds, owners = classroom.builds, dict[str, str]()
    for tutorial in classroom.catalog.tutorials():
        image = classroom.image_for(tutorial, 0)
        owners[image] = tutorial.name
        if lacking := builds.lacking(tutorial, image):
            yield warning(f"{tutorial.name}: {lacking}", "Install that here, or use Docker.")
    for class_ in (x for each in classroom.classes.all() if not each.ended for x in each.on_each()):
        if asyncio.run(classroom.needs_build(class_.images[-1])):
            owners.setdefault(class_.images[-1].name, f"The class {class_.name}")
    for image in filter(build_key, owners):
        if status := asyncio.run(builds.status(image)):
            message, build = f"{owners[image]}: {status.message}", f"ach-hub images build {image}"
            if status.stage == "ready":
                yield ok(message)
            elif status.stage == "refused":
                yield failure(message, "Do that, or name an `image` in c.Catalog.overrides.")
            elif status.stage == "failed":
                yield failure(message, f"See {builds.store.log(image)}. To try again: {build}")
            else:
                yield warning(f"{message} The first learner will wait for it.", build)
