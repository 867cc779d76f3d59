"""The rows that a density is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.plain import to_numbers
from learnloop.data.table import Table
from learnloop.unsupervised.densities.components import code_shares
from learnloop.unsupervised.densities.measuring import unrounded
from learnloop.unsupervised.densities.variables import Cells, MeasuredVariable, Variable, encode

_LEAST_GAP = 1e-4
_SPARSE = 5  # Steps between neighbouring values, beyond which two rows rarely meet by chance.


@dataclass(frozen=True)
class Sample:
    cells: Cells
    factors: Floats  # For each row, the log of what takes its density to the user's units.
    units: Ints  # Copies of a row share one, and are held out together.
    gaps: Floats  # For each variable, the usual distance between its distinct numbers. Nothing finer can be learned.
    code_counts: Sequence[int]

    @cached_property
    def shares(self) -> list[Floats]:
        """For each variable, of its codes."""
        return list(map(code_shares, self.cells.codes.T, self.code_counts))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Array | slice) -> "Sample":
        return replace(self, cells=self.cells[rows], factors=self.factors[rows], units=self.units[rows])


def sample_of(variables: Sequence[Variable], table: Table, rng: np.random.Generator, *, spread: bool = True) -> Sample:
    """With `spread`, rounded values are spread over their cells."""
    cells, factors = encode(variables, table)
    rows = np.hstack([np.nan_to_num(cells.numbers, nan=np.inf), cells.codes])
    gaps, sparse = np.full(len(variables), _LEAST_GAP), False
    for at, variable in enumerate(variables):
        smooth = ~np.isnan(cells.numbers[:, at])
        if not isinstance(variable, MeasuredVariable) or not smooth.any():
            continue
        values = to_numbers(table.values[variable.column.name], variable.column)[smooth]
        gaps[at] = max(_usual_gap(cells.numbers[smooth, at]), _LEAST_GAP)
        sparse |= _usual_gap(values) >= _SPARSE * variable.step
        if spread:
            cells.numbers[smooth, at], _, factors[smooth, at] = variable.encode_numbers(
                unrounded(variable, values, rng)
            )
    # On a coarse grid, equal rows are separate observations. Where values are fine, they are copies.
    units = np.unique(rows, axis=0, return_inverse=True)[1].ravel() if sparse else np.arange(len(cells))
    return Sample(cells, factors.sum(axis=1), units, gaps, [variable.code_count for variable in variables])


def _usual_gap(values: Floats) -> float:
    distinct, places = np.unique(values, return_inverse=True)
    return float(np.median(np.gradient(distinct)[places])) if len(distinct) > 1 else 0.0
