"""A mark for a long test that runs on every back end."""

import pytest

slowly_on_each = pytest.mark.parametrize(
    "backend",
    [
        pytest.param("local", marks=pytest.mark.slow),
        pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow]),
        pytest.param("kubernetes", marks=pytest.mark.kubernetes),
    ],
    indirect=True,
)
