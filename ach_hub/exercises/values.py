"""Compares the summary of a learner's value with that of the solution's.

No reason quotes a value of the solution's. Where two values may be one answer in two forms, the
finding is doubt.
"""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from .model import Summary

# For each width of number: the relative error that is the same value, the one beyond which it is
# another, and how near to zero a value is rounding noise.
TOLERANCES = {
    "float64": (1e-7, 1e-5, 1e-13),
    "float32": (1e-4, 2e-3, 1e-6),
    "float16": (1e-2, 5e-2, 1e-3),
}
EXACT = (1e-13, 1e-13, 0)  # Means of whole numbers are floats.
NOUNS = {"table": "a table", "mapping": "a dict", "set": "a set", "text": "text"}
VARYING = ("kind", "type", "shape", "dtype", "gpu")  # all that is kept of a value that varies


@dataclass(frozen=True)
class Finding:
    # "alike" is the same in all that could be compared, which leaves out the values.
    outcome: Literal["same", "alike", "doubt", "wrong"]
    reason: str = ""  # It continues a sentence about the value: "has shape (3,), where …".

    def at_most_doubt(self) -> "Finding":
        return replace(self, outcome="doubt") if self.outcome == "wrong" else self


SAME, ALIKE = Finding("same"), Finding("alike")
OTHER_VALUES = Finding("wrong", "has other values than are expected")
OTHER_FORM = Finding("doubt", "has another form than the solution's")
TIED = Finding("doubt", "differs from the solution's, perhaps only in how it breaks ties")


@dataclass(frozen=True)
class Strictness:
    tolerance: float = 0
    dtype: bool = False  # The exercise is about the type of the elements.
    to_host: bool = False  # It is about copying to the host.
    sorts: bool = False  # The order of a table's rows is a part of it.
    any_order: bool = False
    free_order: bool = False  # Another order may be right.
    free_sign: bool = False  # as that of an eigenvector is
    free_values: bool = False  # as random numbers are, which can be drawn in many ways
    free_length: bool = False
    converges: bool = False  # It iterates to a tolerance, which can be tested in many ways.


def worst(findings: Iterable[Finding]) -> Finding:
    order = ("same", "alike", "doubt", "wrong")
    return max(findings, key=lambda finding: order.index(finding.outcome), default=SAME)


def compare(got: Summary, expected: Summary, how: Strictness | None = None) -> Finding:
    try:
        return _compare(got, expected, how or Strictness())
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        return OTHER_FORM  # A seat may send anything.


def steady_part(first: Summary, second: Summary | None) -> Summary:
    """What two runs of the solution agree on."""
    if second is None or first["kind"] != second["kind"]:
        return {"kind": "opaque"}
    if first["kind"] == "items" and len(first["items"]) == len(second["items"]):
        return {**first, "items": [*map(steady_part, first["items"], second["items"])]}
    if first["kind"] == "mapping" and compare(second["keys"], first["keys"]) == SAME:
        return {**first, "values": steady_part(first["values"], second["values"])}
    if compare(second, first, Strictness(sorts=True)) == SAME:
        return first
    return blurred({name: part for name, part in first.items() if part == second.get(name)})


def is_a_step_away(mine: float, theirs: float) -> bool:
    """Whether an iteration that stops a little sooner or later may give this, or count to it."""
    is_count = mine % 1 == theirs % 1 == 0 and theirs > 2
    return abs(mine - theirs) <= (max(2, theirs / 10) if is_count else abs(theirs) / 100)


def blurred(summary: Summary) -> Summary:
    return {name: summary[name] for name in VARYING if name in summary} | {"varies": True}


def is_known(summary: Summary) -> bool:
    """Whether a value that matches this is the solution's value."""
    return compare(summary, summary) == SAME


def _compare(got: Summary, expected: Summary, how: Strictness) -> Finding:
    kind = expected["kind"]
    if kind != "placeholder" and got["kind"] == "placeholder":
        return Finding("wrong", "is None" if got["type"] == "NoneType" else "is still `...`")
    if kind == "opaque" or kind == "function" and got["kind"] == "opaque":
        return ALIKE
    if {kind, got["kind"]} == {"table", "array"}:
        got, expected, kind = _as_array(got), _as_array(expected), "array"
    if got["kind"] != kind:
        is_number = kind == "array" and expected.get("shape") == []
        if got["kind"] == "function" and kind == "array":
            return Finding("wrong", "is a function, which was not called")
        return Finding(
            "doubt", f"is not {'a number' if is_number else NOUNS.get(kind, 'as expected')}"
        )
    if kind in ("array", "table"):
        return (_arrays if kind == "array" else _tables)(got, expected, how)
    if expected.get("varies"):
        return ALIKE
    if kind == "items":
        if len(got["items"]) != len(expected["items"]):
            return Finding(
                "wrong", f"has {len(got['items'])} items, where another number is expected"
            )
        pairs = zip(got["items"], expected["items"], strict=True)
        finding = worst(_compare(mine, theirs, how) for mine, theirs in pairs)
        is_tied = finding.outcome == "wrong" and how.sorts and _share_a_column(got, expected)
        return TIED if is_tied else finding
    if kind in ("mapping", "set"):
        keys = _compare(got["keys"], expected["keys"], replace(how, dtype=False))
        if keys != SAME:
            other = Finding(
                "wrong", f"has other {'members' if kind == 'set' else 'keys'} than are expected"
            )
            return other.at_most_doubt() if how.free_values or keys == OTHER_FORM else other
        return _compare(got["values"], expected["values"], how) if kind == "mapping" else SAME
    if kind == "module":
        return SAME if got["name"] == expected["name"] else Finding("wrong", "is another module")
    if kind == "text" and got["digest"] != expected["digest"]:
        is_near = got["text"].lower().split() == expected["text"].lower().split()
        other = Finding("wrong", "is another text than is expected")
        return other.at_most_doubt() if is_near or how.free_values else other
    return ALIKE if kind == "function" else SAME


def _share_a_column(got: Summary, expected: Summary) -> bool:
    """Whether two lists of pairs, such as words and their counts, agree in their numbers."""
    mine, theirs = (
        [x for row in each["items"] for x in row.get("items", ()) if x["kind"] == "array"]
        for each in (got, expected)
    )
    return len(mine) == len(theirs) > 1 and worst(map(compare, mine, theirs)) == SAME


def _as_array(summary: Summary) -> Summary:
    """A series may stand for an array. A whole table can't be compared with one."""
    if summary["kind"] == "array":
        return summary
    (column,) = summary["columns"].values()
    if summary["shape"][0] > 1024:  # A table's sample is smaller than an array's.
        raise ValueError
    return {**column, "gpu": summary["gpu"]}


def _arrays(got: Summary, expected: Summary, how: Strictness) -> Finding:
    if "shape" in expected and (finding := _shapes(got, expected, how)) != SAME:
        return finding
    if (finding := _places(got, expected, how)) != SAME:
        return finding
    mine, theirs = (_dtype(each) for each in (got, expected))
    if how.dtype and "dtype" in expected and mine != theirs:
        return Finding("wrong", f"holds {mine[:20]}, where {theirs} is expected")
    if (mine == "text") != (theirs == "text") and "dtype" in expected:
        return OTHER_FORM
    if expected.get("varies"):
        return ALIKE
    finding = _contents(got, expected, how)
    return finding.at_most_doubt() if how.free_values else finding


def _dtype(summary: Summary) -> str:
    dtype = str(summary.get("dtype"))
    return {"float": "float64", "int": "int64", "complex": "complex128"}.get(dtype, dtype)


def _shapes(got: Summary, expected: Summary, how: Strictness) -> Finding:
    mine, theirs = tuple(map(int, got["shape"][:32])), tuple(expected["shape"])
    if mine == theirs or math.prod(mine) == math.prod(theirs) == 1:
        return SAME
    if not theirs:
        finding = Finding("wrong", f"has shape {mine}, where a single number is expected")
        return finding.at_most_doubt() if got["type"] == "tuple" else finding
    if not mine:
        return Finding("wrong", f"is a single number, where shape {theirs} is expected")
    if len(mine) == len(theirs) == 1 and expected["type"] in ("tuple", "list"):
        finding = Finding("wrong", f"has {mine[0]} items, where another number is expected")
    else:
        finding = Finding("wrong", f"has shape {mine}, where {theirs} is expected")
    is_free = how.free_length and mine[1:] == theirs[1:]
    return finding.at_most_doubt() if is_free else finding


def _places(got: Summary, expected: Summary, how: Strictness) -> Finding:
    """It doesn't matter where a single number is."""
    mine, theirs = got.get("gpu", False), expected.get("gpu")
    if None in (mine, theirs) or mine == theirs or math.prod(got["shape"]) == 1:
        return SAME
    if theirs:
        finding = Finding("wrong", "is still on the host")
        return finding.at_most_doubt() if how.to_host else finding
    return Finding("wrong", "is still on the GPU") if how.to_host else SAME


def _contents(got: Summary, expected: Summary, how: Strictness) -> Finding:
    scale = _Scale(got, expected, how)
    if got.get("holes") != expected.get("holes"):
        if "holes" in expected:
            return OTHER_VALUES
        return Finding("wrong", "is or holds NaN or an infinity")
    is_whole = "total" not in expected and math.prod(expected["shape"]) <= 8192
    in_any_order = scale.compare(got["moments"], expected["moments"])
    if how.any_order:
        return in_any_order if is_whole else worst([ALIKE, scale.totals(got, expected)])
    parts = (
        scale.compare(got.get(name, ()), expected.get(name, ())) for name in ("values", "blocks")
    )
    finding = worst([*parts, scale.totals(got, expected)])
    if finding.outcome != "wrong":
        return finding
    if how.free_sign and scale.compare([got["magnitude"]], [expected["magnitude"]]) == SAME:
        return Finding("doubt", "has other signs than the solution's")
    if len(expected["values"]) > 1 and is_whole and in_any_order == SAME:
        finding = Finding("wrong", "has the expected values, in another order")
        return finding.at_most_doubt() if how.free_order else finding
    if len(expected["values"]) == 1:
        return Finding("wrong", "has another value than is expected")
    return finding.at_most_doubt() if how.free_order and not is_whole else finding


class _Scale:
    """How far apart two numbers of these arrays may be."""

    def __init__(self, got: Summary, expected: Summary, how: Strictness) -> None:
        widths = [_width(got), _width(expected)]
        self._same, self._other, self._noise = max(TOLERANCES.get(w, EXACT) for w in widths)
        if how.tolerance and "text" not in widths:
            self._same = self._other = how.tolerance
        self._magnitude = float(expected["magnitude"]) if len(expected["values"]) > 1 else 0
        self._converges = how.converges and "text" not in widths
        self._is_image = expected["dtype"] == "uint8" and "blocks" in expected

    def compare(self, mine: Sequence[Any], theirs: Sequence[Any], unit: float = 1) -> Finding:
        return worst(self._one(*pair, unit) for pair in zip(mine, theirs, strict=True))

    def totals(self, got: Summary, expected: Summary) -> Finding:
        """Those of arrays that are larger than their sample. Whole numbers may have overflowed."""
        if "total" not in got or "total" not in expected or _dtype(got) != _dtype(expected):
            return SAME
        return self._one(got["total"], expected["total"], math.prod(expected["shape"]))

    def _one(self, mine: Any, theirs: Any, unit: float) -> Finding:
        if mine == theirs:
            return SAME
        if isinstance(mine, str) or isinstance(theirs, str):
            return OTHER_VALUES
        is_exact = isinstance(mine, int) and isinstance(theirs, int) and self._same == EXACT[0]
        gap, size = abs(mine - theirs), 0 if is_exact else abs(theirs) + self._magnitude * unit
        if gap <= max(self._same * size, self._noise):
            return SAME
        # Rounding in another order moves a pixel by one level.
        is_near = gap <= max(self._other * size, self._noise**0.6, 2 * unit * self._is_image)
        is_near |= self._converges and is_a_step_away(mine, theirs)
        if is_near or _is_rounded(mine, theirs) or _is_rounded(theirs, mine):
            return Finding("doubt", "is close to the solution's, but not within the tolerance")
        return OTHER_VALUES


def _width(summary: Summary) -> str:
    dtype = _dtype(summary).replace("bfloat", "float")
    dtype = {"complex128": "float64", "complex64": "float32"}.get(dtype, dtype)
    if dtype == "float64" and any(map(_was_single, summary["values"][:1])):
        return "float32"
    return dtype if dtype in TOLERANCES or not dtype.startswith("float") else "float64"


def _was_single(number: Any) -> bool:
    """Whether a Python float fills 32 bits exactly, as `float()` of a float32 mostly does."""
    if not isinstance(number, int | float):
        return False
    (bits,) = struct.unpack("<Q", struct.pack("<d", number))
    return bits % 2**29 == 0 and bits % 2**33 != 0 and (number % 1 != 0 or number > 2**24)


def _is_rounded(short: float, long: float) -> bool:
    return any(short == round(long, digits) != round(long) for digits in range(2, 9))


def _tables(got: Summary, expected: Summary, how: Strictness) -> Finding:
    if "shape" in expected and (rows := int(got["shape"][0])) != expected["shape"][0]:
        finding = Finding("wrong", f"has {rows} rows, where another number is expected")
        is_reshaped = math.prod(got["shape"]) == math.prod(expected["shape"]) != 0
        return finding.at_most_doubt() if how.free_length or is_reshaped else finding
    if (finding := _places(got, expected, how)) != SAME or expected.get("varies"):
        return worst([finding, ALIKE])
    mine, theirs = got["columns"], expected["columns"]
    if len(mine) == len(theirs) == 1:
        mine = dict(zip(theirs, mine.values(), strict=True))
    if mine.keys() != theirs.keys():
        is_missing = mine.keys() < theirs.keys() and got["shape"][1] == len(mine)
        is_missing &= compare(got["index"], expected["index"]) == SAME
        return Finding("wrong", "lacks a column") if is_missing else OTHER_FORM
    exactly = replace(how, any_order=False, free_order=False)
    columns = [_arrays(mine[name], theirs[name], exactly) for name in theirs]
    labels = compare(got["index"], expected["index"])
    if (finding := worst(columns)).outcome != "wrong":
        is_named = not (got["numbered"] or expected["numbered"])
        if (
            is_named
            and compare(got["index"], expected["index"], Strictness(any_order=True)) != SAME
        ):
            return Finding("doubt", "has other labels than the solution's")
        return finding
    # Where the rows were sorted and numbered anew, equal labels don't say that they are the same.
    if SAME in columns and labels == SAME and not how.sorts:
        return finding
    reordered = _in_another_order(mine, theirs, how)
    if SAME in columns and how.sorts and reordered != SAME:  # That column may be the sort's key.
        return TIED if reordered or labels != SAME else finding
    return reordered or finding


def _in_another_order(mine: Summary, theirs: Summary, how: Strictness) -> Finding | None:
    """A finding on two tables whose rows may be the same."""

    def agree(part: Callable[[Summary], Sequence[float]]) -> bool:
        pairs = ((mine[column], theirs[column]) for column in theirs)
        return all(_Scale(a, b, how).compare(part(a), part(b)) == SAME for a, b in pairs)

    unordered = Finding("doubt", "has its rows in another order than the solution's")
    if next(iter(theirs.values()))["shape"][0] > 1024:  # The samples hold other rows.
        totals = (_Scale(mine[c], theirs[c], how).totals(mine[c], theirs[c]) for c in theirs)
        return None if worst(totals).outcome == "wrong" else unordered
    if not agree(lambda column: column["moments"]):
        return None
    if how.any_order or not how.sorts and agree(lambda column: [column["by_label"]]):
        return SAME
    if how.sorts:
        return Finding("wrong", "has the expected rows, in another order")
    return unordered
