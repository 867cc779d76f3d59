"""A cell as hashed keys and values, in the form that `models/online/hashing.py` describes.

A cell's meaning depends on nothing but itself and its column's stored formats. That is why a row gives the same result
alone, in a frame and from a pipe. The hashes are part of the file format.
"""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, TypeAlias
from zlib import crc32

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column, Kind
from learnloop.data.dates import parse_moment, parse_time
from learnloop.data.distinct import distinct
from learnloop.data.memory import plain
from learnloop.data.numbers import parse_number
from learnloop.data.options import DATE_ORDERS
from learnloop.data.plain import WORD
from learnloop.data.words import MARKS
from learnloop.features.text import MOST_CHARACTERS

Entries: TypeAlias = tuple[tuple[int, float], ...]

_LONGEST_REMEMBERED = 100
_LONGEST_MOMENT = 50
_MAY_BE_MOMENT = re.compile(r"\b\d{1,4}(?:st|nd|rd|th)?[-/.:, ]")  # Spares most codes the slow parsers.
_USUAL = Column("", "category")
_KINDS: dict[type, Kind] = {str: "category", bool: "boolean", Real: "number", date: "datetime", time: "time"}


class Coded(NamedTuple):
    """A column's entries. A row with code `c` has those from `offsets[c]` up to `offsets[c + 1]`."""

    codes: Ints
    offsets: Ints
    keys: Ints
    values: Floats


class CellReader:
    """Reads one column. A `verbatim` one was declared to hold categories, so its digits are not amounts."""

    def __init__(self, column: Column) -> None:
        self.column, self.key = column, _part(0, column.name)
        self.takes_numbers = not (column.missing or column.verbatim)  # As they are.

    def read(self, cell: Any) -> Entries:
        if type(cell) is str and len(cell) < _LONGEST_REMEMBERED:
            return _remembered(self, cell)
        if type(cell) is int and self.takes_numbers:
            return ((self.key, cell),) if abs(cell) < 1e308 else ()
        return self.entries(cell, self.key)

    def read_all(self, cells: pl.Series) -> list[Coded]:
        """Return what `read` gives for each cell. Polars casts the plain numbers, and it gets the rest."""
        parts = []
        castable = cells.dtype.is_numeric() or (cells.dtype == pl.String and self.column.decimal == ".")
        if castable and self.takes_numbers and (numbers := cells.cast(pl.Float64, strict=False)).count():
            each, values = np.arange(len(cells) + 1), numbers.to_numpy(writable=True)  # The kernel passes over NaN.
            parts.append(Coded(each[:-1], each, np.full(len(cells), self.key), values))
            if numbers.count() == cells.count():
                return parts
            cells = cells.set(numbers.is_not_null(), None)
        levels, codes = distinct(cells)
        read = [self.read(level) for level in levels]
        keys = np.array([key for entries in read for key, _ in entries], np.int64)
        values = np.array([value for entries in read for _, value in entries], np.float64)
        return [*parts, Coded(codes, np.cumsum([0, *map(len, read)]), keys, values)]

    def entries(self, cell: Any, key: int) -> Entries:
        cell, column = plain(cell), self.column
        if isinstance(cell, Mapping):
            parts = sorted((str(name), part) for name, part in cell.items())
            return tuple(entry for name, part in parts for entry in self.entries(part, _part(key, name)))
        if isinstance(cell, list | tuple | set | np.ndarray):  # Words are tags, and numbers a vector.
            items = sorted(cell, key=str) if isinstance(cell, set) else cell
            keys = (key if isinstance(item, str) else _part(key, str(index)) for index, item in enumerate(items))
            return tuple(entry for item, own in zip(items, keys, strict=True) for entry in self.entries(item, own))
        if cell is None or (column.missing and column.canonical(cell) in column.missing_keys):
            return ()
        if column.verbatim:
            return (_level(key, text),) if (text := column.canonical(cell)) else ()
        if isinstance(cell, str):
            cell = _parse(cell.strip()[:MOST_CHARACTERS], column)
        match cell:
            case None:
                return ()
            case int() | float() if not isinstance(cell, bool):
                wanted = abs(cell) < 1e308 and cell not in column.missing_numbers
                return ((key, float(cell)),) if wanted else ()
            case timedelta():
                return ((key, cell.total_seconds()),)
            case date():
                clock = cell.time() if isinstance(cell, datetime) else time()
                calendar = (_level(key, f"weekday {cell.weekday()}"), _level(key, f"month {cell.month}"))
                return ((key, cell.toordinal() + 0.5), *calendar, *_clock(_part(key, "time"), clock))
            case time():
                return _clock(key, cell)
        text = column.canonical(cell)
        words = dict.fromkeys(WORD.findall(text)) if " " in text or not text.isascii() else {}
        if len(words) < 2:
            return (_level(key, text),)
        # Together the words weigh a few times one level, however many there are.
        strength = min(2 / math.sqrt(len(words)), 1.0)
        return (_level(key, text), *(_level(key, f" {word}", strength) for word in words))


def _parse(text: str, column: Column) -> Any:
    """Return the number, moment or time that text spells, None if it is blank, or else the text."""
    if text in MARKS:
        return None
    if (number := parse_number(text, column.decimal)) is not None:
        return number
    if len(text) > _LONGEST_MOMENT or not _MAY_BE_MOMENT.search(text):
        return text
    moments = (parse_moment(text, order) for order in dict.fromkeys((column.date_order or "mdy", *DATE_ORDERS)))
    return parse_time(text) or next(filter(None, moments), text)


def kind_of(cell: Any) -> Kind | None:
    """Return the kind of column that a cell suggests, or None if it is blank."""
    cell = _parse(cell.strip(), _USUAL) if isinstance(cell, str) else plain(cell)
    return None if cell is None else next((kind for held, kind in _KINDS.items() if isinstance(cell, held)), "other")


@lru_cache(maxsize=1 << 15)
def _remembered(reader: CellReader, text: str) -> Entries:
    return reader.entries(text, reader.key)


def _part(key: int, name: str) -> int:
    """Return the key of a column, or of a part of one."""
    return (crc32(name.encode(errors="replace"), key >> 32) & 0x7FFFFFFF) << 32


def _level(key: int, text: str, strength: float = 1.0) -> tuple[int, float]:
    return key | (crc32(text.encode(errors="replace")) or 1), strength


def _clock(key: int, clock: time) -> Entries:
    return ((key, clock.hour + (clock.minute + 0.5) / 60), _level(key, f"hour {clock.hour}"))
