"""Which processes the machine's time goes to."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

import psutil

# By the first of these words that is in a command line.
KINDS = {
    "ipykernel": "kernels",
    "boot.py": "servers",
    "containerd": "the engine",
    "dockerd": "the engine",
    "ach_hub.service": "the service",
    "ach_hub.hub.culler": "the culler",
    "configurable-http-proxy": "the proxy",
    "ach-hub": "the hub",
}


@contextlib.contextmanager
def cores_used(shares: dict[str, float]) -> Iterator[None]:
    """Fills `shares` with each kind's percent of one core. Children that ended count too."""
    before, began = _seconds(), time.monotonic()
    yield
    used, took = _seconds() - before, time.monotonic() - began
    shares |= {kind: round(100 * seconds / took, 1) for kind, seconds in used.most_common()}


def _seconds() -> Counter[str]:
    seconds: Counter[str] = Counter()
    for each in psutil.process_iter(["cmdline", "cpu_times"]):
        command = " ".join(each.info["cmdline"] or ())
        kind = next((kind for word, kind in KINDS.items() if word in command), "others")
        seconds[kind] += sum((each.info["cpu_times"] or ())[:4])
    return seconds
