"""A few rows as values, for `predict_one` and the server. A polars expression costs more than a whole row does here."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from learnloop.data.amounts import is_usual
from learnloop.data.columns import Column
from learnloop.data.dates import parse_moment, parse_time
from learnloop.data.limits import MOST_CELL_BYTES
from learnloop.data.memory import plain
from learnloop.data.numbers import decimal_shown, parse_number
from learnloop.data.parsing import on_clock
from learnloop.data.words import MARKS, means_missing, parse_boolean

_UNUSUAL: Any = object()
_EPOCH, _MICROSECOND, _MOMENT = datetime(1970, 1, 1), timedelta(microseconds=1), pl.Datetime("us")
_DTYPES: dict[str, Any] = {
    "number": pl.Float64,
    "category": pl.String,
    "text": pl.String,
    "boolean": pl.Boolean,
    "time": pl.Time,
    "datetime": pl.Int64,  # Building a Series from datetimes runs an expression, and a cast from integers does not.
}


def conform_rows(rows: Sequence[Mapping[Any, Any]], columns: Sequence[Column]) -> dict[str, pl.Series] | None:
    """Return the rows' values, or None if they must be read as a table because a cell may need reporting."""
    by_kind: dict[str, list[Any]] = {}
    starts = []
    for column in columns:
        values = by_kind.setdefault(column.kind, [])
        starts.append(len(values))
        for row in rows:
            if (value := _value(row.get(column.name, _UNUSUAL), column)) is _UNUSUAL:
                return None
            values.append(value)
    # Slicing a Series takes a tenth of the time of making one.
    series = {kind: pl.Series("cell", values, _DTYPES[kind]) for kind, values in by_kind.items()}
    if "datetime" in series:
        series["datetime"] = series["datetime"].cast(_MOMENT)
    return {column.name: series[column.kind].slice(at, len(rows)) for column, at in zip(columns, starts, strict=True)}


def _value(cell: Any, column: Column) -> Any:
    kind = column.kind
    if type(cell) not in (float, str, int, bool):
        cell = plain(cell)
    if kind == "other" or column.pictures:
        return _UNUSUAL
    if column.missing and column.canonical(cell) in column.missing_keys:
        return None
    if type(cell) is str:
        cell = _parsed(cell.strip(), column)
    if cell is None or (type(cell) is float and cell != cell):
        return None
    if column.blank_share == 1:
        return _UNUSUAL
    match kind:
        case "number" if type(cell) in (float, int) and is_usual(cell, column):
            return float(cell)
        case "category" | "text" if type(cell) is str:
            return cell
        case "category" if type(cell) in (int, float, bool):
            return column.canonical(cell)
        case "datetime" if isinstance(cell, date):
            return (on_clock(cell, column.zone) - _EPOCH) // _MICROSECOND
        case "boolean" | "time" if type(cell) is (bool if kind == "boolean" else time):
            return cell
    return _UNUSUAL


def _parsed(text: str, column: Column) -> Any:
    if text in MARKS and not (text and column.verbatim):
        return None
    value: Any = None
    match column.kind:
        case "category" | "text" if len(text) < MOST_CELL_BYTES // 4:
            return text if text.isascii() else text.encode(errors="replace").decode()
        case "number" if decimal_shown(text) in (None, column.decimal):
            value = parse_number(text, column.decimal)
        case "datetime" if column.date_order or text[:4].isdigit():
            value = parse_moment(text, column.date_order or "ymd")
        case "boolean":
            value = parse_boolean(text)
        case "time":
            value = parse_time(text)
    blank = column.kind not in ("category", "text") and value is None and means_missing(text)
    return _UNUSUAL if value is None and not blank else value
