"""Letting one process at a time change a model file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from learnloop.errors import LearnloopError

_MOST_SECONDS = 600


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Hold a lock on an empty file beside `path`, which is itself replaced at every save. Readers need no lock.

    SQLite's is the one lock in the standard library that works on every system and dies with its process.
    """
    model = Path(path).expanduser().resolve()
    try:
        with closing(sqlite3.connect(model.with_name(f".{model.name}.lock"), timeout=_MOST_SECONDS)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise LearnloopError(f"Cannot lock {path}: {error}. Check that you may write in its folder.") from error
