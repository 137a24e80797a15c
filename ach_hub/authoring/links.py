"""Finds links and pictures that lead nowhere in a learner's workspace."""

import contextlib
import difflib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate

from ..base.errors import AchError
from ..catalog import markdown
from ..catalog.plain import documents
from ..content.revisions import shown_in
from ..content.tree import MAX_PATH, Files
from .finding import Finding, error, warning
from .generated import Generated
from .notebooks import Cell

MAX_NEIGHBOURS = 500
MAX_FINDINGS = 50  # errors, and as many warnings, that are listed for one notebook
MAX_GUESSES = 300  # of what a dead link means, for a whole repository. Each is slow.
MAX_MAKEFILE_BYTES = 2**18
SITE_FILES = {"conf.py", "_toc.yml", "myst.yml", "mkdocs.yml", "_quarto.yml", "episodes"}


class Links:
    def __init__(self, tree: Files, data: Collection[str] = ()) -> None:
        """`data` are the paths at which the hub puts data sets."""
        self._tree, self._guesses = tree, 0
        self._shown_in = cache(partial(shown_in, tree.entries))
        self._makefiles: dict[str, Generated] = {}
        self._named: dict[tuple[str, str], list[str]] = {}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._opaque = {path for path, entry in tree.entries.items() if not entry.is_file}
        self._opaque.update(data)
        for path in (*tree.entries, *data):
            self._by_name[posixpath.basename(path).lower()].append(path)
            while path:
                path, name = posixpath.split(path)
                self._children[path].add(name)

    def check(
        self, path: str, root: str, cells: Sequence[Cell], in_comments: bool = True
    ) -> Iterator[Finding]:
        """A page is one cell, with the number 0."""
        counts: Counter[str] = Counter()
        for finding, dead in self._findings(path, root, cells, in_comments):
            counts[finding.level] += 1
            if counts[finding.level] <= MAX_FINDINGS:
                advice = f" {self._advice(dead, path, root)}" if dead else ""
                yield replace(finding, message=finding.message + advice)
        if unlisted := sum(max(0, count - MAX_FINDINGS) for count in counts.values()):
            message = f"{unlisted} more of its links have faults. Fix those above, and check again."
            yield warning(path, "more-links", message)

    def _findings(
        self, path: str, root: str, cells: Sequence[Cell], in_comments: bool
    ) -> Iterator[tuple[Finding, str | None]]:
        """Each with its target, if that is dead."""
        prose = [
            replace(x, source=markdown.searched(x.source)) for x in cells if x.kind == "markdown"
        ]
        seen = set()
        code = (cell.source for cell in cells if cell.kind == "code")
        made, site = Generated(code, (cell.source for cell in prose)), self._site_of(path)
        for cell in prose:
            place = f"Cell {cell.number}" if cell.number else "It"
            for link in markdown.spaced_targets(cell.source):
                message = (
                    f"{place} links to {link[:200]}, which Jupyter shows as text. Write each space "
                    "as %20."
                )
                yield warning(path, "space-in-link", message), None
            for link, shows in _references(path, cell.source).items():
                target = markdown.linked_path(link, relative_to=path)
                if target is None or (target, shows) in seen or not (shows or in_comments):
                    continue
                seen.add((target, shows))
                where = place if shows else f"A comment in cell {cell.number}"
                where += f" links to {link[:200]}"
                if self._exists(target):
                    if shows and not self._is_in_workspace(target, root):
                        message = (
                            f"{where}, which learners' workspaces leave out. Move it into the "
                            "tutorial, or link to it on the web."
                        )
                        yield warning(path, "link-outside-workspace", message), None
                elif not (
                    self._is_made(target, path, root, made) or self._is_on(site, link, target)
                ):
                    report = error if shows else warning
                    if link.startswith("www."):
                        message = f"{where}, which is taken for a file. Begin it with https://."
                        yield report(path, "dead-link", message), None
                    else:
                        yield report(path, "dead-link", f"{where}, which doesn't exist."), target

    def _is_made(self, target: str, source: str, root: str, made: Generated) -> bool:
        """A name that code merely mentions is rather that of a file which lies elsewhere."""
        folder = posixpath.dirname(target)
        if made.writes(target) or (made.mentions(target) and not self._namesakes(target, root)):
            return True
        folders = (folder, posixpath.dirname(folder), posixpath.dirname(source))
        return made.runs_make and any(self._by_make(each).writes(target) for each in folders)

    def _by_make(self, folder: str) -> Generated:
        if folder not in self._makefiles:
            text = ""
            for path in (posixpath.join(folder, name) for name in ("Makefile", "makefile")):
                entry = self._tree.entries.get(path)
                if entry and entry.is_file and entry.size <= MAX_MAKEFILE_BYTES:
                    with contextlib.suppress(AchError):
                        text = self._tree.read(path).decode(errors="replace")
            self._makefiles[folder] = Generated.by_makefile(text)
        return self._makefiles[folder]

    def _site_of(self, path: str) -> str | None:
        """The folder from which a program such as Sphinx builds a web site that has this file."""
        while path:
            if SITE_FILES & self._children.get(path := posixpath.dirname(path), set()):
                return path
        return None

    def _is_on(self, site: str | None, link: str, target: str) -> bool:
        """A site's pages also link to labels, to what is built, and from the site's own top."""
        if site is None:
            return False
        from_top = link.startswith("/") and self._exists(posixpath.join(site, target))
        return from_top or posixpath.splitext(target)[1] in ("", ".html", ".*")

    def _exists(self, target: str) -> bool:
        """What lies behind a symbolic link or in a submodule or data set is taken on trust."""
        folder, name = posixpath.split(target)
        parents = accumulate(folder[:MAX_PATH].split("/"), "{}/{}".format)
        behind = not self._opaque.isdisjoint(parents)
        return target == "." or name in self._children.get(folder, ()) or behind

    def _is_in_workspace(self, target: str, root: str) -> bool:
        is_folder = target in self._children
        return root.startswith(f"{target}/") or self._shown_in(root)(target + "/" * is_folder)

    def _namesakes(self, target: str, root: str) -> list[str]:
        name = posixpath.basename(target).lower()
        if (name, root) not in self._named:
            paths = self._by_name.get(name, ())
            self._named[name, root] = [x for x in paths if x.startswith(f"{root}/".lstrip("/"))]
        return self._named[name, root]

    def _advice(self, target: str, source: str, root: str) -> str:
        self._guesses += 1
        if self._guesses > MAX_GUESSES:
            return "Correct the link, or add the file."
        (folder, name), namesakes = posixpath.split(target), self._namesakes(target, root)
        neighbours = sorted(self._children.get(folder, ()))[:MAX_NEIGHBOURS]
        series = [each for each in neighbours if re.sub(r"\d", "", each) == re.sub(r"\d", "", name)]
        neighbours = [] if series[1:] else neighbours  # Another number is another lecture.
        close = difflib.get_close_matches(name[:200], neighbours, n=1, cutoff=0.8)
        guesses = namesakes if len(namesakes) == 1 else [posixpath.join(folder, n) for n in close]
        if not guesses:
            return "Correct the link, or add the file."
        return f"Did you mean {posixpath.relpath(f'/{guesses[0]}', f'/{source}/..')}?"


def _references(path: str, text: str) -> dict[str, bool]:
    """The targets of its links, pictures and directives, and whether each shows."""
    included = dict.fromkeys(documents.DIRECTIVE.findall(text), True)
    if path.lower().endswith(".rst"):
        return included | dict.fromkeys((x.target for x in documents.of_rst(text).links), True)
    return included | markdown.references(text)
