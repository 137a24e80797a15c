"""Finds links and pictures that lead nowhere in a learner's workspace."""

import difflib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from ..catalog import markdown
from ..content.revisions import is_shown
from ..content.tree import MAX_PATH, Files
from .finding import Finding, error, warning
from .notebooks import Cell

MAX_NEIGHBOURS = 500
MAX_FINDINGS = 50  # errors, and as many warnings, that are listed for one notebook
MAX_CODE = 2**20  # characters that are searched for the names of files
FILE_NAME = re.compile(r"(?<![\w.-])[\w-]+(?:\.[\w-]+)+")


class Links:
    def __init__(self, tree: Files) -> None:
        self._children: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._opaque = {path for path, entry in tree.entries.items() if not entry.is_file}
        for path in tree.entries:
            self._by_name[posixpath.basename(path).lower()].append(path)
            while path:
                path, name = posixpath.split(path)
                self._children[path].add(name)

    def check(self, path: str, root: str, cells: Sequence[Cell]) -> Iterator[Finding]:
        counts: Counter[str] = Counter()
        for finding, dead in self._findings(path, root, cells):
            counts[finding.level] += 1
            if counts[finding.level] <= MAX_FINDINGS:
                advice = f" {self._advice(dead, path, root)}" if dead else ""  # It is slow.
                yield replace(finding, message=finding.message + advice)
        if unlisted := sum(max(0, count - MAX_FINDINGS) for count in counts.values()):
            message = f"{unlisted} more of its links have faults. Fix those above, and check again."
            yield warning(path, "more-links", message)

    def _findings(
        self, path: str, root: str, cells: Sequence[Cell]
    ) -> Iterator[tuple[Finding, str | None]]:
        """Each with its target, if that is dead."""
        code = "\n".join(cell.source for cell in cells if cell.kind == "code")
        named, seen = {*FILE_NAME.findall(code[:MAX_CODE])}, set()
        for cell in (cell for cell in cells if cell.kind == "markdown"):
            for link in markdown.spaced_targets(cell.source):
                message = (
                    f"Cell {cell.number} links to {link[:200]}, which Jupyter shows as text. Write "
                    "each space as %20."
                )
                yield warning(path, "space-in-link", message), None
            for link, shows in markdown.references(cell.source).items():
                target = markdown.linked_path(link, relative_to=path)
                if target is None or (target, shows) in seen:
                    continue
                seen.add((target, shows))
                where = f"{'Cell' if shows else 'A comment in cell'} {cell.number}"
                where += f" links to {link[:200]}"
                if self._exists(target):
                    if shows and not self._is_in_workspace(target, root):
                        message = (
                            f"{where}, which learners' workspaces leave out. Move it into the "
                            "tutorial, or link to it on the web."
                        )
                        yield warning(path, "link-outside-workspace", message), None
                elif not _is_made_by_code(target, named):
                    message = f"{where}, which doesn't exist."
                    yield (error if shows else warning)(path, "dead-link", message), target

    def _exists(self, target: str) -> bool:
        """What lies behind a symbolic link or in a submodule is taken on trust."""
        folder, name = posixpath.split(target)
        parents = accumulate(folder[:MAX_PATH].split("/"), "{}/{}".format)
        behind = not self._opaque.isdisjoint(parents)
        return target == "." or name in self._children.get(folder, ()) or behind

    def _is_in_workspace(self, target: str, root: str) -> bool:
        is_folder = target in self._children
        return root.startswith(f"{target}/") or is_shown(target + "/" * is_folder, root)

    def _advice(self, target: str, source: str, root: str) -> str:
        folder, name = posixpath.split(target)
        tutorial = f"{root}/" if root else ""
        namesakes = [p for p in self._by_name.get(name.lower(), ()) if p.startswith(tutorial)]
        neighbours = sorted(self._children.get(folder, ()))[:MAX_NEIGHBOURS]
        close = difflib.get_close_matches(name[:200], neighbours, n=1, cutoff=0.8)
        guesses = namesakes if len(namesakes) == 1 else [posixpath.join(folder, n) for n in close]
        if not guesses:
            return "Correct the link, or add the file."
        return f"Did you mean {posixpath.relpath(f'/{guesses[0]}', f'/{source}/..')}?"


def _is_made_by_code(target: str, named: set[str]) -> bool:
    """A lesson may show a file that its own cells write."""
    names = FILE_NAME.findall(posixpath.basename(target))  # The last word, if it has several.
    return bool(names) and names[-1] in named and not target.lower().endswith(".ipynb")
