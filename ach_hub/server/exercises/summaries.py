"""Runs in a learner's kernel, and describes values in a little JSON.

It imports no library, calls no method of a learner's class, and uses up no iterator. A large
array stays where it lives: only a sample of it comes to the host. Each summary has a `kind`:

    array    a number, an array, a tensor, or an even list of numbers or texts
    table    a data frame or a series, with an array for each column
    items    any other list or tuple, with a summary of each item
    mapping  a dict's keys and values, in the keys' order
    set      a set's members, in order
    text, module, function, placeholder (None or ...), and opaque for all else
"""

from __future__ import annotations

import collections
import itertools
import math
import operator
import types
import warnings
import zlib
from collections.abc import Sequence
from typing import Any

RUNS, RUN = 32, 256  # A large array's sample is this many runs of neighbours, from end to end.
ROWS = 32  # in each run, for a table
KEPT = 32  # So many values are kept as they are. Of more, the ends and the blocks' means are.
BLOCKS = 16
MAX_ITEMS, MAX_COLUMNS, MAX_TEXT = 16, 24, 2000
MAX_LIST, MAX_DIMENSIONS = 2**18, 8
MAX_PARTS = 120  # summaries, in all
MAX_TOTALS = 2**24  # elements that are added up whole, in all
COLUMN_COST = 6  # pandas takes that many times as long to add up, as it looks for gaps.
WEIGHTS = [1 + n * 0.6180339887 % 1 for n in range(251)]  # They make a mean depend on the order.
DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
PLAIN = {bool: "bool", int: "int", float: "float", complex: "complex", str: "text"}
LABELS = ("datetime", "decimal", "fractions", "pandas", "numpy")  # whose `str` says all


class Summariser:
    def __init__(self, totals: int = MAX_TOTALS) -> None:
        self._totals, self._parts, self._depth = totals, MAX_PARTS, 0

    def of(self, value: Any) -> dict[str, Any]:
        self._parts -= 1
        self._depth += 1
        summary = None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                summary = self._of(value) if self._parts >= 0 and self._depth < 6 else None
        except Exception:  # After a CUDA error, every call fails.
            pass
        self._depth -= 1
        return {"type": type(value).__name__[:60], **(summary or {"kind": "opaque"})}

    def _of(self, value: Any) -> dict[str, Any] | None:
        kind, library = type(value), _library(value)
        if value is None or value is Ellipsis:
            return {"kind": "placeholder"}
        if issubclass(kind, str):
            value = str.__str__(value)  # Of a subclass, this is a plain copy.
            return {"kind": "text", "text": _clean(value[:MAX_TEXT]), "digest": _digest(value)}
        if kind in PLAIN:
            return _array([value], (), PLAIN[kind])
        if kind is types.ModuleType:
            return {"kind": "module", "name": value.__name__}
        if kind is types.FunctionType:
            code = value.__code__
            constants = [each for each in code.co_consts if type(each) in PLAIN]
            digest = _digest(repr((code.co_code, code.co_names, constants)))
            return {"kind": "function", "digest": digest}
        if kind in (types.MethodType, types.BuiltinMethodType):
            return {"kind": "function", "digest": _digest(value.__name__)}
        if library in ("pandas", "cudf") and kind.__name__ in ("DataFrame", "Series"):
            return self._table(value, library)
        if library in ("pandas", "cudf") and kind.__name__.endswith("Index"):
            return self._sequence(_on_host(value).tolist()) if len(value) <= RUNS * RUN else None
        if issubclass(kind, tuple):
            value = tuple.__getitem__(value, slice(MAX_LIST + 1))  # So is this.
        if type(value) in (list, range, tuple):
            return self._sequence(value) if len(value) <= MAX_LIST else None
        if library in ("numpy", "cupy", "torch", "numba") and hasattr(kind, "__len__"):
            return self._tensor(value, library)
        if library == "numpy" and hasattr(kind, "item"):
            return _array([value.item()], (), str(value.dtype))
        if library in ("fractions", "decimal"):
            return _array([float(value)], (), "float")
        if kind in (*DICTS, set, frozenset) and len(value) <= RUNS * RUN:
            keys = sorted(value, key=_label)
            if kind not in DICTS:
                return {"kind": "set", "keys": self.of(keys)}
            values = [value[key] for key in keys]
            return {"kind": "mapping", "keys": self.of(keys), "values": self.of(values)}
        return None

    def _sequence(self, items: Any) -> dict[str, Any] | None:
        flat, shape = items, [len(items)]
        while flat and type(flat[0]) in (list, tuple) and len(flat) * len(flat[0]) <= MAX_LIST:
            is_even = {*map(type, flat)} <= {list, tuple} and len({*map(len, flat)}) == 1
            if not is_even or len(shape) == MAX_DIMENSIONS:  # A list may hold itself.
                break
            shape.append(len(flat[0]))
            flat = list(itertools.chain.from_iterable(flat))
        sample = [each for run in _runs(len(flat), RUN) for each in flat[run]]
        examples = dict(zip(map(type, sample), sample))  # noqa: B905 (for Python 3.9)
        if all(map(_is_scalar, examples.values())):
            dtype = _dtype_of(sample, {*examples})
            if dtype != "text" or len(examples) == 1 or len(items) > MAX_ITEMS:
                if not {*examples} <= {*PLAIN}:
                    sample = [x.item() if _library(x) == "numpy" else x for x in sample]
                summary = _array(sample, shape, dtype)
                if len(flat) > len(sample) and dtype in ("int", "float") and self._totals:
                    summary["total"] = _number(sum(flat))
                return summary
        if len(items) > MAX_ITEMS:
            return None
        return {"kind": "items", "items": [self.of(each) for each in items]}

    def _tensor(self, array: Any, library: str) -> dict[str, Any]:
        dtype, on_gpu = str(array.dtype).replace("torch.", ""), library != "numpy"
        shape = tuple(array.shape)
        size = math.prod(shape)
        runs = _runs(size, RUN)
        if library == "torch":
            array, on_gpu = array.detach(), array.device.type != "cpu"
            places = array.new_ones(0).long().new_tensor
            if len(runs) == 1 or array.is_contiguous():
                parts = [array.reshape(-1)[run] for run in runs]
            else:
                parts = [array.take(places([n for r in runs for n in range(size)[r]]))]
        elif len(runs) == 1:  # A plain copy needs no GPU kernel, which CuPy would have to compile.
            parts = [_on_host(array).flat[:]]
        else:
            is_view = library == "numba" or library == "cupy" and array.flags.c_contiguous
            flat = array.reshape(size) if is_view else array.flat
            parts = [_on_host(flat[run]) for run in runs]
        if dtype.startswith(("datetime", "timedelta")):
            parts = [part.astype(dtype.partition("[")[0] + "[us]") for part in parts]
        sample = [each for part in parts for each in part.tolist()]
        if not all(map(_is_scalar, dict(zip(map(type, sample), sample)).values())):  # noqa: B905
            return {"kind": "opaque"}
        is_number = dtype.startswith(("bool", "int", "uint", "float", "bfloat", "complex"))
        summary = _array(sample, shape, dtype if is_number else _dtype_of(sample))
        can_add = dtype.startswith(("bool", "int", "uint", "float32", "float64"))
        if len(sample) < size <= self._totals and can_add and library != "numba":
            self._totals -= size
            summary["total"] = _number(array.sum().item())
        return {**summary, "gpu": on_gpu}

    def _table(self, table: Any, library: str) -> dict[str, Any]:
        length, is_series = len(table), table.ndim == 1
        if not is_series:
            names = sorted(range(table.shape[1]), key=lambda at: _label(table.columns[at]))
        runs = _runs(length, ROWS)
        rows = table if len(runs) == 1 else table.iloc[[n for r in runs for n in range(length)[r]]]
        rows = _on_host(rows)
        labels = rows.index.tolist()
        weights = [WEIGHTS[_digest(_label(label)) % len(WEIGHTS)] for label in labels]

        def column(series: Any) -> dict[str, Any]:
            values, dtype = series.tolist(), str(series.dtype).lower()
            is_number = dtype.startswith(("bool", "int", "uint", "float"))
            summary = _array(values, [length], dtype if is_number else _dtype_of(values), weights)
            if len(values) < length <= self._totals // COLUMN_COST and is_number:
                self._totals -= length * COLUMN_COST
                whole = table if is_series else table[series.name]
                summary["total"] = _number(float(whole.sum()))
            return summary

        self._parts -= MAX_COLUMNS
        if is_series:
            columns = {"": column(rows)}
        else:
            shown = names[:MAX_COLUMNS]
            columns = {_label(rows.columns[at])[:100]: column(rows.iloc[:, at]) for at in shown}
        is_proxy = hasattr(type(table), "_fsproxy_fast_type")  # cudf.pandas moves it at will.
        return {
            "kind": "table",
            "shape": list(table.shape),
            "gpu": None if is_proxy else library == "cudf",
            "index": _array(labels, [length], "text"),
            "numbered": _dtype_of(labels) != "text",
            "columns": columns,
        }


def _library(value: Any) -> str:
    """The package that defines the value's class. torch.nn.Parameter's is torch, for example."""
    return str(type(value).__module__).partition(".")[0]


def _on_host(value: Any) -> Any:
    library = _library(value)
    if library == "numba":
        return value.copy_to_host()
    return value.get() if library == "cupy" else value.to_pandas() if library == "cudf" else value


def _runs(size: int, length: int) -> list[slice]:
    if size <= RUNS * length:
        return [slice(0, size)]
    starts = (n * (size - length) // (RUNS - 1) for n in range(RUNS))
    return [slice(start, start + length) for start in starts]


def _is_scalar(value: Any) -> bool:
    kind = type(value)
    is_label = _library(value) in LABELS and not hasattr(kind, "__len__")
    return kind in PLAIN or issubclass(kind, str) or value is None or is_label


def _dtype_of(values: Sequence[Any], kinds: set[type] | None = None) -> str:
    """The widest type among these values, with floats as coarse as the coarsest."""
    names = {kind.__name__ for kind in kinds or {*map(type, values)}}
    if not all(name.startswith(("bool", "int", "uint", "float", "complex")) for name in names):
        return "text"
    order = ("complex", "float16", "float32", "float", "int", "uint", "bool")
    return next((wide for wide in order for name in names if name.startswith(wide)), "float")


def _array(
    sample: list[Any], shape: Sequence[int], dtype: str, labels: Sequence[float] = ()
) -> dict[str, Any]:
    """Describe values by a few numbers. `labels` are weights that follow a table's rows."""
    if dtype == "text":
        sample = [_digest(_label(each)) for each in sample]
    elif dtype.startswith("complex"):
        is_real = not any(each.imag for each in sample)
        sample = [each.real if is_real else each.real + WEIGHTS[1] * each.imag for each in sample]
    elif not {*map(type, sample)} <= {bool, int, float}:  # pandas has its own missing value.
        sample = [each if type(each) in (bool, int, float) else math.nan for each in sample]
    count = len(sample)
    ends = sample if count <= KEPT else sample[:4] + sample[-4:]
    summary: dict[str, Any] = {
        "kind": "array",
        "shape": list(shape),
        "dtype": dtype,
        "values": [*map(_number, ends)],
    }
    numbers = [float(each % 2**61 if type(each) is int and each > 1e300 else each) for each in ends]
    numbers = numbers if count <= KEPT else sample
    if not math.isfinite(sum(map(abs, numbers))):
        summary["holes"] = _digest(repr([n for n, x in enumerate(numbers) if not math.isfinite(x)]))
        numbers = [each if math.isfinite(each) else 0.0 for each in numbers]
    count = max(count, 1)
    summary["magnitude"] = _number(sum(map(abs, numbers)) / count)
    # These two don't depend on the order.
    summary["moments"] = [_number(sum(numbers) / count), _number(math.hypot(*numbers) / count**0.5)]
    if count > KEPT:
        cuts = [n * count // BLOCKS for n in range(BLOCKS + 1)]
        blocks = (numbers[cuts[n] : cuts[n + 1]] for n in range(BLOCKS))
        summary["blocks"] = [_mean(block, itertools.cycle(WEIGHTS)) for block in blocks]
    if labels:
        summary["by_label"] = _mean(numbers, labels)
    return summary


def _mean(numbers: Sequence[float], weights: Any) -> float | str:
    return _number(sum(map(operator.mul, numbers, weights)) / len(numbers))


def _number(number: float) -> float | str:
    """A number as JSON can carry it through a browser: as text, if it is too large or no number."""
    if isinstance(number, int):
        return int(number) if abs(number) < 2**53 else f"#{_digest(hex(number))}"
    return number if math.isfinite(number) else str(number)


def _label(value: Any) -> str:
    """Text that is the same for equal values of different types, such as 2, 2.0 and int64(2)."""
    if issubclass(type(value), str):
        return str.__str__(value)
    if type(value) is tuple:
        return ",".join(map(_label, value))
    if not _is_scalar(value):
        return type(value).__name__
    text = str(value)
    if text in ("None", "nan", "NaT", "<NA>"):
        return ""
    return text[:-2] if text.endswith(".0") else text


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode()


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
