"""Checks under all that a learner does to a notebook, and all that happens to a class.

The tests share a class and a browser. Each has a learner of its own.
"""

import json
import shlex
import sys

import pytest
import requests
from playwright.sync_api import expect

from ..rigs.browser import chromium
from ..rigs.checks import CHECKS_ON, CheckedLearner, verdicts
from ..rigs.classes import Caller
from ..rigs.hub import Hub
from ..rigs.labs import OLDER_LABS, config_for_lab
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SOLUTION, Repository, course, notebook

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SET_UP = "import numpy as np\nx = np.arange(10.0)"
DOUBLING, DOUBLED = "doubled = None  # TODO", "doubled = x * 2"
SUMMING, SUMMED = (
    "def total(values):\n    pass  # TODO",
    "def total(values):\n    return sum(values)",
)
CALLING = "print(total(x))"
FILLER = [f"## Part {number}\n\n" + "Some words.\n\n" * 10 for number in range(40)]
LAST, SECRET = "last = None  # TODO", "last = x[-1] + 271828"


def lesson(doubling, summing, last, *first):
    return notebook(
        *("# Adding", *first, SET_UP, "## Doubling", doubling, "print(doubled)"),
        *(
            "## Summing",
            summing,
            "## Using it",
            CALLING,
            *FILLER,
            "## The end",
            last,
            "print(last)",
        ),
    )


FILES = {LESSON: lesson(DOUBLING, SUMMING, LAST), SOLUTION: lesson(DOUBLED, SUMMED, SECRET)}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("checks") / "courses", course() | FILES)


@pytest.fixture(scope="module")
def hub(repository):
    arguments = ("--repo", repository, "--backend", "local")
    config = f"{CHECKS_ON}c.Classes.instructors = ['tia']"
    with Hub(repository.path.parent / "hub", *arguments, config=config) as hub:
        yield hub


@pytest.fixture(scope="module")
def class_(hub):
    return Caller(hub).create("sums", gpus=0, hold_solutions=True, instructors=["tia"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def begin(browser, hub, user, class_):
    """A learner who has the first exercise right."""
    learner = CheckedLearner(browser.classmate().page)
    learner.enter(hub, user, class_)
    learner.open("Adding")
    learner.is_idle()
    expect(learner.verdict("doubled =")).to_contain_text("Exercise.")
    learner.execute("import numpy")
    learner.execute("doubled =", "doubled = x + x")
    expect(learner.verdict("doubled =")).to_contain_text("Right.", timeout=180_000)
    assert learner.executed() == [SET_UP, "arm", "doubled = x + x"]
    return learner


@pytest.fixture
def ada(browser, hub, class_, request):
    user = f"ada{request.node.location[1]}"
    learner = begin(browser, hub, user, class_)
    learner.server = hub.server(user)
    yield learner
    learner.photograph(request.node.name, audited=False)
    learner.page.close()
    learner.server.stop()


def test_an_error_an_interrupt_and_a_restart_leave_no_cell_armed(ada):
    ada.write("doubled =", "doubled = 1 / 0")
    ada.write("def total", SUMMED)
    ada.menu("Run", "Run All Cells")
    expect(ada.verdict("doubled =")).to_contain_text("ZeroDivisionError")
    expect(ada.verdict("def total")).to_contain_text("Run the cell to check your answer.")
    ada.execute(
        "doubled =", "import time; print('begun', end='!'); time.sleep(99); doubled = x * 2"
    )
    expect(ada.cell("doubled =")).to_contain_text("begun!")
    expect(ada.verdict("doubled =")).to_contain_text("Running…")
    ada.menu("Kernel", "Interrupt Kernel")
    expect(ada.verdict("doubled =")).not_to_contain_text("…")
    ada.write("doubled =", DOUBLED)
    ada.executed()
    ada.menu("Kernel", "Restart Kernel and Run All Cells…")
    ada.dialog.locator(".jp-mod-accept").click()
    eventually(lambda: verdicts(ada.server, LESSON) == ["right", "right", "untouched"])
    watched = [DOUBLED, "print(doubled)", SUMMED, CALLING, LAST, "print(last)"]
    assert ada.executed() == [SET_UP, *(code for each in watched for code in ("arm", each))]
    ada.execute("import numpy", "print('traces:', sum('observe_' 'next' in x for x in In))")
    expect(ada.cell("traces")).to_contain_text("traces: 0")


def test_a_kernel_that_is_starting_is_armed_in_order_and_another_language_is_not(ada):
    slow = ["sh", "-c", f'sleep 5; exec {sys.executable} -m ipykernel -f "$0"', "{connection_file}"]
    for name, language in (("slow", "Python"), ("other", "other")):
        spec = json.dumps({"argv": slow, "display_name": name, "language": language})
        folder = f"~/.local/share/jupyter/kernels/{name}"
        ada.server.shell(f"mkdir -p {folder}; echo {shlex.quote(spec)} > {folder}/kernel.json")
    answer = "doubled = 2 * x[:3]"
    ada.write("doubled =", answer)
    ada.save()
    ada.page.reload()
    for name, arming, verdict in (("slow", ["arm"], "Not yet."), ("other", [], "be checked.")):
        ada.is_idle()
        ada.menu("Kernel", "Change Kernel…")
        ada.dialog.locator("select").select_option(label=name)
        with ada.page.expect_websocket():
            ada.dialog.locator(".jp-mod-accept").click()
        ada.execute("import numpy")
        ada.execute("doubled =")
        expect(ada.verdict("doubled =")).to_contain_text(verdict)
        assert ada.executed() == [SET_UP, *arming, answer]


def test_verdicts_follow_their_cells_in_two_views(ada):
    keyboard = ada.page.keyboard
    for keys in (["a"], ["Control+Shift+ArrowDown"], ["x", "v"]):
        ada.cell("doubled =").locator(".jp-InputPrompt").click()
        with ada.page.expect_response("**/exercises/places*"):
            for key in keys:
                keyboard.press(key)
        expect(ada.verdict("doubled =")).to_contain_text("Right.")
        expect(ada.notebook.locator(".ach-verdict-right")).to_have_count(1)
    ada.save()
    ada.page.reload()  # The lesson has no cell ids, so only the verdict's digest finds the cell.
    expect(ada.verdict("doubled =")).to_contain_text("Right.")
    ada.cell("doubled =").locator(".jp-InputPrompt").click()
    ada.menu("File", "New View for Notebook")
    expect(ada.notebook.locator(".ach-verdict-right")).to_have_count(2)
    ada.execute("doubled =", "doubled = x[:, None] * 2")
    expect(ada.notebook.locator(".ach-verdict-wrong", has_text="(10, 1)")).to_have_count(2)


def test_an_answer_in_a_new_cell_counts_and_a_later_cell_shows_what_it_decides(ada):
    ada.cell("def total").locator(".jp-InputPrompt").click()
    with ada.page.expect_response("**/exercises/places*"):
        ada.page.keyboard.press("b")
    ada.page.keyboard.press("Enter")
    ada.page.keyboard.insert_text(SUMMED)
    ada.page.keyboard.press("Control+Enter")
    ada.execute(CALLING)
    expect(ada.verdict("def total")).to_contain_text("Right.")
    expect(ada.verdict(CALLING)).to_contain_text("Summing: Right.")


def test_cells_run_while_the_hub_is_down_and_are_judged_when_it_is_back(ada, hub):
    ada.page.route("**/exercises/runs*", lambda route: route.abort())
    ada.execute("def total", SUMMED)
    ada.execute(CALLING)
    expect(ada.cell(CALLING).locator(".jp-OutputArea")).to_contain_text("45.0")
    expect(ada.verdict("def total")).to_contain_text("Not checked yet. The hub can’t be reached")
    hub.halt()
    ada.page.unroute("**/exercises/runs*")
    hub.start()
    expect(ada.verdict("def total")).to_contain_text("Right.")
    ada.save()
    ada.server.stop()
    ada.server.start(**{"class": "sums"})
    ada.page.goto(f"{hub.url}{ada.server.path}lab/tree/{LESSON}")
    expect(ada.verdict("doubled =")).to_contain_text("Right.")
    expect(ada.panel.locator(".ach-tally")).to_contain_text("2 of 3 right")


def test_a_visitor_is_taken_to_an_exercise_and_changes_no_verdict(ada, hub, browser):
    ada.save()
    last = ada.server.get("ach/api/exercises")[LESSON][-1]["id"]
    tia = CheckedLearner(browser.classmate().page)
    url = Caller(hub, "tia")("POST", f"/sums/visits/{ada.server.user}")["url"]
    tia.log_in(hub.url + url.lstrip("/") + f"?lesson={LESSON}&exercise={last}", "tia")
    frame = tia.page.frame_locator("iframe")
    selected = frame.locator(".jp-Cell.jp-mod-active")
    expect(selected).to_contain_text(LAST)
    expect(selected).to_be_in_viewport()
    expect(selected).to_contain_text("during a visit are not checked")
    expect(frame.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    selected.locator(".cm-content").click()
    tia.page.keyboard.press("Control+a")
    tia.page.keyboard.insert_text(f"{SECRET}; last")
    tia.page.keyboard.press("Control+Enter")
    expect(selected.locator(".jp-OutputArea")).to_contain_text("271837")
    tia.photograph("exercise-visit", audited=False)
    as_help_does = {"headers": {"X-Ach-Visit": "1"}, "token": Caller(hub, ada.server.user).token}
    refused = ada.server.request("POST", "ach/api/exercises/runs", **as_help_does)
    assert "a visitor runs" in refused.json()["message"]
    assert verdicts(ada.server, LESSON) == ["right", None, None]
    tia.page.close()


def test_the_hub_gives_no_answer_away_and_refuses_bad_reports(ada):
    url, token = ada.server.shell("echo $ACH_SERVICE_URL $JUPYTERHUB_API_TOKEN").split()

    def ask(method, path, **options):
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(method, f"{url}api/exercises{path}", headers=headers, **options)

    def report(path=LESSON, version=None, **fields):
        body = {"path": path, "version": version or sheet.json()["version"], "code": "0" * 8}
        return ask("POST", "/reports", json=body | {"report": {"cell": 3} | fields})

    sheet = ask("GET", "/sheet", params={"lesson": LESSON})
    said = sheet.text + ask("GET", "").text + report().text
    assert "doubled" in said
    assert not any(secret in said for secret in ("2718", DOUBLED, "sum(values)", "evidence"))
    assert ask("GET", "/sheet", params={"lesson": SOLUTION}).status_code == 404
    assert report(version="older").status_code == 409
    assert report(cell=-1).status_code == report(printed="x" * 50_000).status_code == 400
    assert report(result={"kind": "x" * 2**20}).status_code == 413
    assert report(cell=9999).ok
    odd = {"doubled": {"kind": "array", "shape": "odd"}}
    assert report(edited=True, observed=True, outputs=odd).status_code < 500
    assert 429 in (report().status_code for _ in range(61))
    assert report(cell=4).ok
    own = Caller(ada.server.hub, ada.server.user).token
    for route, body in (("places", {"path": LESSON, "cells": [3]}), ("runs", []), ("runs", {})):
        response = ada.server.request("POST", f"ach/api/exercises/{route}", json=body, token=own)
        assert response.status_code == 400


def test_outside_a_class_cells_run_unwatched(browser, hub):
    server, bo = (
        hub.server("bo").start(tutorial="vectors"),
        CheckedLearner(browser.classmate().page),
    )
    bo.log_in(f"{hub.url}hub/login", "bo")
    bo.open("Adding")
    assert "in no class" in server.request("GET", "ach/api/exercises").json()["message"]
    expect(bo.run("doubled =", "6 * 7")).to_contain_text("42")
    expect(bo.page.locator(".ach-verdicts, .ach-tally")).to_have_count(0)
    bo.page.close()
    server.stop()


def test_a_fix_keeps_what_was_right_and_drops_what_may_be_right_now(ada, hub, repository):
    ada.execute("def total", "def total(values):\n    return values.max()")
    ada.execute(CALLING)
    expect(ada.verdict("def total")).to_contain_text("Not yet.")
    first, largest = ("## New", "import math"), SUMMED.replace("sum", "max")
    fix = {LESSON: (DOUBLING, SUMMING, LAST), SOLUTION: ("doubled = x * 3", largest, SECRET)}
    repository.commit({path: lesson(*cells, *first) for path, cells in fix.items()})
    Caller(hub)("POST", "/sums/publish", learners=[ada.server.user])
    expect(ada.notebook).to_contain_text("import math")
    expect(ada.verdict("doubled =")).to_contain_text("The exercise has been updated.")
    expect(ada.verdict("def total")).to_contain_text("Run the cell to check your answer.")
    expect(ada.panel.locator(".ach-tally")).to_contain_text("1 of 3 right")
    ada.execute("def total")
    ada.execute(CALLING)
    expect(ada.verdict("def total")).to_contain_text("Right.", timeout=180_000)


@pytest.mark.parametrize("version", OLDER_LABS[::2])
def test_older_labs_show_verdicts(version, browser, tmp_path):
    repository = Repository(tmp_path / "courses", course() | FILES)
    arguments = ("--repo", repository, "--backend", "local")
    with Hub(tmp_path / "hub", *arguments, config=CHECKS_ON + config_for_lab(version)) as hub:
        cy = begin(browser, hub, "cy", Caller(hub).create("sums", gpus=0))
        for text in ("def total", LAST):
            cy.panel.get_by_text("Next exercise").click()
            expect(cy.verdict(text)).to_be_in_viewport()
        cy.page.close()
