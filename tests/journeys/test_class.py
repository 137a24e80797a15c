"""An instructor and three learners, from the first click to the last, on Docker."""

import csv
import json
import zipfile

import pytest
from playwright.sync_api import expect

from ..rigs.classes import OWN_LOGINS, Board, greeted_logins
from ..rigs.engine import container_of
from ..rigs.gpus import jobs
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND, SOLUTION, adding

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


def test_a_class_from_start_to_end(engine, repository, gpus, run_hub, learner):
    hub = run_hub(repository, "docker", env=gpus, config=CONFIG, base_url="/school/")
    instructor, board, page = learner, Board(learner.page), learner.page
    page.on("dialog", lambda alert: pytest.fail(f"Text was run: {alert.message}"))

    # Create, from the spawn page, with a syllabus of one's own and an untidy roster.
    instructor.log_in(hub.url, "instructor", greeted_logins(hub)["instructor"])
    page.locator(".card", has_text="Vectors").click()
    instructor.photograph("class-spawn")
    page.get_by_role("link", name="Teach this to a class").click()
    expect(page.get_by_label("Syllabus")).to_have_value("backwards")
    page.get_by_label("Syllabus").select_option(label="Compose my own…")
    page.get_by_role("button", name="Move Adding vectors up").click()
    page.get_by_label("Title").fill("Monday <b>morning</b>")
    page.get_by_label("Short name").fill("monday")
    exported = board.download(page.get_by_role("button", name="Export as a notebook"))
    table = "".join(json.loads(exported.read_text())["cells"][0]["source"])
    assert table.index("../basics/01__adding") < table.index("../advanced/10__scaling")
    page.get_by_label("Hold solutions").check()
    page.get_by_label("No self-study").check()
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": ROSTER.encode("cp1252")}
    page.get_by_label("Or a file").set_input_files(file)
    page.get_by_label("Only the roster may join").uncheck()
    instructor.photograph("class-new")
    page.get_by_role("button", name="Create the class").click()
    board.shows(ada="Not here", bo="Not here")

    # Prepare.
    expect(board.open("Prepare")).to_contain_text("There are GPU slots for 2 learners")
    instructor.photograph("class-prepare")
    board.confirm()
    board.shows(ada="Ready", bo="Ready")
    expect(page.locator("#ach-preparation")).to_contain_text("2 of 2 seats ready")
    other = page.context.new_page()
    other.goto(f"{page.url}/slips")
    slips = [each.locator("dd").all_inner_texts() for each in other.locator("dl").all()]
    (link, _, adas_password), (_, _, bos_password) = slips
    type(learner)(other).photograph("class-slips")
    other.goto(f"{page.url}/projector")
    expect(other.locator(".ach-code")).to_have_text(link.rpartition("/")[2])
    type(learner)(other).photograph("class-projector")
    other.close()

    # Join: by a slip, and, as a newcomer who is running something else, by the code.
    ada, bo, cy = (learner.classmate() for _ in range(3))
    ada.log_in(link, "ada", "my own guess")
    expect(ada.page.locator(".login_error")).to_contain_text("That name is taken")
    ada.photograph("class-login")
    ada.log_in(link, "Ada", adas_password)
    ada.sees_heading("Monday <b>morning</b>")
    bo.log_in(link, "bo", bos_password)
    bo.sees_heading("Monday")
    assert [each["path"] for each in hub.server("ada").get("api/sessions")] == [LESSON]
    (login,) = json.loads(hub.run("login", "cy", "--state-dir", hub.state, "--json"))["logins"]
    hub.server("cy").start(tutorial="waves")
    cy.page.goto(f"{hub.url}join")
    cy.page.get_by_label("Class code").fill(link.rpartition("/")[2].lower().replace("-", " "))
    cy.photograph("class-code")
    cy.page.get_by_role("button", name="Join").click()
    cy.log_in(None, "cy", login["password"])
    board.shows(cy="Elsewhere")
    cy.photograph("class-switch")
    cy.page.get_by_role("button", name="Stop and join the class").click()
    cy.sees_heading("Monday")
    board.shows(ada="In", bo="In", cy="In")

    # Work, get stuck, and ask for help.
    ada.open("Adding")
    expect(ada.run("TODO", "print('ada was here')")).to_contain_text("ada was here")
    ada.save()
    cy.open("Scaling")
    expect(cy.run("2 * 2", "!nvcc kernel.cu")).to_contain_text("not found")
    bo.open("Adding")
    bo.run("TODO", f"raise ValueError({MARKUP!r})")
    bo.save()
    bo.panel.get_by_role("button", name="Raise my hand").click()
    board.shows(bo=f"ValueError: {MARKUP}")
    board.shows(bo="Hand up", cy="nvcc: command not found")
    expect(board.row("ada").get_by_label("Adding vectors: 1 of 2 cells run")).to_be_visible()
    expect(ada.panel.locator(".ach-progress")).to_have_text("1/2")
    expect(board.lessons).to_contain_text("2 here · 1 stuck")
    pid = container_of(engine, "ada").attrs["State"]["Pid"]
    jobs(gpus, (int("ada" in hub.holders().get("GPU-bbbb", ())), pid, 2048, 10))
    board.shows(ada="2.0 of 22.5 GiB")
    instructor.photograph("class-board")

    page.get_by_role("button", name="Help bo").click()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open their server").click()
    visited = popup.value.frame_locator("iframe")
    expect(visited.locator(".jp-Notebook:visible")).to_contain_text("raise ValueError")
    popup.value.close()
    expect(bo.panel).to_contain_text("instructor can see and use your server")
    expect(bo.panel).to_contain_text("Raise my hand")
    bo.panel.get_by_text("What is shared about you").click()
    bo.photograph("class-panel")
    page.get_by_role("button", name="Done helping bo").click()
    expect(bo.panel).not_to_contain_text("can see and use your server")
    expect(bo.panel).to_contain_text("instructor opened your server to help")

    board.open("Message").get_by_label("Message").fill(f"Lunch {MARKUP}")
    board.confirm()
    expect(cy.panel).to_contain_text(f"instructor: Lunch {MARKUP}")
    assert "opened your server" not in cy.panel.text_content()
    for done in (bo, cy):
        done.page.close()

    # Solutions.
    search = ["sh", "-c", SEARCH]
    assert container_of(engine, "ada").exec_run(search).output.strip() == b"0"
    assert "in class only" in hub.server("ada", "alone").failure(tutorial="vectors")
    page.get_by_role("button", name="Release the solution of Adding").click()
    board.confirm()
    ada.panel.get_by_role("button", name="Solution of Adding").click()
    ada.sees_heading("Adding, solved")
    assert int(container_of(engine, "ada").exec_run(search).output) > 0

    # Publish a fix, and take it back.
    ada.open("Adding")
    before, fixed = repository.git("rev-parse", "HEAD"), repository.commit({LESSON: adding("43")})
    expect(board.open("Publish")).to_contain_text(
        "Adding vectors changed, and opened by 2 learners"
    )
    instructor.photograph("class-publish")
    board.confirm()
    expect(ada.notebook).to_contain_text("43")
    expect(ada.notebook).to_contain_text("ada was here")
    board.shows(ada=fixed[:7], cy=fixed[:7])
    board.do("Roll back")
    expect(ada.notebook).to_contain_text("print(20 + 22)")
    board.shows(ada=before[:7])
    ada.page.close()

    # Restart one, lose one, stop one.
    first = container_of(engine, "cy").id
    board.do("Restart", only="cy")
    board.shows(cy="Ready")
    assert container_of(engine, "cy").id != first
    container_of(engine, "cy").kill()
    board.shows(cy="The server ended by itself")
    container_of(engine, "bo").exec_run("ln -s /etc/passwd /accelerated-computing-hub/out")
    board.do("Stop", only="bo")
    board.shows(bo="Stopped")

    board.open("Link").get_by_role("button", name="Renew the link").click()
    expect(board.dialog.get_by_label("Link", exact=True)).not_to_have_value(link)
    board.dialog.get_by_role("button", name="Close the link").click()
    expect(page.locator("#ach-code")).to_have_text("Link closed")
    page.keyboard.press("Escape")

    # End, collect, export, delete.
    board.do("End")
    board.shows(ada="Stopped")
    instructor.photograph("class-ended")
    assert hub.holders() == {}
    ada = type(ada)(ada.page.context.new_page())
    ada.page.goto(f"{hub.url}hub/spawn")
    expect(ada.page.locator("#ach-form")).to_contain_text("has ended. Download your work")
    ada.photograph("class-after")
    work = zipfile.ZipFile(board.download(page.get_by_role("link", name="Collect the work")))
    assert b"ada was here" in work.read(f"ada/workspace/{LESSON}")
    assert b"raise ValueError" in work.read(f"bo/workspace/{LESSON}")
    assert {f"cy/workspace/{path}" for path in (SECOND, SOLUTION)} < {*work.namelist()}
    assert b"bo/workspace/out: a link\n" in work.read("NOT-INCLUDED.txt")
    with open(board.download(page.get_by_role("link", name="Export progress"))) as file:
        rows = [row for row in csv.reader(file) if row[2] == LESSON]
    assert [(row[0], row[5], row[7]) for row in rows] == [
        ("ada", "1", ""),
        ("bo", "1", f"ValueError: {MARKUP}"),
        ("cy", "0", ""),
    ]

    def volumes():
        return [v.attrs["Labels"] for v in engine.volumes.list(filters={"label": "ach-hub.user"})]

    assert len(volumes()) == 8
    board.open("Delete").get_by_label("Type monday").fill("mon")
    board.dialog.locator("[name=accept]").click()
    expect(board.dialog).to_contain_text("Confirm it with the class's name")
    board.dialog.get_by_label("Type monday").fill("monday")
    board.confirm()
    expect(page.get_by_role("link", name="New class")).to_be_visible()
    assert len(volumes()) == 8
    board.open("Erase now").get_by_label("Type monday").fill("monday")
    board.confirm()
    assert [labels["ach-hub.user"] for labels in volumes()] == ["cy", "cy"]
    assert eventually(lambda: not engine.containers.list(all=True))
