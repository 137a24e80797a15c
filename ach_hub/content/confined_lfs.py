"""Downloads the Git LFS files of a confined source, by LFS's batch API.

The program git-lfs goes wherever a repository or its host sends it, even to a path on this machine,
and has no setting that would stop it.
"""

import asyncio
import hashlib
import json
import shlex
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..base.errors import AchError
from ..base.files import replacing
from .access import SSH
from .addresses import read_address
from .confinement import MAX_OUTPUT_BYTES, ConfinedSource, fetched_bytes

PER_BATCH, AT_ONCE = 100, 8
TIMEOUT = 900
JSON = dict.fromkeys(("Accept", "Content-Type"), "application/vnd.git-lfs+json")


class Link(BaseModel):
    href: str
    header: dict[str, str] | None = None


class Offer(BaseModel):
    oid: str
    actions: dict[str, Link] | None = None


class Batch(BaseModel):
    objects: list[Offer]


def download(source: ConfinedSource, git_dir: Path, commit: str, sizes: Mapping[Path, int]) -> None:
    """Fetch files of these sizes, each named by its LFS id. It skips any that the host lacks."""
    if fetched_bytes(git_dir) + sum(sizes.values()) > source.max_bytes:
        raise source.too_large()
    try:
        endpoint = _endpoint(source, git_dir, commit)
        asyncio.run(asyncio.wait_for(_download(source, endpoint, sizes), TIMEOUT))
    except ValidationError:
        raise AchError("Its host doesn't speak Git LFS.") from None
    except asyncio.TimeoutError:
        raise AchError(f"It took over {TIMEOUT} seconds. Try again later.") from None


def _endpoint(source: ConfinedSource, git_dir: Path, commit: str) -> Link:
    setting = ["git", "config", "--no-includes", f"--blob={commit}:.lfsconfig", "lfs.url"]
    try:
        named = source.run(setting, git_dir, 10)
    except AchError:
        named = ""
    address = source.leading_to(named or source.url).check_address()
    if address.scheme == "ssh":
        asking = shlex.join(["git-lfs-authenticate", address.path, "download"])
        command = [*SSH, f"-p{address.port}", "--", f"{address.user}@{address.host}", asking]
        return Link.model_validate_json(source.run(command, git_dir, 60))
    if named and read_address(named).scheme == "https":
        return Link(href=address.url)
    return Link(href=f"{address.url.removesuffix('.git')}.git/info/lfs")


async def _download(source: ConfinedSource, endpoint: Link, sizes: Mapping[Path, int]) -> None:
    files, limit = {file.name: file for file in sizes}, asyncio.Semaphore(AT_ONCE)

    async def save(oid: str, link: Link) -> None:
        async with limit:
            await _save(source, link, files[oid], sizes[files[oid]])

    wanted = [{"oid": file.name, "size": size} for file, size in sizes.items()]
    for start in range(0, len(wanted), PER_BATCH):
        offers = await _ask(source, endpoint, wanted[start : start + PER_BATCH])
        links = {x.oid: (x.actions or {}).get("download") for x in offers if x.oid in files}
        await asyncio.gather(*(save(oid, link) for oid, link in links.items() if link))


async def _ask(source: ConfinedSource, endpoint: Link, objects: object) -> list[Offer]:
    body = json.dumps({"operation": "download", "transfers": ["basic"], "objects": objects})
    url, headers = f"{endpoint.href.rstrip('/')}/objects/batch", JSON | (endpoint.header or {})
    async with source.request("POST", url, headers, body) as response:
        if response.status != 200:
            raise AchError(f"Its host answers {response.status}.")
        text = b""
        while len(text) < MAX_OUTPUT_BYTES and (chunk := await response.content.readany()):
            text += chunk
    return Batch.model_validate_json(text).objects


async def _save(source: ConfinedSource, link: Link, file: Path, size: int) -> None:
    async with source.request("GET", link.href, link.header or {}) as response:
        if response.status != 200:
            raise AchError(f"Its host answers {response.status}.")
        digest = hashlib.sha256()
        with replacing(file) as output:
            while output.tell() <= size and (chunk := await response.content.readany()):
                output.write(chunk)
                digest.update(chunk)
            if digest.hexdigest() != file.name:
                raise AchError("Its host sent another file than the one that was asked for.")
