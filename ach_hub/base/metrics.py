"""Prometheus metrics, all served at JupyterHub's own /hub/metrics.

The service leaves its figures in a file, since a scrape must not make the hub wait for NVML.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from prometheus_client import REGISTRY, Histogram
from prometheus_client.metrics_core import Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

FILE = "metrics.prom"
MAX_AGE = 60

START_PHASES = Histogram(
    "ach_start_phase_seconds",
    "How long each phase of a start took.",
    ["phase"],
    buckets=[0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800],
)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """Time one phase of a start. A phase that fails is not counted."""
    began = time.monotonic()
    yield
    START_PHASES.labels(name).observe(time.monotonic() - began)


class _FromService(Collector):
    def __init__(self, file: Path) -> None:
        self.file = file

    def describe(self) -> Iterable[Metric]:
        return []

    def collect(self) -> Iterable[Metric]:
        with contextlib.suppress(OSError):
            if time.time() < self.file.stat().st_mtime + MAX_AGE:
                return list(text_string_to_metric_families(self.file.read_text()))
        return []


@cache
def serve_services_metrics(state_folder: Path) -> None:
    REGISTRY.register(_FromService(state_folder / FILE))
