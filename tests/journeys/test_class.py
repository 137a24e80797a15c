"""An instructor and three learners, from the first click to the last, on Docker.

The tests share one class. Each fixture takes it one stage further, and a test names the stage that
it needs, so any test can run alone. A class can't go back, so they stand in the stages' order.
"""

import csv
import json
import re
import zipfile
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from ..rigs import images
from ..rigs.browser import Learner, chromium
from ..rigs.classes import OWN_LOGINS, Board, greeted_logins
from ..rigs.engine import container_of
from ..rigs.gpus import TWO_GPUS, jobs
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND, SOLUTION, Repository, adding, course

pytestmark = [pytest.mark.docker, pytest.mark.browser]

CONFIG = f"""{OWN_LOGINS}
c.GpuPool.seats_per_gpu = 2
"""
ROSTER = (
    "Monday's list;\r\n\r\nFull name;User name\r\nAda Müller;ADA\r\nBo;bo\r\nAda Müller;ada\r\n"
)
MARKUP = "<img src=x onerror=alert(1)>"
# Every file, and every object of every repository, that the learner can read.
SEARCH = """
{ cd /accelerated-computing-hub
  for repository in .git .ach/store; do git --git-dir $repository cat-file --batch-all-objects --batch; done
  grep -rIh '' /accelerated-computing-hub /home /tmp /opt/ach-hub/ach_hub
} 2>/dev/null | grep -ac 'Adding, solve[d]'
"""  # noqa: E501


shared = pytest.fixture(scope="module")


@shared
def engine(module_engine):
    return module_engine


@shared
def repository(tmp_path_factory):
    files = course(image=images.TUTORIAL, streamer=images.STREAMER)
    return Repository(tmp_path_factory.mktemp("class") / "courses", files)


@shared
def hub(engine, repository, nvml_library):
    folder = repository.path.parent
    (folder / "gpus.txt").write_text(TWO_GPUS)
    env = {"LD_LIBRARY_PATH": str(nvml_library), "FAKE_NVML": str(folder / "gpus.txt")}
    arguments = ("--repo", repository, "--backend", "docker")
    with Hub(folder / "hub", *arguments, env=env, config=CONFIG, base_url="/school/") as hub:
        yield hub


@shared
def instructor(hub):
    with chromium() as instructor:
        instructor.page.on("dialog", lambda alert: pytest.fail(f"Text was run: {alert.message}"))
        instructor.log_in(hub.url, "instructor", greeted_logins(hub)["instructor"])
        yield instructor


@shared
def page(instructor):
    return instructor.page


@shared
def board(page):
    return Board(page)


# Creating and preparing.


@shared
def new_class_page(instructor, page):
    """The instructor has come from the spawn page, and composed a syllabus."""
    page.locator(".card", has_text="Vectors").click()
    instructor.photograph("class-spawn")
    page.get_by_role("link", name="Teach this to a class").click()
    expect(page.get_by_label("Syllabus")).to_have_value("backwards")
    page.get_by_label("Syllabus").select_option(label="Compose my own…")
    page.get_by_role("button", name="Move Adding vectors up").click()
    page.get_by_label("Title").fill("Monday <b>morning</b>")
    page.get_by_label("Short name").fill("monday")


def test_a_composed_syllabus_is_exported_in_its_order(new_class_page, board, page):
    exported = board.download(page.get_by_role("button", name="Export as a notebook"))
    table = "".join(json.loads(exported.read_text())["cells"][0]["source"])
    assert table.index("../basics/01__adding") < table.index("../advanced/10__scaling")


@shared
def created(new_class_page, instructor, page):
    page.get_by_label("Hold solutions").check()
    page.get_by_label("No self-study").check()
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": ROSTER.encode("cp1252")}
    page.get_by_label("Or a file").set_input_files(file)
    page.get_by_label("Only the roster may join").uncheck()
    instructor.photograph("class-new")
    page.get_by_role("button", name="Create the class").click()
    page.wait_for_url("**/classes/monday")


def test_an_untidy_roster_enrols_its_learners(created, board):
    board.shows(ada="Not here", bo="Not here")


@shared
def prepared(created, instructor, board):
    board.shows(ada="Not here")
    expect(board.open("Prepare")).to_contain_text("There are GPU slots for 2 learners")
    instructor.photograph("class-prepare")
    board.confirm()
    board.shows(ada="Ready", bo="Ready")


def test_the_board_says_that_the_class_is_prepared(prepared, page):
    expect(page.locator("#ach-preparation")).to_contain_text("2 of 2 servers ready")


@shared
def slips(prepared, page):
    """The link, name and password on each learner's slip."""
    with page.context.new_page() as other:
        other.goto(urljoin(page.url, "monday/slips"))
        Learner(other).photograph("class-slips")
        ada, bo = (each.locator("dd").all_inner_texts() for each in other.locator("dl").all())
    return {"ada": ada, "bo": bo}


@shared
def link(slips):
    return slips["ada"][0]


def test_the_projector_shows_the_code_of_the_slips_link(link, page):
    with page.context.new_page() as other:
        other.goto(urljoin(page.url, "monday/projector"))
        expect(other.locator(".ach-code")).to_have_text(link.rpartition("/")[2])
        Learner(other).photograph("class-projector")


# Joining.


def test_a_guessed_password_does_not_take_a_name_on_the_roster(link, instructor):
    stranger = instructor.classmate()
    stranger.log_in(link, "ada", "my own guess")
    expect(stranger.page.locator(".login_error")).to_contain_text("That name is taken")
    stranger.photograph("class-login")
    stranger.page.close()


@shared
def ada(link, slips, instructor):
    ada = instructor.classmate()
    ada.log_in(link, "Ada", slips["ada"][2])
    ada.sees_heading("Monday <b>morning</b>")
    return ada


@shared
def bo(link, slips, instructor):
    bo = instructor.classmate()
    bo.log_in(link, "bo", slips["bo"][2])
    bo.sees_heading("Monday")
    return bo


@shared
def cy(link, hub, instructor, board):
    """A newcomer who was running something else, and has joined by typing the code."""
    (login,) = json.loads(hub.run("login", "cy", "--state-dir", hub.state, "--json"))["logins"]
    hub.server("cy").start(tutorial="waves")
    cy = instructor.classmate()
    cy.page.goto(f"{hub.url}join")
    cy.page.get_by_label("Class code").fill(link.rpartition("/")[2].lower().replace("-", " "))
    cy.photograph("class-code")
    cy.page.get_by_role("button", name="Join").click()
    cy.log_in(None, "cy", login["password"])
    board.shows(cy="Elsewhere")
    cy.photograph("class-switch")
    cy.page.get_by_role("button", name="Stop and join the class").click()
    cy.sees_heading("Monday")
    return cy


def test_a_prepared_seat_has_a_kernel_for_the_first_lesson(ada, hub):
    assert [each["path"] for each in hub.server("ada").get("api/sessions")] == [LESSON]


def test_learners_join_by_a_slip_or_by_the_code(ada, bo, cy, board):
    board.shows(ada="In", bo="In", cy="In")


# Teaching.


@shared
def worked(ada, bo, cy):
    """Ada has run a cell, Cy's compiler has failed, and Bo is stuck with a hand up."""
    ada.open("Adding")
    expect(ada.run("TODO", "print('ada was here')")).to_contain_text("ada was here")
    ada.save()
    cy.open("Scaling")
    expect(cy.run("2 * 2", "!nvcc kernel.cu")).to_contain_text("not found")
    bo.open("Adding")
    bo.run("TODO", f"raise ValueError({MARKUP!r})")
    bo.save()
    bo.panel.get_by_role("button", name="Raise my hand").click()


def test_the_board_shows_progress_errors_and_hands(worked, ada, board):
    board.shows(bo=f"ValueError: {MARKUP}")
    board.shows(bo="Hand up", cy="nvcc: command not found")
    expect(board.row("ada").get_by_label("Adding vectors: 1 of 2 cells run")).to_be_visible()
    expect(ada.panel.locator(".ach-progress")).to_have_text("1/2")
    expect(board.lessons).to_contain_text("2 here · 1 stuck")


def test_a_raised_hand_is_first_in_the_queue_with_its_error(worked, board):
    board.tab("Room")
    expect(board.queue.first).to_contain_text(
        re.compile(f"bo.*Hand up.*Adding.*{re.escape(MARKUP)}")
    )


def test_the_board_shows_a_learners_gpu_memory(ada, engine, hub, instructor, board):
    pid = container_of(engine, "ada").attrs["State"]["Pid"]
    jobs(hub.env, (int("ada" in hub.holders().get("GPU-bbbb", ())), pid, 2048, 10))
    board.shows(ada="2.0 of 11.2 GiB")  # of her share
    instructor.photograph("class-board")


@shared
def helped(worked, bo, board, page):
    """The instructor has opened Bo's server, and has not yet pressed Done."""
    board.tab("Room").get_by_role("button", name="Help bo").click()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open their server").click()
    visited = popup.value.frame_locator("iframe")
    expect(visited.locator(".jp-Notebook:visible")).to_contain_text("raise ValueError")
    popup.value.close()


def test_a_learner_is_told_of_a_visit_and_of_its_end(helped, bo, page):
    expect(bo.panel).to_contain_text("instructor can see and use your server")
    expect(bo.panel).to_contain_text("Raise my hand")
    bo.panel.get_by_text("What is shared about you").click()
    bo.photograph("class-panel")
    page.get_by_role("button", name="Done helping bo").click()
    expect(bo.panel).not_to_contain_text("can see and use your server")
    expect(bo.panel).to_contain_text("instructor opened your server to help")


def test_a_classmate_gets_a_message_as_text_and_hears_of_no_visit(helped, cy, board):
    board.open("Message").get_by_label("Message").fill(f"Lunch {MARKUP}")
    board.confirm()
    expect(cy.panel).to_contain_text(f"instructor: Lunch {MARKUP}")
    assert "opened your server" not in cy.panel.text_content()


def copies_of_the_solution(engine):
    return int(container_of(engine, "ada").exec_run(["sh", "-c", SEARCH]).output)


def test_a_held_solution_is_out_of_reach_in_class_and_outside_it(ada, engine, hub):
    assert copies_of_the_solution(engine) == 0
    assert "in class only" in hub.server("ada", "alone").failure(tutorial="vectors")


@shared
def released(worked, bo, cy, board, page):
    """The first solution is released. Bo and Cy have closed their tabs, but keep their seats."""
    board.shows(bo="ValueError", cy="nvcc")  # A tab reports its progress in batches.
    bo.page.close()
    cy.page.close()
    board.lessons.get_by_role("button", name="Release the solution of Adding").click()
    board.confirm()


def test_a_released_solution_arrives_in_a_running_seat(released, ada, engine):
    ada.panel.get_by_role("button", name="Solution of Adding").click()
    ada.sees_heading("Adding, solved")
    assert copies_of_the_solution(engine) > 0


@shared
def published(released, ada, repository, instructor, board):
    """A fix has reached the seats. Returns the commit before it, and its own."""
    ada.open("Adding")
    before, fixed = repository.git("rev-parse", "HEAD"), repository.commit({LESSON: adding("43")})
    preview = board.open("Publish")
    expect(preview).to_contain_text("Adding vectors changed, and opened by 2 learners")
    instructor.photograph("class-publish")
    board.confirm()
    board.shows(ada=fixed[:7], cy=fixed[:7])
    return before, fixed


def test_a_published_fix_joins_the_work_in_an_open_notebook(published, ada):
    expect(ada.notebook).to_contain_text("43")
    expect(ada.notebook).to_contain_text("ada was here")


def test_a_fix_can_be_rolled_back(published, ada, board):
    expect(ada.notebook).to_contain_text("43")
    board.do("Roll back")
    expect(ada.notebook).to_contain_text("print(20 + 22)")
    board.shows(ada=published[0][:7])


def test_a_restart_gives_a_learner_a_new_container(released, engine, board):
    first = container_of(engine, "cy").id
    board.do("Restart", only="cy")
    board.shows(cy="Ready")
    assert container_of(engine, "cy").id != first


def test_the_board_says_that_a_server_died(released, engine, board):
    container_of(engine, "cy").kill()
    board.shows(cy="The server ended by itself")
    expect(board.tab("Room").get_by_role("button", name="Start again for cy")).to_be_visible()


@shared
def planted_link(released, engine):
    """Bo has left a symbolic link that leads out of the workspace."""
    container_of(engine, "bo").exec_run("ln -s /etc/passwd /accelerated-computing-hub/out")


def test_one_learners_seat_can_be_stopped(planted_link, board):
    board.do("Stop", only="bo")
    board.shows(bo="Stopped")


def test_the_link_can_be_renewed_and_closed(released, link, board, page):
    board.open("Link").get_by_role("button", name="Renew the link").click()
    expect(board.dialog.get_by_label("Link", exact=True)).not_to_have_value(link)
    board.dialog.get_by_role("button", name="Close the link").click()
    expect(page.locator("#ach-code")).to_have_text("Link closed")
    expect(board.dialog).to_contain_text("The link is closed")
    page.keyboard.press("Escape")


# Ending.


@shared
def ended(published, planted_link, ada, board):
    ada.page.close()
    board.do("End")
    board.shows(ada="Stopped", bo="Stopped")
    expect(board.row("cy")).to_contain_text(re.compile("Stopped|Failed"))


def test_ending_a_class_frees_its_gpus(ended, hub, instructor):
    instructor.photograph("class-ended")
    assert hub.holders() == {}


def test_a_learner_is_told_where_their_work_is(ended, ada, hub):
    ada = Learner(ada.page.context.new_page())
    ada.page.goto(f"{hub.url}hub/spawn")
    expect(ada.page.locator("#ach-form")).to_contain_text("has ended. Download your work")
    ada.photograph("class-after")


def test_everyones_work_is_collected_and_no_link_is_followed(ended, board, page):
    work = zipfile.ZipFile(board.download(page.get_by_role("link", name="Collect the work")))
    assert b"ada was here" in work.read(f"ada/workspace/{LESSON}")
    assert b"raise ValueError" in work.read(f"bo/workspace/{LESSON}")
    assert {f"cy/workspace/{path}" for path in (SECOND, SOLUTION)} < {*work.namelist()}
    assert b"bo/workspace/out: a link\n" in work.read("NOT-INCLUDED.txt")


def test_progress_is_exported(ended, board):
    with open(board.download(board.control("Progress as CSV"))) as file:
        rows = [row for row in csv.reader(file) if row[2] == LESSON]
    assert [(row[0], row[5], row[7]) for row in rows] == [
        ("ada", "1", ""),
        ("bo", "1", f"ValueError: {MARKUP}"),
        ("cy", "0", ""),
    ]


def owners_of_volumes(engine):
    volumes = engine.volumes.list(filters={"label": "ach-hub.user"})
    return [each.attrs["Labels"]["ach-hub.user"] for each in volumes]


def test_a_class_is_deleted_only_by_its_whole_name(ended, engine, board, page):
    assert len(owners_of_volumes(engine)) == 8
    board.open("Delete").get_by_label("Type monday").fill("mon")
    board.dialog.locator("[name=accept]").click()
    expect(board.dialog).to_contain_text("Confirm it with the class's name")
    page.keyboard.press("Escape")


def test_a_deleted_class_keeps_its_work_until_it_is_erased(ended, engine, board, page):
    board.open("Delete").get_by_label("Type monday").fill("monday")
    board.confirm()
    expect(page.get_by_role("link", name="New class")).to_be_visible()
    expect(page.get_by_text("Kept until")).to_be_visible()  # The buttons work from then on.
    assert len(owners_of_volumes(engine)) == 8
    board.open("Erase now").get_by_label("Type monday").fill("monday")
    board.confirm()
    assert owners_of_volumes(engine) == ["cy", "cy"]
    assert eventually(lambda: not engine.containers.list(all=True, ignore_removed=True))
