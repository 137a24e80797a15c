import pytest
from traitlets import TraitError
from traitlets.config import Config

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.streamers.turn import Turn


@pytest.fixture
def turn(tmp_path):
    return lambda **settings: Turn(State(folder=tmp_path), config=Config({"Turn": settings}))


def test_a_credential_is_the_rest_apis_and_expires(turn, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1000)
    outside = turn(urls=["turns:turn.example.org:443"], secret="north", credential_lifetime=60)
    # printf 1060:seat | openssl dgst -sha1 -hmac north -binary | base64
    assert outside.ice("seat", "ignored")["iceServers"] == [
        {
            "urls": ["turns:turn.example.org:443"],
            "username": "1060:seat",
            "credential": "jKrnBhu6LKzq7Q2j6M2Lzwzl28s=",
        }
    ]


@pytest.mark.parametrize("host", ["hub.example.org", "10.1.2.3", "[2001:db8::1]"])
def test_browsers_find_the_relay_where_they_found_the_hub(turn, host):
    (server,) = turn(program="turnserver").ice("seat", host)["iceServers"]
    assert server["urls"] == [f"turn:{host}:3478?transport=tcp"]


def test_without_coturn_nvidias_streamers_say_what_to_install(turn):
    assert turn().ice("seat", "hub") is None
    with pytest.raises(AchError, match="install coturn"):
        turn().inside("password")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"urls": ["turn:a"]}, "needs c.Turn.secret"),
        ({"urls": ["stun:a"], "secret": "x"}, "must be like turns:"),
        ({"host": "https://hub/"}, "bare name"),
        ({"listen_ip": "hub"}, "an address"),
        ({"mode": "per-streamer"}, "needs c.Turn.host"),
    ],
)
def test_a_wrong_setting_is_named(turn, settings, cause):
    with pytest.raises((AchError, TraitError), match=cause):
        turn(**settings)
