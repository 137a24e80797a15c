"""Compares what cells print, line by line, as words and numbers.

Brackets, commas, spacing and wrappers such as `array(…)` don't count, so a list prints like an
array. A number is as exact as its digits show.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

NUMBER = r"-?(?:\d{1,3}(?:,\d{3}){1,9}(?![\d,])|\d+)(?:\.\d*)?(?:[eE][-+]?\d{1,3})?|-?\.\d+"
TOKEN = re.compile(rf"(?P<word>[^\W\d]\w*)|(?P<number>{NUMBER})")
WRAPPERS = re.compile(
    r"\b(np\.\w+|array|tensor)(?=\()|\b(dtype|device|grad_fn)=[^\s,)]+|0x[0-9a-f]{6,}"
    r"|\bnp\.(?=True_|False_)|(?<=True)_|(?<=False)_|^(Name: .*, )?dtype: \w+$"
)
TIME_UNITS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "sec": 1,
    "seconds": 1,
}
DURATION = re.compile(rf"(?<!\d)(\d+(?:\.\d*)?(?:e-?\d+)?) ?({'|'.join(TIME_UNITS)})\b(?!/)")
# The numbers of such a line depend on the machine, even where two runs happen to agree.
MEASURED = re.compile(
    r"[KMGT]i?B/s|FLOP|\b(elapsed|took|runtime|duration|speed-?up|faster|slower"
    r"|times?|as fast|bandwidth|throughput|milliseconds|NVIDIA)\b",
    re.IGNORECASE,
)
FAILURE = re.compile(
    r"\b(incorrect|wrong|mismatch\w*|fail(s|ed|ure)?|not (yet|quite))\b|^error:(?! *[-\d])",
    re.IGNORECASE,
)
SUCCESS = re.compile(r"\b(correct|pass(ed|es)?|success\w*|ok|well done)\b", re.IGNORECASE)
BUILD_ERROR = re.compile(
    r"^\S+[:(]\d+\)?(:\d+)?: (fatal )?error\b|errors? detected in the compilation"
    r"|undefined reference to|^NVFORTRAN-[SF]-|^ *\| +1\n(Fatal )?Error: ",
    re.MULTILINE,
)
CRASH = re.compile(
    r"^Traceback \(most recent|^terminate called|Segmentation fault|\(core dumped\)"
    r"|Assertion .{0,500} failed|: (command )?not found$|No such file or directory$",
    re.MULTILINE,
)
NOISE = re.compile(r"\bwarning\b|^(Overw|W)riting \S+$|^\[…\]$", re.IGNORECASE)
# A dict, or a set of texts. A C program may print an array in braces, and its order counts.
UNORDERED = re.compile(r"(?<=\{)(?=[^{}]*[:'])[^{}]*(?=\})")
# A compiler's warning, with the code that it quotes: as gcc and clang write it, and as nvcc does.
DIAGNOSTIC = re.compile(
    r"^\S+: (warning|note|In function)\b.*((\n *\d* \|.*)+|\n.*\n *\^$)?", re.MULTILINE
)
MAX_LINES = 400


@dataclass(frozen=True)
class Line:
    text: str
    words: tuple[str, ...]
    numbers: tuple[str, ...]

    @property
    def form(self) -> tuple[tuple[str, ...], int]:
        return self.words, len(self.numbers)

    @property
    def size(self) -> tuple[int, int]:
        return len(self.words), len(self.numbers)

    @property
    def is_measured(self) -> bool:
        return bool(MEASURED.search(self.text))

    @property
    def is_praise(self) -> bool:
        return bool(SUCCESS.search(self.text)) and not FAILURE.search(self.text)

    def same_as(self, other: "Line", tolerance: float = 0) -> bool:
        pairs = zip(self.numbers, other.numbers, strict=True)
        return self.form == other.form and all(same_number(*pair, tolerance) for pair in pairs)


@lru_cache(maxsize=4096)
def line_of(text: str) -> Line:
    in_order = UNORDERED.sub(_sorted_members, text)
    tokens = [*TOKEN.finditer(WRAPPERS.sub(" ", DURATION.sub(" ", in_order)))]
    words = tuple(token["word"] for token in tokens if token["word"])
    return Line(text, words, tuple(token["number"] for token in tokens if token["number"]))


def _sorted_members(inside: re.Match[str]) -> str:
    between = r", (?=[^,:]*:)" if ":" in inside[0] else ", "
    return ", ".join(sorted(re.split(between, inside[0])))


def lines_of(printed: str) -> list[Line]:
    texts = _joined(DIAGNOSTIC.sub("", printed))
    lines = [line_of(text) for text in texts if not NOISE.search(text)]
    lines = [line for line in lines if line.words or line.numbers]
    half = MAX_LINES // 2
    return lines if len(lines) <= MAX_LINES else lines[:half] + lines[-half:]


def _joined(printed: str) -> Iterator[str]:
    """An array that is wrapped over several lines is one."""
    pending: list[str] = []
    depth = 0
    for text in printed.split("\n"):
        if pending and not re.match(r"\s*$|\s+\S|\[", text):
            yield " ".join(pending)
            pending, depth = [], 0
        pending.append(text.rpartition("\r")[2])
        depth += text.count("[") - text.count("]")
        if depth <= 0:
            yield " ".join(pending)
            pending, depth = [], 0
    yield " ".join(pending)


def value_of(number: str) -> float:
    return float(number.replace(",", ""))


def same_number(mine: str, theirs: str, tolerance: float = 0) -> bool:
    one, other = value_of(mine), value_of(theirs)
    steps = [_last_place(text) for text in (mine, theirs)]
    if not any(steps):
        return mine.replace(",", "") == theirs.replace(",", "") or abs(
            one - other
        ) <= tolerance * abs(other)
    # A short number, such as 2.0, is short because it is exact, and not because it was rounded.
    step = min(filter(None, steps))
    is_long = max(len(re.sub(r"\D|[eE].*", "", text).lstrip("0")) for text in (mine, theirs)) >= 4
    slack = 1.01 * step if is_long else 0
    return math.isclose(one, other, rel_tol=tolerance or 1e-5, abs_tol=max(slack, 1e-9))


def is_near(mine: str, theirs: str) -> bool:
    """Whether two numbers that differ may do so by rounding alone."""
    one, other = value_of(mine), value_of(theirs)
    steps = [_last_place(text) for text in (mine, theirs)]
    if not any(steps):
        return one == other
    step = max((step for step in steps if step < 0.05), default=0)
    return math.isclose(one, other, rel_tol=2e-4, abs_tol=max(1.01 * step, 1e-5))


def _last_place(number: str) -> float:
    """The value of a number's last digit. 0 for a whole number."""
    digits, _, exponent = number.lower().partition("e")
    if "." not in digits and not exponent:
        return 0
    return 10.0 ** min(int(exponent or 0) - len(digits.partition(".")[2]), 300)


def holds_numbers(lines: Sequence[Line], numbers: Sequence[str]) -> bool:
    """Whether a line has just these numbers, whatever its words."""
    return bool(numbers) and any(
        len(line.numbers) == len(numbers) and all(map(_shows, line.numbers, numbers))
        for line in lines
    )


def _shows(mine: str, theirs: str) -> bool:
    """Whether a printed number is the expected one, perhaps cut to three digits or more."""
    one, other = value_of(mine), value_of(theirs)
    step = _last_place(mine)
    return same_number(mine, theirs) or abs(one - other) <= 0.51 * step <= abs(other) / 190


def seconds_in(printed: str) -> float:
    """The sum of the durations that a program prints."""
    return sum(float(number) * TIME_UNITS[unit] for number, unit in DURATION.findall(printed))
