"""The tables of ach.sqlite, and the migrations that bring a database up to date."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from . import passwords

Statement = str | Callable[[sqlite3.Connection, Path], None]  # A function gets the state folder.

# A new database starts from this schema, which is the first release's, and is then migrated.
FIRST_VERSION = 4
SCHEMA: list[Statement] = [
    "CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE choices (user TEXT PRIMARY KEY, options TEXT NOT NULL)",
    """CREATE TABLE seats (
        id TEXT PRIMARY KEY, user TEXT NOT NULL, server TEXT NOT NULL,
        workspace TEXT NOT NULL UNIQUE, token_hash TEXT NOT NULL, launch TEXT NOT NULL,
        revision TEXT, closing INTEGER NOT NULL DEFAULT 0, phase TEXT NOT NULL DEFAULT '',
        UNIQUE (user, server)
    )""",
    "CREATE INDEX seats_by_token ON seats (token_hash)",
    # A row for each GPU. `uuid` is null where a scheduler picks the device.
    """CREATE TABLE leases (
        holder TEXT NOT NULL, user TEXT NOT NULL, uuid TEXT, name TEXT NOT NULL,
        exclusive INTEGER NOT NULL, groups TEXT NOT NULL DEFAULT '[]'
    )""",
    """CREATE TABLE queue (
        place INTEGER PRIMARY KEY AUTOINCREMENT, holder TEXT NOT NULL UNIQUE,
        user TEXT NOT NULL, need TEXT NOT NULL, groups TEXT NOT NULL
    )""",
    "CREATE TABLE outages (uuid TEXT PRIMARY KEY, kind TEXT NOT NULL, detail TEXT NOT NULL)",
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
    # `data` is JSON, of the types in validation/model.py and releases/store.py.
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        repository TEXT, folder TEXT, ended INTEGER NOT NULL DEFAULT 0, data TEXT
    )""",
    "CREATE INDEX runs_by_tutorial ON runs (repository, folder)",
    "CREATE INDEX unfinished_runs ON runs (id) WHERE NOT ended",
    "CREATE TABLE releases (id INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT, data TEXT)",
]


def _protect_passwords(db: sqlite3.Connection, folder: Path) -> None:
    """Replace plain-text passwords: by encrypted slips if a class made them, or else hashes."""
    query = "SELECT user, slip, origin FROM logins WHERE slip IS NOT NULL"
    if rows := db.execute(query).fetchall():
        cipher = passwords.SlipCipher(folder)
    for user, word, origin in rows:
        stored = (cipher.encrypt(word), None) if origin else (None, passwords.hashed(word))
        db.execute("UPDATE logins SET slip = ?, hash = ? WHERE user = ?", [*stored, user])


_NOW = "((julianday('now') - 2440587.5) * 86400)"
LEASE_GAP_SECONDS = 60  # If the service has not seen a lease for longer, the hub was down.
SPARE_SEATS = "(spare seats)"  # both the class and the learner of their leases
# Opens a record for leases. A validation run's leases count for no class and no learner.
_RECORD_LEASES = f"""INSERT INTO lease_history
    (holder, user, class, uuid, name, exclusive, memory, began, until)
    SELECT holder,
        CASE json_extract(launch, '$.run') WHEN 0 THEN leases.user ELSE '(validation)' END,
        CASE json_extract(launch, '$.run')
            WHEN 0 THEN coalesce(nullif(json_extract(launch, '$.class_name'), ''), '(self-study)')
            ELSE '(validation)' END,
        uuid, name, exclusive, memory, {_NOW}, {_NOW}
    FROM leases LEFT JOIN seats ON seats.id = holder"""
# accounting/history.py explains these.
_ACCOUNTING: list[Statement] = [
    """CREATE TABLE lease_history (
        id INTEGER PRIMARY KEY, holder TEXT NOT NULL, user TEXT NOT NULL, class TEXT NOT NULL,
        uuid TEXT, name TEXT NOT NULL, exclusive INTEGER NOT NULL, memory INTEGER NOT NULL,
        fraction REAL, began REAL NOT NULL, until REAL NOT NULL, open INTEGER NOT NULL DEFAULT 1
    )""",
    "CREATE INDEX lease_history_by_end ON lease_history (until)",
    "CREATE INDEX lease_history_by_user ON lease_history (user)",
    "CREATE INDEX lease_history_by_class ON lease_history (class, fraction, began, until)",
    "CREATE INDEX open_leases ON lease_history (holder) WHERE open",
    "CREATE INDEX new_leases ON lease_history (id) WHERE fraction IS NULL",
    """CREATE TABLE budgets (
        kind TEXT, name TEXT, hours REAL, period TEXT NOT NULL, PRIMARY KEY (kind, name)
    )""",
    _RECORD_LEASES,  # Earlier releases kept no times, so their leases count from the upgrade.
    f"""CREATE TRIGGER lease_granted AFTER INSERT ON leases BEGIN
        {_RECORD_LEASES} WHERE leases.rowid = new.rowid;
    END""",
    f"""CREATE TRIGGER lease_released AFTER DELETE ON leases BEGIN
        UPDATE lease_history SET open = 0, until = CASE
            WHEN {_NOW} - until BETWEEN 0 AND {LEASE_GAP_SECONDS} THEN {_NOW} ELSE until END
        WHERE open AND holder = old.holder AND uuid IS old.uuid;
    END""",
    # The name is free again, and a new class of that name must start from nothing.
    """CREATE TRIGGER class_erased AFTER DELETE ON classes BEGIN
        UPDATE lease_history SET class = '(erased classes)' WHERE class = old.name;
        DELETE FROM budgets WHERE kind = 'class' AND name = old.name;
    END""",
    """CREATE TABLE gpu_samples (
        uuid TEXT, time INTEGER, memory INTEGER, foreign_memory INTEGER, load REAL,
        PRIMARY KEY (time, uuid)
    ) WITHOUT ROWID""",
]

# Each entry takes the database one version past FIRST_VERSION. Add to the end; never edit one.
MIGRATIONS: list[list[Statement]] = [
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
    [
        "ALTER TABLE leases ADD COLUMN memory INTEGER NOT NULL DEFAULT 0",
        *_ACCOUNTING,
        # `data` is JSON, of `Attempt` in exercises/results.py.
        """CREATE TABLE results (
            class TEXT, user TEXT, lesson TEXT, exercise TEXT, data TEXT,
            PRIMARY KEY (class, user, lesson, exercise)
        )""",
        # JSON, of `Step` in server/exercises/sheet.py, and `Report`, `Plan`, `Key` in exercises/.
        """CREATE TABLE run_steps (
            run INTEGER, part TEXT, number INTEGER, step TEXT NOT NULL, report TEXT,
            PRIMARY KEY (run, part, number)
        )""",
        "CREATE TABLE plans (history TEXT PRIMARY KEY, version TEXT NOT NULL, data TEXT NOT NULL)",
        """CREATE TABLE answer_keys (
            id TEXT PRIMARY KEY, version TEXT NOT NULL, kept_until REAL NOT NULL DEFAULT 0,
            entry TEXT NOT NULL, data TEXT
        )""",
        # `data` is JSON, of `Account` in gpu/accounts.py and `Loan` in gpu/model.py.
        "CREATE TABLE gpu_accounts (uuid TEXT PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE gpu_loans (uuid TEXT PRIMARY KEY, data TEXT NOT NULL)",
        """UPDATE classes SET data = json_set(json_remove(data, '$.preparation'), '$.preparations',
            json_array(json(json_extract(data, '$.preparation'))))
            WHERE json_type(data, '$.preparation') = 'object'""",
        # `data` is JSON, of the rest of `HandIn` in classes/hand_ins.py.
        """CREATE TABLE hand_ins (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            class TEXT NOT NULL, user TEXT NOT NULL, lesson TEXT NOT NULL, data TEXT NOT NULL
        )""",
        "CREATE INDEX hand_ins_by_learner ON hand_ins (class, user)",
        # `data` is JSON, of `Mark` in classes/marks.py, and `returned` is what its learner sees.
        """CREATE TABLE marks (
            hand_in INTEGER PRIMARY KEY, waiting INTEGER NOT NULL, data TEXT NOT NULL, returned TEXT
        )""",
        """CREATE TRIGGER hand_in_erased AFTER DELETE ON hand_ins BEGIN
            DELETE FROM marks WHERE hand_in = old.id;
        END""",
    ],
    [
        # classroom/spare_store.py explains it.
        """CREATE TABLE spares (
            account TEXT PRIMARY KEY, class TEXT NOT NULL, workspace TEXT NOT NULL,
            home TEXT NOT NULL, taken INTEGER NOT NULL
        )""",
        f"""CREATE TRIGGER spare_lease_recorded AFTER INSERT ON lease_history
        WHEN new.user IN (SELECT account FROM spares) BEGIN
            UPDATE lease_history SET user = '{SPARE_SEATS}', class = '{SPARE_SEATS}'
            WHERE id = new.id;
        END""",
    ],
]
VERSION = FIRST_VERSION + len(MIGRATIONS)


def upgrade(db: sqlite3.Connection, version: int, folder: Path) -> None:
    """Bring a database of that version, or an empty one (version 0), to VERSION."""
    steps = MIGRATIONS[version - FIRST_VERSION :] if version else [SCHEMA, *MIGRATIONS]
    for statement in (statement for step in steps for statement in step):
        if isinstance(statement, str):
            db.execute(statement)
        else:
            statement(db, folder)
    db.execute(f"PRAGMA user_version = {VERSION}")
