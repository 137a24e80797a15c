"""A course of several weeks, and a learner who hands in."""

from .classes import Caller
from .repository import notebook


def lesson(week):
    return f"week{week:02}/lab{week:02}.ipynb"


def solution(week):
    return f"week{week:02}/lab{week:02}_solution.ipynb"


def weeks(count):
    files = {"README.md": "# A term\n"}
    for n in range(1, count + 1):
        files[lesson(n)] = notebook(f"# Topic {n:02}", "# TODO", f"!cat kernel.cu ../data/{n}.csv")
        files[solution(n)] = notebook(f"# Solved {n:02}")
        files[f"week{n:02}/kernel.cu"] = f"// Kernel {n:02}\n"
        files[f"data/{n}.csv"] = f"Data {n:02}\n"
    return files


def hand_in(server, path):
    """With the learner's own token, since a visitor may not."""
    token = Caller(server.hub, server.user).token
    return server.request("POST", "ach/api/hand-ins", token=token, json={"path": path})
