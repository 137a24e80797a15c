from ach_hub.base import ports
from ach_hub.base.state import State


def test_a_port_that_is_reserved_is_not_given_out(monkeypatch):
    monkeypatch.setattr(ports, "_given", {})
    monkeypatch.setattr(ports, "is_free", lambda host, port: True)
    monkeypatch.setattr(ports.random, "sample", lambda among, count: [20001, 20002])
    ports.reserve_port(20001)
    assert ports.free_port("127.0.0.1") == 20002


def test_the_last_port_is_kept_unless_it_is_now_meant_for_something_else(monkeypatch, tmp_path):
    monkeypatch.setattr(ports, "is_free", lambda host, port: True)
    state = State(folder=str(tmp_path))
    last = ports.lasting_port(state, "hub", "127.0.0.1")
    assert ports.lasting_port(state, "hub", "127.0.0.1") == last
    ports.reserve_port(last)
    assert ports.lasting_port(state, "hub", "127.0.0.1") != last
