"""A model's held-out errors, each in units of its row's scale, and the conformal intervals that they give.

Errors are kept apart by the size of the prediction, so that their shape may differ between small and large ones.
"""

from functools import cached_property
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen

COVERAGE = 0.9

_FEWEST_BAND_ROWS = 1000
_MOST_BANDS = 8
# Intervals are narrowest on average when a row's odds of a miss follow its width (Lei and Wasserman, 2014). Followed
# all the way, that abandons the hardest rows, so the odds stay within these multiples of a typical row's.
_LENIENCY = np.geomspace(0.5, 1.6, 12)


@frozen
class Errors:
    ordered: Floats  # A row of evenly likely errors for each band of predictions.
    edges: Floats  # Between the bands.
    lean: Floats  # The share of each band's misses that fall below the interval.
    width: Floats  # Of each band's intervals at a scale of 1, as a multiple of the mean interval's.
    conformity: Floats  # In order, the typical odds of a miss at which each held-out row leaves its interval.
    floor: float = -np.inf  # No outcome lies below this.
    whole: bool = False  # Whether outcomes are whole numbers.

    @classmethod
    def fit(cls, predicted: Floats, scales: Floats, labels: Floats, weights: Floats) -> "Errors":
        """Neither a row's prediction nor its scale may have been learned from that row's label."""
        scores, edges = (labels - predicted) / scales, _band_edges(predicted, weights)
        bands = edges.searchsorted(predicted)
        members = [bands == band for band in range(len(edges) + 1)]
        size = min(_effective_rows(weights[rows]) for rows in members)
        ordered = np.array([_evened(scores[rows], weights[rows], size) for rows in members])
        lean, width = _shortest(ordered)
        width /= np.average(scales * width[bands], weights=weights) or 1
        below = np.empty(len(scores))
        for rows in members:
            below[rows] = _chances_below(scores[rows], weights[rows])
        miss = np.minimum(below / lean[bands], (1 - below) / (1 - lean[bands]))
        conformity = miss / np.maximum(1 - miss, 1e-9) / _LENIENCY[_leniency_steps(scales * width[bands])]
        return cls(
            ordered.astype(np.float32),
            edges,
            lean,
            width,
            _evened(conformity, weights, _effective_rows(weights)).astype(np.float32),
            floor=0.0 if labels.min() >= 0 else -np.inf,
            whole=bool((labels == labels.round()).all()),
        )

    def at(self, bands: Ints, levels: Floats) -> Floats:
        """Return the error that a new one falls below with each probability."""
        return _quantiles(self.ordered, bands, levels)

    def bounds(self, bands: Ints, scales: Floats, coverage: float) -> Floats:
        """Return each row's lower error, then each row's upper error, in units of its scale."""
        if coverage not in self._tables:
            odds = _quantiles(self.conformity[None], 0, np.array(1 - coverage)) * _LENIENCY
            miss, lean, every = odds / (1 + odds), self.lean[:, None], np.arange(len(self.lean))[:, None]
            self._tables[coverage] = self.at(every, np.array([miss * lean, 1 - miss * (1 - lean)]))
        return self._tables[coverage][:, bands, _leniency_steps(scales * self.width[bands])]

    @cached_property
    def _tables(self) -> dict[float, Floats]:
        return {}  # Working one out costs more than the rest of a single row's interval.


def conformal_quantiles(scores: Floats, weights: Floats, levels: Any) -> Floats:
    """Return the values that a new score falls below with these probabilities: n scores part n + 1 equal chances.

    >>> conformal_quantiles(np.array([30.0, 10.0, 20.0]), np.ones(3), [0.25, 0.625])
    array([10., 25.])
    """
    return np.interp(levels, np.sort(_chances_below(scores, weights)), np.sort(scores))


def _chances_below(scores: Floats, weights: Floats) -> Floats:
    order, newcomer = np.argsort(scores), weights @ weights / weights.sum()
    chances = np.empty(len(scores))
    chances[order] = (weights[order].cumsum() + (newcomer - weights[order]) / 2) / (weights.sum() + newcomer)
    return chances


def _evened(scores: Floats, weights: Floats, size: int) -> Floats:
    """Return `size` scores in order that stand for the weighted ones. With equal weights, they are the same."""
    return conformal_quantiles(scores, weights, np.arange(1, size + 1) / (size + 1))


def _quantiles(ordered: Floats, bands: Ints | int, levels: Floats) -> Floats:
    size = ordered.shape[1]
    rank = np.clip(levels * (size + 1) - 1, 0, size - 1)
    below = rank.astype(np.int64)
    low, high = ordered[bands, below], ordered[bands, np.minimum(below + 1, size - 1)]
    return low + (high - low) * (rank - below)


def _shortest(ordered: Floats) -> tuple[Floats, Floats]:
    """Return the lean that gives each band its shortest interval, and that interval's width."""
    leans, bands, miss = np.linspace(0.1, 0.9, 9), np.arange(len(ordered)), 1 - COVERAGE
    low, high = _quantiles(ordered, bands[:, None], np.array([miss * leans, 1 - miss * (1 - leans)])[:, None])
    # Few errors find a short interval by luck, so leaning must gain more than luck would.
    best = ((high - low) * (1 + 4 * np.abs(leans - 0.5) / np.sqrt(ordered.shape[1]))).argmin(axis=1)
    return leans[best], (high - low)[bands, best]


def _leniency_steps(widths: Floats) -> Ints:
    return _LENIENCY[1:].searchsorted(widths)


def _effective_rows(weights: Floats) -> int:
    return round(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0


def _band_edges(predicted: Floats, weights: Floats) -> Floats:
    """Cut the predictions into as many equal bands as leave each enough rows. Ties and weights can mean fewer."""
    ordered = np.sort(predicted)
    for count in range(min(len(predicted) // _FEWEST_BAND_ROWS, _MOST_BANDS), 1, -1):
        # Halfway to the next value, so that rounding cannot move a prediction that many rows share across an edge.
        last = ordered[np.arange(1, count) * len(ordered) // count]
        edges = (last + ordered.take(ordered.searchsorted(last, side="right"), mode="clip")) / 2
        bands = edges.searchsorted(predicted)
        if min(_effective_rows(weights[bands == band]) for band in range(count)) >= 0.9 * _FEWEST_BAND_ROWS:
            return edges
    return np.empty(0)
