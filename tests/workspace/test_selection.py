"""One lesson's part of a workspace, as a deadline collects it."""

import io
import zipfile

from ach_hub.workspace.collection import Selection, collected

ONLY = Selection(
    lesson="w/lab.ipynb",
    files=["w/lab.ipynb", "w/a.cu", "w/linked.cu", "lib/b.h", "w/src/c.cu"],
    others=["w/next.ipynb", "w/next.cu"],
    endings=[".cu", ".py"],
)


def test_only_the_lessons_files_are_taken_and_the_rest_of_the_learners_is_named(tmp_path):
    sizes = {"w/lab.ipynb": 60, "w/a.cu": 60, "w/mine.py": 5, "w/next.cu": 5, "w/plot.png": 5}
    for path, size in (sizes | {"w/next.ipynb": 5, "w/old/d.cu": 5, "../out/b.h": 5}).items():
        (file := tmp_path / "ada" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x" * size)
    (tmp_path / "ada/lib").symlink_to(tmp_path / "out")
    (tmp_path / "ada/w/linked.cu").symlink_to(tmp_path / "out/b.h")
    folders = {"ada": {"workspace": str(tmp_path / "ada"), "home": str(tmp_path / "out")}}
    with zipfile.ZipFile(io.BytesIO(b"".join(collected(folders, 100, ONLY)))) as archive:
        names = [name.removeprefix("ada/workspace/") for name in archive.namelist()]
        lines = archive.read("NOT-INCLUDED.txt").decode().replace("ada/workspace/", "")
    assert names == ["w/lab.ipynb", "w/mine.py", "NOT-INCLUDED.txt"]
    assert lines.splitlines() == [
        "lib: a link",
        "w/a.cu: past the limit on one learner's bytes",
        "w/linked.cu: a link",
        "w/old: a folder that the lesson doesn't use",
        "w/plot.png: neither the lesson nor a source file",
    ]
