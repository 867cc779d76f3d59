"""Intervals by resampling whole units.

Every score is a function of sums over rows. Units are pooled into a few hundred bundles, whose sums are resampled,
so the cost is one pass over the rows however many resamples there are. Resampled sums of batches add up, so rows
need not be in memory together.
"""

import math
from collections.abc import Mapping
from copy import copy
from typing import Any, Self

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
        self._units, unit = np.unique(units, return_inverse=True)
        self.units, self._bundles = len(self._units), min(len(self._units), _BUNDLES)
        self._bundle_of = rng.permutation(self.units) % self._bundles
        self._rows, self._bundle, self._weights = units, self._bundle_of[unit], weights
        draws = rng.multinomial(self._bundles, np.full(self._bundles, 1 / self._bundles), _RESAMPLES)
        self._counts = np.vstack([np.ones(self._bundles), draws])
        self._half_rows = np.vstack([[0, 0], rng.gamma(0.5, weights.mean(), (_RESAMPLES, 2))])
        self.stretch = _student_stretch(self._bundles)  # To give `estimate`.

    def over(self, units: Ints, weights: Floats) -> Self:
        """Return the same resamples for a batch of the rows that this one's were drawn from."""
        other = copy(self)
        other._rows, other._weights = units, weights
        if units is not self._rows:
            nearest = np.minimum(self._units.searchsorted(units), self.units - 1)
            known = self._units[nearest] == units
            other._bundle = np.where(known, self._bundle_of[nearest], _scrambled(units) % self._bundles)
        return other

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


class Sums(dict[Any, Array]):
    """Sums by name, which grow by a batch at a time."""

    def add(self, batch: Mapping[Any, Array]) -> None:
        for name, sums in batch.items():
            self[name] = self.get(name, 0) + sums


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


def _scrambled(units: Ints) -> Ints:
    """SplitMix64's mixer. Dealing sorted rows out evenly would make the bundles too alike, and the intervals narrow."""
    mixed = units.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
    return (mixed >> 32).astype(np.int64)


def _student_stretch(units: int) -> float:
    """Return how much wider Student's interval is than the bootstrap's, which is too narrow on few units.

    The quantile is Fisher's series in the degrees of freedom, because predicting and judging must not need SciPy.

    >>> [round(_student_stretch(units), 2) for units in (5, 20, 256)]
    [1.58, 1.1, 1.01]
    """
    freedom = max(units - 1, 1)
    quantile = float(np.polyval([1.59, 2.556, 2.823, 2.372, 1.96], 1 / freedom))
    return quantile / 1.96 * math.sqrt(1 + 1 / freedom)
