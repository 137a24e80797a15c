"""Logins, for a hub with no identity provider."""

import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..base import passwords
from ..base.errors import AchError
from ..base.state import State
from .codes import new_password
from .store import enrol_in

MIN_PASSWORD = 8
LOGOUT_PATIENCE = 10
GUEST = "@guest"  # ends the names of these logins, on a hub that has real accounts too


def is_guest(name: str) -> bool:
    return name.strip().lower().endswith(GUEST)


@dataclass(frozen=True)
class Login:
    user: str
    slip: str | None  # the password that a class made up, encrypted, until it has been used
    hash: str | None
    origin: str | None  # the class that it was made for; None where the operator made it
    self_made: float | None  # when someone whom nobody has vouched for chose the name
    logged_out: float | None  # when a logout was asked for, until the hub has carried it out

    @property
    def is_usable(self) -> bool:
        return bool(self.slip or self.hash)


class Logins:
    """Stores and checks passwords. Replacing one also asks for a logout. Methods block."""

    def __init__(self, state: State) -> None:
        self.state = state

    @cached_property
    def _cipher(self) -> passwords.SlipCipher:
        return passwords.SlipCipher(self.state.path)

    def find(self, user: str) -> Login | None:
        rows = self.state.read("SELECT * FROM logins WHERE user = ?", user)
        return Login(*rows[0]) if rows else None

    def verify(self, login: Login, password: str) -> bool:
        if login.hash:
            right = passwords.matches(login.hash, password)
        else:
            word = login.slip and self._cipher.decrypt(login.slip)
            right = bool(word and password.isascii() and secrets.compare_digest(word, password))
        if not right:
            return False
        if (now := self.find(login.user)) != login:  # It may have been reset meanwhile.
            return now is not None and self.verify(now, password)
        if not login.hash or passwords.is_outdated(login.hash):
            self.state.execute(
                "UPDATE logins SET slip = NULL, hash = ? WHERE (user, slip, hash) IS (?, ?, ?)",
                *(passwords.hashed(password), login.user, login.slip, login.hash),
            )
        return True

    # What the operator does.

    def create(self, user: str) -> str | None:
        """Make a login and return its password, or None if the user has ever had one."""
        if self.find(user):
            return None
        word = new_password()
        query = "INSERT OR IGNORE INTO logins (user, hash) VALUES (?, ?)"
        with self.state.transaction() as db:
            return word if db.execute(query, [user, passwords.hashed(word)]).rowcount else None

    def reset(self, user: str) -> str:
        """Give the user a new password and return it. The login then belongs to no class.

        A self-made login stays self-made: forgetting a password must not lift a hold.
        """
        word = new_password()
        query = """INSERT INTO logins (user, hash, logged_out) VALUES (?, ?, ?)
            ON CONFLICT (user) DO UPDATE
            SET slip = NULL, origin = NULL, hash = excluded.hash, logged_out = excluded.logged_out
        """
        self.state.execute(query, user, passwords.hashed(word), time.time())
        return word

    def revoke(self, user: str) -> None:
        """Disable a login. The name stays taken, because work is stored by name."""
        self.state.execute(
            "UPDATE logins SET slip = NULL, hash = NULL, origin = NULL WHERE user = ?", user
        )

    # What a class does.

    def unused_slips(self, class_name: str) -> dict[str, str]:
        """The passwords that this class issued and that nobody has used yet, by user."""
        query = "SELECT user, slip FROM logins WHERE origin = ? AND slip IS NOT NULL ORDER BY user"
        rows = self.state.read(query, class_name)
        return {user: word for user, slip in rows if (word := self._cipher.decrypt(slip))}

    def issue_slips(self, users: Iterable[str], origin: str) -> None:
        """Issue a slip, a printable first password, to each user who has never had a login."""
        rows = [(user, self._cipher.encrypt(new_password()), origin) for user in users]
        query = "INSERT OR IGNORE INTO logins (user, slip, origin) VALUES (?, ?, ?)"
        with self.state.transaction() as db:
            db.executemany(query, rows)

    def renew_slip(self, user: str, origin: str) -> str:
        word = new_password()
        query = "UPDATE logins SET slip = ?, hash = NULL, origin = ?, logged_out = ? WHERE user = ?"
        self.state.execute(query, self._cipher.encrypt(word), origin, time.time(), user)
        return word

    def withdraw_slips(self, users: Iterable[str], origin: str) -> None:
        """Cancel these users' unused slips, if this class issued them."""
        query = "UPDATE logins SET slip = NULL WHERE user = ? AND origin = ?"
        with self.state.transaction() as db:
            db.executemany(query, [(user, origin) for user in users])

    def log_out(self, users: Iterable[str], origin: str) -> None:
        """Ask for a logout of those `users` whose logins this class made."""
        query = "UPDATE logins SET logged_out = ? WHERE user = ? AND origin = ?"
        with self.state.transaction() as db:
            db.executemany(query, [(time.time(), user, origin) for user in users])
        self.wait_for_logouts()

    def vouch_for(self, users: Iterable[str]) -> None:
        query = "UPDATE logins SET self_made = NULL WHERE user = ?"
        with self.state.transaction() as db:
            db.executemany(query, [[user] for user in users])

    # What its user does.

    def claim(self, user: str, password: str, origin: str) -> bool:
        """Make a login and join its class, both or neither. Returns whether the name was free."""
        query = "INSERT OR IGNORE INTO logins (user, hash, origin, self_made) VALUES (?, ?, ?, ?)"
        values = [user, passwords.hashed(_checked(password)), origin, time.time()]
        with self.state.transaction() as db:
            if is_free := bool(db.execute(query, values).rowcount):
                enrol_in(db, origin, [user], joined=True)
        return is_free

    def change(self, user: str, password: str) -> None:
        query = "UPDATE logins SET slip = NULL, hash = ?, logged_out = ? WHERE user = ?"
        self.state.execute(query, passwords.hashed(_checked(password)), time.time(), user)
        self.wait_for_logouts()

    # Logouts, which the hub's process carries out.

    def pending_logouts(self) -> dict[str, float]:
        rows = self.state.read("SELECT user, logged_out FROM logins WHERE logged_out IS NOT NULL")
        return {row["user"]: row["logged_out"] for row in rows}

    def finish_logouts(self, done: Mapping[str, float]) -> None:
        query = "UPDATE logins SET logged_out = NULL WHERE user = ? AND logged_out = ?"
        with self.state.transaction() as db:
            db.executemany(query, done.items())

    def wait_for_logouts(self) -> None:
        """Wait a while for the hub to log users out. A hub that is down does so once it runs."""
        deadline = time.monotonic() + LOGOUT_PATIENCE
        while self.pending_logouts() and self.state.hub_is_up() and time.monotonic() < deadline:
            time.sleep(0.05)


def _checked(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= passwords.MAX_PASSWORD:
        raise AchError(f"Choose a password of {MIN_PASSWORD} characters or more.", status=400)
    return password
