import pytest

from ach_hub.base.errors import AchError
from ach_hub.content.mirror import Mirror
from ach_hub.content.source import read_source


def snapshot(folder, mirrors):
    mirror = Mirror(read_source(str(folder)), mirrors)
    mirror.fetch()
    with mirror.tree(mirror.position().commit) as tree:
        return sorted(tree.entries)


@pytest.mark.parametrize("name", ["state", "tutorials/[a] b*é", "ignored", "ignored/below"])
def test_no_state_folder_is_in_the_snapshot_of_a_folder_without_git(tmp_path, name):
    folder, lessons = tmp_path / "course", [".gitignore", "state.md", "tutorials/a b/1.md"]
    for path in [*lessons, f"{name}/admin-token", "older/ach.sqlite", "older/admin-token"]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("ignored\n")
    assert snapshot(folder, folder / name / "mirrors") == lessons
    (folder / name / "ach.sqlite").touch()
    assert snapshot(folder, tmp_path / "elsewhere") == lessons
    with pytest.raises(AchError, match="is a hub's state folder"):
        snapshot(folder / name, folder / name / "mirrors")
