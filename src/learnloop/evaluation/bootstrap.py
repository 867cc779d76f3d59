"""Intervals by resampling whole units.

Every score is a function of sums over rows. Units are pooled into a few hundred bundles, whose sums are resampled,
so the cost is one pass over the rows however many resamples there are.
"""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.estimate import Estimate

_BUNDLES = 256
_RESAMPLES = 400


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

    def total(self, values: Floats | float) -> Floats:
        return self._counts @ np.bincount(self._bundle, self._weights * values, self._bundles)

    def mean(self, values: Floats) -> Floats:
        return self.total(values) / self.total(1.0)

    def histogram(self, bins: Ints, size: int) -> Floats:
        """Return the weight in each bin, as a row per resample."""
        by_bundle = np.bincount(self._bundle * size + bins, self._weights, self._bundles * size)
        return self._counts @ by_bundle.reshape(self._bundles, size)


def estimate(resampled: Floats) -> Estimate:
    """Return the actual value with the percentile interval of its resamples."""
    actual, others = float(resampled[0]), resampled[1:][np.isfinite(resampled[1:])]
    low, high = np.quantile(others, [0.025, 0.975]) if len(others) else (np.nan, np.nan)
    return Estimate(actual, min(float(low), actual), max(float(high), actual))
