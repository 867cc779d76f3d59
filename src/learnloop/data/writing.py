"""Giving the user's rows back, with our columns after theirs."""

import sys
from pathlib import Path

import polars as pl

from learnloop.atomic import replacing
from learnloop.data.table import Table


def write_beside(table: Table, ours: pl.DataFrame, path: Path | None) -> None:
    """Write the table's cells and our columns to a file, or as CSV to standard output."""
    rows = table.cells.hstack(ours.rename(lambda name: f"{name}_learnloop" if name in table.cells.columns else name))
    if path is None:
        sys.stdout.write(rows.write_csv())
        return
    with replacing(path) as file:
        (rows.write_parquet if path.suffix == ".parquet" else rows.write_csv)(file)
