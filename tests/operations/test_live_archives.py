"""Collect, Lab's download and a backup, beside a learner whose server and programs are writing."""

import contextlib
import io
import json
import shlex
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

from ..rigs.backends import slowly_on_each
from ..rigs.classes import Caller
from ..rigs.needs import eventually
from ..rigs.repository import notebook
from ..rigs.writers import REWRITING, TRANSFERRING, check_database, check_rewritten


@contextlib.contextmanager
def saving_twice_a_second(server, path):
    model = {"type": "notebook", "content": json.loads(notebook(*["x" * 1000] * 3000))}
    done = threading.Event()

    def save():
        assert server.request("PUT", f"api/contents/{path}", json=model).ok

    def keep_saving():
        while not done.wait(0.3):
            save()

    save()
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(keep_saving)
        try:
            yield
        finally:
            done.set()
        saving.result()


def by_name(data):
    """The files in a zip file, and in the tar files in it, by their last names."""
    archive, files = zipfile.ZipFile(io.BytesIO(data)), {}
    for name in archive.namelist():
        if not name.endswith(".tar"):
            files[name.rpartition("/")[2]] = archive.read(name)
            continue
        with tarfile.open(fileobj=archive.open(name), mode="r|") as tar:
            for entry in filter(tarfile.TarInfo.isfile, tar):
                files[entry.name.rpartition("/")[2]] = tar.extractfile(entry).read()
    return files


@slowly_on_each
def test_every_archived_file_is_a_whole_version(backend, repository, run_hub, tmp_path):
    hub = run_hub(repository, backend)
    teacher = Caller(hub)
    teacher.create("monday", roster=["ada"], gpus=0)
    ada = hub.server("ada").start(**{"class": "monday"})
    for script in (REWRITING, TRANSFERRING):
        ada.shell(f"rm -f begun; python -c {shlex.quote(script)} wal >/dev/null 2>&1 &")
        eventually(lambda: ada.request("GET", "api/contents/begun").ok)
    eventually(lambda: ada.shell("test -s ledger.db -a -e rewritten && echo both") == "both")

    def backup():
        hub.run("backup", tmp_path / "backup.zip", "--state-dir", hub.state)
        return (tmp_path / "backup.zip").read_bytes()

    routes = {
        lambda: teacher.request("GET", "api/classes/monday/work.zip").content: 10,
        lambda: ada.request("GET", "ach/work.zip").content: 10,
        backup: 0 if backend in ("kubernetes", "slurm") else 4,  # There, it has no work in it.
    }
    with saving_twice_a_second(ada, "big.ipynb"):
        for route, times in routes.items():
            for _ in range(times):
                files = by_name(route())
                assert len(json.loads(files["big.ipynb"])["cells"]) >= 3000
                check_rewritten(files["rewritten"])
                (tmp_path / "ledger.db").write_bytes(files["ledger.db"])
                check_database(tmp_path / "ledger.db")
