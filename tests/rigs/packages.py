"""Real Python packages for builds, served where a rig with no route out can reach them."""

import asyncio
import contextlib
import functools
import http.server
import json
import logging
import os
import subprocess
import threading
import zipfile

from traitlets.config import Config

from ach_hub.base.errors import AchError
from ach_hub.classroom.classroom import Classroom

from . import images
from .needs import program
from .repository import Repository, notebook

LESSON, SOLUTION = "01_greeting.ipynb", "solutions/01_greeting.ipynb"
SAY_VERSION = "import greeter; print(greeter.VERSION)"


def write_wheel(folder, version):
    """The package `greeter`, with a program `greet`."""
    folder.mkdir(exist_ok=True)
    info = f"greeter-{version}.dist-info"
    files = {
        "greeter.py": f"VERSION = '{version}'\ndef main(): print('hello from', VERSION)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: greeter\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"greeter-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


class Index(http.server.ThreadingHTTPServer):
    """Serves versions 1 and 2. `downloads` lists what was asked for, and `open` holds it back."""

    def __init__(self, folder, address="127.0.0.1"):
        for version in (1, 2):
            write_wheel(folder, version)
        self.downloads, self.open = [], threading.Event()
        self.open.set()
        super().__init__((address, 0), functools.partial(_Handler, directory=folder))
        self.place = f"{address}:{self.server_port}"
        self.variables = {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": f"http://{self.place}/",
            "PIP_TRUSTED_HOST": address,
            "PIP_TIMEOUT": "300",
        }
        self.config = f"""
c.Environments.default_image = "{images.TUTORIAL}"
c.Environments.build_variables = {self.variables}
c.DockerHost.allowed_networks = ["{self.place}"]
"""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.open.set()
        self.shutdown()
        self.server_close()


def write_channel(folder, *specs):
    """A conda channel `conda-forge` in `folder`, with only what `specs` need."""
    root = folder.with_name("mamba")
    create = ["create", "-qy", "--download-only", "-r", root, "-n", "a", "-c", "conda-forge"]
    subprocess.run([program("micromamba"), *create, *specs], check=True, env=_cache_in(root))
    records = [json.loads(x.read_text()) for x in root.rglob("info/repodata_record.json")]
    for subdir in {"noarch", *(each["subdir"] for each in records)}:
        (place := folder / "conda-forge" / subdir).mkdir(parents=True)
        listed = {"packages": {}, "packages.conda": {}}
        for each in (each for each in records if each["subdir"] == subdir):
            next(root.rglob(name := each["fn"])).rename(place / name)
            kind = "packages.conda" if name.endswith(".conda") else "packages"
            listed[kind][name] = {k: v for k, v in each.items() if k not in ("url", "channel")}
        (place / "repodata.json").write_text(json.dumps(listed))


def _cache_in(root):
    return os.environ | {"CONDA_PKGS_DIRS": str(root / "pkgs")}


def bridge_address(engine):
    return engine.networks.get("bridge").attrs["IPAM"]["Config"][0]["Subnet"].replace(".0/16", ".1")


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith(".whl"):
            self.server.downloads.append(self.path.split("-")[1])
            self.server.open.wait()
        with contextlib.suppress(ConnectionError):
            super().do_GET()


def plain_course(folder, files):
    lessons = {LESSON: notebook("# Greeting", "# TODO"), SOLUTION: notebook("# Done", SAY_VERSION)}
    return Repository(folder / "greetings", lessons | files)


class Site:
    """A hub's parts with no hub running, which is all that a build needs."""

    def __init__(self, course, backend, index=None, **settings):
        c = Config({"Environments": {"default_image": images.TUTORIAL, **settings}})
        c.State.folder, c.Catalog.repositories = str(course.path.with_name("state")), [str(course)]
        if index:
            c.Environments.build_variables = index.variables | settings.get("build_variables", {})
            c.DockerHost.allowed_networks = [index.place]
        self.classroom = Classroom(config=c, backend=backend, log=logging.Logger("builds"))
        self.builds = self.classroom.builds

    @property
    def tutorial(self):
        self.classroom.catalog.repository("greetings").update()
        return self.classroom.catalog.tutorials()[0]

    @property
    def image(self):
        return self.classroom.image_for(self.tutorial, 0)

    def build(self):
        """Its status, once it has ended either way."""
        image = self.image
        with contextlib.suppress(AchError):
            asyncio.run(self.builds.ensure(image, retry=True))
        return asyncio.run(self.builds.status(image))
