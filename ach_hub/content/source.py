"""Where content comes from, with its credentials kept apart from its address."""

import contextlib
import json
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import git

from ..base.errors import AchError

SAMPLE = "sample"
SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"
UNATTENDED_SSH = "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=10"
KEYS = ("url", "ref", "name", "folder", "course", "username", "token")
# A folder, as a browser shows it on GitHub or GitLab.
TREE_URL = re.compile(
    r"(?i)(?P<url>https?://[^/]+/(?:[^?#]+?(?=/-/)|[^/]+/[^/]+))(?:/-)?/tree/(?P<ref>[^/?#]+)"
    r"(?P<folder>[^?#]*)(?:[?#].*)?"
)


@dataclass(frozen=True)
class Source:
    url: str  # an absolute path, or a URL with no credentials in it
    name: str
    ref: str | None = None
    username: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    folder: str = ""  # the one that holds the course, if that is not the top
    course: bytes = field(default=b"", repr=False)  # the operator's course file for it

    @property
    def address(self) -> str:
        """The URL with the folder, as `read_source` takes it."""
        return f"{self.url}#{self.folder}" if self.folder else self.url

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def origin(self) -> str:
        """The part of the URL before its path."""
        match = re.match(r"\w+://[^/]*|[^/]+:", self.url)
        return match[0] if match else ""

    def leading_to(self, url: str) -> "Source":
        """The source of a submodule. Only the same host gets the credentials."""
        other = Source(url, self.name)
        return replace(self, url=url) if other.origin == self.origin else other

    def git_environment(self) -> dict[str, str]:
        """Git's variables, with any credentials: others can read arguments and files."""
        environment = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        if not {"GIT_SSH", "GIT_SSH_COMMAND"} & os.environ.keys():
            environment["GIT_SSH_COMMAND"] = UNATTENDED_SSH
        if self.token:
            helper = (
                '!f() { printf "username=%s\\npassword=%s\\n" "$ACH_GIT_USER" "$ACH_GIT_KEY"; }; f'
            )
            environment |= {
                "ACH_GIT_USER": self.username or "x-access-token",
                "ACH_GIT_KEY": self.token,
                "GIT_CONFIG_COUNT": "2",
                # The empty helper drops the machine's own, which might store the token.
                "GIT_CONFIG_KEY_0": "credential.helper",
                "GIT_CONFIG_VALUE_0": "",
                # For this host alone: a repository can send Git LFS to any other.
                "GIT_CONFIG_KEY_1": f"credential.{'/'.join(self.url.split('/')[:3])}.helper",
                "GIT_CONFIG_VALUE_1": helper,
            }
        return environment

    def redact(self, text: str) -> str:
        for secret in filter(None, (self.token, quote(self.token, safe=""))):
            text = text.replace(secret, "***")
        return text


def read_source(entry: str | dict[str, Any]) -> Source:
    given = {"url": entry} if isinstance(entry, str) else entry
    settings = {key: str(value).strip() for key, value in given.items() if value is not None}
    if unknown := set(given) - set(KEYS):
        raise AchError(f"A repository has no setting {min(unknown)!r}. It has: {', '.join(KEYS)}.")
    if not (url := settings.get("url")):
        raise AchError("A repository needs a `url`: a Git URL or a path.")
    username, token = settings.get("username", ""), settings.get("token", "")
    if match := re.fullmatch(r"(?i)(https?://)([^/]*)@(.*)", url):
        url = match[1] + match[3]
        user, _, password = map(unquote, match[2].partition(":"))
        username, token = username or user, token or password or user
    url, ref, folder = _located(str(SAMPLE_FOLDER) if url == SAMPLE else url, settings.get("ref"))
    folder = _folder(f"{folder}/{settings.get('folder', '')}")
    last_part = re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    name = settings.get("name") or folder.rpartition("/")[2] or last_part
    if not name or "/" in name:
        raise AchError(f"The repository {url} needs a `name` with no slash in it.")
    return Source(url, name, ref or None, username, token, folder, _course(given.get("course")))


def is_git(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or os.path.isfile(folder / "HEAD")


def _located(address: str, ref: str | None) -> tuple[str, str | None, str]:
    """The repository, ref and folder that an address means."""
    if match := TREE_URL.fullmatch(address):
        rest = unquote(f"{match['ref']}{match['folder']}")
        # Only a ref that is given can tell which slashes are part of a branch's name.
        named = ref if ref and f"{rest}/".startswith(f"{ref}/") else unquote(match["ref"])
        return match["url"], ref or named, rest.removeprefix(named)
    if re.match(r"[^/]+:", address):  # Git's own rule for telling an address from a path
        url, _, folder = address.partition("#")
        return url, ref, folder
    path = os.path.abspath(os.path.expanduser(address))
    if not os.path.exists(path):
        path, _, folder = path.partition("#")
        return path.rstrip("/"), ref, folder
    top, folder = _in_clone(Path(path))
    return top, ref, folder


def _in_clone(path: Path) -> tuple[str, str]:
    """The clone that tracks a folder, and the folder's path in it. Or else the folder itself."""
    real = path.resolve()
    top = next((each for each in real.parents if os.path.exists(each / ".git")), None)
    if top and os.path.isdir(path) and not (is_git(path) or os.path.isdir(path / "tutorials")):
        with contextlib.suppress(git.CommandError):
            if git.Git(real).ls_tree("HEAD"):
                return str(top), str(real.relative_to(top))
    return str(path), ""


def _folder(text: str) -> str:
    parts = [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts:
        raise AchError(f"{text.strip('/')[:200]!r} is not a folder inside the repository.")
    return "/".join(parts)


def _course(given: object) -> bytes:
    if isinstance(given, dict):
        return json.dumps(given, default=str, ensure_ascii=False).encode()
    try:
        return Path(str(given)).expanduser().read_bytes() if given else b""
    except OSError as error:
        raise AchError(f"Can't read the course file {given}: {error.strerror}.") from None
