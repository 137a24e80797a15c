import os

import pytest

from ach_hub.errors import AchError
from ach_hub.nsight import is_plain
from ach_hub.server.nsight import reports
from ach_hub.server.nsight.proxy import as_relayed


@pytest.mark.parametrize(
    "name", ["a.ncu-rep", "a b/$(x);'\n.ncu-rep", "ü.ncu-rep", "LOUD.NCU-REP", "-x.ncu-rep"]
)
def test_any_report_gets_a_path_that_a_shell_can_read(tmp_path, name):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    file.write_text("one")
    place, version = reports.offer(tmp_path, name, "ncu")
    assert (
        is_plain(place) and place.endswith(".ncu-rep") and (tmp_path / place).read_text() == "one"
    )
    file.write_text("again")
    assert reports.offer(tmp_path, name, "ncu") != (place, version)
    assert [each["path"] for each in reports.recent(tmp_path)] == [name]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../out.ncu-rep", "only your workspace"),
        ("link.ncu-rep", "only your workspace"),
        ("gone.ncu-rep", "no report"),
        ("nul\0.ncu-rep", "no report"),
        ("empty.ncu-rep", "is empty"),
        ("a.nsys-rep", "end in .ncu-rep"),
    ],
)
def test_a_report_that_cannot_be_shown_says_why(tmp_path, path, cause):
    (workspace := tmp_path / "in").mkdir()
    (tmp_path / "out.ncu-rep").write_text("x")
    (workspace / "link.ncu-rep").symlink_to(tmp_path / "out.ncu-rep")
    (workspace / "empty.ncu-rep").touch()
    with pytest.raises(AchError, match=cause):
        reports.offer(workspace, path, "ncu")


@pytest.mark.parametrize("path", ["", "/etc/x", "a/../../x", "a b", "a\n", "$x", "ü", "a" * 1001])
def test_the_hub_takes_only_plain_paths(path):
    assert not is_plain(path)


def test_the_newest_reports_come_first(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    for age in range(9):
        (file := tmp_path / f"{age}.nsys-rep").touch()
        os.utime(file, (100 - age, 100 - age))
    assert [each["path"][0] for each in reports.recent(tmp_path)] == list("012345")


def test_only_a_streamers_own_udp_address_is_called_relayed():
    def message(rest):
        return f'{{"ice": {{"candidate": "candidate:1 1 {rest}", "sdpMLineIndex": 0}}}}'

    relayed = message("UDP 9 10.0.0.8 5 typ relay raddr 0.0.0.0 rport 0")
    assert as_relayed(message("UDP 9 10.0.0.8 5 typ host")) == relayed
    for other in (message("TCP 9 10.0.0.8 9 typ host tcptype active"), "HELLO", "[]", '{"ice": 1}'):
        assert as_relayed(other) == other
