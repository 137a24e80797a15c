"""The state folder, and the database in it that the hub, the service and commands share."""

import fcntl
import secrets
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from traitlets import CUnicode
from traitlets.config import Configurable

from . import passwords
from .errors import AchError
from .files import locked, try_lock

IDLE_READERS = 4


def _protect_passwords(db: sqlite3.Connection, folder: Path) -> None:
    """Those that were plain text become hashes, or encrypted slips where a class made them."""
    query = "SELECT user, slip, origin FROM logins WHERE slip IS NOT NULL"
    if rows := db.execute(query).fetchall():
        cipher = passwords.SlipCipher(folder)
    for user, word, origin in rows:
        stored = (cipher.encrypt(word), None) if origin else (None, passwords.hashed(word))
        db.execute("UPDATE logins SET slip = ?, hash = ? WHERE user = ?", [*stored, user])


# Each entry takes the database one version further. Add to the end; never edit one.
MIGRATIONS: list[list[str | Callable[[sqlite3.Connection, Path], None]]] = [
    [
        "CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE choices (user TEXT PRIMARY KEY, options TEXT NOT NULL)",
        """CREATE TABLE seats (
            id TEXT PRIMARY KEY,
            user TEXT NOT NULL,
            server TEXT NOT NULL,
            workspace TEXT NOT NULL UNIQUE,
            token_hash TEXT NOT NULL,
            launch TEXT NOT NULL,
            revision TEXT,
            closing INTEGER NOT NULL DEFAULT 0,
            UNIQUE (user, server)
        )""",
        "CREATE INDEX seats_by_token ON seats (token_hash)",
        # A row for each GPU. `uuid` is null where a scheduler picks the device.
        """CREATE TABLE leases (
            holder TEXT NOT NULL,
            user TEXT NOT NULL,
            uuid TEXT,
            name TEXT NOT NULL,
            exclusive INTEGER NOT NULL
        )""",
    ],
    [
        "ALTER TABLE leases ADD COLUMN groups TEXT NOT NULL DEFAULT '[]'",
        """CREATE TABLE queue (
            place INTEGER PRIMARY KEY AUTOINCREMENT,
            holder TEXT NOT NULL UNIQUE,
            user TEXT NOT NULL,
            need TEXT NOT NULL,
            groups TEXT NOT NULL
        )""",
        "CREATE TABLE outages (uuid TEXT PRIMARY KEY, kind TEXT NOT NULL, detail TEXT NOT NULL)",
    ],
    [
        "ALTER TABLE seats ADD COLUMN phase TEXT NOT NULL DEFAULT ''",
        # `data` is JSON, of the types in classes/model.py and classes/progress.py.
        "CREATE TABLE classes (name TEXT PRIMARY KEY, code TEXT UNIQUE, data TEXT)",
        "CREATE TABLE members (class TEXT, user TEXT, data TEXT, PRIMARY KEY (class, user))",
        "CREATE INDEX members_by_user ON members (user)",
        """CREATE TABLE progress (
            class TEXT, user TEXT, lesson TEXT, data TEXT, PRIMARY KEY (class, user, lesson)
        )""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            class TEXT, time REAL, actor TEXT, kind TEXT, learner TEXT, text TEXT
        )""",
        "CREATE INDEX events_by_kind ON events (class, kind)",
        """CREATE TABLE visits (
            seat TEXT, class TEXT, user TEXT, server TEXT, visitor TEXT, until REAL,
            PRIMARY KEY (seat, visitor)
        )""",
        "CREATE TABLE logins (user TEXT PRIMARY KEY, password TEXT, hash TEXT, origin TEXT)",
    ],
    [
        # `data` is JSON, of the types in validation/model.py and releases/store.py.
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            repository TEXT, folder TEXT, ended INTEGER NOT NULL DEFAULT 0, data TEXT
        )""",
        "CREATE INDEX runs_by_tutorial ON runs (repository, folder)",
        "CREATE INDEX unfinished_runs ON runs (id) WHERE NOT ended",
        "CREATE TABLE releases (id INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT, data TEXT)",
    ],
    [
        "ALTER TABLE logins RENAME COLUMN password TO slip",
        _protect_passwords,
        "ALTER TABLE logins ADD COLUMN self_made REAL",
        "ALTER TABLE logins ADD COLUMN logged_out REAL",
        # When they were made was not recorded. 0 is also when the classes of that time were.
        """UPDATE logins SET self_made = 0 WHERE (origin, user) IN (SELECT class, user FROM members)
            AND user NOT IN (SELECT user FROM members WHERE json_extract(data, '$.rostered'))""",
        """UPDATE classes SET data = json_set(data, '$.has_roster', json('true'))
            WHERE name IN (SELECT class FROM members WHERE json_extract(data, '$.rostered'))""",
        # False was the default, so it doesn't show that anyone chose to leave a link open.
        """UPDATE classes SET data = json_remove(data, '$.roster_only')
            WHERE NOT json_extract(data, '$.roster_only')""",
    ],
]


class State(Configurable):
    """Where a hub keeps what must outlive it."""

    folder = CUnicode(
        "ach-state",
        help="""The folder for databases, secrets, mirrors and the local back end's workspaces.
        `ach-hub up` takes `--state-dir`, `$ACH_STATE_DIR` or `~/.local/share/ach-hub/PORT`.""",
    ).tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._readers: list[sqlite3.Connection] = []
        weakref.finalize(self, _close_all, self._readers)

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
        """It holds secrets, and the folder may have been made by someone else."""
        path = self.path / "ach.sqlite"
        # Never opened once it exists: closing any descriptor would drop this process's locks on it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        return path

    @contextmanager
    def occupied_by(self, process: str) -> Iterator[None]:
        """Held for as long as that process runs."""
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
        """Commands, `jupyterhub token` among them, may run beside it."""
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
        """Only taking a lock shows that it is free. Nobody else may try it during that moment."""
        return locked(self.lock_of("looking"))

    @cached_property
    def hub_name(self) -> str:
        """Tells this hub's volumes and containers from those of others on the same engine."""
        return self.remember("hub", f"ach-{secrets.token_hex(4)}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one writer at a time across processes. It blocks."""
        with closing(sqlite3.connect(self._database, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA secure_delete = ON")  # What is deleted leaves the file too.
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
        """Readers don't wait for one another, which matters with a whole room asking."""
        try:
            db = self._readers.pop()  # A new connection would parse the schema all over again.
        except IndexError:
            db = sqlite3.connect(self._database, timeout=30, check_same_thread=False)
            db.row_factory = sqlite3.Row
        try:
            if db.execute("PRAGMA user_version").fetchall()[0][0] == len(MIGRATIONS):
                return db.execute(sql, values).fetchall()
        finally:
            if len(self._readers) < IDLE_READERS:
                self._readers.append(db)
            else:
                db.close()
        return self.execute(sql, *values)

    def recall(self, key: str) -> str | None:
        rows = self.read("SELECT value FROM facts WHERE key = ?", key)
        return rows[0]["value"] if rows else None

    def record(self, key: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, value)

    def remember(self, key: str, first_value: str) -> str:
        """The value that `key` was first given."""
        self.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", key, first_value)
        return self.recall(key) or first_value

    def _migrate(self, db: sqlite3.Connection) -> bool:
        """Returns whether an older version had written the database."""
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise AchError(f"{self.path} was written by a newer ach-hub. Upgrade ach-hub.")
        if 0 < version < len(MIGRATIONS) and self.hub_is_up():
            raise AchError(f"An older ach-hub is running from {self.path}. Restart it first.")
        for reached, statements in enumerate(MIGRATIONS[version:], start=version + 1):
            for statement in statements:
                if isinstance(statement, str):
                    db.execute(statement)
                else:
                    statement(db, self.path)
            db.execute(f"PRAGMA user_version = {reached}")
        return bool(0 < version < len(MIGRATIONS))


def _close_all(connections: list[sqlite3.Connection]) -> None:
    for connection in connections:
        connection.close()
