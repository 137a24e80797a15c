"""One learner's excess slows or stops only themselves."""

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Caller
from ..rigs.needs import eventually
from ..rigs.repository import LESSON

pytestmark = [pytest.mark.docker, pytest.mark.browser]

FORKS = """
import os, time
count = 0
try:
    while True:
        if os.fork() == 0:
            time.sleep(5); os._exit(0)
        count += 1
except BlockingIOError:
    print(count)
"""
FLOOD = """
import collections, os, requests
url, token = os.environ["ACH_SERVICE_URL"] + "api/seat", os.environ["JUPYTERHUB_API_TOKEN"]
ask = lambda: requests.get(url, headers={"Authorization": "Bearer " + token}).status_code
print(collections.Counter(ask() for _ in range(1000))[429])
"""


@pytest.mark.slow
def test_a_careless_learner(small_disk, repository, run_hub, learner):
    config = 'c.Catalog.overrides = {"*": {"memory": "1200m", "processes": 150}}'
    hub = run_hub(
        repository, "docker", config=f"{config}\nc.Authenticator.admin_users = {{'boss'}}"
    )
    teacher = Caller(hub)
    teacher.create("monday", roster=["ada", "bo"])
    ada, bo = (hub.server(name).start(**{"class": "monday"}) for name in ("ada", "bo"))

    def bo_goes_on(line):
        bo.answer(LESSON, line)
        assert bo.execute("print(1)") == "1" and bo.request("POST", "ach/api/sync").ok

    assert "Killed" in ada.shell("""python -c "b'x' * 2**31"; true""")
    bo_goes_on("after the hog")
    assert int(ada.execute(FLOOD)) >= 400
    bo_goes_on("after the flood")
    ada.shell("head -c 200M /dev/zero >~/big")
    assert 50 < int(ada.execute(FORKS)) < 150
    bo_goes_on("beside the forks")

    eventually(
        lambda: "ada uses the most: 0.2" in str(teacher("GET", "/monday/board")["disk"]), 120
    )
    learner.log_in(f"{hub.url}services/ach/classes/monday", "boss")
    expect(learner.page.locator("#ach-disk.alert")).to_contain_text("ada uses the most")
    learner.photograph("class-disk")
