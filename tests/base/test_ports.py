from ach_hub.base import ports


def test_a_port_that_is_reserved_is_not_given_out(monkeypatch):
    monkeypatch.setattr(ports, "_given", set())
    monkeypatch.setattr(ports, "is_free", lambda host, port: True)
    monkeypatch.setattr(ports.random, "sample", lambda among, count: [20001, 20002])
    ports.reserve_port(20001)
    assert ports.free_port("127.0.0.1") == 20002
