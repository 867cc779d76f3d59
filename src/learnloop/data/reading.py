"""From whatever the user has to a typed table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.files import TextReader, from_files, is_file
from learnloop.data.memory import from_memory
from learnloop.data.names import find_name
from learnloop.data.options import GUESS, Missing, ReadOptions, check_reading
from learnloop.data.row import conform_rows
from learnloop.data.table import Origin, Table
from learnloop.data.tabulating import type_afresh, type_like, unlike_training
from learnloop.findings import warn

# A path or several, an open file, a frame or Series, an Arrow table, an array, a list of dicts or numbers, or a Table.
Data: TypeAlias = Any

_MOST_ROWS_BY_CELL = 100


def read(
    data: Data,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    missing: Missing = (),
    types: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Return the data as a polars frame, typed as a person would read it. What was guessed is raised as warnings.

    Args:
        data: A path, a list of paths, an open file, a data frame, an Arrow table, a NumPy array or a list of dicts.
            A Series, a 1-D array or a list of numbers is one column.
        encoding: Such as "windows-1252".
        separator: One character, or "tab" or "space".
        decimal: "." or ",", for numbers such as 1,234 that can be read in two ways.
        date_order: "dmy", "mdy" or "ymd", for dates such as 04/07/24.
        header: The number of the row that holds the names, counting from 1, or 0 if there is none.
        sheet: A workbook's sheet, by name or counting from 1.
        missing: Further words or numbers that mean missing: a list for all columns, or a dict by column.
        types: By column: "number", "boolean", "date", "time", "category", "code" (kept exactly as typed) or "text".
    """
    options = ReadOptions(encoding, separator, decimal, date_order, header, sheet, missing, types or {})
    table = as_table(data, options=options)
    warn(table.findings)
    # The dtype carries a declared category on to `learn`, which would otherwise take its digits for amounts.
    declared = {*table.origin.types, *(find_name(name, table.columns) for name in options.types)}
    categories = {name: table.values[name] for name in declared if table.columns[name].kind == "category"}
    marked = {
        name: cells.cast(pl.String).cast(pl.Categorical)
        for name, cells in categories.items()
        if cells.dtype == pl.String or name not in table.origin.types
    }
    return pl.DataFrame(table.values | marked)


def read_table(data: Data, reading: ReadOptions = GUESS) -> Table:
    """Return the data as a Table, which every job accepts as its data.

    Unlike the frame from `read`, it carries its formats and options into a model, which then reads later files alike.
    """
    return as_table(data, options=reading)


def as_table(data: Data, like: Sequence[Column] | None = None, options: ReadOptions = GUESS) -> Table:
    """Type every column from its cells, or else just the columns of `like`, as they were typed before."""
    few = type(data) is list and 0 < len(data) <= _MOST_ROWS_BY_CELL and all(isinstance(row, dict) for row in data)
    if like and few and options is GUESS and (values := conform_rows(data, like)):
        together = like if len(data) > 1 else ()  # Of one row, its cells have said all that there is to say.
        findings = tuple(found for column in together for found in unlike_training(values[column.name], column))
        return Table(values, {column.name: column for column in like}, lambda: from_memory(data)[0], findings)

    if isinstance(data, Table) and options == GUESS and (like is None or tuple(like) == tuple(data.columns.values())):
        return data
    cells, origin = read_cells(data, options, [column.name for column in like or ()])
    if like is not None:
        return type_like(cells, origin, like)
    return type_afresh(cells, origin)


def read_cells(
    data: Data, options: ReadOptions = GUESS, expected: Collection[str] = (), read_text: TextReader | None = None
) -> tuple[pl.DataFrame, Origin]:
    """Return the cells as they were typed, and where they came from."""
    check_reading(options)
    if isinstance(data, Table):
        cells, origin = data.cells, data.origin
        options = origin.options if options == GUESS else options
    elif is_file(data) or (isinstance(data, list | tuple) and data and all(map(is_file, data))):
        cells, origin = from_files([data] if is_file(data) else data, options, expected, read_text)
    else:
        cells, origin = from_memory(data, expected)
    return cells, replace(origin, options=options)
