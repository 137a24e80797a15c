"""Where content comes from, with its credentials kept apart from its address."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from ..base.errors import AchError

SAMPLE = "sample"
SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"
UNATTENDED_SSH = "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=10"
KEYS = ("url", "ref", "name", "username", "token")


@dataclass(frozen=True)
class Source:
    url: str  # an absolute path, or a URL with no credentials in it
    name: str
    ref: str | None = None
    username: str = field(default="", repr=False)
    token: str = field(default="", repr=False)

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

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


def read_source(entry: str | dict[str, str | None]) -> Source:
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
    elif url == SAMPLE:
        url = str(SAMPLE_FOLDER)
    elif not re.match(r"[^/]+:", url):  # Git's own rule for telling a path from an address
        url = os.path.abspath(os.path.expanduser(url))
    last_part = re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    name = settings.get("name") or last_part
    if not name or "/" in name:
        raise AchError(f"The repository {url} needs a `name` with no slash in it.")
    return Source(url, name, settings.get("ref") or None, username, token)
