"""Recognising a row by its values, so that an answer stays with it when the data is sorted or added to."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from learnloop.data.identifiers import ID_WORDS, words_of
from learnloop.data.numbers import parse_number
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.wording import listing

Key: TypeAlias = tuple[int, str]  # Where a row was when it was asked about, and its mark.

_LONGEST_NUMBER = 40
_PIECE_ROWS = 50_000


def marked_columns(table: Table, left_out: Collection[str]) -> list[str]:
    """Return the columns to recognise rows by. Row numbers will not do, since many tools write them afresh."""

    def counts_rows(name: str) -> bool:
        cells = table.values[name]
        whole = cells.dtype.is_integer() and not set(words_of(name)) & set(ID_WORDS)
        return whole and cells[0] in (0, 1) and np.array_equal(cells.to_numpy(), cells[0] + np.arange(len(cells)))

    names = [name for name in table.columns if name not in left_out]
    return [name for name in names if not counts_rows(name)] or names


def spelled(cell: Any, decimal: str) -> str:
    """Spell a cell one way, whatever type the other rows give its column, and however a spreadsheet saved it.

    >>> {spelled(cell, ".") for cell in (7, 7.0, "007", " 7.00")}, spelled(0.1 + 0.2, "."), spelled("New  York", ".")
    ({'7'}, '0.3', 'new york')
    """
    if isinstance(cell, str):
        digits = cell.strip()
        if len(cell) > _LONGEST_NUMBER or (number := parse_number(cell, decimal)) is None:
            return " ".join(cell.casefold().split())
        cell = int(digits) if digits.isdecimal() else number  # A long identifier keeps every digit.
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.12g}"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, dt.datetime) else str(cell).casefold()


def spelled_column(table: Table, name: str, rows: Sequence[int]) -> list[str]:
    column, decimal = table.columns[name], table.origin.decimal or "."
    cells = table.values[name][np.array(rows, dtype=np.int64)].to_list()
    if column.kind == "other":
        return list(map(str, cells))
    spellings = {
        cell: spelled(column.truths[cell] if column.truths and cell is not None else cell, decimal)
        for cell in set(cells)
    }
    return [spellings[cell] for cell in cells]


class Marks:
    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        if absent := [name for name in columns if name not in table.columns]:
            raise DataError(
                f"The answers so far are for data with {listing(absent)}, which this data lacks. "
                "Give the same data, or name a new file for the answers."
            )
        self._table, self._columns = table, columns

    def of(self, rows: Sequence[int]) -> list[str]:
        values = zip(*(spelled_column(self._table, name, rows) for name in self._columns), strict=True)
        texts = ("\x1f".join(row).encode(errors="replace") for row in values)
        return [hashlib.blake2b(text, digest_size=6).hexdigest() for text in texts]

    def find(self, wanted: Iterable[Key], known: dict[Key, int]) -> dict[Key, int]:
        """Return `known`, with where each further row is now. Those that are gone are left out."""
        new, taken = [key for key in dict.fromkeys(wanted) if key not in known], set(known.values())
        inside = [key for key in new if 0 <= key[0] < len(self._table) and key[0] not in taken]
        marks = self.of([row for row, _ in inside])
        found = known | {key: key[0] for key, mark in zip(inside, marks, strict=True) if mark == key[1]}
        if moved := [key for key in new if key not in found]:
            taken, places = set(found.values()), self._places({mark for _, mark in moved})
            for key in moved:
                if own := places[key[1]]:  # Identical rows each keep an answer of their own.
                    found[key] = next((row for row in own if row not in taken), own[0])
                    taken.add(found[key])
        return found

    def _places(self, sought: set[str]) -> dict[str, list[int]]:
        places, every = defaultdict(list), range(len(self._table))
        for start in every[::_PIECE_ROWS]:
            for row, mark in enumerate(self.of(every[start : start + _PIECE_ROWS]), start):
                if mark in sought:
                    places[mark].append(row)
        return places
