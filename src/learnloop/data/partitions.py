"""A folder of Parquet files as one table, as Spark, Dask and warehouses write it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

_BLANK = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Partition:
    folder: Path
    name: Path  # Within the folder.

    def __fspath__(self) -> str:
        return str(self.folder / self.name)

    __str__ = __fspath__

    def completed(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Add the columns that subfolders such as year=2024 stand for."""
        keys = {
            unquote(name): unquote(value)
            for name, _, value in (own.partition("=") for own in self.name.parts[:-1])
            if value
        }
        return cells.hstack(
            [
                pl.repeat(None if value == _BLANK else value, cells.height, dtype=pl.String, eager=True).alias(name)
                for name, value in keys.items()
                if name not in cells.columns
            ]
        )


def partitions(folder: object) -> list[Partition]:
    """Return the Parquet files under a folder, in the order of their names; none if it is not a folder."""
    if not isinstance(folder, str | os.PathLike) or not folder or not os.path.isdir(os.path.expanduser(folder)):
        return []
    root = Path(folder).expanduser()
    names = (
        path.relative_to(root)
        for path in root.rglob("*")
        if path.suffix.lower() in (".parquet", ".pq") and path.is_file()
    )
    # Writers keep their unfinished work and their logs under such names.
    kept = [name for name in names if not any(part.startswith((".", "_")) for part in name.parts)]
    return [Partition(root, name) for name in sorted(kept, key=_natural)]


def _natural(name: Path) -> list[str]:
    """Put part.9 before part.10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name.as_posix())]
