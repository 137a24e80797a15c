import io
import os
import tarfile
import zipfile

import pytest

from ..rigs.command import ach_hub


@pytest.mark.parametrize(
    ("entries", "says"),
    [
        (None, "not a whole backup"),
        ({"notes.txt": ""}, "not a whole backup"),
        ({"manifest.json": '{"format": 2}'}, "newer ach-hub"),
        (
            {"manifest.json": '{"format": 1, "volumes": {}, "docker": {}}', "state.tar": "x"},
            "whole",
        ),
    ],
)
def test_what_is_no_backup_restores_nothing(tmp_path, entries, says):
    with zipfile.ZipFile(file := tmp_path / "backup.zip", "w") as archive:
        for name, text in (entries or {}).items():
            archive.writestr(name, text)
    if entries is None:
        os.truncate(file, 10)
    result = ach_hub("restore", file, "--state-dir", tmp_path / "state")
    assert result.exit_code == 1 and says in result.output and os.listdir(tmp_path / "state") == []


def backup_of(file, *members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, attributes in members:
            member = tarfile.TarInfo(name)
            for attribute in attributes.items():
                setattr(member, *attribute)
            tar.addfile(member)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", '{"format": 1, "volumes": {}, "local": {}}')
        archive.writestr("state.tar", buffer.getvalue())
    return file


def test_links_modes_and_owners_come_back(tmp_path):
    owner = 1234 if os.getuid() == 0 else os.getuid()
    file = backup_of(
        tmp_path / "backup.zip",
        ("team", {"type": tarfile.DIRTYPE, "mode": 0o2775, "uid": owner}),
        ("team/run", {"mode": 0o777, "uid": owner, "gid": os.getgid()}),
        ("team/link", {"type": tarfile.SYMTYPE, "linkname": str(tmp_path), "uid": owner}),
    )
    assert ach_hub("restore", file, "--state-dir", tmp_path / "state").exit_code == 0
    team = tmp_path / "state/team"
    found = [(x.st_mode & 0o7777, x.st_uid) for x in (team.stat(), (team / "run").stat())]
    assert found == [(0o2775, owner), (0o777, owner)]
    assert (team / "link").readlink() == tmp_path


@pytest.mark.parametrize("name", ["../../outside", "link/outside"])
def test_a_backup_writes_nothing_outside_the_state_folder(tmp_path, name):
    link = ("link", {"type": tarfile.SYMTYPE, "linkname": str(tmp_path)})
    file = backup_of(tmp_path / "backup.zip", link, (name, {}))
    result = ach_hub("restore", file, "--state-dir", tmp_path / "state")
    assert result.exit_code == 1 and "not a whole backup" in result.output
    assert sorted(os.listdir(tmp_path)) == ["backup.zip", "state"]
    assert os.listdir(tmp_path / "state") == []
