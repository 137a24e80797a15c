"""Fetches a repository's submodules into its own mirror."""

import copy
import posixpath
import re
from dataclasses import replace

from ..errors import AchError
from .mirror import FETCH_TIMEOUT, Mirror
from .source import Source


def fetch_submodule(mirror: Mirror, commit: str, path: str, wanted: str) -> Mirror:
    """Returns the same mirror, seen from the submodule's remote, with `wanted` in it."""
    url = _absolute(_url_of(mirror, commit, path), mirror.source.url)
    inner = copy.copy(mirror)
    inner.source = _source(url, mirror.source)
    if inner.has(f"refs/ach/submodules/{wanted}"):
        return inner
    # The address is the repository's word, not the operator's: a remote repository must not be
    # able to hand out the hub's own files.
    on_disk = mirror.source.is_local or mirror.source.url.startswith("file:")
    env = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git" + ":file" * on_disk}
    fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", url)
    try:
        inner.git(*fetch, wanted, env=env, kill_after_timeout=FETCH_TIMEOUT)
    except AchError:  # Not every server gives out a commit by its id.
        refspec = f"+refs/heads/*:refs/ach/submodule-branches/{wanted}/*"
        inner.git(*fetch, refspec, env=env, kill_after_timeout=FETCH_TIMEOUT)
    inner.git("update-ref", f"refs/ach/submodules/{wanted}", wanted)
    return inner


def _url_of(mirror: Mirror, commit: str, path: str) -> str:
    listing = mirror.git(
        "config", "--null", "--list", "--no-includes", f"--blob={commit}:.gitmodules"
    )
    settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    for key, value in settings.items():
        url = settings.get(f"{key.removesuffix('.path')}.url")
        if key.endswith(".path") and value.rstrip("/") == path and url:
            return url
    raise AchError("it is not in .gitmodules")


def _absolute(url: str, parent: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    origin = _origin(parent)
    return origin + posixpath.normpath(posixpath.join(parent.removeprefix(origin), url))


def _source(url: str, parent: Source) -> Source:
    same_host = _origin(url) == _origin(parent.url)
    return replace(parent, url=url) if same_host else Source(url, parent.name)


def _origin(url: str) -> str:
    match = re.match(r"\w+://[^/]*|[^/]+:", url)
    return match[0] if match else ""
