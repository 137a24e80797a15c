"""Programs that keep writing. Each makes the file `begun`, and ends once there is a file `stop`."""

import contextlib
import sqlite3

REWRITING = """
import itertools, os, time
for count in itertools.takewhile(lambda _: not os.path.exists("stop"), itertools.count()):
    with open("rewritten", "wb", buffering=0) as file:
        for _ in range(3):
            time.sleep(0.05)
            file.write(bytes([count % 256]) * 100_000)
    open("begun", "a").close()
    time.sleep(0.15)
"""
TRANSFERRING = """
import os, sqlite3, sys, time
db = sqlite3.connect("ledger.db", timeout=60)
db.execute(f"PRAGMA journal_mode = {sys.argv[1]}")
db.execute("PRAGMA cache_size = 1")
with db:
    db.execute("CREATE TABLE accounts (balance, padding)")
    db.executemany("INSERT INTO accounts VALUES (0, ?)", [["x" * 3000]] * 100)
open("begun", "a").close()
while not os.path.exists("stop"):
    with db:
        db.execute("UPDATE accounts SET balance = balance + 1 WHERE rowid <= 50")
        time.sleep(0.005)
        db.execute("UPDATE accounts SET balance = balance - 1 WHERE rowid > 50")
    time.sleep(0.005)
"""
COMMITTING = """
import itertools, os, subprocess
git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
for count in itertools.takewhile(lambda _: not os.path.exists("stop"), itertools.count()):
    with open("count", "w") as file:
        file.write(str(count))
    for command in ("add count", "commit -qm more", *["gc -q"] * (count % 3 == 0)):
        subprocess.run([*git, *command.split()], check=True)
    open("begun", "a").close()
"""


def check_rewritten(data):
    assert (len(data), len({*data})) == (300_000, 1)


def check_database(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*), sum(balance) FROM accounts").fetchone() == (100, 0)
