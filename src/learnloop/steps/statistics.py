"""Weighted summaries of numbers. A row of weight 2 counts as that row twice."""

import numpy as np

from learnloop.arrays import Floats, Ints


def median(values: Floats, weights: Floats) -> float:
    """Return the middle value, or the mean of the two middle ones.

    >>> median(np.array([1.0, 2, 4, 9]), np.ones(4))
    3.0
    """
    lower, upper = (np.quantile(side, 0.5, weights=weights, method="inverted_cdf") for side in (values, -values))
    return float(lower - upper) / 2


def moments(numbers: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation over its known cells. A deviation of 0 is given as 1."""
    total = np.maximum(weights @ ~np.isnan(numbers), 1e-300)
    means = weights @ np.nan_to_num(numbers) / total
    deviations = np.sqrt(weights @ np.nan_to_num(numbers - means) ** 2 / total)
    return means, np.where(deviations > 1e-12 * np.abs(means), deviations, 1)


def equal_frequency_edges(values: Floats, weights: Floats, bins: int) -> Floats:
    """Return edges between bins of about equal weight. Equal values share a bin, so there may be fewer bins.

    >>> equal_frequency_edges(np.array([0.0, 0, 0, 0, 0, 2, 4, 6]), np.ones(8), 4).tolist()
    [1.0, 3.0]
    """
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return distinct[:0]
    reached = np.bincount(place, weights).cumsum() / weights.sum()
    last = np.unique(np.minimum(reached.searchsorted(np.arange(1, bins) / bins - 1e-9), len(distinct) - 2))
    return distinct[last] / 2 + distinct[last + 1] / 2


def slices(numbers: Floats, weights: Floats, bins: int = 10) -> Ints:
    """Number equal-frequency bins, or each value if there are few. Missing numbers get a bin of their own."""
    known = ~np.isnan(numbers)
    values, place = np.unique(numbers[known], return_inverse=True)
    if len(values) > bins:
        totals = np.bincount(place, weights[known]).astype(np.float64)
        place = equal_frequency_edges(values, totals, bins).searchsorted(values)[place]
    codes = np.zeros(len(numbers), np.int64)
    codes[known] = place + 1
    return renumbered(codes)


def renumbered(codes: Ints) -> Ints:
    """Number the codes that occur from 0, in their order.

    >>> renumbered(np.array([7, 2, 7])).tolist()
    [1, 0, 1]
    """
    return (np.bincount(codes).astype(bool).cumsum() - 1)[codes]
