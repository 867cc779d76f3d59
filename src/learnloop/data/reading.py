"""From whatever the user has to a typed table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from learnloop.data.columns import Column, conform, infer
from learnloop.data.table import Table
from learnloop.errors import DataError, listing
from learnloop.findings import warn

# A path, a polars or pandas frame, an Arrow table, a NumPy array or a list of dicts.
Data: TypeAlias = Any


def read(data: Data) -> pl.DataFrame:
    """Return the data as a polars frame, typed as a person would read it."""
    table = as_table(data)
    warn(table.findings)
    return table.frame


def as_table(data: Data, like: Sequence[Column] | None = None) -> Table:
    """Type every column from its cells, or else just the columns of `like`, as they were typed before."""
    cells = data.cells if isinstance(data, Table) else _cells(data)
    given = {series.name: series for series in cells.get_columns()}
    if like is None:
        if isinstance(data, Table):
            return data
        like = [infer(series) for series in given.values()]
    if absent := [column.name for column in like if column.name not in given]:
        raise DataError(f"The data lacks {listing(absent)}, which the model needs. Add the column, even if blank.")
    values = {column.name: conform(given[column.name], column) for column in like}
    return Table(values, {column.name: column for column in like}, cells)


def _cells(data: Data) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, list | Mapping):
        return pl.DataFrame(data, infer_schema_length=None, strict=False)
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        try:
            if path.suffix == ".parquet":
                return pl.read_parquet(path, glob=False)
            return pl.read_csv(path, infer_schema_length=None, glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise DataError(f"Cannot read {path}: {error}. Name a CSV or Parquet file.") from error
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pl.DataFrame({str(index): column for index, column in enumerate(data.T)})
    if type(data).__module__.startswith("pandas"):
        return pl.from_pandas(data.rename(columns=str))
    if hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    raise DataError(f"Cannot read a {type(data).__name__}. Give a path, a data frame, a 2-D array or a list of dicts.")
