"""Downloads from an address that a repository gives, which must not lead into the hub's network."""

import asyncio
import hashlib
import ipaddress
import socket
import ssl
import urllib.request
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import IO, Any

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from ..base.background import in_thread
from ..base.errors import AchError

MAX_REDIRECTS = 10
CHUNK_BYTES = 2**20
PATIENCE = aiohttp.ClientTimeout(sock_connect=20, sock_read=60)
# IPv6 addresses that end in an IPv4 one, which is where their packets go.
WRAPPING = (*map(ipaddress.ip_network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96")),)
ALLOW_IT = "The operator can add the host to c.DataSets.allowed_hosts."


@dataclass(frozen=True)
class Reach:
    """Hosts, as patterns with optional ports, that need not be on the public internet."""

    by_any_scheme: Collection[str] = ()
    by_https: Collection[str] = ()

    def allows(self, url: URL) -> bool:
        names = [f"{url.host}:{url.port}", *[url.host or ""] * url.is_default_port()]
        patterns = (*self.by_any_scheme, *(self.by_https if url.scheme == "https" else ()))
        return any(fnmatchcase(name, each.lower()) for each in patterns for name in names)

    def check_scheme(self, url: URL) -> None:
        if url.scheme not in ("https", "http") or not url.host or url.user or url.password:
            raise AchError("Its host leads to an address that is not plain https.")
        if url.scheme == "http" and not self.allows(url):
            raise AchError(f"{url.host[:100]} would be asked without https. {ALLOW_IT}")

    def check_addresses(self, url: URL, addresses: Collection[str]) -> None:
        if not (self.allows(url) or all(map(is_public, addresses))):
            raise AchError(f"{str(url.host)[:100]} is not on the public internet. {ALLOW_IT}")


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in WRAPPING):
            address = ipaddress.IPv4Address(int(address) % 2**32)
        elif address.is_site_local or address.is_reserved or address.sixtofour:
            return False
    return address.is_global and not address.is_multicast


async def download(
    address: str, file: IO[bytes], reach: Reach, watch: Callable[[int, int], None]
) -> str:
    """Return the content's SHA-256. `watch` gets the bytes so far and in all, and may raise."""
    url = URL(address)
    try:
        for _ in range(MAX_REDIRECTS):
            reach.check_scheme(url)
            proxy = proxy_for(url)
            addresses = await _addresses(url, may_be_unknown=bool(proxy))
            reach.check_addresses(url, addresses)
            connector = aiohttp.TCPConnector(
                resolver=None if proxy else _Checked(addresses),
                ssl=await in_thread(ssl.create_default_context),
            )
            # Without `trust_env`, which would send what is in the operator's .netrc.
            async with (
                aiohttp.ClientSession(
                    connector=connector, timeout=PATIENCE, auto_decompress=False
                ) as http,
                http.get(
                    url, allow_redirects=False, proxy=proxy, headers={"Accept-Encoding": "identity"}
                ) as response,
            ):
                if response.status // 100 != 3 or "Location" not in response.headers:
                    return await _saved(response, file, watch)
                url = url.join(URL(response.headers["Location"], encoded=True))
    except aiohttp.ClientConnectorCertificateError:
        raise AchError(f"The hub doesn't trust the certificate of {url.host}.") from None
    except (aiohttp.ClientError, asyncio.TimeoutError, ValueError) as error:
        raise AchError(f"Its host doesn't answer properly ({type(error).__name__}).") from None
    raise AchError("Its host redirects too many times.")


def proxy_for(url: URL) -> str | None:
    is_direct = urllib.request.proxy_bypass(url.host or "")
    return None if is_direct else urllib.request.getproxies().get(url.scheme)


async def _addresses(url: URL, may_be_unknown: bool) -> list[str]:
    """Behind a proxy, the hub itself may be unable to look up a public name."""
    try:
        found = await in_thread(socket.getaddrinfo, url.raw_host, url.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        if may_be_unknown:
            return []
        raise AchError(f"The hub can't find the host {str(url.host)[:100]}.") from None
    return [*dict.fromkeys(str(each[4][0]) for each in found)]


async def _saved(
    response: aiohttp.ClientResponse, file: IO[bytes], watch: Callable[[int, int], None]
) -> str:
    if response.status != 200:
        raise AchError(f"Its host answers with the status {response.status}. Check the address.")
    checksum, size, stated = hashlib.sha256(), 0, response.content_length or 0
    watch(0, stated)
    async for chunk in response.content.iter_chunked(CHUNK_BYTES):
        watch(size := size + len(chunk), stated)
        checksum.update(chunk)
        await in_thread(file.write, chunk)
    return checksum.hexdigest()


class _Checked(AbstractResolver):
    """Gives the addresses that were checked. A second look-up could give others."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: Any = 0) -> list[Any]:
        same = {"hostname": host, "port": port, "proto": 0, "flags": socket.AI_NUMERICHOST}
        return [
            same | {"host": each, "family": socket.AF_INET6 if ":" in each else socket.AF_INET}
            for each in self._addresses
        ]

    async def close(self) -> None:
        pass
