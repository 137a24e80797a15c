"""Reads the address of a repository as an instructor pastes it, and checks its host. No I/O.

No error repeats what was pasted, because that may hold a token.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from ..base.errors import AchError

HOST = r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?"
HOST_PATTERN = re.compile(rf"(?:\*\.)?{HOST}(?::\d{{1,5}})?")
PORTS = {"https": 443, "ssh": 22}
URL = re.compile(
    rf"(?:(?P<scheme>[a-z+]+)://)?(?:(?P<user>[^/]*)@)?(?P<host>{HOST})(?::(?P<port>\d{{1,5}}))?"
    r"/(?P<path>[^?#]*)(?:[?#].*)?",
    re.IGNORECASE | re.ASCII,
)
SCP = re.compile(rf"(?P<user>[^/@:]+)@(?P<host>{HOST}):(?P<path>.+)", re.IGNORECASE | re.ASCII)
SSH_USER = re.compile(r"\w[\w.-]{0,23}", re.ASCII)  # A longer one may be a token, and is shown.
SSH_PATH = re.compile(r"[\w~/][\w.~+/-]*", re.ASCII)
# What follows a repository's path in the address of one of its pages.
PAGE = re.compile(r"(?P<path>[^/]+/.+?)/(?:-/|(?=(?:tree|blob|src)/))(?P<page>.*)")
FILES_PAGE = re.compile(r"(?P<kind>tree|blob|src(?:/branch|/tag|/commit)?)/(?P<place>.+)")
TWO_PART_HOSTS = ("github.com", "bitbucket.org", "codeberg.org")  # Their paths are OWNER/NAME.
# Where these hosts send those who ask for Git LFS files.
STORAGE = {
    "github.com": ("lfs.github.com", "*.githubusercontent.com", "github-cloud.s3.amazonaws.com"),
    "gitlab.com": ("storage.googleapis.com", "*.gitlab-static.net"),
    "bitbucket.org": ("*.media.atlassian.com",),
}
SHORTEST_TOKEN = 20  # What is shorter, with no password after it, is a user's name.
EXAMPLE = "like https://github.com/OWNER/NAME or git@github.com:OWNER/NAME.git"


@dataclass(frozen=True)
class Address:
    url: str  # with no credentials
    scheme: str
    host: str
    port: int
    path: str
    user: str = ""  # for ssh
    place: str = ""  # a branch and then a folder in it, with slashes between
    token: str = field(default="", repr=False)  # TOKEN or USER:TOKEN

    @property
    def name(self) -> str:
        return unquote(self.path.removesuffix(".git").rstrip("/").rpartition("/")[2])

    @property
    def identity(self) -> str:
        """A value that is the same for all spellings of one address."""
        path = self.path.removesuffix(".git")
        path = path.lower() if self.host in TWO_PART_HOSTS else path
        return f"{self.scheme}://{self.user}@{self.host}:{self.port}/{path}"


def read_pasted(text: str) -> Address:
    """Read what a person copied from a browser, a Clone button or a `git clone` command."""
    text = "".join(c for c in text if c.isprintable() or c.isspace())
    text = re.sub(r"^(?:\$\s*)?git\s+clone\s+(\S+).*", r"\1", text.strip(), flags=re.DOTALL)
    text = text.strip(" <>\"'`“”‘’")
    text = re.sub(r"(?i)^(?:https?://)?(?:www\.)?(?=github\.com/|gitlab\.com/)", "https://", text)
    return read_address(text, from_browser=True)


def read_address(text: str, from_browser: bool = False) -> Address:
    """Read an https or ssh address. Git is only ever given the `url` that this puts together."""
    if match := SCP.fullmatch(text):
        return _by_ssh(match["user"], match["host"].lower(), None, match["path"])
    match = URL.fullmatch(text)
    if not match or not (match["scheme"] or "." in match["host"]):
        raise AchError(f"That is not a repository's address. Paste one {EXAMPLE}.", status=400)
    scheme, host = (match["scheme"] or "https").lower(), match["host"].lower()
    port = int(match["port"] or PORTS.get(scheme, 0))
    if scheme == "ssh":
        return _by_ssh(match["user"] or "git", host, port, f"/{match['path']}")
    if scheme != "https":
        raise AchError(f"The hub fetches only by https or ssh. Paste one {EXAMPLE}.", status=400)
    path, place = re.sub("/+", "/", unquote(match["path"])).strip("/"), ""
    if from_browser:
        path, place = _without_page(host, path)
    path = quote(_checked(path), safe="/~+@")
    origin = f"https://{host}" + f":{port}" * (port != PORTS["https"])
    token = unquote(match["user"] or "").rstrip(":")
    # Bitbucket's Clone button puts the user's name there, however long it is.
    if ":" not in token and (len(token) < SHORTEST_TOKEN or host == "bitbucket.org"):
        token = ""
    return Address(f"{origin}/{path}", "https", host, port, path, "", place, token)


def _by_ssh(user: str, host: str, port: int | None, path: str) -> Address:
    path = _checked(path.rstrip("/"))
    if not (SSH_USER.fullmatch(user) and SSH_PATH.fullmatch(path)):
        raise AchError(f"That is not an ssh address. Paste one {EXAMPLE}.", status=400)
    url = f"{user}@{host}:{path}" if port is None else f"ssh://{user}@{host}:{port}{path}"
    return Address(url, "ssh", host, PORTS["ssh"] if port is None else port, path, user)


def _checked(path: str) -> str:
    if not path.strip("/") or {".", ".."} & {*path.split("/")}:
        raise AchError(f"That address names no repository. Paste one {EXAMPLE}.", status=400)
    return path


def _without_page(host: str, path: str) -> tuple[str, str]:
    """Split the path of a repository's web page into the repository's, and the place shown."""
    if host in TWO_PART_HOSTS:
        parts = path.split("/", 2)
        path, page = "/".join(parts[:2]) if parts[1:] else "", "".join(parts[2:])
    elif match := re.fullmatch(r"(?P<path>.+?)/-/(?P<page>.*)", path) or PAGE.fullmatch(path):
        path, page = match["path"], match["page"]
    else:
        return path, ""
    if not (files := FILES_PAGE.fullmatch(page)):
        return path, ""
    is_file = files["kind"] == "blob" or page.endswith((".ipynb", ".md", ".rst"))
    place = _checked(files["place"])
    return path, place.rpartition("/")[0] if is_file else place


def check_host(
    allowed: Collection[str], scheme: str, host: str, port: int, storage_too: bool = False
) -> None:
    """Raise unless the host is `allowed`. A pattern with no port is for the scheme's usual one."""
    names = [f"{host}:{port}", *[host] * (port == PORTS[scheme])]
    stores = (store for each in allowed if storage_too for store in STORAGE.get(each, ()))
    if not any(fnmatchcase(name, each) for each in (*allowed, *stores) for name in names):
        raise AchError(
            f"This hub may not fetch from {names[-1][:100]}. It may fetch from: "
            f"{', '.join(allowed) or 'nowhere'}. The operator can add to c.Catalog.pasted_hosts.",
            status=403,
        )
