"""Makes loading Jupyter cheaper. When it has loaded, the process is as it would have been."""

import gc
import importlib
import os
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

BEGINNING = b"BEGIN CERTIFICATE"


@contextmanager
def loading() -> Iterator[None]:
    gc.disable()  # Loading makes a great many objects, and next to no garbage.
    try:
        with ExitStack() as stack:
            # OpenSSL 3.0 takes a tenth of a second or more to parse the bundle of certificates,
            # and Jupyter's HTTP clients have it do that up to four times. From their folder, the
            # same certificates are read one by one, as they are needed.
            if folder := _certificates_folder():
                stack.enter_context(_variable("SSL_CERT_DIR", folder))
                with _variable("SSL_CERT_FILE", os.devnull):  # It would read that as well.
                    importlib.import_module("aiohttp")
            yield
    finally:
        gc.freeze()
        gc.enable()


def _certificates_folder() -> str | None:
    """Return the certificates' folder, if the default bundle is made from it, as on Debian."""
    paths = ssl.get_default_verify_paths()
    if {"SSL_CERT_FILE", "SSL_CERT_DIR"} & os.environ.keys() or not (paths.cafile and paths.capath):
        return None
    folder = Path(paths.capath).resolve()
    with suppress(OSError):
        bundle = Path(paths.cafile).resolve()
        # Or someone has added to the bundle, or mounted another over it.
        agree = bundle.read_bytes().count(BEGINNING) == len([*folder.glob("????????.[0-9]")])
        if bundle.parent == folder and agree:
            return str(folder)
    return None


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    os.environ[name] = value
    try:
        yield
    finally:
        if os.environ.get(name) == value:  # A config file may have set its own.
            del os.environ[name]
