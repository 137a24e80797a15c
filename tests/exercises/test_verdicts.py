"""One exercise at a time: which answers are right, which are wrong, and which can't be told."""

import pytest

from tests.rigs.exercises import Lesson, markdown, notebooks

NUMPY = "import numpy as np\na = np.arange(1.0, 11.0)\nm = np.arange(12.0).reshape(3, 4)"
PANDAS = (
    "import pandas as pd\n"
    "df = pd.DataFrame({'city': list('baccbcd'), 'sales': [3, 1, 4, 1, 5, 9, 2.5]})"
)
SQUARE = (
    "%%%%writefile p.c\n#include <stdio.h>\nint f(int n) { return %s; }\n"
    'int main() { printf("%%d\\n", f(%d)); }'
)

# name: (cells, {verdict: answers}). "never wrong" is right or unchecked.
CASES = {
    "a variable that a later cell uses": (
        [NUMPY, ("total = ...", "total = (a**2).sum()"), "print(total)"],
        {
            "right": [
                "total = a @ a",
                "total = 385",
                "total = 0\nfor i in range(1, 11):\n    total += i * i",
                "total = float((a.astype('float32') ** 2).sum())\nprint('debug', a)\na",
                "total = np.array([385.0])",
            ],
            "wrong": [
                "total = a.sum()",
                "total = a**2",
                "total = a @ a + 0.1",
                "totl = a @ a",
                "total = 1 / 0",
                "total = (",
                "total = None",
                "total = np.nan",
            ],
            "untouched": [None, "# I will come back.\ntotal   = ..."],
            "unchecked": ["raise MemoryError"],
        },
    ),
    "a cell's result": (
        [NUMPY, ("# TODO: the mean\na...", "a.mean()")],
        {
            "right": ["sum(a) / len(a)", "print(a.mean())", "print(f'The mean is {a.mean():.2f}')"],
            "wrong": ["a.max()", "a", "print(a.max())", "a.mean"],
            "never wrong": ["mean = a.mean()", "a.mean(), a.std()"],
        },
    ),
    "a function that a later cell calls": (
        [NUMPY, ("def f(x):\n    pass", "def f(x):\n    return x / x.sum()"), "print(f(a))"],
        {
            "right": [
                "def f(v):\n    print('called', len(v))\n    return v * (1 / sum(v))",
                "f = lambda x: [float(each / x.sum()) for each in x]",
                "def f(x):\n    return (x / x.sum()).astype('float32')",
            ],
            "wrong": ["def f(x):\n    return x / x.max()", "def f():\n    return 1", "g = 1"],
        },
    ),
    "a function that nothing calls": (
        [NUMPY, ("def f(x):\n    pass", "def f(x):\n    return x / 2")],
        {"unchecked": ["def f(x):\n    return x * 0.5", "def f(x):\n    return x"]},
    ),
    "steps on the way": (
        [NUMPY, ("mask = ...\nbig = ...", "mask = a > 5\nbig = a[mask]")],
        {
            "right": ["mask = a <= 5\nbig = a[~mask]", "big = [x for x in a if x > 5]"],
            "wrong": ["mask = a >= 5\nbig = a[mask]", "big = a[a > 5][::-1]"],
        },
    ),
    "a loop's variable is no answer": (
        [
            ("squares = ...", "squares = []\nfor i in range(4):\n    squares.append(i * i)"),
            "for i in squares:\n    print(i)",
        ],
        {"right": ["squares = [n**2 for n in range(4)]"], "wrong": ["squares = [1, 4, 9, 16]"]},
    ),
    "work in place": (
        [NUMPY, ("# TODO: clip m", "m[m > 5] = 5"), "m"],
        {"right": ["m = np.minimum(m, 5)", "m.clip(max=5, out=m)"], "wrong": ["m.clip(max=5)"]},
    ),
    "a large array": (
        [NUMPY, ("x = ...", "x = np.sqrt(np.arange(1_000_000))")],
        {
            "right": ["x = np.arange(10**6) ** 0.5", "x = np.sqrt(np.arange(10**6, dtype='f4'))"],
            "wrong": [
                "x = np.sqrt(np.arange(10**6)); x[-1] = 0",
                "x = np.sqrt(np.arange(10**6)); x[123_456:123_500] = 0",
                "x = np.sqrt(np.arange(10**6))[::-1]",
            ],
        },
    ),
    "the type of the elements, where the lesson asks for it": (
        [NUMPY, markdown("Make it float32."), ("b = ...", "b = a.astype(np.float32)")],
        {"right": ["b = np.float32(a)"], "wrong": ["b = a.copy()"]},
    ),
    "rounding noise": (
        [NUMPY, ("c = ...", "c = (np.sin(a) - np.sin(a).mean()).mean()")],
        {
            "right": ["c = 0", "c = np.sin(a).mean() - np.sin(a[::-1]).mean()"],
            "wrong": ["c = 0.01"],
        },
    ),
    "a rounded number": (
        [NUMPY, ("s = ...", "s = a.std()")],
        {"never wrong": ["s = round(a.std(), 2)"], "wrong": ["s = a.std(ddof=1)", "s = 3"]},
    ),
    "a result that is printed with fewer digits": (
        [NUMPY, ("# TODO", "a.std()")],
        {"right": ["print(f'{a.std():.2f} m')"], "never wrong": ["print(f'about {a.std():.0f}')"]},
    ),
    "random numbers": (
        [NUMPY, ("r = ...", "r = np.random.default_rng().random((4, 3))")],
        {"right": ["r = np.random.rand(4, 3)"], "wrong": ["r = np.random.rand(3, 4)"]},
    ),
    "seeded random numbers": (
        [NUMPY, ("r = ...", "np.random.seed(1)\nr = np.random.rand(5)"), "print(r)"],
        {"never wrong": ["r = np.random.default_rng(1).random(5)"], "wrong": ["r = np.ones(6)"]},
    ),
    "what comes from random numbers": (
        [NUMPY, "r = np.random.rand(10, 4)", ("s = ...", "s = r.sum(axis=1, keepdims=True)")],
        {"unchecked": ["s = r.sum(1)[:, None]", "s = r[:, :1]"], "wrong": ["s = r.sum(axis=1)"]},
    ),
    "what holds for any random numbers": (
        [NUMPY, "r = np.random.rand(9)", ("# TODO", "np.allclose((r / r.sum()).sum(), 1)")],
        {"right": ["abs(sum(r / sum(r)) - 1) < 1e-9"], "wrong": ["np.allclose(r, 1)"]},
    ),
    "a timing": (
        [
            "import time",
            ("took = ...", "start = time.time()\ntook = round(time.time() - start, 1)"),
            "print(f'{took} s')",
        ],
        {"never wrong": ["took = 0.3"]},
    ),
    "a block's size": (
        ["n = 1000", ("threads = ...\nblocks = ...", "threads = 256\nblocks = -(-n // threads)")]
        + ["print(threads * blocks >= n)"],
        {
            "right": ["threads = 256\nblocks = n // threads + 1", "threads = 100\nblocks = 10"],
            "wrong": ["threads = 256\nblocks = n // threads"],
        },
    ),
    "the sign of a singular vector": (
        [NUMPY, ("v = ...", "v = np.linalg.svd(m)[2][0]")],
        {"never wrong": ["v = -np.linalg.svd(m)[2][0]"], "wrong": ["v = np.linalg.svd(m)[2][1]"]},
    ),
    "a given print": (
        [
            NUMPY,
            (
                "for n in (2, 5):\n    r = ...\n    print(f'n = {n}: {r:.1%}')",
                "for n in (2, 5):\n    r = a[:n].sum() / 55\n    print(f'n = {n}: {r:.1%}')",
            ),
        ],
        {
            "right": [
                "for n in (2, 5):\n    print(n)\n    print(f'n = {n}: {n * (n + 1) / 110:.1%}')"
            ],
            "wrong": ["for n in (2, 5):\n    print(f'n = {n}: {n / 55:.1%}')"],
            "never wrong": ["for n in (2, 5):\n    print('ratio', a[:n].sum() / 55)"],
        },
    ),
    "a print of the solution's own": (
        [NUMPY, ("# TODO: print the sum", "print('The sum is', a.sum())")],
        {"right": ["print(f'Total: {sum(a)}')", "print(55)"], "never wrong": ["a.sum()"]},
    ),
    "a trial call that the learner changes": (
        [("def f(n):\n    ...\nprint(f(10))", "def f(n):\n    return n * n\nprint(f(10))")],
        {
            "right": ["def f(n):\n    return n**2\nprint(f(10))"],
            "wrong": ["def f(n):\n    return n * 2\nprint(f(10))"],
            "never wrong": [
                "def f(n):\n    return n**2\nprint(f(3))",
                "def f(n):\n    return n**2",
            ],
        },
    ),
    "asserts in a later cell": (
        [("def f(n):\n    ...", "def f(n):\n    return n * n"), "assert f(3) == 9"],
        {"right": ["f = lambda n: n**2"], "wrong": ["f = lambda n: n * 2"]},
    ),
    "a dict, a set and a text": (
        [("x = ...", "x = ({'b': 2, 'a': 1.5}, {3, 1}, 'GPU')")],
        {
            "right": ["x = [dict(a=1.5, b=2.0), {1, 3}, 'gpu'.upper()]"],
            "wrong": [
                "x = ({'b': 1.5, 'a': 2}, {3, 1}, 'GPU')",
                "x = ({'b': 2, 'a': 1.5}, {3, 2}, 'GPU')",
                "x = ({'b': 2, 'a': 1.5}, {3, 1}, 'CPU')",
            ],
        },
    ),
    "whole numbers are exact": (
        [("n = ...\nbig = ...", "n = sum(range(10**6))\nbig = 3**700")],
        {
            "right": ["n = 499999500000\nbig = 9**350"],
            "wrong": ["n = 499999500001\nbig = 9**350", "n = 499999500000\nbig = 3**700 + 1"],
        },
    ),
    "a series": (
        [PANDAS, ("counts = ...", "counts = df.groupby('city').size()"), "print(counts)"],
        {
            "right": [
                "counts = df.city.value_counts()",
                "counts = df.groupby('city').sales.count()",
            ],
            "wrong": ["counts = df.groupby('city').sales.sum()", "counts = df.city"],
            "never wrong": ["counts = df.city.value_counts().to_dict()"],
        },
    ),
    "the labels of a series": (
        [PANDAS, ("s = ...", "s = pd.Series([1, 2], ['a', 'b'])")],
        {
            "right": ["s = pd.Series({'a': 1, 'b': 2})"],
            "unchecked": ["s = pd.Series([1, 2], [*'xy'])"],
        },
    ),
    "a sorted table": (
        [PANDAS, ("top = ...", "top = df.sort_values('sales', ascending=False)")],
        {
            "never wrong": [
                "top = df.sort_values('sales')[::-1]",
                "top = df.nlargest(7, 'sales').reset_index(drop=True)[['sales', 'city']]",
            ],
            "wrong": ["top = df.sort_values('sales')", "top = df.nlargest(3, 'sales')"],
        },
    ),
    "a new column": (
        [PANDAS, ("# TODO: add `tax`", "df['tax'] = df.sales * 0.2"), "df"],
        {
            "right": ["df = df.assign(tax=df.sales / 5)"],
            "wrong": ["df['tax'] = df.sales * 0.25", "df.sales * 0.2"],
        },
    ),
    "room for a later cell's result": (
        [NUMPY, ("out = ...", "out = np.zeros_like(a)"), "np.sqrt(a, out=out)\nprint(out)"],
        {"right": ["out = np.full(10, -1.0)"], "wrong": ["out = np.zeros(9)"]},
    ),
    "a later cell that speaks only of failure": (
        [("def f():\n    return 0", "def f():\n    return 6"), "if f() != 6: print('Error: sum')"],
        {"right": ["f = lambda: 2 * 3"], "wrong": ["f = lambda: 5"]},
    ),
    "a variable that only the text names": (
        [NUMPY, markdown("Call it total."), ("# TODO", "total = a.sum()\ntotal")],
        {"right": ["total = sum(a)", "np.sum(a)"], "wrong": ["total = a.max()"]},
    ),
    "a solution's function that prints": (
        [
            NUMPY,
            ("f = ...", "def f(x):\n    print('n =', len(x))\n    return x.sum()"),
            "print(f(a))",
        ],
        {"right": ["f = np.sum"], "wrong": ["f = np.mean"]},
    ),
    "timings beside the result": (
        [
            "import time",
            ("f = ...", "def f():\n    return 2.5"),
            "t = time.time()\nprint(f'got {f()} in {time.time() - t:.1f} s')\n"
            "print(round(time.time() - t, 1))",
        ],
        {
            "right": ["def f():\n    time.sleep(0.11)\n    return 5 / 2"],
            "wrong": ["f = lambda: 2.0"],
        },
    ),
    "a certain value beside a random one": (
        [NUMPY, ("r = ...\nn = ...", "r = np.random.rand(4)\nn = 2 * r.size"), "print(r)\nn"],
        {"right": ["r = np.random.random(4)\nn = 8"], "wrong": ["r = np.random.random(4)\nn = 7"]},
    ),
    "truth values in a list": (
        [NUMPY, ("f = ...", "f = lambda x: [bool(n > 5) for n in x]"), "print(f(a))"],
        {"right": ["f = lambda x: list(x > 5)"], "wrong": ["f = lambda x: x >= 5"]},
    ),
    "an iteration that stops at a tolerance": (
        [
            (
                "r = ...\nsteps = ...",
                "r, steps = 0, 0\nwhile abs(r - 2) > 1e-3:\n    r, steps = r / 2 + 1, steps + 1",
            ),
            "print(r, steps)",
        ],
        {
            "never wrong": ["steps = 10\nr = 2 - 2 / 2**steps"],
            "wrong": ["r, steps = 1.5, 11", "r, steps = 2 - 2 / 2**11, 30"],
        },
    ),
    "ties among the commonest words": (
        [
            "from collections import Counter\nc = Counter('abbccaad')",
            ("top = ...", "top = c.most_common(2)"),
        ],
        {
            "never wrong": ["top = sorted(c.items(), key=lambda x: x[1])[::-1][:2]"],
            "wrong": ["top = sorted(c.items(), key=lambda x: x[1])[:2]"],
        },
    ),
    "ties among a table's first rows": (
        [PANDAS, ("top = ...", "top = df.sort_values('city', kind='stable').head(2)")],
        {"never wrong": ["top = df.iloc[[1, 4]]"], "wrong": ["top = df.head(2)"]},
    ),
    "a dict and a set that are printed": (
        [
            ("f = ...  # a, b and c", "f = lambda: ({5: [1, 2], 3: [4]}, {'a', 'b', 'c'})"),
            "print(f())",
        ],
        {
            "right": ["f = lambda: ({3: [4], 5: [1, 2]}, set('cba'))"],
            "wrong": ["f = lambda: ({5: [2, 1], 3: [4]}, set('abc'))"],
        },
    ),
    "a value that prints in another way": (
        [("f = ...", "f = lambda n: [i % 2 == 1 for i in range(n)]"), "print('Odd:', f(2))"],
        {
            "never wrong": [
                "f = lambda n: [i % 2 for i in range(n)]",
                "f = lambda n: (i % 2 == 1 for i in range(n))",
                "def f(n):\n    print('n', n, end=' ')\n    return [False, True]",
            ],
            "wrong": ["f = lambda n: [True, False]", "f = lambda n: [1, 1]"],
        },
    ),
    "words that the lesson asks a function to return": (
        [
            markdown("Return `even` or `odd`."),
            ("f = ...", "f = lambda n: 'odd' if n % 2 else 'even'"),
            "print(f(3))",
        ],
        {
            "right": ["f = lambda n: ['even', 'odd'][n % 2]"],
            "never wrong": ["f = lambda n: ['Even', 'Odd'][n % 2]"],
            "wrong": ["f = lambda n: ['odd', 'even'][n % 2]"],
        },
    ),
    "values that the lesson leaves to the learner": (
        [markdown("Make a list of your choice."), ("v = ...", "v = [1, 2, 3]"), "print(sum(v))"],
        {"never wrong": ["v = [4, 4, 1]", "v = [7, 8]"], "wrong": ["v = None", "w = [1]"]},
    ),
    "a table that a later cell prints": (
        [PANDAS, ("f = ...", "f = lambda t: t[t.sales > 3]"), "print(f(df))"],
        {
            "right": ["def f(t):\n    print(len(t))\n    return t.query('sales > 3')"],
            "unchecked": [
                "f = lambda t: t[t.sales >= 3]",
                "f = lambda t: t[t.sales > 3].reset_index(drop=True)",
            ],
            "wrong": ["f = lambda t: t[t.sales > 4]"],
        },
    ),
    "a compiler's warning": (
        [(SQUARE % ("0", 4), SQUARE % ("n * n", 4)), "!gcc -Wall -o p p.c 2>&1", "!./p"],
        {"right": [SQUARE % ("n * n; int wrong", 4)]},
    ),
    "a share as a percentage": (
        [("# TODO", "print('Share:', 3 / 8)")],
        {"never wrong": ["print(f'Share: {3 / 8:.1%}')"], "wrong": ["print('Share:', 3 / 7)"]},
    ),
    "a learner's prints that sound like failure": (
        [("f = ...", "f = lambda: 6"), "assert f() == 6"],
        {"never wrong": [f"f = lambda: print({x}) or 6" for x in ("'error:', 0.1", "'wrong?'")]},
    ),
    "a mistake after the answer": (
        [NUMPY, ("b = ...", "b = a * 2")],
        {"unchecked": ["b = a + a\nb.shap"], "wrong": ["b = a\nb.shap"]},
    ),
    "a value that is printed under another name": (
        [NUMPY, ("# TODO: print the mean", "mean = a.mean()\nprint(mean)")],
        {"right": ["average = sum(a) / 10\nprint(average)"]},
    ),
    "a program whose trial the learner changes": (
        [(SQUARE % ("0 /* TODO */", 4), SQUARE % ("n * n", 4)), "!gcc -o p p.c && ./p"],
        {
            "right": [SQUARE % ("(n) * n", 4)],
            "unchecked": [SQUARE % ("n * n", 5)],
            "wrong": [SQUARE % ("n + n", 4), SQUARE % ("oops", 5)],
        },
    ),
    "a program": (
        [
            (
                "%%writefile p.c\nint main() { TODO }",
                '%%writefile p.c\nint main() { printf("sum %d\\n", 6); }',
            ),
            "!gcc -include stdio.h -o p p.c",
            "!./p",
        ],
        {
            "right": ['%%writefile p.c\nint main() { printf("sum %d\\n", 1 + 2 + 3); }'],
            "wrong": [
                "%%writefile p.c\nint main() { oops }",
                '%%writefile p.c\nint main() { printf("sum 7"); }',
            ],
            "untouched": ["%%writefile p.c\n// later\nint main() {\n  TODO\n}"],
        },
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_answers(name, tmp_path):
    cells, answers = CASES[name]
    lesson = Lesson(tmp_path, *notebooks(*cells))
    faults = []
    for wanted, texts in answers.items():
        for text in texts:
            (result,) = lesson.mark(text)
            if result.verdict not in (("right", "unchecked") if "never" in wanted else (wanted,)):
                faults.append((text, result.verdict, result.reason))
            assert result.reason or result.verdict in ("right", "untouched")
    assert faults == []
