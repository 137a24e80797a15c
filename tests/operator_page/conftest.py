import subprocess

import pytest


@pytest.fixture
def program_on_gpu():
    """Starts a real process for the stand-in driver to list, as a seat's or as nobody's."""
    started = []

    def start(name, seat_id=None):
        env = {"ACH_SEAT": seat_id} if seat_id else {}
        started.append(subprocess.Popen([name, "3600"], executable="/bin/sleep", env=env))
        return started[-1].pid

    yield start
    for process in started:
        process.kill()
        process.wait()
