"""Runs one part of a key's or a mark's run, in a process of its own."""

import json
import signal
import sys
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager

from ..exercises.running import run_steps


def execute_steps(given_file: str, reports_file: str) -> None:
    """Run the steps in this folder. Each report is written at once, after its step's number."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the kernel is ended too.
    given = json.loads(Path(given_file).read_bytes())
    steps, kernel = given["steps"], _kernel(given["kernel"], given["language"])
    watched = [number for number, step in enumerate(steps) if step["watch"] is not None]
    reports = run_steps(steps, Path.cwd(), kernel, given["cell_seconds"])
    with open(reports_file, "w") as file:
        for report, number in zip(reports, watched, strict=True):
            print(json.dumps([number, report]), file=file, flush=True)


def _kernel(name: str, language: str) -> str:
    """Choose as Lab does: by name, or else by language. A notebook may name its author's own."""
    specs = KernelSpecManager().get_all_specs()
    alike = [x for x in sorted(specs) if specs[x]["spec"]["language"].lower() == language.lower()]
    for choice in (name.lower(), *{"python3"}.intersection(alike), *alike):
        if choice in specs:
            return choice
    sys.exit(f"The lesson asks for the kernel {name!r}, which is not installed.")
