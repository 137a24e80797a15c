import contextlib

import pytest

from ...rigs.hub import ANSWER_AT_ONCE


@pytest.fixture
def site(supercomputer):
    return supercomputer


@pytest.fixture
def hub_with(site, repository):
    """Starts a hub as a plain user, with more config."""
    with contextlib.ExitStack() as hubs:
        yield lambda config="": hubs.enter_context(
            site.hub(repository, f"{ANSWER_AT_ONCE}\n{config}")
        )
