"""A table that may not fit in memory: a sample of it to settle bins on, and then every row, in pieces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.batches import Batch, cell_batches, is_large, read_batches
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.sampling import sampled_cells
from learnloop.data.table import Table
from learnloop.data.tabulating import type_like
from learnloop.findings import Finding

MOST_HELD_ROWS = 250_000

_POSITION = "learnloop's position"
_OF_WHOLE_COLUMNS = ("blank_column", "rescaled")  # One batch of a sorted file may look so, though the file does not.


@dataclass(frozen=True)
class Piece:
    """Some rows, and where each is in the table as it was given."""

    table: Table
    positions: Ints

    def take(self, rows: Ints) -> "Piece":
        return self if len(rows) == len(self.positions) else Piece(self.table.take(rows), self.positions[rows])


class LongTable:
    """Unless it is given `batches`, the sample is the whole table and its only piece."""

    def __init__(
        self, sample: Table, positions: Ints | None = None, batches: Callable[[], Iterable[Table]] | None = None
    ) -> None:
        self.sample = Piece(sample, np.arange(len(sample)) if positions is None else positions)
        self.is_whole, self._batches = batches is None, batches
        self.findings = sample.findings  # It grows by those of each piece.
        if not self.is_whole:
            drawn = (own for own in sample.findings if own.kind in _OF_WHOLE_COLUMNS)
            self.findings = tuple(replace(own, message=f"In a random sample: {own.message}") for own in drawn)

    @classmethod
    def read(
        cls,
        data: Data,
        like: Sequence[Column],
        reading: ReadOptions = GUESS,
        labels: str | Sequence[str] = (),
        prepare: Callable[[Table], Table] = lambda table: table,
    ) -> "LongTable":
        """Rows with any of the `labels` are sampled first."""
        if not is_large(data):
            return cls(prepare(as_table(data, like, reading)))
        batches = _numbered(cell_batches(data, [column.name for column in like], reading))
        (cells, origin), rows = sampled_cells(batches, MOST_HELD_ROWS, None, labels)
        sample = prepare(type_like(cells.drop(_POSITION), origin, like))
        if rows == len(sample):
            return cls(sample)
        return cls(sample, cells[_POSITION].to_numpy(), lambda: map(prepare, read_batches(data, like, reading)))

    def __iter__(self) -> Iterator[Piece]:
        if self._batches is None:
            yield self.sample
            return
        start = 0
        for table in self._batches():
            told = {(finding.kind, finding.columns) for finding in self.findings}
            of_cells = (own for own in table.findings if own.kind not in _OF_WHOLE_COLUMNS)
            news = (own for own in of_cells if (own.kind, own.columns) not in told)
            self.findings += tuple(_placed(finding, start, start + len(table)) for finding in news)
            yield Piece(table, start + np.arange(len(table)))
            start += len(table)


def _numbered(batches: Iterable[Batch]) -> Iterator[Batch]:
    start = 0
    for cells, origin in batches:
        yield cells.hstack([pl.Series(_POSITION, start + np.arange(cells.height))]), origin
        start += cells.height


def _placed(finding: Finding, start: int, end: int) -> Finding:
    return replace(finding, message=f"In rows {start + 1:,} to {end:,}, and perhaps later ones: {finding.message}")
