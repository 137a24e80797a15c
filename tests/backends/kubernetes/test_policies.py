"""The manifests alone: the tests' cluster accepts network policies, but enforces none."""

from pathlib import Path

import yaml

from ach_hub.backends import labels
from ach_hub.backends.docker.firewall import NOT_THE_INTERNET

FOLDER = Path(__file__).parents[3] / "deploy/kubernetes"


def blocks(rules):
    return [peer["ipBlock"] for rule in rules for peer in rule["to"] if "ipBlock" in peer]


def test_a_server_is_kept_from_the_same_ranges_as_on_docker():
    policy = yaml.safe_load((FOLDER / "values.yaml").read_text())["singleuser"]["networkPolicy"]
    assert policy["egressAllowRules"] == {"nonPrivateIPs": False}
    assert blocks(policy["egress"]) == [{"cidr": "0.0.0.0/0", "except": [*NOT_THE_INTERNET]}]


def test_our_other_pods_reach_only_pods():
    for policy in yaml.safe_load_all((FOLDER / "policies.yaml").read_text()):
        assert "Egress" in policy["spec"]["policyTypes"]
        assert not blocks(policy["spec"].get("egress", []))


def test_each_kind_of_pod_that_the_hub_makes_beside_servers_has_a_policy():
    policies = yaml.safe_load_all((FOLDER / "policies.yaml").read_text())
    rules = (
        x for each in policies for x in each["spec"]["podSelector"].get("matchExpressions", [])
    )
    kinds = {labels.TOOL_LABEL, labels.COLLECTOR_LABEL, labels.PULL_LABEL, labels.PLACEHOLDER_LABEL}
    assert {rule["key"] for rule in rules} == kinds
