"""Nothing in a learner's home stops their server from starting."""

import os

import pytest

from ..rigs.backends import slowly_on_each
from ..rigs.hub import COMMAND
from ..rigs.needs import program
from ..rigs.repository import LESSON

SETTINGS = "~/.jupyter/jupyter_server_config.py"
OLD_SETTINGS = "~/.ipython/profile_default/ipython_notebook_config.py"
DATA = "~/.local/share/jupyter"


def write(file, text):
    return f"mkdir -p $(dirname {file}) && echo '{text}' > {file}"


def restart_after(server, command):
    assert server.shell(f"{command} && echo done") == "done"
    server.stop()
    server.start(tutorial="vectors")
    assert server.execute("print(6 * 7)") == "42"
    assert server.request("GET", "lab").status_code == 200
    return " ".join(server.get("ach/api/session")["warnings"])


def test_broken_settings_are_set_aside_until_they_are_mended(repository, run_hub):
    ada = run_hub(repository, "local").server("ada").start(tutorial="vectors")
    broken = 'c.ServerApp.contents_manager_class = "not_installed.Manager"'
    told = restart_after(ada, write(SETTINGS, broken))
    assert f"could not start with {SETTINGS}," in told
    assert "not_installed" in told
    assert ada.shell(f"cat {SETTINGS}") == broken

    assert not restart_after(ada, write(SETTINGS, "c.ContentsManager.allow_hidden = True"))
    assert ada.request("GET", "api/contents/.ach").ok


# Where nothing is named, Jupyter or the hub's own settings get the better of it.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "named"),
    [
        (write(SETTINGS, "import os; os._exit(0)"), SETTINGS),
        (write(SETTINGS, "import time; time.sleep(3600)"), "did not answer"),
        (write(SETTINGS, 'c.ServerApp.certfile = "/nowhere.pem"'), ""),
        (write(SETTINGS, 'c.ServerApp.jpserver_extensions = {"jupyterlab": False}'), ""),
        (write(SETTINGS, 'c.ServerApp.jpserver_extensions = {"ach_hub.server": False}'), ""),
        (write(SETTINGS, 'c.ServerApp.port = 1; c.ServerApp.base_url = "/x"'), ""),
        (write(SETTINGS, 'c.ServerApp.root_dir = "/nowhere"'), ""),
        (write("~/.jupyter/jupyter_config.py", "raise SystemExit"), "jupyter_config.py"),
        (write("~/.jupyter/jupyter_server_config.d/a.json", "{"), ""),
        (write("~/.jupyter/labconfig/page_config.json", "{"), ""),
        (write(f"{DATA}/labextensions/a/package.json", "{"), "labextensions/a"),
        (write(f"{DATA}/kernels/a/kernel.json", '{"argv": [1], "display_name": "A"}'), ""),
        (write("~/.gitconfig", "["), ""),
        (write(OLD_SETTINGS, "raise SystemExit") + " && rm -rf ~/.jupyter", "~/.jupyter"),
        ("rm -rf ~/.jupyter && touch ~/.jupyter", "~/.jupyter"),
        ("rm -rf ~/.local && touch ~/.local", DATA),
        (f"cd {DATA}/runtime && rm -f jupyter_cookie_secret && mkdir jupyter_cookie_secret", ""),
    ],
)
def test_the_server_starts_whatever_is_in_the_home(repository, run_hub, command, named):
    ada = run_hub(repository, "local").server("ada").start(tutorial="vectors")
    assert named in restart_after(ada, command)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf .ach && touch .ach",
        "find .ach -type f | xargs chmod u+w && find .ach -type f | xargs truncate -s 0",
    ],
)
def test_a_damaged_history_is_set_aside_and_the_work_stays(repository, run_hub, damage):
    ada = run_hub(repository, "local").server("ada").start(tutorial="vectors")
    edit = f"cd $ACH_WORKSPACE && sed -i s/TODO/ANSWER/ {LESSON}"
    assert ".ach-damaged" in restart_after(ada, f"{edit} && {damage}")
    assert "ANSWER" in ada.shell(f"cat $ACH_WORKSPACE/{LESSON}")


@slowly_on_each
def test_a_learner_cannot_lock_themselves_out_with_chmod(backend, repository, run_hub):
    ada = run_hub(repository, backend).server("ada").start(tutorial="vectors")
    broken = write(SETTINGS, "raise SystemExit")
    folders = f"{DATA} $ACH_WORKSPACE/.ach $ACH_WORKSPACE ~"
    assert SETTINGS in restart_after(ada, f"{broken} && chmod 0 {folders}")


@pytest.mark.slow
def test_nor_on_the_local_back_end_by_spoiling_the_folders_themselves(repository, run_hub):
    as_any_user = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    command = [*as_any_user, COMMAND] if os.geteuid() == 0 else [COMMAND]
    ada = run_hub(repository, "local", command=command).server("ada").start(tutorial="vectors")
    ada.answer(LESSON, "mine")
    restart_after(ada, "(chmod -R 644 ~ $ACH_WORKSPACE 2>/dev/null; true)")
    assert ada.sources(LESSON)[1].endswith("mine")

    away = "cd / && mv ~ ~.old && mv $ACH_WORKSPACE $ACH_WORKSPACE.old"
    restart_after(ada, f"{away} && echo kept >$ACH_WORKSPACE && ln -s /nowhere ~")
    kept = ada.shell("cat $ACH_WORKSPACE/was-in-the-way-*; readlink ~/was-in-the-way-*")
    assert kept.split() == ["kept", "/nowhere"] and ada.sources(LESSON)
