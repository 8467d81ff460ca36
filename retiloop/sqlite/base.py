"""SQLite has one write lock and no queue for it.

Whoever has waited longest retries most seldom, so under load some writers starve. Here they line
up at a file lock, which the kernel hands on in order, and only the first asks SQLite. It leaves the
line once its statement has run, so nobody waits there while holding the write lock.
"""

import fcntl
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.backends.sqlite3 import base

WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)
RETRY_SECONDS = 0.001


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        # SQLite would let all who can enter the folder read the database, and its log likewise.
        if not self.is_in_memory_db():
            with suppress(OSError):  # It exists, or SQLite will say why it cannot.
                Path(conn_params["database"]).touch(mode=0o600, exist_ok=False)
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> "Cursor":
        return self.connection.cursor(factory=Cursor)


class Cursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        if self.connection.in_transaction or not query.startswith(WRITES):
            return super().execute(query, params)
        [patience] = self.connection.execute("PRAGMA busy_timeout").fetchone()
        deadline = time.monotonic() + patience / 1000
        self.connection.execute("PRAGMA busy_timeout = 0")
        try:
            with (settings.HOME / "writers.lock").open("ab") as line:
                fcntl.flock(line, fcntl.LOCK_EX)
                return self._insist(query, params, deadline)
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {patience}")

    def _insist(self, query: str, params: Any, deadline: float) -> Any:
        while True:
            try:
                return super().execute(query, params)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode not in BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(RETRY_SECONDS)
