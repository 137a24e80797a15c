"""Splits a Dockerfile into its instructions, and finds the files that it copies. No I/O."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_PATH = 500
FLAGS = re.compile(r"(?:--\S+\s+)*")


@dataclass(frozen=True)
class Instruction:
    line: int
    name: str  # in upper case
    flags: tuple[str, ...]  # like --from=build
    rest: str

    @property
    def paths(self) -> list[str]:
        """What a COPY or an ADD names: its sources, and then its destination."""
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(words := json.loads(self.rest), list):
                return [*map(str, words)]
        return self.rest.split()


def instructions(text: str) -> Iterator[Instruction]:
    """Each instruction on one line, with no comments."""
    first, parts = 0, list[str]()
    for number, line in enumerate([*text.split("\n"), "\0"], 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        first, line = first or number, line.rstrip().removesuffix("\0")
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := "".join(parts).strip():
                name, rest = [*whole.split(None, 1), ""][:2]
                flags = match[0] if (match := FLAGS.match(rest)) else ""
                yield Instruction(first, name.upper(), (*flags.split(),), rest[len(flags) :])
            first, parts = 0, []


def copied(text: str) -> list[str]:
    """Patterns for what it takes from its context. A variable may mean all in its folder."""
    return [
        re.sub(r"[^/]*\$.*", "", source.strip("\"'")[:MAX_PATH])
        for each in instructions(text)
        if each.name in ("COPY", "ADD") and not any(x.startswith("--from") for x in each.flags)
        for source in each.paths[:-1]
        if "://" not in source and not source.startswith("<<")
    ]
