"""How passwords are stored: as argon2 hashes or, until a slip is used, encrypted. It blocks."""

import hashlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from cryptography.fernet import Fernet, InvalidToken

from .files import locked, write_whole

KEY_FILE = "slip-key"
MAX_PASSWORD = 1000

# OWASP's setting. argon2-cffi's own takes 64 MiB and four cores, and a room logs in at once.
_argon2 = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
# malloc keeps a hash's memory for the thread that used it, so only these two hash.
_hashers = ThreadPoolExecutor(2)


def hashed(password: str) -> str:
    return _hashers.submit(_argon2.hash, _bytes(password)).result()


def matches(stored: str, password: str) -> bool:
    return _hashers.submit(_matches, stored, _bytes(password)).result()


def _matches(stored: str, password: bytes) -> bool:
    if stored.startswith("scrypt$"):  # Only its owner's next login can replace such a hash.
        _, salt, key = stored.split("$")
        given = hashlib.scrypt(password, salt=bytes.fromhex(salt), n=2**14, r=8, p=1)
        return secrets.compare_digest(given.hex(), key)
    try:
        return _argon2.verify(stored, password)
    except VerifyMismatchError:
        return False


def is_outdated(stored: str) -> bool:
    return stored.startswith("scrypt$") or _argon2.check_needs_rehash(stored)


class SlipCipher:
    """Encrypts the passwords of unused slips, which an instructor may have to print again.

    The key is in a file of its own, so that a copy of the database gives no password away.
    """

    def __init__(self, folder: Path) -> None:
        file = folder / KEY_FILE
        with locked(file.with_suffix(".lock")):
            if not file.exists():
                write_whole(file, Fernet.generate_key().decode())
        self._fernet = Fernet(file.read_bytes())

    def encrypt(self, password: str) -> str:
        return self._fernet.encrypt(password.encode()).decode()

    def decrypt(self, slip: str) -> str | None:
        """Return the slip's password, or None if its key has been lost."""
        try:
            return self._fernet.decrypt(slip).decode()
        except InvalidToken:
            return None


def _bytes(password: str) -> bytes:
    return password[: MAX_PASSWORD + 1].encode(errors="replace")
