"""Real Python packages for builds, served where a rig with no route out can reach them."""

import contextlib
import functools
import http.server
import threading
import zipfile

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
c.Environments.build_variables = {self.variables}
c.DockerHost.allowed_networks = ["{self.place}"]
"""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.open.set()
        self.shutdown()
        self.server_close()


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
