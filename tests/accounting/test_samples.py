"""Each GPU's memory and load over the last day."""

from ach_hub.base.state import State
from ach_hub.gpu.model import Card, Gpu, Usage
from ach_hub.gpu.samples import SampleLog

CARDS = [Card(Gpu("GPU-a", "L4", 100), 1, foreign=5), Card(Gpu("MIG-b", "A100", 100), 1)]


def test_samples_keep_peaks_outlast_the_service_and_expire(tmp_path):
    log = SampleLog(State(folder=tmp_path))
    for now, memory, load in (
        (0, 10, 0),
        (10, 90, 100),
        (30, 20, 20),
        (3000, 30, 30),
        (3030, 0, 0),
    ):
        log.add(CARDS, {"GPU-a": Usage(memory, load), "MIG-b": Usage(memory)}, now)
    again = SampleLog(State(folder=tmp_path))
    step, points = again.last(1, 3600)
    assert (step, points["GPU-a"]) == (30, [(0, 90, 5, 50), (30, 20, 5, 20), (3000, 30, 5, 30)])
    assert again.last(24, 3600)[1]["MIG-b"] == [(0, 90, 0, None), (2880, 30, 0, None)]
    for now in (88000, 88030):
        again.add(CARDS, {"GPU-a": Usage(1, 1)}, now)
    assert [row[0] for row in again.state.read("SELECT time FROM gpu_samples")] == [3000] * 2 + [
        87990
    ]
