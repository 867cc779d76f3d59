"""A sparse matrix that needs no SciPy, so that a saved recommender opens quickly."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.runs import spans
from learnloop.frozen import frozen


@frozen
class SparseRows:
    """A matrix in CSR form.

    >>> matrix = SparseRows.of(np.array([0, 0, 1]), np.array([0, 2, 2]), np.array([1, 2, 3]), (2, 3))
    >>> matrix.combine(np.array([0, 1]), np.array([1, 10])).tolist()
    [1.0, 0.0, 32.0]
    """

    starts: Ints
    columns: Ints
    values: Floats
    width: int

    @staticmethod
    def of(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> "SparseRows":
        """Gather entries that are in order of row."""
        starts = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum())
        return SparseRows(starts, columns.astype(np.int32, copy=False), values.astype(np.float32, copy=False), shape[1])

    @staticmethod
    def stacked(parts: Sequence["SparseRows"]) -> "SparseRows":
        starts = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
        columns, values = (np.concatenate(own) for own in zip(*((p.columns, p.values) for p in parts), strict=True))
        return SparseRows(starts, columns, values, parts[0].width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def rows(self) -> Ints:
        """The row of each entry."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    @cached_property
    def transposed(self) -> "SparseRows":
        order = np.argsort(self.columns, kind="stable")
        return SparseRows.of(self.columns[order], self.rows[order], self.values[order], (self.width, len(self)))

    def row(self, index: int) -> tuple[Ints, Floats]:
        own = slice(self.starts[index], self.starts[index + 1])
        return self.columns[own], self.values[own]

    def take(self, rows: Ints) -> "SparseRows":
        lengths = self.lengths[rows]
        entries = spans(self.starts[rows], lengths)
        return SparseRows(np.append(0, lengths.cumsum()), self.columns[entries], self.values[entries], self.width)

    def where(self, kept: Any) -> "SparseRows":
        """Return the matrix with only some of its entries."""
        return SparseRows.of(self.rows[kept], self.columns[kept], self.values[kept], (len(self), self.width))

    def combine(self, rows: Ints, weights: Floats) -> Floats:
        """Return the weighted sum of some rows."""
        lengths = self.lengths[rows]
        entries = spans(self.starts[rows], lengths)
        terms = weights.repeat(lengths) * self.values.take(entries)
        return np.bincount(self.columns.take(entries), terms, self.width).astype(np.float64, copy=False)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """Return some rows and distinct columns as a dense matrix."""
        place = np.full(self.width, -1, dtype=np.int32)
        place[columns] = np.arange(len(columns))
        lengths = self.lengths[rows]
        entries = spans(self.starts[rows], lengths)
        found = place.take(self.columns.take(entries))
        hits = (found >= 0).nonzero()[0]
        dense = np.zeros((len(rows), len(columns)))
        dense[lengths.cumsum().searchsorted(hits, side="right"), found[hits]] = self.values[entries[hits]]
        return dense
