"""The operator's API on the back ends that isolate learners."""

import json
import subprocess

import pytest

from ..rigs.needs import eventually
from ..rigs.operator import operator_api


def assert_the_checks_are_the_commands(hub):
    """The service runs them with fewer of the operator's variables than a shell has."""
    eventually(lambda: not operator_api(hub, "GET", "/checks")["running"], 300)
    command = [*hub.command, "doctor", "--json", "--state-dir", hub.state]
    by_hand = json.loads(subprocess.run(command, env=hub.env, capture_output=True).stdout)
    expected, shown = (
        [(x["check"], x["level"]) for x in report["checks"] if x["check"] != "config"]
        for report in (by_hand, operator_api(hub, "GET", "/checks"))
    )
    assert shown == expected


def assert_a_budget_stops(hub, server):
    operator_api(hub, "PUT", f"/budgets/learner/{server.user}", hours=0)
    eventually(lambda: not server.is_active, 120)
    assert "your budget is spent" in server.failure()
    (row,) = operator_api(hub, "GET", "/gpu-hours")["rows"]
    assert row["learner"] == server.user and row["gpu_hours"] > 0


@pytest.mark.sharing
@pytest.mark.docker
def test_on_docker(engine, repository, gpus, run_hub):
    hub = run_hub(repository, "docker", env=gpus, config="c.GpuHours.warning = 1")
    ada = hub.server("ada").start()
    (largest,) = eventually(lambda: operator_api(hub, "GET")["disk"]["largest"], 120)
    assert largest["learner"] == "ada" and 0 < largest["used"] < largest["limit"]
    assert_the_checks_are_the_commands(hub)
    assert_a_budget_stops(hub, ada)


@pytest.mark.kubernetes
def test_on_kubernetes(namespace, repository, run_hub):

    hub = run_hub(repository, "kubernetes", config="c.GpuHours.warning = 1")
    ada = hub.server("ada").start()
    shown = operator_api(hub, "GET")
    assert not shown["measured"] and not shown["disk"]["shared"]
    assert [[x["learner"] for x in gpu["holders"]] for gpu in shown["gpus"]] == [["ada"], []]
    assert_the_checks_are_the_commands(hub)
    assert_a_budget_stops(hub, ada)
