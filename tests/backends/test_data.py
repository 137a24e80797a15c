"""A course's data reaches learners on every back end."""

import io
import json
import zipfile

from ach_hub.backends.kubernetes import arrival

from ..rigs import images
from ..rigs.backends import slowly_on_each
from ..rigs.classes import Caller
from ..rigs.command import finished
from ..rigs.courses import lesson
from ..rigs.downloads import Site, tarball
from ..rigs.needs import eventually
from ..rigs.repository import Repository


@slowly_on_each
def test_data_comes_once_and_lies_where_the_lesson_looks(backend, tmp_path, run_hub):
    with Site() as site:
        table = site.offer("table.csv", b"first", "week/table.csv")
        pictures = site.offer("pictures.tgz", tarball({"cats/1.txt": b"cat"}), "pictures")
        gone = table | {"url": f"{site.url}/gone", "sha256": "0" * 64, "path": "gone.bin"}
        download = (
            f"import urllib.request\nurllib.request.urlretrieve({table['url']!r}, 'table.csv')"
        )
        cells = (download, f"!wget -q {table['url']}", "assert open('table.csv').read() == 'first'")

        def declared(*data):
            return {"ach-hub.yml": json.dumps({"image": images.TUTORIAL, "gpus": 0, "data": data})}

        files = {"week/1.ipynb": lesson("One", *cells)} | declared(table, pictures, gone)
        repository = Repository(tmp_path / "course", files)
        config = f"c.DataSets.allowed_hosts = [{site.host!r}]\nc.Validation.user = 'checker'"
        hub = run_hub(repository, backend, config=config)
        ada = hub.server("ada").start()

        def in_workspace(command):
            return ada.shell(f"cd $ACH_WORKSPACE; {command}")

        assert in_workspace("cat week/table.csv pictures/cats/1.txt") == "firstcat"
        assert in_workspace("git status --porcelain") == ""
        (warning,) = [each for each in ada.session["warnings"] if "data" in each]
        assert "gone.bin" in warning and "404" in warning
        if backend == "local":  # As a pod's init container does it.
            route, folder = f"api/data/{pictures['sha256']}-unpacked", str(tmp_path / "pod")
            ada.execute(f"from {arrival.__name__} import fetch; fetch({route!r}, {folder!r})")
            assert [each.read_text() for each in tmp_path.glob("pod/*/data/cats/*")] == ["cat"]
        else:
            said = in_workspace("(echo x > week/table.csv; touch pictures/x) 2>&1")
            assert said.count("Read-only file system") == 2

        where = ("--tutorial", "course", "--state-dir", hub.state, "--json")
        report, _ = finished("validate", repository, *where, env=hub.env)
        assert report["ok"] and len(report["notebooks"]) == 1
        assert sorted(site.asked) == ["/gone", "/pictures.tgz", "/table.csv"]

        repository.commit(declared(site.offer("table.csv", b"second", "week/table.csv")))
        assert ada.request("POST", "ach/api/sync").ok
        if backend == "kubernetes":  # A pod gets its copies as it starts.
            eventually(lambda: "Restart your server" in str(ada.session["warnings"]))
            assert in_workspace("cat week/table.csv") == "first"
            ada.stop()
            ada.start()
        eventually(lambda: in_workspace("cat week/table.csv") == "second")
        assert in_workspace("ls").split() == ["ach-hub.yml", "week"]

        ada.stop()
        repository.commit(declared(site.offer("new.csv", b"third", "new.csv"), gone))
        teacher = Caller(hub)
        teacher.create("monday", tutorial="course", roster=["bo"])
        teacher("PUT", "/monday/preparation")
        eventually(lambda: teacher("GET", "/monday")["preparation"]["state"] == "done", 180)
        assert "gone.bin" in teacher("GET", "/monday")["preparation"]["detail"]
        teacher.wait_for("monday", bo="ready")
        assert hub.server("bo").shell("cat $ACH_WORKSPACE/new.csv") == "third"
        work = teacher.request("GET", "api/classes/monday/work.zip").content
        left_out = zipfile.ZipFile(io.BytesIO(work)).read("NOT-INCLUDED.txt")
        assert b"new.csv: the course's data" in left_out
