"""Imports ipykernel, and runs it once a line on standard input says where and how."""

import contextlib
import importlib
import json
import os
import runpy
import sys

MODULES = ("ipykernel.kernelapp", "ipykernel.debugger", "IPython.extensions.storemagic")

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    for name in MODULES:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    if line := sys.stdin.readline():
        order = json.loads(line)
        os.environ.update(order["env"])
        os.chdir(order["cwd"])
        module, sys.argv[1:] = sys.argv[1], order["arguments"]
        runpy.run_module(module, run_name="__main__", alter_sys=True)
