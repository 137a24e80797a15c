"""What the operator's API says to wrong requests."""

import pytest

from ..rigs.classes import Caller

BUDGET = "budgets/learner/owner"


@pytest.mark.parametrize(
    ("method", "path", "body", "answer"),
    [
        ("GET", "samples?hours=25", None, "400 hours must be a whole number from 1 to 24."),
        ("GET", "gpu-hours?weeks=-1", None, "400 weeks must be a whole number from 1 to 106."),
        ("GET", "leases.csv?to=0001-01-01", None, "400 to must be a date like"),
        ("GET", "gpu-hours.csv?to=monday", None, "400 to must be a date like"),
        ("POST", "gpus/GPU-a/drain", None, "404 There is no GPU 'GPU-a'. Give its whole UUID."),
        ("POST", "gpus/GPU-aaaa/drain", {"reason": "x" * 201}, "400 reason: "),
        ("PUT", BUDGET, {}, "400 hours: "),
        ("PUT", BUDGET, {"hours": -1}, "400 hours: "),
        ("PUT", BUDGET, {"hours": True}, "400 hours: "),
        ("PUT", BUDGET, {"hours": 1, "period": "day"}, "400 period: "),
        ("PUT", "budgets/learner/ownre", {"hours": 1}, "404 There is no user 'ownre'."),
        ("PUT", "budgets/learner/%2E%2E%2Finfo", {"hours": 1}, "404 There is no user"),
        ("PUT", "budgets/class/none", {"hours": 1}, "404 There is no class 'none'."),
        ("DELETE", BUDGET, None, "404 The learner 'owner' has no budget of its own."),
    ],
)
def test_a_wrong_request_is_explained(hub, owner, method, path, body, answer):
    response = Caller(hub).request(method, f"api/operator/{path}", body)
    assert f"{response.status_code} {response.json()['message']}".startswith(answer)
