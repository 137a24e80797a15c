"""When a remembered token is asked about again, and when a refusal is believed."""

from types import SimpleNamespace

import pytest
from tornado.web import HTTPError

from ach_hub.base import token_cache


@pytest.fixture
def hub(monkeypatch):
    """What the hub answers, on a clock that the test moves."""
    hub = SimpleNamespace(good={"own", "ada"}, is_up=True, asked=0, now=1.0)

    class Auth(token_cache.RecheckingAuth):
        async def _ask(self, token):
            hub.asked += 1
            if not hub.is_up:
                raise HTTPError(500)
            return {"name": token} if token in hub.good else None

    def admits_after(seconds):
        hub.now += seconds
        return bool(hub.auth.user_for_token("ada"))

    monkeypatch.setattr(token_cache, "time", SimpleNamespace(monotonic=lambda: hub.now))
    hub.auth, hub.admits_after = Auth(api_token="own"), admits_after
    assert admits_after(0)
    return hub


def test_the_hub_is_asked_again_only_after_a_revocation_of_that_users(hub):
    hub.auth.note_revocation("bo")
    assert all(hub.admits_after(1) for _ in range(290)) and hub.asked == 1
    hub.good.remove("ada")
    hub.auth.note_revocation("ada")
    assert not hub.admits_after(0)


@pytest.mark.parametrize("fault", [{"is_up": False}, {"good": set()}])
def test_nobody_is_logged_out_by_a_hub_that_is_down_or_refuses_everyone(hub, fault):
    vars(hub).update(fault)
    hub.auth.doubt_all()
    assert all(hub.admits_after(10) for _ in range(100))


def test_a_refusal_that_was_not_announced_is_believed_once_it_has_lasted(hub):
    hub.good.remove("ada")
    assert hub.admits_after(301) and hub.admits_after(30)
    assert not hub.admits_after(30)
