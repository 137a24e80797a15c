"""Whose account a job has, and what it and its neighbours on a node can reach."""

import io
import json
import sys
import zipfile
from pathlib import Path

import pytest

from ...rigs.classes import OWN_LOGINS, Caller
from ...rigs.needs import eventually
from ...rigs.repository import LESSON, SOLUTION, notebook
from ...rigs.supercomputer import OUTSIDER, OWN_ACCOUNTS, PROJECT, SHARED, STUDENTS, UIDS

pytestmark = pytest.mark.slurm

# The status of a request to each port that a job listens on, as anyone on the node finds them.
KNOCK = """
import http.client, json
rows = [x.split() for name in ("tcp", "tcp6") for x in open("/proc/net/" + name).readlines()[1:]]
def status(port):
    (connection := http.client.HTTPConnection("127.0.0.1", port, timeout=5)).request("GET", PATH)
    try:
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return 0
ports = [int(x[1][-4:], 16) for x in rows if x[3] == "0A" and x[7] == UID]
print(json.dumps(sorted(map(status, ports))))
"""


def knock(site, user, account):
    script = f"PATH, UID = '/user/{user}/api/kernels', '{UIDS[account]}'{KNOCK}"
    done = site.on("n1", "/usr/bin/python3", "-c", script, user=OUTSIDER)
    return json.loads(done.stdout or done.stderr)


def test_students_have_their_own_accounts_and_guests_are_contained(site, hub_with):
    careless = f"c.SlurmHost.prologue += '; export APPTAINER_BIND={SHARED}'\n"
    hub = hub_with(OWN_ACCOUNTS + careless)
    teacher = Caller(hub)
    teacher.create("monday", roster=["ada", OUTSIDER, "zoe", "root"], gpus=0)
    ada, eve, zoe, root = (
        hub.server(name).start(**{"class": "monday"}) for name in ("ada", OUTSIDER, "zoe", "root")
    )
    assert [x.shell("id -un") for x in (ada, eve, zoe, root)] == ["ada", *[PROJECT] * 3]

    for server in (ada, eve, zoe):
        server.answer(LESSON, f"by {server.user}")
    eve.shell(
        "echo secret-of-ev'e' | tee ~/a /tmp/a /dev/shm/a /var/tmp/a; setsid sleep 987 >&- 2>&- &"
    )
    eve.begin("import time; time.sleep(600)")
    places = "/home /mnt /tmp /var/tmp /dev/shm /run /opt/ach-job /accelerated-computing-hub"
    search = (
        f"grep -rlE 'secret-of-ev[e]|by ev[e]' {places} | wc -l; grep -l '98[7]' /proc/*/cmdline"
    )
    assert zoe.shell(search) == "0" and eve.shell(search).split()[0] != "0"
    assert zoe.shell(f"ls -A {SHARED}; ls /run/munge 2>&-; grep -c : /proc/net/dev") == "1"
    assert knock(site, "ada", "ada") == [403, 403]
    assert site.on("n1", "grep", "-r", "by ad[a]", SHARED / "home", "/tmp", user="bo").stdout == ""

    work = zipfile.ZipFile(
        io.BytesIO(teacher.request("GET", "api/classes/monday/work.zip").content)
    )
    for name in ("ada", OUTSIDER, "zoe"):
        assert f"by {name}" in work.read(f"{name}/workspace/{LESSON}").decode()

    teacher("PATCH", "/monday", ended=True)
    eventually(lambda: not site.jobs() and not teacher("GET", "/monday")["running"])
    assert site.left_on("n1") == []

    rules = Path("/etc/sudoers.d/ach-hub")
    text = rules.read_text()
    rules.write_text(text.replace(", %students", ""))
    work = zipfile.ZipFile(
        io.BytesIO(teacher.request("GET", "api/classes/monday/work.zip").content)
    )
    assert b"ada: The work of the account ada can't be read" in work.read("NOT-INCLUDED.txt")
    assert f"zoe/workspace/{LESSON}" in work.namelist()
    assert "may not start jobs for your account" in hub.server("bo").failure()
    rules.write_text(text)
    teacher.erase("monday")
    assert not [
        *SHARED.glob("home/ada/ach-hub/*/*/*"),
        *SHARED.glob(f"home/{PROJECT}/ach-hub/*/*/*"),
    ]


def test_work_never_passes_to_another_account(site, hub_with):
    hub = hub_with(OWN_ACCOUNTS)
    first, second = STUDENTS
    server = hub.server(first).start(gpus=0)
    server.stop()
    assert hub.request("PATCH", server.account, json={"name": second}).ok
    said = hub.server(second).failure(gpus=0)
    assert f"belongs to the cluster's account {first}" in said and not site.jobs()


def test_a_student_who_has_left_does_not_keep_a_class_from_being_erased(site, hub_with):
    hub, groups = hub_with(OWN_ACCOUNTS), Path("/etc/group")
    teacher = Caller(hub)
    teacher.create("term", roster=[*STUDENTS], gpus=0)
    for name in STUDENTS:
        hub.server(name).start(**{"class": "term"}).stop()
    groups.write_text(groups.read_text().replace(":ada,bo", ":bo"))
    teacher("PATCH", "/term", ended=True)
    teacher.erase("term")
    assert [x.parts[3] for x in SHARED.glob("home/*/ach-hub/*/homes/*")] == ["ada"]
    assert f"may no longer act as ada, so it has not deleted {SHARED}/home/ada/" in hub.log


def test_logins_that_instructors_make_never_get_a_students_account(site, hub_with):
    hub = hub_with(f"{OWN_LOGINS}\n{OWN_ACCOUNTS}")
    assert "would let them use anyone's account" in hub.server("ada").failure()


def test_a_job_has_the_gpus_that_slurm_gave_it_and_no_others(site, hub_with):
    hub = hub_with()
    look = 'echo "${CUDA_VISIBLE_DEVICES-all}:$(nvidia-smi 2>&-)"'
    site.submit("sleep 600", "--gres=gpu:1")
    ada, bo = hub.server("ada").start(), hub.server("bo").start(gpus=0)
    assert (ada.shell(look), bo.shell(look)) == ("1:the driver is here", ":")
    assert hub.holders() == {"n1:1": ["ada"]} and ada.session["gpus"][0]["name"] == "l4"
    assert "the partition gpu has at most 2 on a node" in hub.server("cy").failure(gpus=3)


@pytest.mark.parametrize("without", ["apptainer", "a private network"])
def test_kernels_stay_private_on_a_nodes_own_network(site, hub_with, repository, without):
    repository.commit({SOLUTION: notebook("import os; print(os.environ['ACH_SHARED_NETWORK'])")})
    (SHARED / "modules/course").mkdir(parents=True)
    (SHARED / "modules/course/1").write_text(f"#%Module\nprepend-path PATH {sys.prefix}/bin\n")
    (SHARED / "tables").mkdir()
    (SHARED / "tables/a.csv").write_text("1,2")
    sharing = {"*": {"data": {"tables": f"{SHARED}/tables"}}}
    prologue = f"module use {SHARED}/modules; export TMPDIR=/tmp/{'long' * 20}; mkdir -p $TMPDIR"
    modules = f"c.SlurmHost.prologue = {prologue!r}\nc.SlurmHost.modules = ['course/1']"
    hub = hub_with(
        f"{OWN_ACCOUNTS}c.Sharing.tutorials = {sharing}\n"
        + (modules if without == "apptainer" else "c.SlurmHost.private_network = False")
    )
    ada = hub.server("ada").start()
    ada.answer(LESSON, "mine")
    assert (
        ada.shell("id -un; echo $CUDA_VISIBLE_DEVICES; cat $ACH_SHARED/tables/*") == "ada\n0\n1,2"
    )
    assert (ada.execute("import sys; print(sys.base_prefix)") == sys.base_prefix) == (
        without == "apptainer"
    )
    ada.begin("import time; time.sleep(600)")
    # ipykernel takes its forks' output at one port, with a random key, and sends nothing there.
    assert knock(site, "ada", "ada") == [0, 403, 403]
    assert (
        ada.get("api/kernelspecs")["kernelspecs"]["python3"]["spec"]["metadata"]["debugger"]
        is False
    )
    ada.stop()
    assert site.left_on("n1") == [] and ada.start().sources(LESSON)[1].endswith("mine")

    report = json.loads(
        hub.run("validate", repository, "--tutorial=vectors", "--state-dir", hub.state, "--json")
    )
    assert report["ok"] and bool(report["image"]) == (without != "apptainer")
    if without == "apptainer":
        assert "only learners who have an account" in hub.server(OUTSIDER).failure()
        groups = Path("/etc/group")
        groups.write_text(groups.read_text().replace(":ada,bo", f":ada,bo,{OUTSIDER}"))
        assert hub.server(OUTSIDER).start().shell("id -un") == OUTSIDER
