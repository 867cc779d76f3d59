"""For commands whose first argument is either data to learn from, or what they saved before."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from learnloop.cli.printing import command_line
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


def saved(path: Path, kind: type[T], learning: Mapping[str, object], *, asking: bool) -> T | None:
    """Return the result in a model file, or None if the file is data.

    `learning` has the options that need data, and `asking` says whether any other puts a question to the result.
    """
    if path.suffix != ".model" and not _has_manifest(path):
        return None
    from learnloop.loading import load

    if not isinstance(result := load(path), kind):
        raise LearnloopError(f"{path} was saved by another command. Name data, or a file that this one saved.")
    if asking and (unused := [option for option, value in learning.items() if value not in (None, [])]):
        raise LearnloopError(f"{path} is already learned, so {unused[0]} does not apply. Leave it out, or name data.")
    if not asking:
        raise LearnloopError(f"Nothing is asked of {path}. To print it or report on it: {command_line('show', path)}")
    return result


def write_rows(rows: "pl.DataFrame", path: Path | None) -> None:
    """Write rows that a result made, to a file or as CSV to standard output."""
    import polars as pl

    from learnloop.data.table import Table
    from learnloop.data.writing import write_beside

    write_beside(Table({}, {}, rows), pl.DataFrame(), path)


def _has_manifest(path: Path) -> bool:
    try:
        if not path.is_file():  # Opening a pipe would use it up.
            return False
        with zipfile.ZipFile(path) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
