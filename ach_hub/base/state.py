"""The state folder, and the database in it that the hub, the service and commands share."""

import fcntl
import secrets
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from traitlets import CUnicode
from traitlets.config import Configurable

from . import schema
from .errors import AchError
from .files import locked, try_lock

IDLE_CONNECTIONS = 16
DATABASE, MIRRORS = "ach.sqlite", "mirrors"  # in the state folder


class State(Configurable):
    """Where a hub keeps what must outlive it."""

    folder = CUnicode(
        "ach-state",
        help="""The folder for databases, secrets, mirrors and the local back end's workspaces.
        `ach-hub up` takes `--state-dir`, `$ACH_STATE_DIR` or `~/.local/share/ach-hub/PORT`.""",
    ).tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._idle: list[sqlite3.Connection] = []
        weakref.finalize(self, _close_all, self._idle)

    @cached_property
    def path(self) -> Path:
        path = Path(self.folder).expanduser().absolute()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise AchError(
                f"Can't make the state folder {path}: {error.strerror}. Choose another."
            ) from None
        return path

    @cached_property
    def _database(self) -> Path:
        """The database file. Only its owner may read it, whoever made the folder."""
        path = self.path / DATABASE
        # Never opened once it exists: closing any descriptor would drop this process's locks on it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        return path

    @contextmanager
    def occupied_by(self, process: str) -> Iterator[None]:
        """Hold the lock that tells others that `process` ("hub", "service") is running."""
        with open(self.lock_of(process), "w") as lock:
            with self._one_look_at_a_time():
                is_ours = try_lock(lock.fileno())
            if not is_ours:
                raise AchError(
                    f"A hub is running from {self.path}. Stop it first, or use another --state-dir."
                )
            yield

    def lock_of(self, process: str) -> Path:
        return self.path / f"{process}.lock"

    def has_seats(self) -> bool:
        """Whether any server is running or on its way."""
        return bool(self.read("SELECT 1 FROM seats LIMIT 1"))

    def hub_is_up(self) -> bool:
        """Whether the hub's service is running, which it does only under a running hub."""
        return self.is_occupied_by("service")

    def is_occupied_by(self, process: str) -> bool:
        with (
            suppress(FileNotFoundError),
            open(self.lock_of(process), "r+") as lock,
            self._one_look_at_a_time(),
        ):
            if not try_lock(lock.fileno()):
                return True
            # Closing would not free it while a child that another thread is starting has a copy.
            fcntl.flock(lock, fcntl.LOCK_UN)
        return False

    def _one_look_at_a_time(self) -> AbstractContextManager[None]:
        """Serialise tests of the locks: a test takes the lock briefly, and would fool another."""
        return locked(self.lock_of("looking"))

    @cached_property
    def hub_name(self) -> str:
        """A random name that tells this hub's volumes and containers from other hubs'."""
        return self.remember("hub", f"ach-{secrets.token_hex(4)}")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection that is kept, since a new one would parse the schema all over again."""
        try:
            db = self._idle.pop()
        except IndexError:
            db = sqlite3.connect(self._database, timeout=30, check_same_thread=False)
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA secure_delete = ON")  # What is deleted leaves the file too.
        try:
            yield db
        except BaseException:
            db.close()
            raise
        if len(self._idle) < IDLE_CONNECTIONS:
            self._idle.append(db)
        else:
            db.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. It waits for any other process's to end."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            if self._migrate(db):
                db.commit()
                db.execute("VACUUM")  # The file's free space may hold what was kept before.
                db.execute("BEGIN IMMEDIATE")
            yield db

    def execute(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction() as db:
            return db.execute(sql, values).fetchall()

    def read(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Run a query without the write lock, so that readers don't wait for one another."""
        with self._connection() as db:
            if db.execute("PRAGMA user_version").fetchall()[0][0] == schema.VERSION:
                return db.execute(sql, values).fetchall()
        return self.execute(sql, *values)

    def recall(self, key: str) -> str | None:
        rows = self.read("SELECT value FROM facts WHERE key = ?", key)
        return rows[0]["value"] if rows else None

    def record(self, key: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, value)

    def remember(self, key: str, first_value: str) -> str:
        """Store `first_value` unless `key` has a value already, and return the stored one."""
        self.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", key, first_value)
        return self.recall(key) or first_value

    def _migrate(self, db: sqlite3.Connection) -> bool:
        """Create or upgrade the tables if need be. Returns whether existing data was migrated."""
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version == schema.VERSION:
            return False
        if version > schema.VERSION:
            raise AchError(f"{self.path} was written by a newer ach-hub. Upgrade ach-hub.")
        if 0 < version < schema.FIRST_VERSION:
            raise AchError(
                f"{self.path} was written before ach-hub's first release, and can't be opened. "
                "It is unchanged. Use another --state-dir."
            )
        if version and self.hub_is_up():
            raise AchError(f"An older ach-hub is running from {self.path}. Restart it first.")
        schema.upgrade(db, version, self.path)
        return bool(version)


def _close_all(connections: list[sqlite3.Connection]) -> None:
    for connection in connections:
        connection.close()
