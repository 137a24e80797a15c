"""What the page is told when `ach-hub doctor` itself fails."""

import asyncio
import sys

import pytest

from ach_hub.service.operator import checks


@pytest.mark.parametrize(
    ("script", "said"), [("exit 3", "ended without a report"), ("exec sleep 600", "took more than")]
)
def test_a_doctor_that_dies_or_hangs_is_a_finding(tmp_path, monkeypatch, script, said):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(checks, "TIMEOUT", 0.1 if "sleep" in script else 600)

    async def examine():
        runner = checks.Checks(tmp_path)
        runner.start_if_stale()
        while runner.is_running:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        runner.start_if_stale()
        return runner.describe()

    report = asyncio.run(examine())
    (finding,) = report["checks"]
    assert finding["level"] == "failure" and said in finding["message"]
    assert not report["running"]
