"""The input columns met so far, and rows of them as hashed cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.inference import kind_of_cell
from learnloop.data.memory import plain
from learnloop.data.names import find_name, loose, match_names
from learnloop.data.table import Table
from learnloop.streaming.cells import CellReader

Cells: TypeAlias = tuple[Ints, Ints, Floats]  # Where each row starts, the keys and the values.

MOST_NAMED_COLUMNS = 2000  # Further ones are learned from all the same, in the default formats.
_MOST_HEADERS = 256


@dataclass(frozen=True)
class Header:
    """What a row's names stand for."""

    readers: list[tuple[Any, CellReader]]  # In a fixed order, since that of a sum shows in its last bit.
    new: list[Any]
    target: Any  # None if absent.


class Inputs:
    def __init__(self, target: str, ignore: tuple[str, ...], columns: Iterable[Column] = ()) -> None:
        self._target, self._ignore = target, ignore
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

    def meet_row(self, row: Mapping[Any, Any], header: Header) -> None:
        """Remember the new columns that this row fills."""
        for name in header.new:
            cell = plain(row[name])
            if isinstance(cell, list | tuple | set | Mapping | np.ndarray):
                self._add(Column(str(name), "other"))
            elif cell is not None and (kind := kind_of_cell(str(cell))):
                self._add(Column(str(name), "category" if kind == "text" else kind))

    def meet_table(self, table: Table, header: Header) -> None:
        """Remember the new columns that a typed table fills, with the formats that it shows or was declared to have."""
        declared = {find_name(name, table.columns): kind for name, kind in table.origin.options.types.items()}
        for name in header.new:
            found, told = table.columns[name], declared.get(name)
            if found.blank_share < 1 and len(table):
                formats: dict[str, Any] = {"cased": told == "code", "verbatim": told in ("category", "code")}
                self._add(Column(name, found.kind, found.decimal, found.date_order, missing=found.missing, **formats))

    def hash_row(self, row: Mapping[Any, Any], header: Header) -> Cells:
        keys, values = [], []
        for name, reader in header.readers:
            for key, value in reader.read(row[name]):
                keys.append(key)
                values.append(value)
        return np.array((0, len(keys)), np.int64), np.array(keys, np.int64), np.array(values, np.float64)

    def hash_frame(self, cells: pl.DataFrame) -> Cells:
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for name, reader in self.header(cells.columns).readers:
            parts += reader.read_all(cells.get_column(name).alias("cell"))  # type: ignore[arg-type]
        rows, keys, values = map(np.concatenate, zip(*parts, strict=True))
        order = rows.argsort(kind="stable")
        return np.append(0, np.bincount(rows, minlength=cells.height).cumsum()), keys[order], values[order]

    def _add(self, column: Column) -> None:
        if len(self._readers) < MOST_NAMED_COLUMNS:
            self._readers[column.name] = CellReader(column)
            self._spellings.setdefault(loose(column.name), column.name)
            self._headers.clear()

    def _match(self, given: dict[str, Any]) -> Header:
        unused = match_names([self._target, *self._ignore], [name for name in given if name not in self._readers])
        readers, new = [], []
        for name in (name for name in given if name not in unused.values()):
            alike = name if name in self._readers else self._spellings.get(loose(name), name)
            if (reader := self._readers.get(name if alike in given else alike)) is None:
                reader = CellReader(Column(name, "category"))
                new += [given[name]] * (len(self._readers) < MOST_NAMED_COLUMNS)
            readers.append((given[name], reader))
        target = given[unused[self._target]] if self._target in unused else None
        return Header(sorted(readers, key=lambda pair: pair[1].column.name), new, target)
