import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.base.nsight import is_plain
from ach_hub.server.nsight import reports
from ach_hub.server.nsight.formats import recorded_by
from ach_hub.server.nsight.proxy import as_relayed

from ..standins.reports import compressed, compute_report, systems_report


@pytest.mark.parametrize("stem", ["a", "a b/$(x);'\n", "ü", "-x"])
@pytest.mark.parametrize("suffix", [".ncu-rep", ".NCU-REP", ".ncu-repz"])
def test_any_report_gets_a_path_that_a_shell_can_read(tmp_path, stem, suffix):
    file = tmp_path / (name := stem + suffix)
    file.parent.mkdir(exist_ok=True)
    file.write_text("one")
    offer = reports.offer(tmp_path, name, "ncu")
    assert is_plain(offer.report) and offer.report.endswith(suffix.lower())
    assert (tmp_path / offer.report).read_text() == "one"
    file.write_text("again")
    assert reports.offer(tmp_path, name, "ncu").version != offer.version
    assert [each["path"] for each in reports.recent(tmp_path)] == [name]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../out.ncu-rep", "only your workspace"),
        ("link.ncu-rep", "only your workspace"),
        ("gone.ncu-rep", "no report"),
        ("nul\0.ncu-rep", "no report"),
        ("empty.ncu-rep", "is empty"),
        ("a.nsys-rep", "end in .ncu-rep or .ncu-repz"),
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


@pytest.mark.parametrize(
    ("content", "release"),
    [
        (systems_report("2026@4@1@191-264138605071v0", "unused"), "2026.4.1"),
        (systems_report("1", "2022.4.2.1-df9881f"), "2022.4.2"),
        (systems_report("37166530", "<b>2026.1.0.0"), ""),
        (compute_report("2025.4.1.0 (build 37053803)"), "2025.4.1"),
        (compressed(compute_report("2026.2.1.0", payload=3 * 2**20)), "2026.2.1"),
        (compute_report("2025.4.1.0")[:-30], ""),
        (compressed(compute_report("2025.4.1.0"))[:-9], ""),
        (compressed(b"not a report"), ""),
        (b"NVR\0" + bytes(99), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "report",
)
def test_a_report_says_which_release_recorded_it(tmp_path, content, release):
    (tmp_path / "report").write_bytes(content)
    assert recorded_by(tmp_path / "report") == release


WHOLE = [systems_report("1", "2022.4.2"), compute_report("2022.4.2", payload=9)]


@given(st.sampled_from([*WHOLE, *map(compressed, WHOLE)]), st.integers(0, 150), st.binary())
def test_damage_to_a_report_does_not_keep_it_from_nsight(tmp_path, content, place, damage):
    content = content[:place] + damage + content[place + len(damage) :]
    (tmp_path / "a.ncu-rep").write_bytes(content)
    assert reports.offer(tmp_path, "a.ncu-rep", "ncu").report == "a.ncu-rep"


def test_only_a_streamers_own_udp_address_is_called_relayed():
    def message(rest):
        return f'{{"ice": {{"candidate": "candidate:1 1 {rest}", "sdpMLineIndex": 0}}}}'

    relayed = message("UDP 9 10.0.0.8 5 typ relay raddr 0.0.0.0 rport 0")
    assert as_relayed(message("UDP 9 10.0.0.8 5 typ host")) == relayed
    for other in (message("TCP 9 10.0.0.8 9 typ host tcptype active"), "HELLO", "[]", '{"ice": 1}'):
        assert as_relayed(other) == other
