"""The input columns met so far, and rows of them as hashed cells."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from learnloop.arguments import as_list
from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.names import find_name, loose, match_names
from learnloop.data.options import GUESS
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.models.compiled import compiled
from learnloop.streaming.cells import CellReader, Coded, kind_of
from learnloop.wording import listing

Cells: TypeAlias = tuple[Ints, Ints, Floats]  # Where each row starts, the keys and the values.

MOST_NAMED_COLUMNS = 2000  # Further ones are learned from all the same, in the default formats.
_MOST_HEADERS = 256
_READ_ROWS, _BATCH_ROWS = 1 << 18, 1 << 12  # Many rows share their distinct cells, and few stay in the cache.
_SAMPLE_CELLS = 50


@dataclass(frozen=True)
class Header:
    """What a row's names stand for."""

    readers: list[tuple[Any, CellReader]]  # In a fixed order, since that of a sum shows in its last bit.
    new: list[Any]
    target: Any  # None if absent.


class Inputs:
    def __init__(self, target: str, ignore: tuple[str, ...], columns: Iterable[Column] = ()) -> None:
        self._target, self.ignore = target, ignore
        self._readers: dict[str, CellReader] = {}
        self._spellings: dict[str, str] = {}
        self._headers: dict[tuple[Any, ...], Header] = {}
        for column in columns:
            self._add(column)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(reader.column for reader in self._readers.values())

    def header(self, names: Iterable[Any]) -> Header:
        if (header := self._headers.get(given := tuple(names))) is None:
            if len(self._headers) >= _MOST_HEADERS:
                self._headers.clear()
            header = self._headers[given] = self._match({str(name): name for name in given})
        return header

    def given_names(self, table: Table) -> list[str]:
        """Return the table's names for its inputs, in its own order."""
        used = {name for name, _ in self.header(table.cells.columns).readers}
        return [name for name in table.cells.columns if name in used]

    def absent(self, table: Table) -> list[Finding]:
        """Return a finding if the table lacks columns that have been learned from."""
        given = {reader.column.name for _, reader in self.header(table.cells.columns).readers}
        absent = tuple(name for name in self._readers if name not in given and len(table))
        message = f"The data lacks {listing(absent)}, which counted as blank."
        return [Finding("absent_columns", absent, message)] * bool(absent)

    def absent_ignored(self, row: Mapping[Any, Any]) -> list[Finding]:
        """Check `ignore` against a first row. It may lack a column of later ones, so only a near miss is refused."""
        names = list(map(str, row))
        used = {str(name).casefold(): name for name, _ in self.header(row).readers}
        absent = tuple(name for name in self.ignore if name not in match_names(self.ignore, names))
        for name in absent:
            if near := get_close_matches(name.casefold(), used, n=1, cutoff=0.75):
                raise DataError(
                    f"The row has no column {name!r} to ignore. Did you mean {used[near[0]]!r}? "
                    f"If not, add {name!r} to the first row, as None."
                )
        message = f"The first row has no {listing(absent)} to ignore. Check the spelling, as all else is learned from."
        return [Finding("absent_ignored", absent, message)] * bool(absent)

    def meet_row(self, row: Mapping[Any, Any], header: Header) -> None:
        """Remember the new columns that this row fills."""
        for name in header.new:
            if kind := kind_of(row[name]):
                self._add(Column(str(name), kind))

    def needs_formats(self, table: Table, header: Header) -> bool:
        """Say whether a table's new columns must be typed, which is slow, to know how to read them."""
        if table.origin.options != GUESS:
            return bool(header.new)
        texts = (cells.alias("cell") for cells in map(table.cells.get_column, header.new) if cells.dtype == pl.String)
        samples = (cell for cells in texts for cell in set(_first_filled(cells)))
        return any(kind_of(cell) in ("number", "datetime") for cell in samples)

    def meet_table(self, table: Table, header: Header) -> None:
        """Remember the new columns that a table fills, with the formats that it shows if it was typed."""
        declared = {find_name(name, table.cells.columns): kind for name, kind in table.origin.options.types.items()}
        for name in header.new:
            cells = table.cells.get_column(name).alias("cell")
            if (found := table.columns.get(name)) and cells.count() and found.blank_share < 1:
                cased, verbatim = declared.get(name) == "code", declared.get(name) in ("category", "code")
                formats = (found.decimal, found.date_order, None, cased, verbatim)
                self._add(Column(name, found.kind, *formats, missing=found.missing))
            elif not found and (kind := next(filter(None, map(kind_of, _first_filled(cells))), None)):
                self._add(Column(name, kind))

    def hash_row(self, row: Mapping[Any, Any], header: Header) -> Cells:
        keys, values = [], []
        for name, reader in header.readers:
            if type(cell := row[name]) is float and reader.takes_numbers:
                keys.append(reader.key)
                values.append(cell)
                continue
            for key, value in reader.read(cell):
                keys.append(key)
                values.append(value)
        return np.array((0, len(keys)), np.int64), np.array(keys, np.int64), np.array(values, np.float64)

    def hash_frame(self, frame: pl.DataFrame) -> Iterator[Cells]:
        """Yield the rows in batches."""
        readers = self.header(frame.columns).readers
        for cells in frame.iter_slices(_READ_ROWS):
            parts = [part for name, reader in readers for part in reader.read_all(cells.get_column(name).alias("cell"))]
            for first in range(0, cells.height, _BATCH_ROWS):
                starts = np.zeros(min(cells.height - first, _BATCH_ROWS) + 1, np.int64)
                for part in parts:
                    _count(part, first, starts[1:])
                starts = starts.cumsum()
                ends, keys, values = starts[:-1].copy(), np.empty(starts[-1], np.int64), np.empty(starts[-1])
                for part in parts:
                    _append(part, first, ends, keys, values)
                yield starts, keys, values

    def _add(self, column: Column) -> None:
        if len(self._readers) < MOST_NAMED_COLUMNS:
            self._readers[column.name] = CellReader(column)
            self._spellings.setdefault(loose(column.name), column.name)
            self._headers.clear()

    def _match(self, given: dict[str, Any]) -> Header:
        unused = match_names([self._target, *self.ignore], [name for name in given if name not in self._readers])
        readers, new = [], []
        for name in (name for name in given if name not in unused.values()):
            alike = name if name in self._readers else self._spellings.get(loose(name), name)
            if (reader := self._readers.get(name if alike in given else alike)) is None:
                reader = CellReader(Column(name, "category"))
                new += [given[name]] * (len(self._readers) < MOST_NAMED_COLUMNS)
            readers.append((given[name], reader))
        target = given[unused[self._target]] if self._target in unused else None
        return Header(sorted(readers, key=lambda pair: pair[1].column.name), new, target)


def ignored_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(map(str, as_list(given)))


def _first_filled(cells: pl.Series) -> list[Any]:
    first = cells.slice(0, _SAMPLE_CELLS)
    return (cells.drop_nulls().slice(0, _SAMPLE_CELLS) if first.has_nulls() else first).to_list()


@compiled
def _count(part: Coded, first: int, counts: Ints) -> None:
    for row in range(len(counts)):
        code = part.codes[first + row]
        counts[row] += part.offsets[code + 1] - part.offsets[code]


@compiled
def _append(part: Coded, first: int, ends: Ints, keys: Ints, values: Floats) -> None:
    for row in range(len(ends)):
        code = part.codes[first + row]
        for entry in range(part.offsets[code], part.offsets[code + 1]):
            keys[ends[row]], values[ends[row]] = part.keys[entry], part.values[entry]
            ends[row] += 1
