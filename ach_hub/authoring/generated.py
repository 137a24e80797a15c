"""Tells which files a lesson makes when it is followed, so that a link to one is not dead."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cached_property

MAX_TEXT = 2**18  # characters that are searched
MAX_PATTERNS = 200
FILE_NAME = re.compile(r"(?<![\w.-])[\w-]{1,200}(?:\.[\w-]{1,200}){1,9}")
WORD = r"""(?:"([^"\n]{1,300})"|'([^'\n]{1,300})'|([^\s"'`;&|<>]{1,300}))"""
OUTPUT = re.compile(
    r"(?:\s(?:-[oO]|--(?:output|export|log-file|output-document))[= ] {0,9}"
    r"|[\w\"'] {1,9}[12&]?>>? {0,9}|\b(?:tee(?: -a)?|mkdir(?: -p)?|touch) {1,9}"
    r"|%%(?:write)?file(?: -a)? {1,9}"
    r"|\b(?:save\w{0,9}|imsave|imwrite|to_\w{1,12}|tofile|write_\w{1,9}|makedirs)"
    r"\( {0,9}f?(?=[\"'])"
    r"|\bopen\( {0,9}f?"
    r"""(?=["'][^\n]{1,300}?["'], {0,9}(?:mode=)?["'][wax]))""" + WORD
)
MAKE_TARGET = re.compile(r"^([^\s:=#][^:=#\n]{0,300}):(?!=)", re.MULTILINE)
VARIABLE = re.compile(r"\$?\{[^{}]*\}|\$\([^()]*\)|\$\w+|%q\{\w+\}|%\w?")
# What a program adds to the name that it is given, and what it calls a file when given none.
ENDINGS = {
    "nsys": (".nsys-rep", ".qdrep", ".sqlite"),
    "ncu": (".ncu-rep",),
    "savefig": (".png",),
    "save": (".npy", ".npz"),
}
UNNAMED = r"\b(?![^\n]{0,500} (?:-o|--output))"
DEFAULTS = {f"nsys profile{UNNAMED}": "report[0-9]*.nsys-rep", f"(nvcc|gcc){UNNAMED}": "a.out"}


class Generated:
    def __init__(self, code: Iterable[str], prose: Iterable[str] = ()) -> None:
        """`prose` may hold commands for the learner to type."""
        run = "\n".join(code)[:MAX_TEXT]
        text = f"{run}\n" + "\n".join(prose)[:MAX_TEXT]
        self._mentioned = {*FILE_NAME.findall(run)}
        self._endings = [""] + [x for tool, each in ENDINGS.items() if tool in text for x in each]
        self._names: set[str] = set()
        self._patterns = [name for command, name in DEFAULTS.items() if re.search(command, text)]
        self._add("".join(groups) for groups in OUTPUT.findall(text))
        self.runs_make = bool(re.search(r"(?:^|[!$;&`>]) {0,20}make\b|^ +make\b", text, re.M))

    @classmethod
    def by_makefile(cls, text: str) -> "Generated":
        made = cls([], [text])
        made._add(name for targets in MAKE_TARGET.findall(text) for name in targets.split())
        return made

    def writes(self, path: str) -> bool:
        """Commands change folders, so only the file's name is compared."""
        name = posixpath.basename(path)
        return name in self._names or bool(self._patterns and self._any_pattern.match(name[:255]))

    @cached_property
    def _any_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self._patterns)))

    def mentions(self, path: str) -> bool:
        """Whether code names it, as when a program is told what to write."""
        names = FILE_NAME.findall(posixpath.basename(path))  # The last word, if it has several.
        return bool(names) and names[-1] in self._mentioned and not path.lower().endswith(".ipynb")

    def _add(self, paths: Iterable[str]) -> None:
        for path in paths:
            name = posixpath.basename(VARIABLE.sub("*", path).rstrip("/"))
            if "*" not in name:
                self._names.update(name + ending for ending in self._endings)
            elif re.search(r"\w\w", name.split(".")[0]) and len(self._patterns) < MAX_PATTERNS:
                self._patterns += (name + ending for ending in self._endings)
