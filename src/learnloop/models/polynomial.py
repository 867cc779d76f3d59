"""Products of columns, which let a linear model bend."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.models.lowering import Tensor

MOST_TERMS = 3000
_MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class Products:
    """Each row of `factors` lists the columns to multiply. Shorter products are padded with `columns`, standing for 1.

    >>> products = Products.fit(np.float32([[2, 3], [5, 7], [1, 1]]), degree=2)
    >>> products.apply(np.float32([[2, 3]]))
    array([[2., 3., 4., 6., 9.]], dtype=float32)
    """

    factors: Ints
    columns: int

    @classmethod
    def fit(cls, dense: Floats, degree: int) -> "Products":
        """Keep every product up to `degree` that is new: not a power of a yes-or-no column, nor always 0."""
        rows, columns = dense.shape
        if (count := math.comb(columns + degree, degree) - 1) > MOST_TERMS or count * rows > _MOST_CELLS:
            raise LearnloopError(
                f"degree {degree} makes {count:,} terms of {columns:,} columns and levels, and the limit for "
                f"{rows:,} rows is {min(MOST_TERMS, _MOST_CELLS // rows):,}. Lower the degree, or ignore some columns."
            )
        low, high = dense.min(axis=0), dense.max(axis=0)
        two_valued = ((dense == low) | (dense == high)).all(axis=0)
        used = (dense != 0).astype(np.float32)
        clashes = (used.T @ used == 0) | np.diag(two_valued)
        kept = [
            (*term, *[columns] * (degree - size))
            for size in range(1, degree + 1)
            for term in combinations_with_replacement(range(columns), size)
            if not any(clashes[a, b] for at, a in enumerate(term) for b in term[at + 1 :])
        ]
        return cls(np.array(kept), columns)

    @property
    def _largest(self) -> float:
        return 1e15 ** (1 / self.factors.shape[1])  # So that even a product's square is finite.

    def apply(self, dense: Floats) -> Floats:
        padded = np.pad(dense.clip(-self._largest, self._largest), ((0, 0), (0, 1)), constant_values=1)
        products = padded.take(self.factors[:, 0], axis=1)
        for factor in self.factors.T[1:]:
            products *= padded.take(factor, axis=1)
        return products

    def lower(self, dense: Tensor) -> Tensor:
        padded = dense.clip(-self._largest, self._largest).op("Pad", [0, 0, 0, 1], 1.0)
        return math.prod(map(padded.columns, self.factors.T[1:]), start=padded.columns(self.factors[:, 0]))
