"""Keeps what is in a learner's home from stopping their server.

Jupyter reads settings and extensions from the home, and only a running server lets the learner
mend them. So a home that has any is tried on a second server first. If that one doesn't come up,
the real one starts with empty folders in their place. No file of the learner's is changed.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jupyter_core import paths

from ..base.api_client import ApiClient, Unreachable
from ..base.errors import AchError
from ..workspace.checkout import MARKER
from ..workspace.record import Record
from ..workspace.store import PRIVATE
from . import BOOT

NOTICE = "ACH_HOME_NOTICE"
TRIAL_SECONDS = 30
PAGES = ("api/contents", "api/kernelspecs", "api/sessions", "lab")
# Each variable moves a folder. In it, the patterns match what changes how a server starts.
FOLDERS = {
    "JUPYTER_CONFIG_DIR": (
        paths.jupyter_config_dir,
        ("jupyter_*.py", "jupyter_*.json", "jupyter_*.d/*", "labconfig/*"),
    ),
    "JUPYTER_DATA_DIR": (paths.jupyter_data_dir, ("labextensions/*",)),
    "JUPYTER_RUNTIME_DIR": (paths.jupyter_runtime_dir, ()),
}
ERROR_LINE = re.compile(r"^\W*(\w*(?:Error|Exception|Exit)\b.*|.*Bad config.*)$", re.MULTILINE)


def unlock(*folders: Path) -> None:
    """Undoes a `chmod` that shut the learner out of their own folders."""
    for folder in folders:
        with contextlib.suppress(OSError):
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                folder.chmod(folder.stat().st_mode | 0o700)


def set_aside_what_is_broken() -> None:
    """Try the home's Jupyter settings, and leave out broken ones. Call it before Jupyter loads."""
    found: dict[str, list[Path]] = {}
    for variable, (locate, patterns) in FOLDERS.items():
        folder = Path(locate())
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            found[variable] = [file for pattern in patterns for file in folder.glob(pattern)]
        except OSError as error:
            _set_aside([variable], [folder], f"{error.strerror}.")
    files = [file for each in found.values() for file in each]
    if files and (reason := _why_a_trial_fails()):
        _set_aside([variable for variable in found if found[variable]], files, reason)


def set_aside_damaged_history(workspace: Path) -> bool:
    """Renames the workspace's private folder if its record can't be read, and says if it did."""
    private = workspace / PRIVATE
    with contextlib.suppress(OSError):
        if Record.load(workspace) or not (private / "record.json").exists():
            return False
    aside = private.rename(f"{private}-damaged-{int(time.time())}")
    with contextlib.suppress(OSError):  # `.git` shares its packs, and must not hand them back.
        (workspace / ".git" / MARKER).unlink()
    _tell(
        f"The folder {PRIVATE}, which holds your backups, was damaged. It is now {aside.name}, "
        "and a new one was made. Your own files are as you left them."
    )
    return True


def start_again_without_home(error: BaseException) -> None:
    """Restart this process without the home's settings, unless they are left out already."""
    folders = {variable: Path(locate()) for variable, (locate, _) in FOLDERS.items()}
    if used := [each for each in folders if folders[each].is_relative_to(Path.home().resolve())]:
        _set_aside(used, [folders[variable] for variable in used], repr(error))
        os.execv(sys.executable, sys.orig_argv)


def _set_aside(variables: list[str], files: list[Path], reason: str) -> None:
    for variable in variables:
        os.environ[variable] = tempfile.mkdtemp(prefix="ach-")
        Path(os.environ[variable], "migrated").touch()  # Or Jupyter fills it from ~/.ipython.
    names = ", ".join(str(file).replace(str(Path.home()), "~", 1) for file in files[:10])
    _tell(
        f"Your server could not start with {names}, so it started without. The reason was: "
        f"{reason[:300]} Nothing was deleted. Mend or delete that in a terminal, then stop your "
        "server and start it again."
    )


def _tell(notice: str) -> None:
    print(notice, file=sys.stderr)
    os.environ[NOTICE] = f"{os.environ.get(NOTICE, '')} {notice}".strip()


def _why_a_trial_fails() -> str | None:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    url = f"http://{address}{os.environ['JUPYTERHUB_SERVICE_PREFIX']}"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        trial = subprocess.Popen(
            [sys.executable, "-s", BOOT, "--trial", *sys.argv[1:]],
            env=os.environ | {"JUPYTERHUB_SERVICE_URL": url, "JUPYTERHUB_ACTIVITY_INTERVAL": "0"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            failure = _wait_for_pages(trial, url)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(trial.pid, signal.SIGKILL)
            trial.wait()
        log.seek(0)
        return failure and next(reversed(ERROR_LINE.findall(log.read(2**20))), failure)


def _wait_for_pages(trial: "subprocess.Popen[bytes]", url: str) -> str | None:
    deadline = time.monotonic() + TRIAL_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        if trial.poll() is not None:
            return "It ended as it started."
        server = ApiClient(url, os.environ["JUPYTERHUB_API_TOKEN"], patience=left)
        try:
            for page in PAGES:
                b"".join(server.download(page))
            return None
        except Unreachable:
            time.sleep(0.1)
        except AchError:
            return f"Its page /{page} failed."
    return f"It did not answer within {TRIAL_SECONDS} seconds."
