"""Reads the data sets that a course or an operator declares."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from yarl import URL

from ..base.errors import AchError
from . import fields
from .model import DataSet

MAX_DATA_SETS = 50
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def read_data(value: object) -> tuple[DataSet, ...]:
    """Their paths are still as they were written."""
    found = []
    for number, entry in enumerate(fields.listed(value, MAX_DATA_SETS), 1):
        with fields.within(f"entry {number}"):
            found.append(_data_set(entry))
    return tuple(found)


def placed(data: Sequence[DataSet], root: str) -> tuple[DataSet, ...]:
    """With paths from the repository's root, for those that are written from the folder `root`."""
    found = [replace(each, path=fields.path_from(root, each.path)) for each in data]
    for each in found:
        if each.path in ("", root) or {".git", ".ach"} & {*each.path.lower().split("/")}:
            raise AchError(f"Data can't be put at {each.path or '.'}. Name a path like data/mnist.")
    for one, other in permutations(found, 2):
        if f"{one.path}/".startswith(f"{other.path}/"):
            raise AchError(f"Two data sets are at {other.path}. Give each a `path` of its own.")
    return tuple(found)


def _data_set(entry: object) -> DataSet:
    given = fields.settings(entry, ("url", "sha256", "path", "unpack"), needed=("url", "path"))
    url, path = _url(fields.text(given["url"])), fields.text(given["path"])
    checksum = fields.text(given.get("sha256", "")).lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", checksum):
        raise AchError("It needs a `sha256` of 64 digits. `sha256sum FILE` prints it.")
    is_packed = url.path.lower().endswith(ARCHIVES) and not path.lower().endswith(ARCHIVES)
    unpack = fields.yes_or_no(given.get("unpack", is_packed))
    if path.endswith(("/", "\\")) and not unpack:
        path = posixpath.join(path, url.name)
    return DataSet(fields.text(given["url"]), checksum, path, unpack)


def _url(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("https", "http") or not url.host:
        raise AchError(f"{text[:80]!r} is not an address that begins with https://.")
    if url.user or url.password:
        raise AchError("Its `url` holds a login, which learners could read. Take it out.")
    return url
