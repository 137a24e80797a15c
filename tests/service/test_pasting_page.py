"""The page on which a repository is pasted, and the board of a class with several tutorials."""

import pytest
from playwright.sync_api import expect

from ..rigs.browser import chromium
from ..rigs.classes import OWN_LOGINS, Board, greeted_logins
from ..rigs.git_host import GitHost, SshHost
from ..rigs.hub import Hub
from ..rigs.packages import SAY_VERSION, Index
from ..rigs.repository import Repository, notebook

pytestmark = pytest.mark.browser

TOKEN = "glpat-0123456789abcdefghij"
FILES = {
    "labs/README.md": "# Parallel <b>Labs</b>\n\n1. [Sums](sums.ipynb)\n2. [Maps](maps.ipynb)\n",
    "labs/sums.ipynb": notebook("# Sums", "# TODO", "## Next\n[On](gone.ipynb)"),
    "labs/maps.ipynb": notebook("# Maps", "# TODO"),
    "labs/solutions/sums.ipynb": notebook("# Sums", "1 + 1"),
}


def open_new_class(instructor, hub):
    password = greeted_logins(hub)["instructor"]
    instructor.log_in(f"{hub.url}services/ach/new", "instructor", password)
    expect(instructor.page.get_by_role("button", name="Create the class")).to_be_enabled()
    return instructor.page


def paste(page, url):
    page.get_by_label("Tutorial", exact=True).select_option(label="From a Git repository…")
    page.get_by_label("The repository's address").fill(url)
    page.keyboard.press("Enter")
    return page.locator("#ach-repository")


def test_a_lecturer_pastes_a_private_repository_and_adds_a_tutorial(hub, git_host):
    remote = Repository(git_host.folder / "lecturer/course", FILES)
    git_host.tokens["lecturer/course"] = TOKEN
    with chromium() as instructor:
        page = open_new_class(instructor, hub)
        expect(page.locator("#ach-repository")).to_be_hidden()
        page.get_by_label("Tutorial", exact=True).select_option(value="waves")
        expect(page.locator("#ach-no-solutions")).to_be_visible()
        instructor.photograph("new-no-solutions", audited=False)
        section = paste(page, "/srv/course")
        expect(section).to_contain_text("not a repository's address")
        page.get_by_label("The repository's address").fill(
            f" {git_host.url(remote)}/tree/main/labs"
        )
        page.get_by_role("button", name="Read it").click()
        expect(section).to_contain_text("give a read-only token")
        expect(page.get_by_role("button", name="Create the class")).to_be_disabled()
        instructor.photograph("paste-private")

        git_host.gate.clear()
        page.keyboard.type(f"{TOKEN}\n")
        expect(section).to_contain_text("Fetching https://")
        git_host.gate.set()
        expect(section).to_contain_text("2 lessons, 1 with a solution")
        expect(section.locator("#ach-check")).to_contain_text("links to gone.ipynb")
        expect(page.get_by_label("Read-only token")).to_have_value("")
        expect(page.get_by_label("No self-study")).to_be_hidden()
        expect(page.locator("#ach-no-solutions")).to_be_hidden()
        instructor.photograph("paste-found")
        page.get_by_label("Short name").fill("pasted")
        page.get_by_role("button", name="Create the class").click()
        board = Board(page)
        expect(board.lessons).to_contain_text("Maps")

        git_host.tokens["lecturer/course"] = "renewed"
        remote.commit({"labs/maps.ipynb": notebook("# Maps, fixed")})
        expect(board.open("Publish")).to_contain_text("may have expired")
        page.keyboard.press("Escape")
        expect(page.locator("#ach-remote")).to_contain_text("may have expired")
        board.open("Repository").get_by_label("A new read-only token").fill("renewed")
        instructor.photograph("paste-new-token")
        board.confirm()
        expect(board.open("Publish")).to_contain_text("Maps changed")
        board.confirm()

        board.control("Add a tutorial").click()
        page.get_by_label("Syllabus").select_option(value="/own")
        page.get_by_label("Tutorial", exact=True).select_option(value="waves")
        expect(page.get_by_label("Syllabus")).to_contain_text("Its one lesson")
        page.get_by_label("Tutorial", exact=True).select_option(value="vectors")
        instructor.photograph("add-tutorial")
        page.get_by_role("button", name="Add it to the class").click()
        tabs = page.get_by_role("navigation", name="Tutorials").get_by_role("link")
        expect(tabs).to_have_count(2)
        expect(board.lessons).to_contain_text("Scaling")
        expect(board.open("Publish")).to_contain_text("already")
        page.keyboard.press("Escape")
        tabs.first.click()
        expect(board.lessons).to_contain_text("Maps")
        instructor.photograph("board-tutorials")
        expect(page.get_by_role("button", name="Remove this tutorial")).to_be_hidden()
        tabs.last.click()
        board.open("Remove this tutorial")
        instructor.photograph("remove-tutorial")
        board.confirm()
        expect(board.lessons).to_contain_text("Maps")
        expect(tabs).to_have_count(0)


@pytest.mark.slow
def test_a_lecturer_uses_a_deploy_key_sees_a_build_fail_and_moves_as_a_learner(tmp_path):
    files = FILES | {"requirements.txt": "greeter==3\n"}
    with (
        SshHost(tmp_path / "sshd") as sshd,
        GitHost(tmp_path / "host") as host,
        Index(tmp_path / "wheels") as index,
    ):
        remote = Repository(host.folder / "lecturer/course", files)
        config = f"""{OWN_LOGINS}{index.config}
c.Environments.builds = "all"
c.Catalog.pasted_hosts = [{sshd.name!r}]"""
        with (
            Hub(tmp_path / "hub", "--backend", "local", config=config) as hub,
            chromium() as person,
        ):
            page = open_new_class(person, hub)
            section = paste(page, sshd.url(remote))
            expect(section).to_contain_text(sshd.fingerprint)
            person.photograph("paste-deploy-key")
            sshd.deploy_keys.write_text(page.get_by_label("The hub's key").input_value())
            page.get_by_role("button", name="Read it").click()
            expect(page.locator("#ach-build")).to_contain_text("will be built from requirements")
            page.get_by_role("button", name="Build it now").click()
            expect(page.locator("#ach-build")).to_contain_text("No matching distribution")
            person.photograph("paste-build-failed")
            page.get_by_label("Short name").fill("keyed")
            page.get_by_role("button", name="Create the class").click()
            page.wait_for_url("**/classes/keyed")
            board = Board(page)
            expect(page.locator("#ach-build")).to_contain_text("No matching distribution")
            person.photograph("board-build-failed")
            board.do("Run without its packages")
            expect(page.locator("#ach-build")).to_be_empty()

            sshd.renew_host_key()
            remote.commit({"requirements.txt": "greeter==2\n"})
            expect(board.open("Publish")).to_contain_text("has changed")
            page.keyboard.press("Escape")
            expect(page.locator("#ach-remote")).to_be_visible()
            board.open("Repository").get_by_role("button", name="Trust its new key").click()
            expect(board.dialog).to_have_count(0)
            board.open("Publish").get_by_label("Take its image too").check()
            board.dialog.locator("[name=accept]").click()
            expect(board.dialog).to_contain_text("The environment is built")
            person.photograph("publish-build")
            board.confirm()

            board.control("Add a tutorial").click()
            page.get_by_role("button", name="Add it to the class").click()
            expect(page.locator("#ach-code")).not_to_be_empty()
            page.goto(f"{hub.url}join/{page.locator('#ach-code').inner_text()}")
            person.open("Sums")
            assert hub.server("instructor").execute(SAY_VERSION) == "2"
            page.goto(f"{hub.url}services/ach/classes")
            person.photograph("home-tutorials")
            page.get_by_role("list", name="Its tutorials").get_by_role("link").last.click()
            expect(page.get_by_role("button", name="Stop and switch")).to_be_visible()
            person.photograph("switch-in-class")
            page.get_by_role("button", name="Stop and switch").click()
            expect(person.panel).to_contain_text("Broadcasting")
            person.photograph("panel-tutorials")
            person.panel.get_by_role("link", name="Parallel Labs").click()
            page.get_by_role("button", name="Stop and switch").click()
            expect(person.panel).to_contain_text("Sums")
            page.goto(f"{hub.url}hub/spawn")
            person.photograph("spawn-tutorials")
            page.get_by_role("link", name="Array Computing").click()
            page.get_by_role("button", name="Stop and switch").click()
            expect(person.panel).to_contain_text("Broadcasting")
            page.goto(f"{hub.url}services/ach/classes/keyed")
            board.shows(instructor="In Array")
            person.photograph("board-elsewhere")
