"""Cells of any dtype as values of a column whose kind is known."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from learnloop.arrays import LARGEST
from learnloop.data.amounts import extremes
from learnloop.data.categories import tidy
from learnloop.data.columns import Column
from learnloop.data.numbers import spell_float
from learnloop.data.options import ReadOptions
from learnloop.data.parsing import Typed, parse_text
from learnloop.findings import Finding


def is_scalar(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def as_text(cells: pl.Series) -> pl.Series:
    """Return scalar cells as text that reads back as the same values."""
    if cells.dtype.is_float():
        return pl.Series(cells.name, [c if c is None else spell_float(c) for c in cells.fill_nan(None)], pl.String)
    return _seconds(cells).cast(pl.String) if cells.dtype == pl.Duration else cells.cast(pl.String)


def conform(cells: pl.Series, column: Column, options: ReadOptions) -> Typed:
    """Return the cells as values of the column's kind. A cell that does not fit is null."""
    dtype = cells.dtype
    if column.kind == "other":
        return Typed(column, cells)
    if not is_scalar(dtype):
        given = cells.to_list()
        texts = [None if cell is None else str(cell) for cell in given]
        nested = [isinstance(cell, list | tuple | set | Mapping | np.ndarray | bytes) for cell in given]
        scalars = pl.Series("cell", [None if bad else text for text, bad in zip(texts, nested, strict=True)], pl.String)
        typed = conform(scalars, column, options)
        misfits = Counter(str(text) for text, bad in zip(texts, nested, strict=True) if bad)
        return replace(typed, misfits=typed.misfits + misfits)
    match column.kind:
        case "number" if dtype.is_numeric() or dtype in (pl.Duration, pl.Boolean):
            numbers = _seconds(cells) if dtype == pl.Duration else cells
            native = numbers.dtype in (pl.Float32, pl.Float64) or (dtype.is_integer() and dtype != pl.Int128)
            return _usable(Typed(column, numbers if native else numbers.cast(pl.Float64)))
        case "number":
            return _usable(parse_text(as_text(cells), column, options))
        case "datetime" if isinstance(dtype, pl.Datetime) and dtype.time_zone not in (None, column.zone):
            moments = cells.dt.convert_time_zone(column.zone) if column.zone else cells.dt.replace_time_zone(None)
            return Typed(column, moments)
        case "datetime" if dtype in (pl.Date, pl.Datetime):
            return Typed(column, cells)
        case "time" if dtype in (pl.Time, pl.Datetime):
            return Typed(column, cells if dtype == pl.Time else cells.dt.time())
        case "boolean" if dtype == pl.Boolean:
            return Typed(column, cells)
        case "category" if (dtype.is_numeric() or dtype in (pl.Boolean, pl.Date)) and not column.missing:
            return Typed(column, cells.fill_nan(None) if dtype.is_float() else cells)
        case "category" if dtype.is_float() or dtype in (pl.Datetime, pl.Time):
            # Spelled by Python, as `canonical` spells them.
            return tidy(pl.Series("cell", [None if cell is None else str(cell) for cell in cells], pl.String), column)
        case "category" | "text":
            return tidy(as_text(cells), column)
    return parse_text(as_text(cells), column, options)


def _seconds(durations: pl.Series) -> pl.Series:
    return durations.dt.total_microseconds() / 1e6


def _usable(typed: Typed) -> Typed:
    """Blank the user's codes for missing, NaN, and numbers that no model could hold."""
    column, values, findings = typed.column, typed.values, typed.findings
    if column.missing_numbers:
        values = values.set(values.cast(pl.Float64).is_in(column.missing_numbers), None)
    # A sum shows a NaN with no polars expression, which counts in a table of thousands of columns.
    if values.dtype.is_float() and (np.isnan(float(values.sum())) or max(map(abs, extremes(values))) > LARGEST):
        values = values.fill_nan(None)
        if count := (huge := values.abs() > LARGEST).sum():
            message = (
                f"{column.name!r} is infinite or beyond {LARGEST:.1e} in {count:,} of {len(values):,} rows. "
                "Those cells were read as missing."
            )
            values, findings = values.set(huge, None), (*findings, Finding("infinite", (column.name,), message))
    return replace(typed, values=values, findings=findings)
