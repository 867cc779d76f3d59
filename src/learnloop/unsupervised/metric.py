"""Distances between rows, for the jobs that compare them.

A space's coordinates are linear in the user's values. Distances need two more steps: a long tail is drawn in, so that a
few large amounts do not decide everything, and a blank gets the value that the row's other columns suggest.
"""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints, row_blocks
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.unsupervised.space import Space

_MOST_ROWS = 20_000
_LONG_TAIL = 9.0  # The kurtosis of an exponential distribution. A normal one has 3.
_RIDGE = 0.05
_MOST_PREDICTORS = 200
_BLOCK_CELLS = 1 << 18


@frozen
class RowMetric:
    """Turns rows into points, between which distance is Euclidean."""

    space: Space
    tailed: Ints  # The coordinates that become `arcsinh(x / knee) / spread`.
    knees: Floats
    spreads: Floats
    mean: Floats  # Of the first coordinates, which fill in each other's blanks as a Gaussian would.
    precision: Floats

    @classmethod
    def fit(cls, space: Space, table: Table) -> "RowMetric":
        sample = table.take(spread_rows(len(table), _MOST_ROWS))
        matrix, numbers = np.nan_to_num(space.transform(sample)).astype(np.float64), space.of_kind("number")
        # Columns that were scaled together must stay in proportion.
        units = [space.coordinates[place].unit for place in numbers]
        alone = [np.isclose(unit, units, rtol=1e-12, atol=0).sum() == 1 for unit in units]
        tailed = np.array([at for at in numbers[alone] if _kurtosis(matrix[:, at]) > _LONG_TAIL], dtype=np.int64)
        knees = np.array([2 * np.quantile(np.abs(values[values != 0]), 0.75) for values in matrix.T[tailed]])
        drawn_in = np.arcsinh(matrix[:, tailed] / knees)
        spreads = drawn_in.clip(-4, 4).std(axis=0)  # Or one wild cell would still shrink all the rest.
        matrix[:, tailed] = drawn_in / spreads
        ordinary = matrix[:, :_MOST_PREDICTORS].clip(-5, 5)
        covariance = np.atleast_2d(np.cov(ordinary.T)) + _RIDGE * np.eye(ordinary.shape[1])
        return cls(space, tailed, knees, spreads, ordinary.mean(axis=0), np.linalg.inv(covariance))

    def points(self, table: Table) -> Floats:
        return self.of_matrix(self.space.transform(table))

    def of_matrix(self, matrix: Floats) -> Floats:
        gaps = np.isnan(matrix)
        points = np.where(gaps, 0, matrix)
        points[:, self.tailed] = np.arcsinh(points[:, self.tailed] / self.knees) / self.spreads
        self._fill(points[:, : len(self.mean)], gaps[:, : len(self.mean)])
        return points

    def _fill(self, points: Floats, gaps: Bools) -> None:
        """Put in each gap its mean given the rest of its row. Rows with as many gaps are solved together."""
        counts = gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for block in row_blocks(len(alike), _BLOCK_CELLS // max(count**2, len(self.mean))):
                rows = alike[block]
                places = gaps[rows].nonzero()[1].reshape(len(rows), count)
                pull = np.where(gaps[rows], 0, points[rows].clip(-5, 5) - self.mean) @ self.precision
                among = self.precision[places[:, :, None], places[:, None, :]]
                offsets = np.linalg.solve(among, np.take_along_axis(pull, places, axis=1)[..., None])[..., 0]
                points[rows[:, None], places] = self.mean[places] - offsets

    def to_matrix(self, points: Floats) -> Floats:
        """Return the space's own coordinates of these points."""
        matrix = points.astype(np.float64)
        matrix[:, self.tailed] = np.sinh(matrix[:, self.tailed] * self.spreads) * self.knees
        return matrix


def _kurtosis(values: Floats) -> float:
    squares = (values - values.mean()) ** 2
    return float((squares**2).mean() / squares.mean() ** 2) if squares.any() else 0.0
