"""What a number may turn out to be: a prediction, plus the row's own scale times one of the held-out errors.

Boström, Johansson and Löfström (2021), Mondrian conformal predictive distributions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arguments import check_seed, check_share, check_whole
from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.uncertainty.errors import COVERAGE, Errors


@dataclass(frozen=True)
class Distribution:
    """A distribution for each of some rows. Every method returns an array with an entry, or a row, for each."""

    predicted: Floats
    scales: Floats
    errors: Errors

    def __len__(self) -> int:
        return len(self.predicted)

    def interval(self, coverage: float = COVERAGE) -> tuple[Floats, Floats]:
        """Return lower and upper bounds that hold the truth in this share of rows."""
        errors = self.errors.bounds(self._bands, self.scales, check_share(coverage, "coverage", strictly=True))
        lower, upper = np.maximum(self.predicted + self.scales * errors, self.errors.floor)
        if coverage < COVERAGE:  # The middle of a skewed distribution need not hold its mean.
            return lower, upper
        return np.minimum(lower, self.predicted), np.maximum(upper, self.predicted)

    def quantiles(self, levels: Any) -> Floats:
        """Return a column for each level."""
        return self.outcomes(
            np.array([[check_share(level, "quantile", strictly=True) for level in np.ravel(levels).tolist()]])
        )

    def sample(self, draws: int = 1, seed: "int | np.random.Generator" = 0) -> Floats:
        """Return a column for each independent draw."""
        return self.outcomes(uniform_draws(len(self), draws, seed))

    def density(self, values: Any) -> Floats:
        """Return the probability density, with a column for each value. The errors are smoothed by a normal kernel."""
        try:
            points = np.asarray(values, dtype=np.float64).reshape(1, -1)
        except (TypeError, ValueError) as error:
            raise LearnloopError(f"A density is taken at numbers, not at {values!r}. Give a list of them.") from error
        density = self._smoothed(points)
        if np.isinf(floor := self.errors.floor):
            return density
        return np.where(points < floor, 0, density + self._smoothed(2 * floor - points))  # Reflection keeps the mass.

    def deviation(self) -> Floats:
        """Return the standard deviation."""
        return self.scales * self.errors.ordered.std(axis=1)[self._bands]

    def outcomes(self, levels: Floats) -> Floats:
        """Return the quantiles at a row of levels for each row, or at one row of levels for them all."""
        errors = self.errors.at(self._bands[:, None], levels)
        return np.maximum(self.predicted[:, None] + self.scales[:, None] * errors, self.errors.floor)

    def misses(self, quantities: Floats) -> tuple[Floats, Floats]:
        """Return by how much each quantity is expected to lie above the outcome, and by how much below it."""
        above = self._excess(quantities)
        below = above - quantities + self.predicted + self.scales * self.errors.ordered.mean(axis=1)[self._bands]
        if np.isfinite(floor := self.errors.floor):
            above = above - self._excess(np.full(len(self), floor))
        return np.maximum(above, 0), np.maximum(below, 0)

    @property
    def _bands(self) -> Ints:
        return self.errors.edges.searchsorted(self.predicted)

    def _excess(self, quantities: Floats) -> Floats:
        scores, excess, bands = (quantities - self.predicted) / self.scales, np.empty(len(self)), self._bands
        for band, ordered in enumerate(self.errors.ordered):
            own = scores[bands == band]
            smaller = ordered.searchsorted(own)
            excess[bands == band] = (smaller * own - np.append(0, ordered.cumsum(dtype=np.float64))[smaller]) / len(
                ordered
            )
        return excess * self.scales

    def _smoothed(self, points: Floats) -> Floats:
        scores = (points - self.predicted[:, None]) / self.scales[:, None]
        density, bands = np.empty(scores.shape), self._bands
        for band in np.unique(bands):
            grid, heights = _kernel_density(self.errors.ordered[band].astype(np.float64))
            density[bands == band] = np.interp(scores[bands == band], grid, heights, left=0, right=0)
        return density / self.scales[:, None]


def uniform_draws(rows: int, draws: int, seed: "int | np.random.Generator") -> Floats:
    return generator(seed).random((rows, check_whole(draws, "samples")))


def generator(seed: "int | np.random.Generator") -> "np.random.Generator":
    return seed if isinstance(seed, np.random.Generator) else np.random.default_rng(check_seed(seed))


def _kernel_density(ordered: Floats) -> tuple[Floats, Floats]:
    """Return a fine grid and the density on it, at Silverman's bandwidth."""
    low, high = np.quantile(ordered, [0.25, 0.75])
    width = 0.9 * (min(ordered.std(), (high - low) / 1.34) or ordered.std() or 1) * len(ordered) ** -0.2
    step = max(width / 8, np.ptp(ordered) / 100_000)
    cells = np.bincount(np.round((ordered - ordered[0]) / step).astype(np.int64))
    kernel = np.exp(-0.5 * (np.arange(-40, 41) / 8) ** 2)
    heights = np.convolve(cells, kernel / kernel.sum()) / (len(ordered) * step)
    return ordered[0] + step * (np.arange(len(heights)) - 40), heights
