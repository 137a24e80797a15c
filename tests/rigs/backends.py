"""The installed back ends, as parameters of the tests that run on each."""

import pytest

from ach_hub.launch.backends import backend_names

NEEDS = {name: [getattr(pytest.mark, name)] for name in ("docker", "kubernetes", "slurm")}


def each_backend(slow=()):
    """Those named in `slow` get that mark. Clusters run only when they are asked for anyway."""
    slow = set(slow) - {"kubernetes", "slurm"}
    return [
        pytest.param(name, marks=NEEDS.get(name, []) + [pytest.mark.slow] * (name in slow))
        for name in backend_names()
    ]


def on_each(slow):
    return pytest.mark.parametrize("backend", each_backend(slow), indirect=True)


slowly_on_each = on_each(slow=backend_names())
