"""The journal's SQLite file: its schema, and transactions that either commit or raise."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from learnloop.errors import LearnloopError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"loop")
_MOST_WAIT_SECONDS = 10

# Triggers keep hourly tallies, so that counting takes the same time however many rows there are.
# An action that is a quantity is not tallied by its value, or every row would have a tally of its own.
_HOUR = "CAST({row}.time / 3600 AS INTEGER)"
_ACTION = "CASE WHEN typeof({row}.action) IN ('text', 'integer') THEN {row}.action ELSE '' END"
_OLD_TALLY = f"hour = {_HOUR} AND action = {_ACTION}".format(row="old")
_SCHEMA = (
    """CREATE TABLE journal (
        identity TEXT NOT NULL,
        target TEXT,
        labels INTEGER NOT NULL  -- The last label_number given out.
    )""",
    "INSERT INTO journal VALUES (lower(hex(randomblob(8))), NULL, 0)",
    """CREATE TABLE predictions (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        time REAL NOT NULL,  -- Seconds since 1970.
        version TEXT NOT NULL,
        inputs TEXT NOT NULL,  -- JSON, as are answer and label.
        answer TEXT NOT NULL,
        action,
        propensity REAL,
        label TEXT,
        label_time REAL,
        label_number INTEGER  -- The order in which labels and corrections came.
    )""",
    "CREATE INDEX waiting ON predictions (action) WHERE label IS NULL",
    "CREATE INDEX labelled ON predictions (number) WHERE label IS NOT NULL",
    "CREATE INDEX taught ON predictions (label_number) WHERE label_number IS NOT NULL",
    """CREATE TABLE tallies (
        hour INTEGER, action, predictions INTEGER NOT NULL, labels INTEGER NOT NULL, PRIMARY KEY (hour, action)
    ) WITHOUT ROWID""",
    f"""CREATE TRIGGER predicted AFTER INSERT ON predictions BEGIN
        INSERT INTO tallies VALUES ({_HOUR}, {_ACTION}, 1, 0)
        ON CONFLICT (hour, action) DO UPDATE SET predictions = predictions + 1;
    END""".format(row="new"),
    f"""CREATE TRIGGER first_label AFTER UPDATE OF label ON predictions WHEN old.label IS NULL BEGIN
        UPDATE tallies SET labels = labels + 1 WHERE {_OLD_TALLY};
    END""",
    f"""CREATE TRIGGER pruned AFTER DELETE ON predictions BEGIN
        UPDATE tallies SET predictions = predictions - 1, labels = labels - (old.label IS NOT NULL) WHERE {_OLD_TALLY};
        DELETE FROM tallies WHERE {_OLD_TALLY} AND predictions = 0;
    END""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


class JournalError(LearnloopError):
    """The journal cannot be read or written. A write that raises this has changed nothing."""


class Database:
    """Safe to share among threads and to open from several processes. Reading never waits for writing."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._writing = threading.Lock()
        with self._explained("open"):
            if create and not path.exists():
                path.touch(0o600)  # It holds the user's rows. SQLite's side files take the same mode.
            self._inode = path.stat().st_ino
            self._writer = self._connect()
            self._readers = [(threading.Lock(), self._connect()) for _ in range(2)]
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    @contextmanager
    def reading(self, *, long: bool = False) -> Iterator[sqlite3.Connection]:
        """A `long` read has its own connection. It yields the interpreter at each row, so a busy server drags it."""
        lock, reader = self._readers[long]
        with lock, self._explained("read"):
            yield reader

    @contextmanager
    def writing(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Commit at the end of the block. Every commit outlives the process, and a `synced` one a power cut too."""
        with self._writing, self._explained("write"):
            if self.path.stat().st_ino != self._inode:  # SQLite would go on writing to a file that nobody can open.
                raise JournalError(f"The journal {self.path} was replaced while in use. Start the server again.")
            if synced:
                self._writer.execute("PRAGMA synchronous = FULL")
            try:
                with self._writer:
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield self._writer
            finally:
                if synced:
                    self._writer.execute("PRAGMA synchronous = NORMAL")

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted rows would otherwise linger."""
        with self._writing, self._explained("write"):
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        for lock, connection in (*self._readers, (self._writing, self._writer)):
            with lock:
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=_MOST_WAIT_SECONDS, isolation_level=None, check_same_thread=False)

    def _prepare(self, create: bool) -> None:
        def value(query: str) -> int:
            return self._writer.execute(query).fetchone()[0]

        if create and not value("SELECT count(*) FROM sqlite_master"):
            self._writer.execute("PRAGMA journal_mode = WAL")
            with self.writing() as connection:
                for statement in () if value("PRAGMA user_version") else _SCHEMA:  # Another process may be first.
                    connection.execute(statement)
        if value("PRAGMA application_id") != _APPLICATION_ID:
            raise self._foreign()
        if value("PRAGMA user_version") > SCHEMA_VERSION:
            raise JournalError(f"The journal {self.path} is from a newer learnloop. Upgrade learnloop to open it.")
        self._writer.execute("PRAGMA synchronous = NORMAL")
        self._writer.execute("PRAGMA secure_delete = ON")

    def _foreign(self) -> JournalError:
        return JournalError(f"{self.path} is not a learnloop journal. Name a file that `learnloop serve` keeps.")

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_NOTADB":
                raise self._foreign() from error
            cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise JournalError(
                f"Cannot {verb} the journal {self.path}: {cause}. Check that it is there, is yours and has room."
            ) from error
