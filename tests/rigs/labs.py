"""Older releases of JupyterLab, for a learner's server to run."""

import subprocess
import sys

import pytest

from .engine import CACHE

OLDER_LABS = [pytest.param(f"4.{minor}", marks=pytest.mark.slow) for minor in range(2, 7)]


def config_for_lab(version):
    folder = CACHE / "labs" / version
    if not folder.exists():
        install = ["install", "-q", "--no-compile", "--target", folder, f"jupyterlab=={version}.*"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    places = {"PYTHONPATH": str(folder), "JUPYTERLAB_DIR": f"{folder}/share/jupyter/lab"}
    return f"c.Spawner.environment = {places}"
