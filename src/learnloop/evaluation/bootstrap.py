"""Intervals by resampling whole units.

Every score is a function of sums over rows. Units are pooled into a few hundred bundles, whose sums are resampled,
so the cost is one pass over the rows however many resamples there are.
"""

import math

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.estimate import Estimate

_BUNDLES = 256
_RESAMPLES = 600
_UNBOUNDED = (-math.inf, math.inf)


class Bootstrap:
    """Weighted sums over the rows. The first entry of each result is the actual sum, and the rest are resamples."""

    def __init__(self, units: Ints, weights: Floats) -> None:
        rng = np.random.default_rng(0)
        distinct, unit = np.unique(units, return_inverse=True)
        self._bundles = min(len(distinct), _BUNDLES)
        self._bundle = rng.permutation(len(distinct))[unit] % self._bundles
        self._weights = weights
        draws = rng.multinomial(self._bundles, np.full(self._bundles, 1 / self._bundles), _RESAMPLES)
        self._counts = np.vstack([np.ones(self._bundles), draws])
        self._half_rows = np.vstack([[0, 0], rng.gamma(0.5, weights.mean(), (_RESAMPLES, 2))])
        self.stretch = _student_stretch(self._bundles)  # To give `estimate`.

    def total(self, values: Floats | float) -> Floats:
        return self._counts @ np.bincount(self._bundle, self._weights * values, self._bundles)

    def mean(self, values: Floats) -> Floats:
        return self.total(values) / self.total(1.0)

    def histogram(self, bins: Ints, size: int, values: Array | float = 1.0) -> Floats:
        """Return the weight in each bin, or the weighted sum of `values`, as a row per resample."""
        by_bundle = np.bincount(self._bundle * size + bins, self._weights * values, self._bundles * size)
        return self._counts @ by_bundle.reshape(self._bundles, size)

    def share(self, hits: Floats, trials: Floats) -> Floats:
        """Return `hits / trials`, or 0 where there is no trial.

        Resamples get about half a row more of each outcome (Jeffreys' prior). Without that, 20 right out of 20 would
        have the interval 1 to 1.
        """
        hit, miss = self._half_rows.T.reshape(2, -1, *[1] * (hits.ndim - 1)) / hits[0].size
        return np.divide(hits + hit, trials + hit + miss, out=np.zeros(hits.shape), where=trials > 0)


def estimate(resampled: Floats, stretch: float | Floats = 1.0, bounds: tuple[float, float] = _UNBOUNDED) -> Estimate:
    """Return the actual value with the percentile interval of its resamples, within `bounds`.

    `stretch` multiplies the interval's reach on both sides, or as a pair, below and above.
    """
    actual, others = float(resampled[0]), resampled[1:][np.isfinite(resampled[1:])]
    if not len(others) or not math.isfinite(actual):
        return Estimate(actual, math.nan, math.nan)
    low, high = np.clip(actual + stretch * (np.quantile(others, [0.025, 0.975]) - actual), *bounds)
    return Estimate(actual, min(float(low), actual), max(float(high), actual))


def mean_estimate(values: Floats, bounds: tuple[float, float] = _UNBOUNDED, *, units: Ints | None = None) -> Estimate:
    """Return the mean of values that count alike, each a unit of its own unless `units` says otherwise."""
    bootstrap = _unweighted(len(values), units)
    return estimate(bootstrap.mean(values), bootstrap.stretch, bounds)


def share_estimate(hits: Array, *, units: Ints | None = None) -> Estimate:
    """Do `mean_estimate` for yes and no. The share is not certainly 0 just because no hit was seen.

    >>> share_estimate(np.zeros(20)).high > 0.05, mean_estimate(np.zeros(20)).high
    (True, 0.0)
    """
    bootstrap = _unweighted(len(hits), units)
    return estimate(bootstrap.share(bootstrap.total(1.0 * hits), bootstrap.total(1.0)), bootstrap.stretch, (0, 1))


def _unweighted(rows: int, units: Ints | None) -> Bootstrap:
    return Bootstrap(np.arange(rows) if units is None else units, np.ones(rows))


def _student_stretch(units: int) -> float:
    """Return how much wider Student's interval is than the bootstrap's, which is too narrow on few units.

    The quantile is Fisher's series in the degrees of freedom, because predicting and judging must not need SciPy.

    >>> [round(_student_stretch(units), 2) for units in (5, 20, 256)]
    [1.58, 1.1, 1.01]
    """
    freedom = max(units - 1, 1)
    quantile = float(np.polyval([1.59, 2.556, 2.823, 2.372, 1.96], 1 / freedom))
    return quantile / 1.96 * math.sqrt(1 + 1 / freedom)
