"""What an update does to files, whatever state the learner left them in."""

import os
import shutil

import pytest

from ..rigs.lessons import BOTH, FIXED, INTRO, LESSON, LINES, WORKED
from ..rigs.repository import notebook
from ..rigs.workspace import run_all

OTHER = notebook("# Waves and how they travel", "sine = wave()", "listen(sine)")


def test_a_workspace_is_a_clean_checkout_that_follows_the_course(workspace):
    workspace.update({"a": "1", "run": ("100755", "#!"), "link": ("120000", "a"), "d/gone": "x"})
    assert workspace.update({"a": "2", "d/gone": None, "b": ""}) == {
        "a": "updated",
        "d/gone": "removed",
        "b": "added",
    }
    assert os.access(workspace.path / "run", os.X_OK)
    assert (workspace.read("link"), (workspace.path / "d").exists()) == ("2", False)
    assert (workspace.git("status", "--short"), workspace.git("rev-list", "--count", "HEAD")) == (
        "",
        "2",
    )
    workspace.git("fsck")


def test_with_nothing_to_do_nothing_is_written(workspace):
    workspace.update({"a.txt": LINES, "a.ipynb": LESSON})
    workspace.write("a.ipynb", WORKED)
    before = workspace.fingerprint()
    assert workspace.sync() == {}
    assert workspace.fingerprint() == before


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_text_is_merged_by_line(workspace, ending):
    workspace.update({"a.cu": LINES})
    workspace.write("a.cu", LINES.replace("one", "mine").replace("\n", ending))
    (workspace.path / "a.cu").chmod(0o755)
    assert workspace.update({"a.cu": LINES.replace("five", "new")}) == {"a.cu": "merged"}
    assert workspace.read("a.cu") == "mine\ntwo\nthree\nfour\nnew\n".replace("\n", ending)
    assert os.access(workspace.path / "a.cu", os.X_OK)


@pytest.mark.parametrize(
    ("suffix", "base", "mine", "new"),
    [
        (".cu", "old\n", "mine\n", "new\n"),
        (".png", "\0old", "\0mine", "\0new"),
        (".ipynb", LESSON, "{ torn", FIXED),
        (".ipynb", LESSON, WORKED, "{ torn"),
    ],
    ids=["text", "binary", "my notebook unreadable", "new notebook unreadable"],
)
def test_on_a_clash_both_are_kept(workspace, suffix, base, mine, new):
    name, beside = f"a{suffix}", f"a.new{suffix}"
    workspace.update({name: base})
    workspace.write(name, mine)
    assert workspace.update({name: new}) == {name: "beside"}
    assert workspace.contents() == {name: mine, beside: new}
    workspace.update({name: f"newer {new}"})
    assert workspace.contents() == {name: mine, beside: f"newer {new}"}
    workspace.write(beside, "edited too")
    workspace.update({name: "newest"})
    assert workspace.contents() == {name: mine, beside: "edited too", f"a.new-2{suffix}": "newest"}


def test_what_the_course_deletes_stays_only_if_it_holds_work(workspace):
    names = ["worked.ipynb", "run.ipynb", "changed.txt", "untouched.txt"]
    workspace.update(dict(zip(names, [LESSON, OTHER, "a", "b"], strict=True)))
    for name, text in zip(names, [WORKED, run_all(OTHER), "mine"], strict=False):
        workspace.write(name, text)
    workspace.update(dict.fromkeys(names))
    assert workspace.contents() == {"worked.ipynb": WORKED, "changed.txt": "mine"}


def test_what_the_learner_deletes_returns(workspace):
    workspace.update({"d/a": "1", "d/b": "1"})
    shutil.rmtree(workspace.path / "d")
    workspace.update({"d/a": "2"})
    assert workspace.contents() == {"d/a": "2", "d/b": "1"}


def test_a_new_file_does_not_land_on_the_learners(workspace):
    workspace.update({".gitignore": "*.log"})
    workspace.write("ignored.log", "mine")
    workspace.write("same", "same")
    workspace.update({"ignored.log": "new", "same": "same"})
    assert workspace.contents() == {
        ".gitignore": "*.log",
        "ignored.log": "mine",
        "ignored.new.log": "new",
        "same": "same",
    }


@pytest.mark.parametrize("target", ["m/02__adding.ipynb", "other/sums.ipynb"])
def test_work_follows_a_moved_notebook(workspace, target):
    workspace.update({"m/01__adding.ipynb": LESSON})
    workspace.write("m/01__adding.ipynb", WORKED)
    workspace.update(
        {"m/01__adding.ipynb": None, target: FIXED, "m/solutions/02__adding__SOLUTION.ipynb": FIXED}
    )
    assert workspace.sources(target) == BOTH
    assert "m/01__adding.ipynb" not in workspace.contents()


def test_work_follows_lessons_that_swap_numbers(workspace):
    workspace.update({"1.ipynb": LESSON, "2.ipynb": OTHER})
    workspace.write("1.ipynb", WORKED)
    workspace.write("2.ipynb", OTHER.replace("listen(sine)", "listen(sine, mine)"))
    workspace.update({"1.ipynb": OTHER, "2.ipynb": FIXED})
    assert workspace.sources("2.ipynb") == BOTH
    assert workspace.sources("1.ipynb")[-1] == "listen(sine, mine)"


def test_work_does_not_move_into_an_unrelated_lesson(workspace):
    workspace.update({"1.ipynb": LESSON})
    workspace.write("1.ipynb", WORKED)
    workspace.update({"1.ipynb": None, "2.ipynb": OTHER})
    assert workspace.contents() == {"1.ipynb": WORKED, "2.ipynb": OTHER}


def test_work_follows_among_identical_files(workspace):
    workspace.update({"a/x.h": LINES, "b/x.h": LINES})
    workspace.write("a/x.h", "a")
    workspace.write("b/x.h", "b")
    workspace.update({"a/x.h": None, "b/x.h": None, "src/a/x.h": LINES, "src/b/x.h": LINES})
    assert workspace.contents() == {"src/a/x.h": "a", "src/b/x.h": "b"}


def test_files_and_folders_can_change_places(workspace):
    workspace.update({"file": "1", "folder/a": "2", "clean/a": "3"})
    workspace.write("file", "mine")
    workspace.write("folder/own", "mine too")
    workspace.update(
        {
            "file": None,
            "folder/a": None,
            "clean/a": None,
            "file/a": "4",
            "folder": "5",
            "clean": "6",
        }
    )
    assert workspace.contents() == {
        "file/a": "4",
        "file.mine": "mine",
        "folder": "5",
        "folder.mine/own": "mine too",
        "clean": "6",
    }


def test_nothing_is_written_through_a_link(workspace, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a").write_text("outside")
    workspace.update({"d/a": "1", "b": "1", "pipe": "1", ".ach/record.json": "x"})
    for name in ("d", ".ach"):
        shutil.rmtree(workspace.path / name)
        (workspace.path / name).symlink_to(outside)
    for name in ("b", "pipe"):
        (workspace.path / name).unlink()
    (workspace.path / "b").symlink_to(outside / "a")
    os.mkfifo(workspace.path / "pipe")
    workspace.update({"d/a": "2", "b": "2", "pipe": "2"})
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("a", "outside")]
    assert [workspace.read(name) for name in ("d/a", "b.new", "pipe.new")] == ["2"] * 3


@pytest.mark.parametrize(
    "name", ["-rf", 'a b\n"c"', "*[x]", ":(top)", "é\udcff", "n" * 255, ".hidden"]
)
def test_any_file_name_holds(workspace, name):
    workspace.update({name: "old"})
    workspace.write(name, "mine")
    workspace.update({name: "new"})
    assert workspace.read(name) == "mine"
    assert sorted(workspace.contents().values()) == ["mine", "new"]


def half_done_merge(workspace):
    workspace.git("commit", "-qam", "Work")
    for branch in ("side", "main"):
        workspace.git("checkout", "-qB", branch, "main")
        workspace.write("own", branch)
        workspace.git("add", "own")
        workspace.git("commit", "-qm", branch)
    workspace.git("merge", "side", check=False)


def remove(name):
    return lambda workspace: shutil.rmtree(workspace.path / name)


GIT_STATES = {
    "staged": lambda w: w.git("add", "."),
    "committed": lambda w: w.git("commit", "-qam", "Work"),
    "on a branch": lambda w: (w.git("switch", "-qc", "mine"), w.git("commit", "-qam", "Work")),
    "detached": lambda w: (w.git("switch", "-q", "--detach"), w.git("commit", "-qam", "Work")),
    "locked": lambda w: w.write(".git/index.lock", ""),
    "merging": half_done_merge,
    "collected": lambda w: w.git("gc", "-q", "--prune=now"),
    "cleaned": lambda w: w.git("clean", "-qxdff"),
    "damaged": lambda w: w.write(".git/HEAD", "junk"),
    "a hook": lambda w: (
        w.write(".git/hooks/reference-transaction", "#!/bin/sh\nrm a.ipynb"),
        (w.path / ".git/hooks/reference-transaction").chmod(0o755),
    ),
    "no .git": remove(".git"),
    "no store": remove(".ach/store"),
    "a torn record": lambda w: w.write(".ach/record.json", "{"),
}


@pytest.mark.parametrize("state", GIT_STATES)
def test_whatever_the_learner_did_to_git(workspace, state):
    workspace.update({"a.ipynb": LESSON})
    workspace.write("a.ipynb", WORKED)
    GIT_STATES[state](workspace)
    commits = set(workspace.git("rev-list", "--all", check=False).split())
    workspace.update({"a.ipynb": FIXED})
    assert workspace.sources("a.ipynb") == BOTH
    assert commits <= set(workspace.git("rev-list", "--all", check=False).split())
    assert workspace.sync() == {}


def test_with_no_merge_base_at_all_both_are_kept(workspace):
    workspace.update({"a.ipynb": LESSON, "b.ipynb": OTHER})
    workspace.write("a.ipynb", WORKED)
    workspace.write("b.ipynb", run_all(OTHER))
    for name in (".git", ".ach"):
        shutil.rmtree(workspace.path / name)
    workspace.update({"a.ipynb": FIXED})
    assert workspace.contents() == {
        "a.ipynb": WORKED,
        "a.new.ipynb": FIXED,
        "b.ipynb": run_all(OTHER),
    }


def test_a_rollback_is_like_any_update(workspace):
    workspace.update({"a.ipynb": LESSON})
    workspace.write("a.ipynb", WORKED)
    workspace.update({"a.ipynb": FIXED})
    workspace.update({"a.ipynb": LESSON})
    assert workspace.sources("a.ipynb") == [INTRO, "# TODO\nmine", "plot(total)"]


@pytest.mark.parametrize("first", [run_all(OTHER), OTHER.replace("listen", "mine")])
def test_a_dropped_lesson_does_not_hold_up_a_renumbering(workspace, first):
    workspace.update({"1.ipynb": OTHER, "2.ipynb": LESSON})
    workspace.write("1.ipynb", first)
    workspace.write("2.ipynb", WORKED)
    workspace.update({"1.ipynb": FIXED, "2.ipynb": None})
    assert workspace.sources("1.ipynb") == BOTH
    others = {name: text for name, text in workspace.contents().items() if name != "1.ipynb"}
    assert others == ({"1.mine.ipynb": first} if "mine" in first else {})


def test_shared_boilerplate_is_no_sign_of_a_move(workspace):
    setup = "\n".join(f"import module{n}" for n in range(30))
    a, b, c = (notebook(setup, f"# {name}", f"{name} = ...") for name in "abc")
    workspace.update({"a.ipynb": a, "b.ipynb": b, "fft/task.py": "import x\nfft()\nplot()\nsave()"})
    workspace.write("a.ipynb", a.replace("...", "1"))
    workspace.write("fft/task.py", "mine")
    report = workspace.update(
        {"a.ipynb": None, "c.ipynb": c, "fft/task.py": None, "sort/task.py": "sort()"}
    )
    assert report == {
        "a.ipynb": "kept",
        "c.ipynb": "added",
        "fft/task.py": "kept",
        "sort/task.py": "added",
    }


@pytest.mark.parametrize("command", [["stash"], ["switch", "-qf", "before"], ["reset", "--hard"]])
def test_an_update_that_git_undoes_arrives_again(workspace, command):
    workspace.update({"a.ipynb": LESSON, "b": "bug"})
    workspace.write("a.ipynb", WORKED)
    workspace.git("commit", "-qam", "Work")
    workspace.git("branch", "before")
    workspace.write("a.ipynb", WORKED.replace("ran 2", "ran again"))
    workspace.update({"a.ipynb": FIXED, "b": "fixed"})
    workspace.git(*command)
    assert workspace.sync() == {"a.ipynb": "merged", "b": "updated"}
    assert (workspace.sources("a.ipynb"), workspace.read("b")) == (BOTH, "fixed")
    assert workspace.sync() == {}


def test_a_lesson_that_comes_back_is_merged_again(workspace):
    workspace.update({"a.ipynb": LESSON, "b": ""})
    workspace.write("a.ipynb", WORKED)
    workspace.update({"a.ipynb": None})
    workspace.update({"a.ipynb": FIXED})
    assert workspace.sources("a.ipynb") == BOTH


def test_a_new_mode_reaches_an_edited_file(workspace):
    workspace.update({"run": LINES})
    workspace.write("run", "mine")
    workspace.update({"run": ("100755", LINES)})
    assert (workspace.read("run"), os.access(workspace.path / "run", os.X_OK)) == ("mine", True)


def test_a_file_that_cannot_be_written_holds_up_no_other(workspace):
    workspace.update({"z": "1"})
    workspace.write(".ach/journal.json", "")
    assert workspace.update({"n" * 300: "", "z": "2"}) == {"n" * 300: "failed", "z": "updated"}
    workspace.update({"n" * 300: None})
    assert (workspace.contents(), workspace.sync()) == ({"z": "2"}, {})
