"""Checking where a command will write, before it does any work."""

import os
from collections.abc import Iterable
from pathlib import Path

from learnloop.errors import LearnloopError

FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".xlsx", ".parquet", ".jsonl", ".json")


def check_output(path: Path | None, inputs: Iterable[str | os.PathLike[str] | None] = (), rows: bool = False) -> None:
    """Refuse a path that is one of the inputs or cannot be written. With `rows`, it must name a format of table."""
    if path is None or (rows and str(path) == "-"):
        return
    final = Path(os.path.expanduser(path))
    try:
        for given in (os.path.expanduser(given) for given in inputs if given is not None):
            linked = final.exists() and os.path.exists(given) and final.samefile(given)
            if linked or final.resolve() == Path(given).resolve():
                raise LearnloopError(f"Cannot write {path}: it is also an input or another output. Name another file.")
        if final.exists() and not final.is_file():
            raise LearnloopError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if not (folder := final.resolve().parent).is_dir():
            raise LearnloopError(f"Cannot write {path}: there is no folder {final.parent}. Create it first.")
    except OSError as error:
        raise LearnloopError(f"Cannot write {path}: {error.strerror}. Name another file.") from error
    if not os.access(folder, os.W_OK) or (final.exists() and not os.access(final, os.W_OK)):
        raise LearnloopError(f"Cannot write {path}: you lack permission. Name a file in a folder of your own.")
    if rows and not final.name.lower().endswith(FORMATS):
        raise LearnloopError(f"Cannot tell what format to write {path} in. End its name in {', '.join(FORMATS)}.")
