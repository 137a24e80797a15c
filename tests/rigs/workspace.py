"""A workspace, and a course that updates it, with no hub between them."""

import json
import os
import subprocess

import nbformat

from ach_hub.workspace.sync import sync

from .repository import git


class Workspace:
    def __init__(self, path):
        self.path = path
        self.course = path.with_name(f"{path.name}-course.git")
        self.files = {}
        git(path.parent, "init", "-q", "--bare", self.course)

    def publish(self, files):
        """None deletes a file. A pair is a mode and content."""
        self.files = {name: data for name, data in (self.files | files).items() if data is not None}
        script = (
            b"reset refs/heads/x\ncommit refs/heads/x\nmark :1\ncommitter t <t> 1 +0000\ndata 0\n"
        )
        for name, data in self.files.items():
            mode, data = data if isinstance(data, tuple) else ("100644", data)
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
            script += (
                f'M {mode} inline "{quoted}"\ndata {len(_bytes(data))}\n'.encode()
                + _bytes(data)
                + b"\n"
            )
        self.revision = (
            self._git("fast-import", "--quiet", "--force", input=script + b"\nget-mark :1\n")
            .decode()
            .strip()
        )

    def sync(self):
        def download(have):
            yield self._git(
                "pack-objects", "-q", "--revs", "--stdout", input=f"{self.revision}\n".encode()
            )

        return {change.path: change.outcome for change in sync(self.path, self.revision, download)}

    def update(self, files):
        self.publish(files)
        return self.sync()

    def write(self, name, data):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(_bytes(data))

    def read(self, name):
        return (self.path / name).read_bytes().decode(errors="surrogateescape")

    def cells(self, name):
        notebook = json.loads(self.read(name))
        assert nbformat.validator.isvalid(notebook)
        return notebook["cells"]

    def sources(self, name):
        return ["".join(cell["source"]) for cell in self.cells(name)]

    def contents(self):
        files = (file.relative_to(self.path) for file in self.path.rglob("*") if file.is_file())
        return {str(f): self.read(f) for f in files if f.parts[0] not in (".git", ".ach")}

    def fingerprint(self):
        """Changes with any write, Git's and ours included."""
        return {file: file.lstat().st_ctime_ns for file in [self.path, *self.path.rglob("*")]}

    def git(self, *arguments, **options):
        return git(self.path, *arguments, **options)

    def _git(self, *arguments, input):
        return subprocess.run(
            ["git", "-C", self.course, *arguments], input=input, capture_output=True, check=True
        ).stdout


def run_all(text):
    """The notebook as Jupyter saves it after "Run all"."""
    notebook = json.loads(text)
    notebook["metadata"]["language_info"] = {"name": "python"}
    for count, cell in enumerate(notebook["cells"], start=1):
        if cell["cell_type"] == "code":
            cell["execution_count"] = count
            cell["metadata"]["execution"] = {"iopub.execute_input": "2026-01-01T00:00:00Z"}
            cell["outputs"] = [
                {"output_type": "stream", "name": "stdout", "text": [f"ran {count}"]}
            ]
    return json.dumps(notebook)


def _bytes(data):
    return data if isinstance(data, bytes) else data.encode(errors="surrogateescape")
