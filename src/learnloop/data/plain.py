"""One plain form for each kind of column, so that values from different tables can be mixed, measured and shown."""

import re
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import LARGEST, Bools, Floats
from learnloop.data.columns import Column

MEASURED = ("number", "boolean", "datetime", "time")  # The kinds whose values lie on a line.

# Each character is a word in scripts written without spaces. Python and polars both read this pattern.
WORD = re.compile("[\u2600-\u9fff]|[^\\W\u2600-\u9fff]+(?:'[^\\W\u2600-\u9fff]+)*")

_MILLISECONDS = {"datetime": 86_400_000, "time": 3_600_000}


def plain(values: pl.Series, column: Column) -> pl.Series:
    """Return typed values as Float64, Boolean, Datetime by the local clock, Time or String. A model reads the same."""
    match column.kind:
        case "number":
            return values.cast(pl.Float64)
        case "boolean":
            return values.cast(pl.Boolean)
        case "datetime":
            local = values.dt.replace_time_zone(None) if getattr(values.dtype, "time_zone", None) else values
            return local.cast(pl.Datetime("ms"))
        case "time":
            return values.cast(pl.Time)
    if values.dtype in (pl.String, pl.Categorical, pl.Enum) or values.dtype.is_integer():
        return values.cast(pl.String)
    return pl.Series([spell(value) or None for value in values.to_list()], dtype=pl.String)


def to_numbers(values: pl.Series, column: Column) -> Floats:
    """Return a measured column as numbers, NaN where missing. Dates are days since 1970, and times are hours."""
    numbers = plain(values, column).to_physical().cast(pl.Float64).to_numpy()
    numbers = numbers / _MILLISECONDS.get(column.kind, 1) / (1e6 if column.kind == "time" else 1)
    return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)


def blanks(values: pl.Series, column: Column) -> Bools:
    if column.kind in MEASURED:
        return np.isnan(to_numbers(values, column))
    if column.kind == "other":
        return values.is_null().to_numpy()
    return (plain(values, column).str.strip_chars().fill_null("") == "").to_numpy()


def from_numbers(numbers: Floats, column: Column) -> pl.Series:
    """Undo `to_numbers`."""
    values = pl.Series(numbers, dtype=pl.Float64, nan_to_null=True)
    if column.kind in _MILLISECONDS:
        values = (values * _MILLISECONDS[column.kind]).round().cast(pl.Int64)
    return plain(values * 1_000_000 if column.kind == "time" else values, column)


def spell(value: Any) -> str:
    """Write a value in full; "" if it is missing.

    >>> [spell(value) for value in (3.0, 0.25, None, float("nan"), "Oslo")]
    ['3', '0.25', '', '', 'Oslo']
    """
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e16 else value)


def brief(number: float, column: Column) -> str:
    """Write one of `to_numbers`' values for a person to read.

    >>> [brief(number, Column("x", "number")) for number in (1998, 23456.7, 3.14159)]
    ['1998', '23,457', '3.142']
    >>> brief(365, Column("x", "datetime")), brief(13.5, Column("x", "time"))
    ('1971-01-01', '13:30')
    """
    if column.kind == "number":
        return f"{number:,.0f}" if 9999.5 <= abs(number) < 1e15 else f"{number:.4g}"
    value = from_numbers(np.array([number]), column)[0]
    if column.kind == "boolean":
        return str(value)
    return value.isoformat(timespec="minutes").removesuffix("T00:00").replace("T", " ")
