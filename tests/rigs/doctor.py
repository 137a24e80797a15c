"""Runs `ach-hub doctor`, and reads its report."""

import json
import os
import subprocess

from ach_hub.operations.doctor.proof import CLAIMS

from .hub import COMMAND

NAMES = [claim.name for claim in CLAIMS]
ON_NCU = ("unprivileged", "turns", "idle-ncu", "interrupt", "clocks")
ON_MEMORY = ("libraries", "share", "free", "borrow")
ON_GPU = ("isolation", "cuda", "nsys-cuda", "ncu", *ON_NCU, *ON_MEMORY)


def doctor(*arguments, env=None):
    """What is not well, by check."""
    command = [COMMAND, "doctor", "--json", *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (not report["ok"])
    assert all(row["fix"] for row in report["checks"] if row["level"] != "ok")
    found = {}
    for row in report["checks"]:
        found[row["check"]] = found.get(row["check"], "") + "{level}: {message} {fix}\n".format(
            **row
        )
    return found


def untried(*names):
    return dict.fromkeys(names, "untried")


def not_proved(report):
    rows = [row for row in report["checks"] if row["check"] in NAMES]
    assert [row["check"] for row in rows] == NAMES
    assert all(row["fix"] for row in rows if row["level"] != "ok")
    print(*(f"{row['check']}: {row['message']}" for row in rows), sep="\n")
    return {row["check"]: row["level"] for row in rows if row["level"] != "ok"}


def said(report, check):
    return next(row["message"] for row in report["checks"] if row["check"] == check)
