"""Checks the repositories and the shared folders."""

import stat
from collections.abc import Iterator
from pathlib import Path

from ...backends.findings import Finding, failure, ok, warning
from ...classroom.classroom import Classroom
from ...launch.sharing import Sharing


def check_repositories(classroom: Classroom) -> Iterator[Finding]:
    catalog, unreachable = classroom.catalog, set()
    for name, repository in catalog.by_name.items():
        repository.update()
        if repository.failure:
            unreachable.add(str(repository.failure))
            fix = "Check its URL, ref and token in c.Catalog.repositories."
            if repository.contents:
                yield warning(str(repository.failure), f"The last good copy is served. {fix}")
            else:
                yield failure(str(repository.failure), fix)
        elif repository.contents:
            yield ok(f"{name} is at {repository.contents.commit[:7]}.")
    for problem in classroom.problems():
        if problem not in unreachable:
            yield warning(problem, "Correct that, and run this again.")
    if not catalog.tutorials():
        yield failure("There is no tutorial to offer.", "See c.Catalog.repositories and hidden.")


def check_sharing(sharing: Sharing) -> Iterator[Finding]:
    for folder in map(Path, sharing.folders()):
        if not folder.exists():
            yield failure(f"{folder} doesn't exist.", "Make it, or take it out of c.Sharing.")
        elif not folder.stat().st_mode & stat.S_IROTH:
            yield warning(f"Learners may be unable to read {folder}.", f"chmod -R a+rX {folder}")
        else:
            yield ok(f"{folder} is shared.")
