"""What a check adds to a cell in a real kernel, beside the same cell with no check.

python -m benchmarks.exercise_cost
"""

import statistics
import sys
import time

from jupyter_client.manager import start_new_kernel

from ach_hub.server.exercises.sheet import NOTHING, arming_code

ROUNDS = 15
MOST_SECONDS, MOST_SHARE = 0.05, 0.05
SET_UP = """
import numpy as np, pandas as pd
small, large, huge = (np.random.rand(n) for n in (100, 10**7, 5 * 10**7))
a, b, c, d, e = (np.random.rand(1000, 1000) for _ in range(5))
numbers = large[:200_000].tolist()
table = pd.DataFrame({f"n{n}": large[:10**6] for n in range(8)} | {"text": ["a", "b"] * 500_000})
"""
CELLS = {  # the code, and the variables that are watched before it
    "100 numbers": ("x = small * 2", ["small"]),
    "five matrices of a million": ("x = a + b + c + d + e", [*"abcde"]),
    "10 million numbers": ("x = large * 2", ["large"]),
    "50 million numbers": ("x = huge * 2", ["huge"]),
    "a list of 200,000": ("x = [n * 2 for n in numbers]", ["numbers"]),
    "a table of a million rows": ("x = table.assign(more=table.n0 * 2)", ["table"]),
}


def main() -> None:
    manager, client = start_new_kernel()

    def seconds(code: str, arming: str = "") -> float:
        began = time.perf_counter()
        if arming:
            client.execute(arming, silent=True)
        reply = client.execute(code, reply=True)["content"]
        assert reply["status"] == "ok" and bool(reply["payload"]) == bool(arming)
        return time.perf_counter() - began

    seconds(SET_UP)
    missed = False
    for name, (code, inputs) in CELLS.items():
        arming = arming_code({**NOTHING, "inputs": inputs, "outputs": ["x"]})
        times = [(seconds(code), seconds(code, arming)) for _ in range(ROUNDS)]
        plain, checked = map(statistics.median, zip(*times, strict=True))
        missed |= checked - plain > max(MOST_SECONDS, MOST_SHARE * plain)
        print(f"{name:30} {plain * 1000:6.1f} ms, and {(checked - plain) * 1000:5.1f} ms more")
    manager.shutdown_kernel(now=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
