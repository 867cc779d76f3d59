"""The kinds of column, and how cells become values of their kind."""

from typing import Any, Literal

import polars as pl

from learnloop.frozen import frozen

Kind = Literal["number", "boolean", "datetime", "time", "category", "text", "other"]

_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S%.fZ",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
    "%m/%d/%Y %H:%M:%S",
)


@frozen
class Column:
    """A column's name and kind, with what is needed to read later cells in the same way.

    Once typed, a number is any numeric dtype, a boolean Boolean, a datetime Date or Datetime, a time Time, and text
    String. A category is any scalar dtype, to be compared through `canonical`. Nothing can learn from "other".
    """

    name: str
    kind: Kind
    format: str | None = None

    def canonical(self, value: Any) -> str:
        """Return the one spelling that all ways of writing this category share; "" if it is missing.

        >>> {Column("size", "category").canonical(value) for value in (3, 3.0, "3", " 3")}
        {'3'}
        """
        if value is None or value != value:
            return ""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return str(value).strip().casefold()


def infer(cells: pl.Series) -> Column:
    """Return what kind of column these cells are."""
    name, dtype = cells.name, cells.dtype
    if dtype.is_numeric() or dtype == pl.Duration:
        return Column(name, "number")
    if dtype == pl.Boolean:
        return Column(name, "boolean")
    if dtype.is_temporal():
        return Column(name, "time" if dtype == pl.Time else "datetime")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return Column(name, "other")
    values = cells.cast(pl.String).drop_nulls()
    distinct = values.unique()
    if distinct.is_empty():
        return Column(name, "category")
    if not distinct.cast(pl.Float64, strict=False).has_nulls():
        return Column(name, "number")
    for format in _DATE_FORMATS:
        if not any(part.str.to_datetime(format, strict=False).has_nulls() for part in (distinct.head(1), distinct)):
            return Column(name, "datetime", format)
    words = distinct.str.count_matches(r"\S+").to_numpy().mean()
    prose = (words >= 2 and len(distinct) > max(20, 0.3 * len(values))) or (words >= 5 and len(distinct) > 100)
    return Column(name, "text" if prose else "category")


def conform(cells: pl.Series, column: Column) -> pl.Series:
    """Return the cells as values of the column's kind."""
    dtype = cells.dtype
    match column.kind:
        case "number" if dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6
        case "number" if not (dtype.is_integer() or dtype.is_float()):
            return cells.cast(pl.Float64, strict=False)
        case "datetime" if dtype == pl.String:
            return cells.str.to_datetime(column.format, strict=False)
        case "datetime" if not dtype.is_temporal():
            return cells.cast(pl.Datetime, strict=False)
        case "text" if dtype != pl.String:
            return cells.cast(pl.String).fill_null("") if not dtype.is_float() else cells.fill_nan(None).cast(pl.String)
    return cells
