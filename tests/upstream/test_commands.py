"""`validate` and `doctor --prove` on NVIDIA's own tutorials, with no GPU and no network."""

import pytest

from ..rigs import nsight_systems
from ..rigs.command import finished
from ..rigs.doctor import ON_GPU, not_proved, said, untried
from ..rigs.upstream import IMAGES, marks

pytestmark = marks()


def validate(upstream, tutorial, state):
    options = ["--tutorial", tutorial, "--image", IMAGES[tutorial], "--ref", "a776efdf"]
    where = ["--backend", "docker", "--state-dir", state, "--json"]
    report, _ = finished("validate", upstream, *options, *where, status=1)
    results = {"passed": {}, "failed": {}, "needs_gpu": {}}
    for each in report["notebooks"]:
        results[each["result"]][each["path"].split("/")[-1]] = each["error"]
    return results


def test_it_finds_the_lessons_that_cuda_13_cannot_compile(engine, upstream, tmp_path):
    results = validate(upstream, "cuda-cpp", tmp_path)
    assert all('has no member "memoryClockRate"' in each for each in results["failed"].values())
    modules = {name[:5] for name in results["failed"]}
    assert modules == {"01.02", "01.03", "01.04", "01.05", "01.06", "02.02", "02.03", "02.04"}
    assert [len(each) for each in results.values()] == [0, 12, 8]


def test_python_solutions_pass_or_stop_at_the_gpu_or_lack_their_download(
    engine, upstream, tmp_path
):
    results = validate(upstream, "accelerated-python", tmp_path)
    assert [name[:2] for name in results["passed"]] == ["01"]
    assert [name[:2] for name in results["needs_gpu"]] == ["03", "05", "06", "07", "20", "23", "40"]
    assert len(results["failed"]) == 5
    assert all("resol" in error for error in results["failed"].values())


@pytest.mark.image(nsight_systems.STREAMER)
def test_with_no_gpu_doctor_proves_the_rest(engine, upstream, tmp_path):
    overrides = {"*": {"image": IMAGES["accelerated-python"]}}
    (tmp_path / "config.py").write_text(f"{nsight_systems.CONFIG}c.Catalog.overrides = {overrides}")
    where = ["--repo", upstream, "--backend", "docker", "--state-dir", tmp_path / "state"]
    report, _ = finished("doctor", "--prove", "--json", "-f", tmp_path / "config.py", *where)
    assert not_proved(report) == untried(*ON_GPU)
    assert "as a user with no capabilities" in said(report, "nsys")
    assert [report["versions"][tool][:6] for tool in ("nsys", "ncu")] == ["2026.1", "2025.4"]
