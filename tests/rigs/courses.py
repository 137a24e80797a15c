"""Plain repositories that are only in memory, with content of our own."""

import hashlib

from ach_hub.catalog.reader import read_contents
from ach_hub.content.source import Source
from ach_hub.content.tree import FILE, Entry

from .repository import cell, notebook


class Files:
    commit = "c" * 40

    def __init__(self, files):
        self.files = {p: x if isinstance(x, bytes) else x.encode() for p, x in files.items()}
        self.entries = {
            path: Entry(FILE, hashlib.sha1(data).hexdigest(), len(data))
            for path, data in self.files.items()
        }

    def read(self, path):
        return self.files[path]


def prose(text):
    return cell("# ") | {"source": text}


def lesson(title, *code):
    return notebook(f"# {title}", *code or ["1 + 1"])


def contents_of(files, **source):
    return read_contents(Files(files), Source("/course", "course", **source))


def course_of(files, **source):
    contents = contents_of(files, **source)
    assert contents.problems == ()
    return contents.tutorials[0]


def listing(tutorial):
    return [(each.path, each.title) for each in tutorial.lessons]


def paths(tutorial):
    return [each.path for each in tutorial.lessons]
