"""A column as its different cells, and which of them each row has."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Array, Ints
from learnloop.data.conforming import is_scalar


def places_in(levels: pl.Series, cells: pl.Series, blank: int = -1) -> Ints:
    """Return each cell's index among `levels`, which has every filled cell once.

    >>> places_in(pl.Series(["b", "a"]), pl.Series(["a", None, "b"])).tolist()
    [1, -1, 0]
    """
    if cells.dtype == pl.String:  # Several times quicker than replacing.
        places = cells.cast(pl.Enum(levels)).to_physical().cast(pl.Int64)
    else:
        places = cells.replace_strict(levels, pl.Series(np.arange(len(levels))), default=None, return_dtype=pl.Int64)
    return places.fill_null(blank).to_numpy(writable=True)


def distinct(cells: pl.Series) -> tuple[list[Any], Ints]:
    """Return the different cells in the order of their first rows, with any blank last, and which each row has."""
    if not is_scalar(cells.dtype):
        return cells.to_list(), np.arange(len(cells))
    cells = cells.alias("cell")  # Polars takes a name such as ^a$ for a pattern.
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
        cells = cells.cast(pl.String)
    levels = cells.unique(maintain_order=True).drop_nulls()
    return levels.to_list() + [None] * cells.has_nulls(), places_in(levels, cells, blank=len(levels))


def distinct_rows(columns: Sequence[pl.Series]) -> tuple[list[tuple[Any, ...]], Ints]:
    """Return the different rows of some columns, and which of them each row is."""
    frame = pl.DataFrame({str(index): values for index, values in enumerate(columns)})
    rows = frame.unique(maintain_order=True)
    found = frame.join(rows.with_row_index(), on=frame.columns, nulls_equal=True, maintain_order="left")
    return rows.rows(), found["index"].to_numpy().astype(np.int64)


def for_each_cell(cells: pl.Series, function: Callable[[Any], float], dtype: type = np.float64) -> Array:
    """Return a function of each cell, calling it once for each different one.

    >>> for_each_cell(pl.Series(["ab", None, "ab"]), lambda text: len(text or "")).tolist()
    [2.0, 0.0, 2.0]
    """
    different, which = distinct(cells)
    return np.array([function(cell) for cell in different], dtype)[which]
