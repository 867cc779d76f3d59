"""The rows that a density is fitted to."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.plain import to_numbers
from learnloop.data.table import Table
from learnloop.unsupervised.densities.components import code_shares
from learnloop.unsupervised.densities.measuring import unrounded
from learnloop.unsupervised.densities.variables import Cells, MeasuredVariable, Variable, encode

_LEAST_GAP = 1e-4
_SPARSE = 5  # Steps between neighbouring values, beyond which two rows rarely meet by chance.
_REPEATED_SHARE, _REPEATED_PAIRS = 0.25, 3


@dataclass(frozen=True)
class Sample:
    cells: Cells
    factors: Floats  # For each row, the log of what takes its density to the user's units.
    units: Ints  # Copies of a row share one, and are held out together.
    gaps: Floats  # For each variable, the distance between its numbers below which nothing can be learned.
    code_counts: Sequence[int]
    given: Bools  # The variables that scores are conditioned on.

    @cached_property
    def shares(self) -> list[Floats]:
        """For each variable, of its codes."""
        return list(map(code_shares, self.cells.codes.T, self.code_counts))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Array | slice) -> "Sample":
        return replace(self, cells=self.cells[rows], factors=self.factors[rows], units=self.units[rows])


def sample_of(
    variables: Sequence[Variable],
    table: Table,
    rng: np.random.Generator,
    given: Collection[str] = (),
    *,
    spread: bool = True,
) -> Sample:
    """With `spread`, rounded values are spread over their cells."""
    cells, factors = encode(variables, table)
    rows = np.hstack([np.nan_to_num(cells.numbers, nan=np.inf), cells.codes])
    gaps, sparse = np.full(len(variables), _LEAST_GAP), False
    for at, variable in enumerate(variables):
        smooth = ~np.isnan(cells.numbers[:, at])
        if not isinstance(variable, MeasuredVariable) or not smooth.any():
            continue
        values = to_numbers(table.values[variable.column.name], variable.column)[smooth]
        gaps[at] = max(_usual_gap(cells.numbers[smooth, at], wide=_repeats(values, variable.step)), _LEAST_GAP)
        sparse |= _usual_gap(values) >= _SPARSE * variable.step
        if spread:
            cells.numbers[smooth, at], _, factors[smooth, at] = variable.encode_numbers(
                unrounded(variable, values, rng)
            )
    # On a coarse grid, equal rows are separate observations. Where values are fine, they are copies.
    units = np.unique(rows, axis=0, return_inverse=True)[1].ravel() if sparse else np.arange(len(cells))
    held = np.array([variable.column.name in given for variable in variables])
    return Sample(cells, factors[:, ~held].sum(axis=1), units, gaps, [own.code_count for own in variables], held)


def _repeats(values: Floats, step: float) -> bool:
    """Say whether rows share values far more than rounding explains, as when each has its town's tax rate.

    Then the likeliest density is a spike on each value. In a smooth spread, as many pairs are a step apart as equal.
    """
    distinct, counts = np.unique(values, return_counts=True)
    equal, adjacent = counts @ (counts - 1), (counts[1:] * counts[:-1]) @ (np.diff(distinct) < 1.5 * step)
    return bool(counts[counts > 1].sum() > _REPEATED_SHARE * len(values) and equal > _REPEATED_PAIRS * adjacent)


def _usual_gap(values: Floats, *, wide: bool = False) -> float:
    """Return the usual distance from one distinct value to the next or, if `wide`, across the root of their number."""
    distinct, places = np.unique(values, return_inverse=True)
    reach = max(1, math.isqrt(len(distinct)) // 2) if wide else 1
    above, below = np.minimum(places + reach, len(distinct) - 1), np.maximum(places - reach, 0)
    spans = distinct[above] - distinct[below]
    return float(np.median(spans if wide else spans / np.maximum(above - below, 1)))
