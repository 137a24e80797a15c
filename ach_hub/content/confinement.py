"""A source that an instructor gave, which Git may fetch only within the operator's limits.

Git runs with none of the operator's settings, credentials or keys, and follows no redirect by
itself. Every address is checked here before anything connects to it.
"""

import asyncio
import contextlib
import os
import re
import signal
import ssl
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import aiohttp
from yarl import URL

from ..base.errors import AchError
from ..base.messages import gib
from .access import Access
from .addresses import Address, check_host, read_address
from .downloads import proxy_for
from .source import Source
from .tree import MAX_FILES

MAX_REDIRECTS = 5
MAX_OUTPUT_BYTES = 32 * 2**20
LISTING_TIMEOUT = 60
REFS = "/info/refs?service=git-upload-pack"
PATIENCE = aiohttp.ClientTimeout(total=900, sock_connect=20, sock_read=60)
# How this machine reaches the internet, and which authorities it trusts.
INHERITED = re.compile(r"PATH|(HTTPS|NO)_PROXY|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)", re.I)
DENIED = re.compile(
    r"Authentication failed|could not read Username|returned error: 40[134]|not found|"
    r"Permission denied|does not appear to be a git repository",
    re.IGNORECASE,
)


class NoAccess(AchError):
    """The instructor must do something first. `needs` is token, deploy_key or host_key."""

    def __init__(self, needs: str, message: str) -> None:
        super().__init__(message, status=503)
        self.needs = needs


@dataclass(frozen=True, kw_only=True)
class ConfinedSource(Source):
    hosts: tuple[str, ...]
    max_bytes: int
    access: Access

    def leading_to(self, url: str) -> "ConfinedSource":
        address = read_address(url)
        if address.scheme == "ssh" and self.access.origin == f"https://{address.host}":
            address = read_address(f"{self.access.origin}/{address.path.lstrip('/')}")
        return replace(self, url=address.url)

    def check_address(self) -> Address:
        address = read_address(self.url)
        check_host(self.hosts, address.scheme, address.host, address.port)
        return address

    def run_git(self, git_dir: Path, arguments: Sequence[str], timeout: float) -> str:
        """Run a Git command that names this source's URL, and follow any allowed redirect."""
        address = self.check_address()
        if (room := self.max_bytes - fetched_bytes(git_dir)) < 0:
            raise self.too_large()
        try:
            try:
                return self.run(["git", *arguments], git_dir, timeout, room)
            except AchError as error:
                if not re.search(r"returned error: 30\d", error.message):
                    raise
            moved = self.leading_to(asyncio.run(self._redirected())).check_address()
            arguments = [moved.url if each == self.url else each for each in arguments]
            return self.run(["git", *arguments], git_dir, timeout, room)
        except AchError as error:
            for unfinished in git_dir.glob("objects/pack/tmp_*"):
                unfinished.unlink(missing_ok=True)
            raise self._explained(error, address) from None

    def check_commit(self, git_dir: Path, commit: str) -> None:
        """Refuse a commit that is too large once unpacked. A few objects can make a huge one."""
        if (passed := git_dir / "ach-checked" / commit).exists():
            return
        listing = self.run(["git", "ls-tree", "-rtl", commit], git_dir, LISTING_TIMEOUT)
        sizes = [int(size) for size in re.findall(r"^\d+ blob \w+ +(\d+)", listing, re.MULTILINE)]
        if len(sizes) > MAX_FILES:
            raise AchError(f"It has over {MAX_FILES:,} files. Use a smaller one.", status=400)
        if sum(sizes) > self.max_bytes:
            raise self.too_large()
        passed.parent.mkdir(exist_ok=True)
        passed.touch()

    def too_large(self) -> AchError:
        return AchError(
            f"It takes more than {gib(self.max_bytes)}, which is this hub's limit. Move its data "
            "out of Git, or ask the operator to raise c.Catalog.pasted_size.",
            status=400,
        )

    def run(
        self, command: Sequence[str], git_dir: Path, timeout: float, room: int = MAX_OUTPUT_BYTES
    ) -> str:
        """Run a program that may write no file larger than `room`, and return its output."""
        limited = f'trap "" XFSZ; ulimit -f {room // 512 + 1} && exec "$@"'
        with (
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                ["sh", "-c", limited, "sh", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                cwd=self.access.folder,
                env=self._environment(git_dir),
                start_new_session=True,
            ) as process,
        ):
            try:
                process.wait(timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise AchError(f"It took over {timeout:.0f} seconds. Try again later.") from None
            if max(_size(output), _size(errors)) >= MAX_OUTPUT_BYTES:
                raise AchError("It has too many files or branches. Use a smaller one.")
            if process.returncode:
                raise AchError(self.redact(" ".join(_text(errors).split()))[-500:])
            return _text(output).removesuffix("\n")

    def redact(self, text: str) -> str:
        return self.access.redact(text)

    @contextlib.asynccontextmanager
    async def request(
        self, method: str, address: str, headers: Mapping[str, str], body: Any = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Make a request to an allowed host. Only the repository's own host is sent the token."""
        authorities = ssl.create_default_context(
            cafile=os.environ.get("GIT_SSL_CAINFO"), capath=os.environ.get("GIT_SSL_CAPATH")
        )
        try:
            # Without `trust_env`, which would send what is in the operator's .netrc.
            async with aiohttp.ClientSession(timeout=PATIENCE) as http:
                url = first = URL(address, encoded=True)
                for _ in range(MAX_REDIRECTS):
                    if url.scheme != "https" or url.user or not (url.host and url.port):
                        raise AchError("Its host leads to an address that is not plain https.")
                    check_host(self.hosts, url.scheme, url.host, url.port, storage_too=True)
                    sent = {**headers} if url.origin() == first.origin() else {}
                    if str(url.origin()) == self.access.origin and "Authorization" not in sent:
                        sent |= self.access.header()
                    async with http.request(
                        method,
                        url,
                        headers=sent,
                        data=body,
                        allow_redirects=False,
                        ssl=authorities,
                        proxy=proxy_for(url),
                    ) as response:
                        if response.status // 100 != 3 or "Location" not in response.headers:
                            yield response
                            return
                        url = url.join(URL(response.headers["Location"], encoded=True))
        except (aiohttp.ClientError, asyncio.TimeoutError, ValueError) as error:
            # Its text may hold a signed address.
            raise AchError(f"Its host doesn't answer properly ({type(error).__name__}).") from None
        raise AchError("Its host redirects too many times.")

    async def _redirected(self) -> str:
        async with self.request("GET", self.url + REFS, {"User-Agent": "git/2"}) as response:
            return str(response.url.with_query(None)).removesuffix("/info/refs")

    def _explained(self, error: AchError, address: Address) -> AchError:
        if "File too large" in error.message:
            return self.too_large()
        if "Host key verification failed" in error.message:
            return NoAccess(
                "host_key",
                f"The ssh key of {address.host} has changed, so the hub has refused to connect. "
                "If its administrators have announced a new key, tell the hub to trust that.",
            )
        if not DENIED.search(error.message):
            return AchError(f"Can't fetch {self.url}: {error.message}", status=503)
        if address.scheme == "ssh":
            return NoAccess(
                "deploy_key",
                f"{address.host} doesn't let the hub read {self.url}. Check the address, and add "
                "the hub's key to the repository as a read-only deploy key.",
            )
        if self.access.has_token:
            cause = "The token may have expired, or may not be for this repository"
            advice = "Check the address, or give a new token"
        else:
            cause = "The repository is private, or the address is wrong"
            advice = "For a private one, give a read-only token"
        return NoAccess("token", f"The hub can't read {self.url}. {cause}. {advice}.")

    def _environment(self, git_dir: Path) -> dict[str, str]:
        settings = {
            "http.followRedirects": "false",
            "http.emptyAuth": "false",  # Or it would use the operator's Kerberos ticket.
            "fetch.unpackLimit": "1",  # All that arrives is then in the folder that we measure.
            **self.access.git_settings(),
        }
        environment = {name: x for name, x in os.environ.items() if INHERITED.fullmatch(name)}
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return environment | {
            "HOME": str(self.access.folder),
            "LC_ALL": "C",
            "GIT_DIR": str(git_dir),
            "GIT_CONFIG_COUNT": str(len(settings)),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "https:ssh",
        }


def fetched_bytes(git_dir: Path) -> int:
    """The size of what a mirror has downloaded, without what the hub has made of it."""
    total = 0
    for file in (*git_dir.glob("objects/pack/*"), *git_dir.glob("lfs/objects/*/*/*")):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
