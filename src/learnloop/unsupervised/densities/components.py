"""A weighted sum of simple distributions. A kernel density has one for each row, and a mixture a few."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from learnloop.arrays import Bools, Floats, Ints, row_blocks
from learnloop.cores import in_parallel
from learnloop.frozen import frozen
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells
from learnloop.unsupervised.mixture import GaussianMixture, log_sum

BACKGROUND_ROWS, BACKGROUND_VARIANCE = 0.1, 4.0

_BATCH_TERMS = 80_000  # Few enough to stay in the cache.
_LEAST_BATCH_ROWS = 32


@frozen
class DensityComponents:
    """Within a component, the `linked` numbers are jointly normal, and every other number and code is independent.

    Arrays have a row for each component. `means`, `variances` and `levels` have an entry for each variable.
    """

    weights: Floats
    means: Floats
    variances: Floats
    levels: tuple[Floats, ...]  # The probability of each code.
    linked: Ints
    covariances: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def with_background(self, shares: Sequence[Floats], weight: float) -> "DensityComponents":
        """Add a last, broad component, in which the codes have these `shares`.

        A Gaussian's tails are thin. Without it, one far row would decide a score, and so a count or a bandwidth.
        """
        width = self.means.shape[1]
        return DensityComponents(
            np.append(self.weights, weight) / (1 + weight),
            np.vstack([self.means, np.zeros(width)]),
            np.vstack([self.variances, np.full(width, BACKGROUND_VARIANCE)]),
            tuple(np.vstack(own) for own in zip(self.levels, shares, strict=True)),
            self.linked,
            np.vstack([self.covariances, [BACKGROUND_VARIANCE * np.eye(len(self.linked))]]),
        )

    @cached_property
    def alone(self) -> Bools:
        return ~np.isin(np.arange(self.means.shape[1]), self.linked)

    @cached_property
    def _log_weights(self) -> Floats:
        return np.log(self.weights)

    @cached_property
    def _quadratic(self) -> Floats:
        """The log density of each lone number, as coefficients of its square, itself and 1."""
        means, variances = self.means[:, self.alone], self.variances[:, self.alone]
        return (
            -0.5
            * np.hstack([1 / variances, -2 * means / variances, means**2 / variances + np.log(2 * np.pi * variances)]).T
        )

    @cached_property
    def _log_levels(self) -> dict[int, Floats]:
        """A row for each code, and a last one of zeros, which UNKNOWN picks."""
        blank = np.zeros((1, len(self)))
        return {
            at: np.vstack([np.log(table.T, order="C"), blank]) for at, table in enumerate(self.levels) if table.size
        }

    @cached_property
    def _whole(self) -> GaussianMixture:
        return self._marginal(np.ones(len(self.linked), dtype=bool))

    def log_joint(self, cells: Cells) -> Floats:
        """Return the log of weight times density, by row and component. Unknown cells are integrated out."""
        lone = cells.numbers[:, self.alone]
        known = ~np.isnan(lone)
        lone = np.where(known, lone, 0)
        logs = np.hstack([lone**2, lone, known]) @ self._quadratic
        logs += self._log_codes(cells.codes) if self._log_levels else self._log_weights
        linked = cells.numbers[:, self.linked]
        if np.isnan(linked).any():
            patterns, which = np.unique(~np.isnan(linked), axis=0, return_inverse=True)
            for index, pattern in enumerate(patterns):
                rows = np.flatnonzero(which == index)
                logs[rows] += self._marginal(pattern).log_joint(linked[np.ix_(rows, pattern)])
        elif len(self.linked):
            logs += self._whole.log_joint(linked)
        return logs

    def log_density(self, cells: Cells, given: Bools | None = None) -> Floats:
        """Return that of each row's cells, or of its other cells given those of some variables."""
        order, logs = np.lexsort(cells.codes.T), np.empty(len(cells))

        def fill(block: slice) -> None:
            logs[order[block]] = log_sum(self.log_joint(cells[order[block]]))

        in_parallel(fill, row_blocks(len(cells), max(_LEAST_BATCH_ROWS, _BATCH_TERMS // len(self))))
        if given is None or not given.any():
            return logs
        return logs - self.log_density(
            Cells(np.where(given, cells.numbers, np.nan), np.where(given, cells.codes, UNKNOWN))
        )

    def _log_codes(self, codes: Ints) -> Floats:
        """Return the log of weight times the codes' probability. Like rows in a run share one sum."""
        first = np.diff(codes, axis=0, prepend=codes[:1] - 1).any(axis=1)
        sums = np.tile(self._log_weights, (first.sum(), 1))
        for at, table in self._log_levels.items():
            sums += table[codes[first, at]]
        return sums[first.cumsum() - 1]

    def _marginal(self, kept: Bools) -> GaussianMixture:
        return GaussianMixture(
            np.ones(len(self)), self.means[:, self.linked[kept]], self.covariances[:, kept][:, :, kept]
        )


def choose(probabilities: Floats, uniforms: Floats) -> Ints:
    """Draw a column for each row, in proportion to its entries."""
    totals = probabilities.cumsum(axis=1)
    return (totals[:, :-1] <= uniforms[:, None] * totals[:, -1:]).sum(axis=1)


def code_shares(codes: Ints, count: int) -> Floats:
    """Return how often each of a variable's codes occurs, with half a row more so that none is impossible."""
    counts = np.bincount(codes[codes >= 0], minlength=count) + 0.5
    return counts / (counts.sum() or 1)
