"""Makes the files in this folder by running the last release, commit 924c622, for real.

A hub's state names its Python and its home, so both are put where they say nothing of a machine.
In a checkout of that commit:

    export HOME=/tmp/ach-924c622 && unset XDG_CACHE_HOME XDG_DATA_HOME
    /usr/bin/python3 -m venv ~/venv && ~/venv/bin/pip install '.[test]'
    PYTHONPATH=. ~/venv/bin/python PATH/TO/make.py

It drives the release with the release's own test rigs. Every password, token and key in the files
belongs to the throwaway hub that this starts, and opens nothing else.
"""

import json
import shutil
import tarfile
from pathlib import Path

from tests.rigs.classes import OWN_LOGINS, Caller, greeted_logins, log_in
from tests.rigs.hub import Hub
from tests.rigs.repository import LESSON, SECOND, Repository, adding, course, notebook

HERE = Path(__file__).parent
SCRATCH = Path.home() / "hub"
ANSWER = "my_answer = 42"


def slips(admin, name):
    return {row["name"]: row["password"] for row in admin("GET", f"/{name}/logins")["logins"]}


def make_people(hub, admin):
    """Make a login of each kind, and return the passwords."""
    admin.create("monday", roster=["ada", "bo"], hold_solutions=True)
    admin.create("deleted", roster=["cy"])
    passwords = greeted_logins(hub) | slips(admin, "monday") | slips(admin, "deleted")
    admin("PATCH", "/deleted", ended=True)
    admin("DELETE", "/deleted", confirm="deleted")
    assert log_in(hub, "bo", passwords["bo"]).status_code == 302
    link, passwords["walker"] = admin.create("open")["join_url"], "one of my own"
    assert log_in(hub, "walker", passwords["walker"], link).status_code == 302
    return passwords


def answer_in_file(lesson):
    document = json.loads(lesson.read_text())
    document["cells"][1]["source"] = f"# TODO: your answer\n{ANSWER}"
    lesson.write_text(json.dumps(document, indent=1))


def pack(folder):
    def unless_passing(member):
        return None if member.name.endswith((".log", ".pid", "__pycache__")) else member

    with tarfile.open(HERE / f"{folder.name}.tar.xz", "w:xz") as tar:
        tar.add(folder, folder.name, filter=unless_passing)


def main():
    SCRATCH.mkdir()
    courses, workspace = Repository(SCRATCH / "courses", course()), SCRATCH / "workspace"
    with Hub(SCRATCH, "--repo", courses, "--backend", "local", config=OWN_LOGINS) as hub:
        admin, state = Caller(hub), ("--state-dir", hub.state)
        passwords = make_people(hub, admin)
        hub.run("validate", courses, "--tutorial", "vectors", *state)

        # Ada answers, in her class and in a workspace of her own. An update then backs both up.
        ada = hub.server("ada").start(**{"class": "monday"})
        ada.answer(LESSON, ANSWER)
        ada.write("tutorials/vectors/notes.txt", b"Ada's notes")
        ada.shell("ln -s /etc ~/link; echo 'echo hi' >~/run.sh; chmod 775 ~/run.sh")
        steps = [{"path": LESSON, "cells": 2, "cell": 0}]
        assert ada.request("POST", "ach/api/progress", json={"steps": steps}).ok
        ada.stop()
        hub.run("sync", courses, workspace)
        answer_in_file(workspace / LESSON)
        courses.commit({LESSON: adding("print(21 + 21)")})
        admin("POST", "/monday/publish", ref="main")
        hub.run("sync", courses, workspace)
        ada.start(**{"class": "monday"})

        # The backup is made while her server runs. Neither workspace gets the last commit.
        courses.commit({LESSON: adding("print(6 * 7)"), SECOND: notebook("# Scaling", "3 * 3")})
        hub.run("backup", HERE / "backup.zip", *state)
        ada.stop()
        admin("POST", "/monday/publish", ref="main")

    courses.git("bundle", "create", HERE / "courses.bundle", "HEAD", "main")
    pack(hub.state)
    pack(workspace)
    (HERE / "passwords.json").write_text(json.dumps(passwords, indent=1) + "\n")
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
