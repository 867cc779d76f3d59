"""Recognising a row by its values, so that an answer stays with it when the data is sorted or added to."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from learnloop.data.table import Table
from learnloop.errors import DataError, listing


class Marks:
    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        if absent := [name for name in columns if name not in table.columns]:
            raise DataError(
                f"The answers so far are for data with {listing(absent)}, which this data lacks. "
                "Give the same data, or name a new file for the answers."
            )
        # A blank in a column of whole numbers can turn them into floats, which must not change the marks.
        own = (table.values[name] for name in columns)
        self._columns = [cells.cast(pl.Float64) if cells.dtype.is_numeric() else cells for cells in own]
        self._rows = len(table)

    def of(self, rows: Sequence[int]) -> list[str]:
        index = np.array(rows, dtype=np.int64)
        values = zip(*(cells[index].to_list() for cells in self._columns), strict=True)
        texts = ("\x1f".join(map(str, row)).encode(errors="replace") for row in values)
        return [hashlib.blake2b(text, digest_size=6).hexdigest() for text in texts]

    def find(self, wanted: Sequence[tuple[int, str]]) -> dict[tuple[int, str], int]:
        """Return where each row, given by its old position and its mark, is now. Those that are gone are left out."""
        inside = [(row, mark) for row, mark in dict.fromkeys(wanted) if 0 <= row < self._rows]
        marks = self.of([row for row, _ in inside])
        found = {key: key[0] for key, mark in zip(inside, marks, strict=True) if mark == key[1]}
        if moved := [key for key in dict.fromkeys(wanted) if key not in found]:
            taken, sought = set(found.values()), {mark for _, mark in moved}
            places: dict[str, list[int]] = defaultdict(list)
            for row, mark in enumerate(self.of(range(self._rows))):
                if mark in sought:
                    places[mark].append(row)
            for key in moved:
                if own := places[key[1]]:  # Identical rows each keep an answer of their own.
                    found[key] = next((row for row in own if row not in taken), own[0])
                    taken.add(found[key])
        return found
