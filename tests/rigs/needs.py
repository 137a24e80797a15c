"""What to do when a test needs something that this machine lacks."""

import os
import shutil
import time

import pytest


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must not skip this: {reason}", pytrace=False)
    pytest.skip(reason)


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    return missing(f"{names[0]} is not installed")


def eventually(probe, seconds=60, what=None):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still waiting for {what or probe} after {seconds} s"
        time.sleep(0.1)
    return result
