"""Finds the files in which a plain repository says what its lessons need installed.

They are those of pip, conda, Docker and Binder. Paths are relative to the repository's root.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import yaml

from ..base.errors import AchError
from ..base.messages import some_of
from ..base.names import digest
from ..content.text import decoded
from ..content.tree import Files
from .dockerfile import copied, instructions
from .recipe import cuda_major

MAX_BYTES = 2**19  # of a file that lists packages, or a Dockerfile
MAX_REFERENCES = 200  # to other files, from all of those
BINDER_FOLDERS = ("binder", ".binder")
FILES = {
    "dockerfile": "dockerfile",
    "environment.yml": "conda",
    "environment.yaml": "conda",
    "requirements.txt": "requirements",
    "apt.txt": "apt",
    "postbuild": "post_build",
    "runtime.txt": "runtime",
}
NOT_APPLIED = ("install.r", "project.toml", "default.nix", "pipfile", "start")  # Binder's others
LOOKALIKE = re.compile(r".*dockerfile.*|.*requirements.*\.txt|environment.+\.ya?ml")
SITE_BUILDER = re.compile(r"sphinx|myst|mkdocs|jupyter[-_]?book|furo|docutils|ghp-import", re.I)
OTHER_FILE = re.compile(r"(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)")
IS_LOCAL = re.compile(r"-[ef]|--(ed|find)|\.|\S*(/|\.whl|\.tar\.gz|\.zip)")
LOCAL_PATH = re.compile(r"(?:(?:-e|-f|--editable|--find-links)[\s=]*)?(?:file:)?([^\s\[;]+)")
APT_PACKAGE = re.compile(r"[a-z0-9][\w.+:=~-]*", re.ASCII)
OLDEST_PYTHON = 10  # the minor version that a learner's server needs
NAME_IT = "Name it as `environment` in ach-hub.yml"


@dataclass(frozen=True)
class Environment:
    """What is installed once for all of a tutorial's learners. A path is "" if there is none."""

    dockerfile: str = ""  # Where images run, it takes the place of all the others.
    conda: str = ""
    requirements: str = ""
    apt: str = ""
    post_build: str = ""
    runtime: str = ""
    apt_packages: tuple[str, ...] = ()
    python: str = ""  # the version that `runtime` asks for, like 3.11
    folder: str = ""  # a Dockerfile's context, and where the others are run from
    files: tuple[str, ...] = ()  # all that a build may read
    blanks: tuple[str, ...] = ()  # lessons that it gets as empty files, so that no COPY fails
    digest: str = ""  # of all this, with the files' contents
    cuda: int = 0  # the major version that `dockerfile` builds on, if it says
    fault: str = ""  # why it can't be built, beginning with a path

    @property
    def sources(self) -> list[str]:
        """The files that it is made from, as its author would name them."""
        others = (self.apt, self.runtime, self.conda, self.requirements, self.post_build)
        return [self.dockerfile] if self.dockerfile else [*filter(None, others)]


def find_environment(
    tree: Files, root: str, named: str | bool | None = None, withheld: Collection[str] = ()
) -> tuple[Environment | None, list[str]]:
    """Return the environment of the tutorial in `root`, and sentences on what was inferred.

    `named` is the course file's `environment`: a file, a folder of Binder's files, False for none,
    or None to look for one. `withheld` are lessons and solutions, which no build may read.
    """
    if named is False:
        return None, []
    finder = _Finder(tree, withheld)
    try:
        found = finder.named(named) if isinstance(named, str) else finder.guessed(root)
        return (finder.completed(found) if found else None), finder.notes
    except AchError as error:
        return Environment(fault=error.message, digest=digest(error.message)), finder.notes


def as_text(data: bytes) -> str:
    """With the line ends that a shell and Docker expect."""
    return re.sub("\r\n?", "\n", decoded(data))


def conda_file(text: str) -> dict[str, Any]:
    """Read an environment.yml, or raise ValueError. Values stay text, as versions must."""
    try:
        content = yaml.load(text, yaml.BaseLoader)  # It doesn't expand merges, which can be vast.
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", at line {mark.line + 1}" if mark else ""
        raise ValueError(f"It is not valid YAML{where}. Correct it.") from None
    if not (isinstance(content, dict) and isinstance(content.get("dependencies"), list)):
        raise ValueError("It has no list of `dependencies`. Add one.")
    return content


class _Finder:
    def __init__(self, tree: Files, withheld: Collection[str]) -> None:
        self.tree, self.withheld = tree, {*withheld}
        self.paths = sorted(path for path, entry in tree.entries.items() if entry.is_file)
        self.notes: list[str] = []
        self._references = 0

    def named(self, path: str) -> Environment:
        path = _joined("", path)
        folder, name = posixpath.split(path)
        if path in self.paths:
            kind = "conda" if name.lower().endswith((".yml", ".yaml")) else "requirements"
            is_docker = re.search("(docker|container)file", name.lower())
            fields: Any = {"dockerfile" if is_docker else FILES.get(name.lower(), kind): path}
            return Environment(**fields, folder=_home_of(folder))
        if found := self._in(path, _home_of(path)):
            return found
        raise AchError(
            f"{path or '.'}: The course file names it as `environment`, but it is neither a file "
            "nor a folder with a requirements.txt, an environment.yml or a Dockerfile. Correct it."
        )

    def guessed(self, root: str) -> Environment | None:
        homes = dict.fromkeys([root, ""])
        for home in homes:
            for folder in (*(_joined(home, name) for name in BINDER_FOLDERS), home):
                if found := self._in(folder, home, is_guess=folder == home):
                    self.notes.append(
                        f"Its environment is built from {some_of(found.sources, 5)}, once for "
                        "everyone. `environment: false` in ach-hub.yml turns that off."
                    )
                    return found
        names = [x for home in homes for x in self._names_in(home).items() if x[0] not in FILES]
        if alike := [path for name, path in names if LOOKALIKE.fullmatch(name)]:
            self.notes.append(
                f"The hub builds from no file with an unusual name, such as {some_of(alike, 3)}. "
                f"{NAME_IT} if the lessons need one."
            )
        self.notes.append("It runs on the hub's default image, with no packages added.")
        return None

    def completed(self, found: Environment) -> Environment:
        """Add what the files say, and the other files that they name."""
        own = {found.dockerfile, found.conda, found.requirements, found.apt, found.post_build}
        files = {*filter(None, own)}
        for path in files:
            self._text(path)  # It must be text, and not a solution.
        if found.requirements:
            files |= {*self._for_pip(found.requirements, found.folder, set())}
        if found.conda:
            folder = posixpath.dirname(found.conda)  # Conda runs pip from there.
            files |= {*self._named_in(self._pip_lines(found.conda), found.conda, folder, set())}
        if found.post_build:
            files |= {*self._mentioned_in(found.post_build, found.folder)}
        if found.dockerfile:
            found = self._with_context(found)
            files |= {*found.files}
        if found.apt:
            found = replace(found, apt_packages=self._apt_packages(found.apt))
        if found.runtime:
            found = replace(found, python=self._python(found.runtime))
        found = replace(found, files=(*sorted(files),))
        entries = (self.tree.entries[path] for path in found.files)
        return replace(found, digest=digest(repr(found), *(x.mode + x.sha for x in entries)))

    def _in(self, folder: str, home: str, is_guess: bool = False) -> Environment | None:
        names = self._names_in(folder)
        found: dict[str, Any] = {FILES[name]: names[name] for name in FILES if name in names}
        if is_guess and (path := found.get("requirements")) and self._is_for_a_site(path):
            self.notes.append(
                f"{found.pop('requirements')} lists only tools that build a web site, so it is not "
                f"installed. {NAME_IT} if the lessons need it."
            )
        if "conda" in found:  # As on Binder.
            for path in filter(None, (found.pop(x, "") for x in ("requirements", "runtime"))):
                if not self._is_named_by(found["conda"], path):
                    self.notes.append(f"{path} is not used, because there is {found['conda']}.")
        if is_guess and {*found} == {"runtime"}:  # Web hosts read a file of that name too.
            return None
        if "runtime" in found and not self._python(found["runtime"]):
            self.notes.append(
                f"{found.pop('runtime')} is not used, because it doesn't name python-3."
                f"{OLDEST_PYTHON} or later, which a learner's server needs."
            )
        if (found or not is_guess) and (others := [names[x] for x in NOT_APPLIED if x in names]):
            self.notes.append(
                f"The hub doesn't apply {some_of(others, 5)}. If the lessons need that, use a "
                "Dockerfile."
            )
        return Environment(**found, folder=home) if found else None

    def _names_in(self, folder: str) -> dict[str, str]:
        split = ((posixpath.split(path), path) for path in self.paths)
        return {name.lower(): path for (parent, name), path in split if parent == folder}

    def _is_for_a_site(self, path: str) -> bool:
        lines = self._lines(path)
        return bool(lines) and all(map(SITE_BUILDER.search, lines))

    def _is_named_by(self, conda: str, path: str) -> bool:
        return any(posixpath.basename(path) in line for line in self._pip_lines(conda))

    def _for_pip(self, path: str, cwd: str, seen: set[str]) -> Iterator[str]:
        if path not in seen:
            seen.add(path)
            yield path
            yield from self._named_in(self._lines(path), path, cwd, seen)

    def _named_in(self, lines: Iterable[str], path: str, cwd: str, seen: set[str]) -> Iterator[str]:
        """The files and folders of the repository that pip's `lines` name."""
        folder = posixpath.dirname(path)
        for line in (line for line in lines if "://" not in line):
            if match := OTHER_FILE.match(line):
                other = _joined(folder, match[1].removeprefix("file:"))
                if other not in self.paths:
                    raise AchError(f"{path}: It names {other}, which is not there. Commit it.")
                self._count_reference(path)
                yield from self._for_pip(other, cwd, seen)
            elif IS_LOCAL.match(line) and (match := LOCAL_PATH.match(line)):
                self._count_reference(path)
                yield from self._under(_joined(cwd, match[1]))
                if re.match("-f|--find", line):
                    yield from self._under(_joined(folder, match[1]))

    def _mentioned_in(self, script: str, cwd: str) -> Iterator[str]:
        """What a script seems to read: each word of it that is a file or a folder."""
        words = {*re.findall(r"[\w./-]+", "\n".join(self._lines(script)))}
        wanted = {_joined(cwd, word) for word in words if not word.startswith("/")}
        for path in self._under(""):
            parts = path.split("/")
            if any("/".join(parts[:end]) in wanted for end in range(len(parts) + 1)):
                yield path

    def _with_context(self, found: Environment) -> Environment:
        """Choose the nearest folder that has most of what the Dockerfile copies."""
        text = self._text(found.dockerfile)
        if not any(each.name == "FROM" for each in instructions(text)):
            raise AchError(f"{found.dockerfile}: It has no FROM line to name an image. Add one.")
        patterns = {*copied(text)}
        self._count_reference(found.dockerfile, len(patterns))
        parts = found.folder.split("/")
        folders = dict.fromkeys("/".join(parts[:end]) for end in range(len(parts), -1, -1))
        matches = {x: [self._matching(_joined(x, each)) for each in patterns] for x in folders}
        folder = max(matches, key=lambda each: sum(map(bool, matches[each])))
        files = {path for each in matches[folder] for path in filter(self._is_open, each)}
        blanks = {each[0] for each in matches[folder] if each and not any(map(self._is_open, each))}
        if (ignore := _joined(folder, ".dockerignore")) in self.paths:
            from docker.utils.build import PatternMatcher  # It is slow to import.

            ignored: Any = PatternMatcher(self._lines(ignore)).matches
            files = {path for path in files if not ignored(posixpath.relpath(path, folder or "."))}
        found = replace(found, files=(*files,), blanks=(*sorted(blanks),))
        return replace(found, folder=folder, cuda=cuda_major(text))

    def _under(self, pattern: str) -> list[str]:
        """The files that a build may read, in or at the paths that match."""
        return [*filter(self._is_open, self._matching(pattern))]

    def _is_open(self, path: str) -> bool:
        return path not in self.withheld and not path.lower().endswith(".ipynb")

    def _matching(self, pattern: str) -> list[str]:
        wanted = pattern.split("/") if pattern else []
        return [
            path
            for path in self.paths
            if len(parts := path.split("/")) >= len(wanted) and all(map(fnmatchcase, parts, wanted))
        ]

    def _count_reference(self, path: str, count: int = 1) -> None:
        self._references += count
        if self._references > MAX_REFERENCES:
            raise AchError(f"{path}: It names over {MAX_REFERENCES} paths. Name their folder.")

    def _pip_lines(self, conda: str) -> list[str]:
        try:
            content = conda_file(self._text(conda))
        except ValueError as error:
            raise AchError(f"{conda}: {error}") from None
        listed = content["dependencies"]
        lists = [each.get("pip") for each in listed if isinstance(each, dict)][:1]
        return [x for each in lists if isinstance(each, list) for x in each if isinstance(x, str)]

    def _apt_packages(self, path: str) -> tuple[str, ...]:
        names = [name for line in self._lines(path) for name in line.split()]
        for name in names:
            if not APT_PACKAGE.fullmatch(name):
                raise AchError(f"{path}: {name[:60]!r} is not a package's name. Correct it.")
        return (*names,)

    def _python(self, path: str) -> str:
        match = re.fullmatch(r"python-?3\.(\d{1,2})(\.\d+)?", "".join(self._lines(path)).lower())
        return f"3.{match[1]}" if match and int(match[1]) >= OLDEST_PYTHON else ""

    def _lines(self, path: str) -> list[str]:
        lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in self._text(path).splitlines())
        return [*filter(None, lines)]

    def _text(self, path: str) -> str:
        if path in self.withheld:
            raise AchError(f"{path}: It is a lesson or a solution, so no build reads it. Move it.")
        if self.tree.entries[path].size > MAX_BYTES:
            raise AchError(f"{path}: It is over the limit of {MAX_BYTES:,} bytes. Make it smaller.")
        try:
            return as_text(self.tree.read(path))
        except AchError as error:
            raise AchError(f"{path}: {error.message}") from None


def _home_of(folder: str) -> str:
    """Binder runs its folder's files from the folder above."""
    above, name = posixpath.split(folder)
    return above if name in BINDER_FOLDERS else folder


def _joined(folder: str, path: str) -> str:
    """A path from the repository's root, which is ""."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/").lstrip("/")))
    return "" if joined == "." else joined
