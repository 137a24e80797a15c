"""The service's Prometheus metrics: GPUs, the queue, GPU-hours, syncs and streamers."""

import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..accounting.weeks import Week
from ..base.nsight import TOOLS
from ..classroom.classroom import Classroom

SYNC_RESULTS = ("unchanged", "updated", "failed")


class ServiceMetrics(Collector):
    def __init__(self, classroom: Classroom, syncs: Counter[str]) -> None:
        self.classroom, self.syncs = classroom, syncs

    def text(self) -> str:
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry).decode()

    def collect(self) -> Iterator[Metric]:
        watch, streamers = self.classroom.watch, self.classroom.streamers
        by_gpu = {
            name: GaugeMetricFamily(f"ach_gpu_{name}", about, labels=["uuid", "name"])
            for name, about in {
                "seats": "Slots on each GPU; 0 while it is out of service.",
                "seats_taken": "Slots that learners hold.",
                "memory_used_bytes": "Memory in use, by anyone.",
            }.items()
        }
        for card in watch.occupancy.cards:
            labels, usage = [card.gpu.uuid, card.gpu.name], watch.usage.get(card.gpu.uuid)
            by_gpu["seats"].add_metric(labels, 0 if card.outage else card.slots)
            by_gpu["seats_taken"].add_metric(labels, card.taken)
            if usage and usage.memory is not None:
                by_gpu["memory_used_bytes"].add_metric(labels, usage.memory)
        yield from by_gpu.values()
        yield GaugeMetricFamily("ach_gpu_driver_up", "0 if it is broken.", watch.failure is None)
        yield GaugeMetricFamily("ach_queue_length", "Starts that wait.", len(watch.occupancy.queue))

        yield from self._gpu_hours()

        syncs = CounterMetricFamily(
            "ach_syncs", "Syncs, as servers report them.", labels=["result"]
        )
        for result in SYNC_RESULTS:
            syncs.add_metric([result], self.syncs[result])
        running = GaugeMetricFamily("ach_streamers", "Streamers that run.", labels=["tool"])
        for tool in TOOLS:
            running.add_metric([tool], sum(each == tool for _, each in streamers.running))
        yield from (syncs, running)
        yield GaugeMetricFamily("ach_streamers_limit", "The most that may.", streamers.max_running)

    def _gpu_hours(self) -> Iterator[Metric]:
        """Classes are few. Of learners, only this week's heaviest users get a label each."""
        history, settings = self.classroom.lease_history, self.classroom.gpu_hours
        by_class = CounterMetricFamily("ach_gpu_hours", "GPU-hours leased.", labels=["class"])
        for name, hours in history.hours_by_class().items():
            by_class.add_metric([name], hours)
        monday = Week.at(time.time(), settings.zone).begins
        yield by_class
        yield _by_name("class", history.hours_since(monday, "class"))
        learners = history.hours_since(monday, "learner")
        heaviest = sorted(learners, key=lambda name: -learners[name])
        named = {name: learners.pop(name) for name in heaviest[: settings.learners_in_metrics]}
        yield _by_name("learner", named | {"(others)": sum(learners.values())})


def _by_name(kind: str, hours: dict[str, float]) -> Metric:
    about = f"GPU-hours leased since Monday, by {kind}."
    gauge = GaugeMetricFamily(f"ach_{kind}_gpu_hours_this_week", about, labels=[kind])
    for name, each in hours.items():
        gauge.add_metric([name], each)
    return gauge
