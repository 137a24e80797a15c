import pytest

from ach_hub.catalog.compose import read_compose
from ach_hub.catalog.lessons import in_teaching_order

from ..rigs.command import ach_hub, as_json
from ..rigs.images import STREAMER
from ..rigs.repository import COMPOSE, LESSON, SECOND, SLIDES, SOLUTION, compose, notebook, syllabus

NOTEBOOKS = "tutorials/vectors/notebooks"
SYLLABUS = f"{NOTEBOOKS}/syllabi/odd.ipynb"


def tutorials(repository, *arguments):
    return {each["name"]: each for each in as_json("catalog", repository, *arguments)["tutorials"]}


def test_reads_a_tutorial_whole(repository):
    vectors = tutorials(repository)["vectors"]
    assert (vectors["title"], vectors["summary"]) == ("Vectors & More", "All about vectors.")
    assert [(each["path"], each["title"], each["solution"]) for each in vectors["lessons"]] == [
        (LESSON, "Adding vectors", SOLUTION),
        (SECOND, "Scaling", None),
    ]
    assert [(s["name"], s["title"], s["length"], s["lessons"]) for s in vectors["syllabi"]] == [
        ("backwards", "Back & Forth", None, [SECOND, LESSON]),
        ("short__1_hour", "Short - 1 Hour", "1 hour", [LESSON]),
    ]
    assert vectors["streamers"] == ["nsys"]
    assert vectors["streamer_images"] == {"nsys": {"image": STREAMER}}
    assert vectors["limits"]["shm_size"] == 256 * 2**20
    assert vectors["limits"]["ulimits"] == {"memlock": [-1, -1], "stack": [2**26, 2**26]}
    assert vectors["slides"] == [SLIDES]


def test_the_real_repository(upstream):
    found = as_json("catalog", upstream, "--ref", "a776efdf")
    counts = {
        t["name"]: (
            len(t["lessons"]),
            sum(bool(lesson["solution"]) for lesson in t["lessons"]),
            len(t["solutions"]),
            len(t["syllabi"]),
            t["streamers"],
        )
        for t in found["tutorials"]
    }
    both = ["nsys", "ncu"]
    assert counts == {
        "accelerated-python": (23, 13, 13, 3, both),
        "cuda-cpp": (38, 20, 40, 0, both),
        "cuda-tile": (1, 0, 0, 0, both),
        "floating-point-emulation": (7, 0, 0, 0, ["nsys"]),
        "nvmath-python": (8, 8, 8, 0, both),
        "stdpar": (7, 7, 23, 0, both),
        "warp": (4, 0, 0, 0, []),
    }
    assert [each["path"] for each in found["problems"]] == ["tutorials/gpu-deployment"]


def test_the_sample_has_no_problems():
    found = as_json("catalog", "sample")
    (tutorial,) = found["tutorials"]
    assert (len(tutorial["lessons"]), len(tutorial["syllabi"]), found["problems"]) == (4, 2, [])


@pytest.mark.parametrize(
    "ordered",
    [
        ["z/01__a.ipynb", "z/2__b.ipynb", "a/10__c.ipynb", "z/11__d.ipynb", "a/extra.ipynb"],
        ["one/01_a.ipynb", "one/02_b.ipynb", "two/01_c.ipynb"],
        ["01.02-X/01.02.03-A.ipynb", "01.10-Y/01.10.01-B.ipynb", "03.01-Z/03.01-C.ipynb"],
        ["cpp/lab2/heat.ipynb", "cpp/lab10/axpy.ipynb", "fortran/lab1/heat.ipynb"],
    ],
)
def test_lessons_are_in_teaching_order(ordered):
    assert in_teaching_order(reversed(ordered)) == ordered


def test_a_solution_beside_its_lesson_is_no_lesson(repository):
    beside = SECOND.replace(".ipynb", "_Solution.ipynb")
    repository.commit({beside: notebook(), f"{NOTEBOOKS}/basics/start.ipynb": notebook()})
    lessons = tutorials(repository)["vectors"]["lessons"]
    assert [lesson["solution"] for lesson in lessons] == [SOLUTION, beside]


@pytest.mark.parametrize(
    "link",
    [
        "../basics/a%20b.ipynb",
        "<../basics/a b.ipynb>",
        "../BASICS/A%20B.IPYNB#part",
        "./../advanced/../basics/a%20b.ipynb?x=1",
        f"/accelerated-computing-hub/{NOTEBOOKS}/basics/a%20b.ipynb",
    ],
)
def test_links_are_read_as_people_write_them(repository, link):
    lesson = f"{NOTEBOOKS}/basics/a b.ipynb"
    repository.commit({lesson: notebook(), SYLLABUS: syllabus("Odd", link)})
    assert tutorials(repository)["vectors"]["syllabi"][1]["lessons"] == [lesson]


def test_a_syllabus_needs_no_table(repository):
    text = "Underlined\n===\n\n- [Lab]\n\n[Lab]: ../basics/01__adding.ipynb\n"
    repository.commit({SYLLABUS: notebook({"cell_type": "markdown", "source": text})})
    odd = tutorials(repository)["vectors"]["syllabi"][1]
    assert (odd["title"], odd["lessons"]) == ("Underlined", [LESSON])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(repository, encoding):
    before = tutorials(repository)["vectors"]
    paths = [COMPOSE, LESSON, "tutorials/vectors/README.md", before["syllabi"][0]["path"]]
    texts = {path: (repository.path / path).read_text().replace("\n", "\r\n") for path in paths}
    repository.commit({path: text.encode(encoding) for path, text in texts.items()})
    assert tutorials(repository)["vectors"] | {"commit": ""} == before | {"commit": ""}


ALIAS_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 30)
)


def test_a_variable_in_a_service_that_the_hub_does_not_run_needs_no_default():
    text = b"services: {jupyter: {image: 'a:1'}, db: {image: 'postgres${VERSION}'}}"
    assert read_compose(text).image == "a:1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("services:\n\tjupyter: {}", "line 2"),
        ("", "no `services`"),
        ("services: [a]", "no `services`"),
        ("services: {jupyter: {build: .}}", "which image"),
        ("services: {jupyter: {image: 'a b'}}", "not an image name"),
        ("services: {jupyter: {image: '${SECRET}'}}", "needs a variable"),
        ("services: {jupyter: {image: 'a${KIND:?}:1'}}", "needs a variable"),
        ("services: {jupyter: {image: 'a:1${KIND?say which}'}}", "needs a variable"),
        ("services: {jupyter: {image: 'a:${TAG:-1$KIND}'}}", "needs a variable"),
        ("services: {jupyter: {image: a, shm_size: '1${DIGITS}m'}}", "needs a variable"),
        ("services: {jupyter: {image: a, shm_size: lots}}", "not a size"),
        ("services: {jupyter: {image: a, ulimits: [1]}}", "mapping"),
        ("services: {jupyter: {image: a, ulimits: {stack: {soft: 1}}}}", "whole number"),
        ("services: !!python/name:os.system", "not valid YAML"),
        ("when: !!bool perhaps", "not valid YAML"),
        (b"\x89PNG\r\n\x1a\n", "UTF-8"),
        pytest.param(ALIAS_BOMB, "aliases", id="alias bomb"),
        pytest.param("[" * 5000, "nested", id="deep"),
        pytest.param("#" * 300_000, "over the limit", id="huge"),
        (None, "missing"),
    ],
)
def test_a_broken_tutorial_is_reported_and_the_rest_load(repository, monkeypatch, content, cause):
    monkeypatch.setenv("SECRET", "image")
    repository.commit({COMPOSE: content, "tutorials/vectors/brev/dockerfile": ""})
    found = as_json("catalog", repository)
    assert [tutorial["name"] for tutorial in found["tutorials"]] == ["waves"]
    (problem,) = found["problems"]
    assert problem["path"] == COMPOSE and cause in problem["message"]


@pytest.mark.parametrize(
    ("content", "cause", "loads"),
    [
        ("{", "not a notebook", False),
        ("[]", "not a notebook", False),
        ('{"cells": [{"cell_type": "markdown", "source": [1]}]}', "not a notebook", False),
        (syllabus("Empty"), "no lesson", False),
        (syllabus("Escapes", "../../../../../etc/x.ipynb"), "not in this tutorial", False),
        (syllabus("Dead", "../gone.ipynb", "../basics/01__adding.ipynb"), "gone.ipynb", True),
    ],
)
def test_a_broken_syllabus_is_reported_and_the_rest_load(repository, content, cause, loads):
    repository.commit({SYLLABUS: content})
    found = as_json("catalog", repository)
    assert len(found["tutorials"][0]["syllabi"]) == 2 + loads
    assert found["problems"][0]["path"] == SYLLABUS
    assert cause in found["problems"][0]["message"]


def test_content_and_image_come_from_the_same_place(repository):
    first = repository.commit({COMPOSE: compose(image="r.invalid:5000/v:latest")})
    repository.git("tag", "-am", "First", "v1")
    main = repository.commit({"README.md": "later"})
    repository.git("switch", "-qc", "Event/2026-ISC")
    event = repository.commit({SECOND: None})
    repository.git("switch", "-q", "main")
    for ref, commit, tag in [
        ("main", main, "latest"),
        ("Event/2026-ISC", event, "event-2026-isc-latest"),
        ("v1", first, f"main-git-{first[:7]}"),
        (event[:9], event, f"event-2026-isc-git-{event[:7]}"),
    ]:
        vectors = tutorials(repository, "--ref", ref)["vectors"]
        assert (vectors["commit"], vectors["image"]) == (commit, f"r.invalid:5000/v:{tag}")


def test_wrong_arguments_name_the_cause(repository, tmp_path):
    wrong_ref = ach_hub("catalog", repository, "--ref", "--all", "--json")
    assert (wrong_ref.exit_code, wrong_ref.stdout) == (1, "")
    assert "Its branches: main" in wrong_ref.stderr
    assert "Can't fetch" in ach_hub("catalog", tmp_path / "nowhere").stderr
    assert ach_hub("catalog").exit_code == 2


def test_half_a_character_in_a_title_cannot_break_a_page(repository):
    repository.commit({LESSON: notebook("# Cut \ud83d")})
    assert tutorials(repository)["vectors"]["lessons"][0]["title"] == "Cut ?"
