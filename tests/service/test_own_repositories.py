"""An instructor teaches from a repository of their own, with no operator."""

import io
import zipfile

import pytest

from ..rigs.classes import Caller
from ..rigs.command import ach_hub, as_json
from ..rigs.git_host import GitHost
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import Repository, notebook

TOKEN, NEW_TOKEN = "github_pat_first0123456789", "github_pat_second0123456789"
LESSON, SOLUTION = "01_sums.ipynb", "solutions/01_sums.ipynb"


def lesson(text):
    return notebook("# Sums", "# TODO", text)


def private(git_host, name):
    git_host.tokens[name] = TOKEN
    files = {LESSON: lesson("first"), SOLUTION: notebook("# Sums, solved", "1 + 1")}
    return Repository(git_host.folder / name, files)


def has(server, text):
    eventually(lambda: server.get("ach/api/status") and text in server.sources(LESSON))


def files_with(folder, secret):
    files = (each for each in folder.rglob("*") if each.is_file())
    return [each.name for each in files if secret.encode() in each.read_bytes()]


def test_a_private_repository_is_taught_and_its_token_stays_on_the_hub(hub, owner, git_host):
    # It has the name of a tutorial of the hub's.
    url = git_host.url(remote := private(git_host, "ada/waves"))
    assert owner.paste(url)["needs"] == "token"
    look = owner.paste(url.replace("://", f"://{TOKEN}@") + "/tree/main ")
    (tutorial,) = look["tutorials"]
    assert [(x["path"], x["solution"]) for x in tutorial["lessons"]] == [(LESSON, SOLUTION)]

    rival, route = Caller(hub, "rival"), f"api/repositories/{look['name']}"
    assert rival.paste(url)["needs"] == "token"
    assert rival.request("GET", route).status_code == 404
    assert rival.request("PATCH", route, {"token": TOKEN}).status_code == 404
    assert "no such repository" in rival.refusal("POST", "", name="x", tutorial=tutorial["name"])
    asked = rival.request("POST", "api/validations", {"tutorial": tutorial["name"]})
    assert asked.status_code == 404
    assert "pasted-" not in owner.request("GET", "api/tutorials").text
    assert "no tutorial" in hub.server("outsider").failure(tutorial=tutorial["name"])

    owner.create("own", tutorial=tutorial["name"], roster=["ola"], hold_solutions=True, gpus=0)
    server = hub.server("ola").start(**{"class": "own"})
    assert "first" in server.sources(LESSON) and "solved" not in str(server.sources(SOLUTION))
    server.answer(LESSON, "mine")

    git_host.tokens["ada/waves"] = NEW_TOKEN
    fixed = remote.commit({LESSON: lesson("fixed")})
    assert "may have expired" in owner("GET", "/own/changes")["warnings"][0]
    assert owner("GET", "/own/board")["repository"]["needs"] == "token"
    refusal = owner.request("PATCH", route, {"token": "a-wrong-token"})
    assert "Nothing was changed" in refusal.text and "a-wrong-token" not in refusal.text
    assert owner.request("PATCH", route, {"token": NEW_TOKEN}).json()["problem"] is None
    assert owner("POST", "/own/publish")["published"] == fixed
    has(server, "fixed")
    owner("POST", "/own/roll-back", what="content")
    has(server, "first")

    routes = (route, "api/repositories", *(f"api/classes/own/{x}" for x in ("board", "log")))
    assert "github_pat" not in "".join(owner.request("GET", each).text for each in routes)
    assert files_with(hub.folder, "github_pat_second") == ["token"]
    work = zipfile.ZipFile(io.BytesIO(owner.request("GET", "api/classes/own/work.zip").content))
    assert b"mine" in work.read(f"ola/workspace/{LESSON}")
    owner("PATCH", "/own", ended=True)
    eventually(lambda: not owner("GET", "/own")["running"])
    owner.erase("own")
    assert not files_with(hub.folder, "github_pat_second")
    assert not (hub.state / "mirrors/pasted" / look["name"]).exists()


def test_a_colleague_may_renew_the_token_but_not_make_a_class_of_their_own(hub, owner, git_host):
    look = owner.paste(git_host.url(private(git_host, "ada/shared")), token=TOKEN)
    name, colleague = look["tutorials"][0]["name"], Caller(hub, "rival")
    owner.create("shared", tutorial=name, instructors=["rival"])
    assert "404" in colleague.refusal("POST", "", name="taken", tutorial=name)
    assert colleague("POST", "/shared/publish")["published"]
    assert colleague.request("PATCH", f"api/repositories/{look['name']}", {"token": TOKEN}).ok
    assert "404" in owner.refusal("POST", "", name="taken", tutorial=name)  # It is their token.
    assert owner("POST", "/shared/publish")["published"]


def test_a_build_that_is_not_allowed_leaves_the_choice_of_going_without(owner, git_host):
    files = {LESSON: lesson("first"), "requirements.txt": "greeter\n"}
    look = owner.paste(git_host.url(Repository(git_host.folder / "ada/needy", files)))
    name, build = (look["tutorials"][0][key] for key in ("name", "build"))
    assert build["stage"] == "refused"
    assert "c.Environments.builds" in owner.refusal("POST", "", name="needy", tutorial=name)
    owner.create("needy", tutorial=name, packages=False)
    assert "not allowed to build" in owner.refusal("POST", "/needy/publish", image=True)
    assert owner("GET", "/needy/board")["build"] is None


@pytest.mark.slow
def test_slow_fetches_hold_up_no_request_and_are_limited(owner, git_host):
    urls = [git_host.url(private(git_host, f"ada/slow{n}")) for n in range(3)]
    git_host.gate.clear()
    answers = [owner.request("POST", "api/repositories", {"url": x, "token": TOKEN}) for x in urls]
    git_host.gate.set()
    assert [each.status_code for each in answers] == [202, 202, 429]
    assert answers[0].json()["state"] == "fetching"
    assert [owner.paste(url)["state"] for url in urls] == ["ready"] * 3


@pytest.mark.slow
def test_the_command_does_the_same(hub, git_host, tmp_path):
    url, state = git_host.url(private(git_host, "ada/typed")), ("--state-dir", hub.state)
    refused = ach_hub("class", "create", "typed", "--repo", url, *state)
    assert refused.exit_code == 1 and "give a read-only token" in refused.output
    (file := tmp_path / "token.txt").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    made = as_json("class", "create", "typed", "--repo", url, "--token-file", file, *state)
    assert (made["repository"]["url"], made["tutorial"].partition("/")[2]) == (url, "typed")
    added = as_json("class", "add-tutorial", "typed", "--tutorial", "waves", *state)
    assert [each["name"] for each in added["tutorials"]] == [made["tutorial"], "courses/waves"]
    left = as_json("class", "remove-tutorial", "typed", "--tutorial", "waves", *state)
    assert len(left["tutorials"]) == 1
    git_host.tokens["ada/typed"] = NEW_TOKEN
    assert ach_hub("class", "repository", "typed", *state).exit_code == 1
    file.write_text(NEW_TOKEN, encoding="utf-16")
    assert as_json("class", "repository", "typed", "--token-file", file, *state)["problem"] is None


@pytest.mark.slow
def test_the_class_outlasts_its_remote_a_restart_and_a_restore(tmp_path):
    with GitHost(tmp_path / "host") as host:
        remote = private(host, "ada/labs")
        settings = {"config": f"c.Catalog.pasted_hosts = [{host.name!r}]", "env": host.env}
        with Hub(tmp_path / "first", "--backend", "local", **settings) as hub:
            admin = Caller(hub)
            name = admin.paste(host.url(remote), token=TOKEN)["tutorials"][0]["name"]
            admin.create("labs", tutorial=name, roster=["ola"])
            admin("POST", "/labs/validations")
            runs = eventually(
                lambda: [x for x in admin("GET", "/labs/validations")["runs"] if x["ended"]], 120
            )
            assert runs[0]["state"] == "passed"
            host.is_down = True
            hub.halt()
            admin = Caller(hub.start())
            admin("PUT", "/labs/preparation")
            admin.wait_for("labs", ola="ready")
            hub.server("ola").answer(LESSON, "mine")
            assert "last good copy" in admin("GET", "/labs/changes")["warnings"][0]
            hub.server("ola").stop()
            hub.run("backup", tmp_path / "backup.zip", "--state-dir", hub.state)

        host.is_down = False
        restored = Hub(tmp_path / "second", "--backend", "local", **settings)
        restored.run("restore", tmp_path / "backup.zip", "--state-dir", restored.state)
        with restored as hub:
            remote.commit({LESSON: lesson("fixed")})
            Caller(hub)("POST", "/labs/publish")
            sources = hub.server("ola").start(**{"class": "labs"}).sources(LESSON)
            assert sources[1:] == ["# TODO\nmine", "fixed"]
