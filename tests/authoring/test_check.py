import pytest

from ..rigs.authoring import PRINTED, SOLVED, findings
from ..rigs.command import ach_hub, as_json
from ..rigs.repository import COMPOSE, LESSON, SECOND, SOLUTION, Repository, cell, course, notebook

BASICS = "tutorials/vectors/notebooks/basics"
SYLLABUS = "tutorials/vectors/notebooks/syllabi/short__1_hour.ipynb"


def text(markdown):
    return notebook("# Scaling", cell("# x") | {"source": markdown})


@pytest.fixture
def sound(tmp_path):
    return Repository(tmp_path / "courses", course() | {SOLUTION: SOLVED})


def test_no_number_of_warnings_hides_an_error(sound):
    comments = "".join(f"<!-- [a](gone{n}.ipynb) -->\n" for n in range(60))
    sound.commit({SECOND: text(f"{comments}\n[real](dead.ipynb)")})
    *warnings, dead, more = sorted(
        findings(sound), key=lambda f: (f["code"], f["level"] == "error")
    )
    assert (len(warnings), dead["level"]) == (50, "error") and "dead.ipynb" in dead["message"]
    assert more["message"].startswith("10 more")


@pytest.mark.parametrize(
    ("path", "content", "level", "code", "says"),
    [
        (SECOND, text("[a](../basics/01__ading.ipynb)"), "error", "dead-link", "01__adding.ipynb?"),
        (SECOND, text('<img src="gone.png">'), "error", "dead-link", "Cell 2 links to gone.png"),
        (SECOND, text("<!-- [a](gone.ipynb) -->"), "warning", "dead-link", "A comment in cell 2"),
        (
            SYLLABUS,
            notebook("## S\n\n[a](../basics/01__adding.ipynb) [b](no.ipynb)"),
            "error",
            "dead-link",
            "no.ipynb",
        ),
        (SECOND, text("[a](/docs/guide.md)"), "warning", "link-outside-workspace", "leave out"),
        (
            f"{BASICS}/01__again.ipynb",
            notebook("# Again"),
            "warning",
            "repeated-number",
            "01__adding",
        ),
        (SECOND, notebook("# 10. Scaling"), "warning", "number-in-title", "file's name"),
        (SECOND, notebook("# Scaling", cell("1") | PRINTED), "warning", "outputs-in-exercise", ""),
        (
            SOLUTION,
            notebook("# Solved", "print(1)"),
            "warning",
            "solution-without-outputs",
            "Run all",
        ),
        (
            f"{BASICS}/solutions/09__lost__SOLUTION.ipynb",
            SOLVED,
            "warning",
            "solution-without-exercise",
            "",
        ),
        (SECOND, "{", "error", "invalid-notebook", "line 1"),
        (COMPOSE, "services: {}", "error", "compose", "image"),
    ],
)
def test_a_fault_is_found_once_with_its_file_and_fix(sound, path, content, level, code, says):
    sound.commit({path: content})
    (found,) = (each for each in findings(sound) if each["code"] != "unlisted-lesson")
    assert (found["path"], found["level"]) == (path, level)
    assert code in found["code"] and says in found["message"]


@pytest.mark.parametrize(
    "harmless",
    [
        "[a](https://example.invalid/x) [b](#part) [c](mailto:x@example.invalid) [d](../basics/)",
        "`[a](gone.ipynb)` and $f[x](y)$\n\n```\n[a](gone.ipynb)\n```",
        "[a](../basics/01__adding.ipynb#part) [b](../basics/01%5F_adding.ipynb?x=1)",
        "![a](attachment:picture.png) <![if x]>",
    ],
)
def test_what_only_looks_like_a_dead_link_is_left_alone(sound, harmless):
    sound.commit({SECOND: text(harmless)})
    assert findings(sound) == []


def test_a_folder_is_read_as_it_is_on_disk_unless_a_ref_is_given(sound):
    (sound.path / LESSON).write_text("not yet committed")
    assert {each["path"] for each in findings(sound)} == {LESSON}
    assert findings(sound, "--ref", "main") == findings(sound, "--tutorial", "waves") == []


def test_a_file_that_cells_make_is_told_from_one_with_a_like_name(sound):
    pictures = cell("# x") | {"source": "![](plot.png) ![](a.png)"}
    sound.commit({SECOND: notebook("# S", "save('plot.png', 'banana.png')", pictures)})
    assert ["to a.png" in each["message"] for each in findings(sound)] == [True]


def test_a_check_of_nothing_does_not_pass(sound):
    sound.commit({"tutorials/bare/notebooks/a.ipynb": notebook("# A")})
    assert [each["code"] for each in findings(sound, "--tutorial", "bare")] == ["no-tutorial"]
    assert "There is no folder" in ach_hub("check", sound.path / "tutorials/none").output


def test_warnings_fail_only_a_strict_check(sound):
    sound.commit({SECOND: notebook("# 10. Scaling")})
    assert "0 errors, 1 warning." in ach_hub("check", sound).output
    assert ach_hub("check", sound, "--strict").exit_code == 1


def test_lessons_that_no_syllabus_lists_are_one_warning(sound):
    sound.commit({f"{BASICS}/02__extra.ipynb": notebook("# Extra")})
    (found,) = findings(sound)  # The tutorial that has no syllabus gets none.
    assert (found["path"], found["code"]) == (f"{BASICS}/02__extra.ipynb", "unlisted-lesson")
    sound.commit({f"{BASICS}/03__more.ipynb": notebook("# More")})
    (found,) = findings(sound)
    assert found["path"] == BASICS and "02__extra.ipynb, 03__more.ipynb" in found["message"]


def test_the_sample_passes():
    assert findings("sample") == []


def test_upstreams_dead_link_is_found_in_little_noise(upstream):
    found = findings(upstream)
    dead = [each for each in found if each["path"].endswith("03.02.01-Kernels.ipynb")]
    assert [each["code"] for each in dead] == ["dead-link"] and len(found) < 25


def test_a_new_tutorial_passes_and_loads(tmp_path):
    assert ach_hub("new", "my-cupy", "--repo", tmp_path, "--title", "A <b> | [c]").exit_code == 0
    assert findings(tmp_path) == []
    (tutorial,) = as_json("catalog", tmp_path)["tutorials"]
    assert tutorial["title"] == "A <b> | [c]" and tutorial["lessons"][0]["solution"]
    assert tutorial["syllabi"][0]["lessons"] == [tutorial["lessons"][0]["path"]]


@pytest.mark.parametrize(("name", "says"), [("../up", "lower-case"), ("vectors", "exists already")])
def test_new_overwrites_nothing(sound, name, says):
    result = ach_hub("new", name, "--repo", sound)
    assert (result.exit_code, sound.git("status", "--short")) == (1, "") and says in result.output
