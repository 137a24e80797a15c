"""Chooses the part of the program to run. Each is imported late, since a start waits for it."""

import runpy
import sys


def main() -> None:
    if sys.argv[1] == "inside":
        from .inside import become_program

        become_program()
    elif sys.argv[1] == "desktop":
        runpy.run_module("desktop", run_name="__main__", alter_sys=True)
    else:
        from .job import run

        run()
