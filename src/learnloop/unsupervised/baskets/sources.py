"""Whatever holds the baskets, as a frame: either one column of lists, or a table's cells."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.conforming import as_text
from learnloop.data.files import is_file
from learnloop.data.memory import from_memory
from learnloop.data.options import ReadOptions
from learnloop.data.reading import Data, read_cells
from learnloop.data.table import Origin
from learnloop.unsupervised.baskets.forms import SAMPLE_ROWS, FirstRows, Form, are_by_order
from learnloop.unsupervised.baskets.lines import BASKET, as_baskets, read_text, split_cells

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def basket_cells(
    data: Data, form: Form | None, expected: Sequence[str], options: ReadOptions, *, spaces: bool
) -> tuple[pl.DataFrame, Origin]:
    """`expected` names columns that the data must have, which makes it a table."""
    if isinstance(data, Iterator | ValuesView) and not is_file(data):
        data = list(data)
    if not expected and form in (None, "lines"):
        if (lists := _in_memory(data, forced=form is not None)) is not None:
            return pl.DataFrame({BASKET: lists}), Origin(options=options)
        if (sheet := _in_workbook(data, options, forced=form is not None)) is not None:
            return sheet
    return read_cells(data, options, expected, partial(read_text, form="table" if expected else form, spaces=spaces))


def row_lists(columns: Iterable[pl.Series]) -> pl.Series:
    """Return each row's cells as a list of text."""
    texts = (as_text(cells.cast(pl.Int64) if is_whole(cells) else cells) for cells in columns)
    return pl.DataFrame({str(at): cells for at, cells in enumerate(texts)}).select(pl.concat_list(pl.all())).to_series()


def is_whole(cells: pl.Series) -> bool:
    """Say whether these are whole numbers, which a frame with blanks may hold as floats."""
    return cells.dtype.is_integer() or (cells.dtype.is_float() and bool((cells % 1 == 0).all()))


def _in_memory(data: Any, *, forced: bool) -> pl.Series | None:
    if hasattr(data, "tocsr"):  # A SciPy sparse matrix, whose columns are the items.
        rows, items = data.tocsr().nonzero()
        return pl.Series(np.split(items, rows.searchsorted(np.arange(1, data.shape[0]))))
    if isinstance(data, pl.Series) or (getattr(data, "ndim", 0) == 1 and not getattr(data.dtype, "names", None)):
        return from_memory({BASKET: data})[0].to_series()
    if isinstance(data, Mapping) and all(isinstance(each, COLLECTIONS) for each in data.values()):
        return pl.Series(list(data.values()), dtype=pl.Object) if forced or are_by_order(data) else None
    if not isinstance(data, list | tuple):
        return None
    if all(issubclass(kind, (*COLLECTIONS, type(None))) for kind in set(map(type, data))):
        return pl.Series(data, dtype=pl.Object) if forced or not _are_table_rows(data) else None
    if all(isinstance(line, str) for line in data) and not any(map(os.path.exists, head := data[:SAMPLE_ROWS])):
        return split_cells(pl.Series(data)) if any(re.search(r"[,;|\t]|\d \d", line) for line in head) else None
    return None


def _are_table_rows(data: Sequence[Any]) -> bool:
    head = data[:50]
    if len(head) < 2 or not all(isinstance(row, list | tuple | np.ndarray) for row in head):
        return False
    kinds = {tuple(isinstance(cell, str) for cell in row) for row in head}
    typed = len(kinds) == 1 and len(set(kinds.pop())) > 1  # Such as (17, "milk").
    ticks = all(str(cell) in ("0", "1", "0.0", "1.0", "True", "False") for row in head for cell in row)
    paired = len(head[0]) == 2 and FirstRows.of([list(map(str, row)) for row in head]).paired
    if paired and len(head) < 10:  # Among a few, only ids beside words show that these are orders and their items.
        paired = not any(re.search(r"\d", str(row[-1])) for row in head if len(row))
    tabular = typed or ticks or paired or hasattr(head[0], "_fields")
    return tabular and all(row is not None and len(row) == len(head[0]) > 1 for row in data)


def _in_workbook(data: Any, options: ReadOptions, *, forced: bool) -> tuple[pl.DataFrame, Origin] | None:
    first = data[0] if isinstance(data, list | tuple) else data
    if not isinstance(first, str | os.PathLike) or not str(first).lower().endswith(_WORKBOOKS):
        return None
    grid, origin = read_cells(data, replace(options, header=0))
    rows = row_lists(grid.get_columns()) if grid.width > 1 else split_cells(as_text(grid.to_series()))
    header = None if options.header is None else bool(options.header)
    if rows.dtype == pl.Object or (options.header or 0) > 1:
        return None
    if (lines := FirstRows.of(rows[:SAMPLE_ROWS].to_list()).lines(forced=forced, header=header)) is None:
        return None
    cells, read = as_baskets(rows, lines)
    return cells, replace(read, paths=origin.paths, untyped=True, options=options)
