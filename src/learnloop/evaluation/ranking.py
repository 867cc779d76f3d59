"""Scores of the order in which rows are put: the areas under the ROC and precision-recall curves."""

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.evaluation.bootstrap import Bootstrap


def ranking_scores(scores: Floats, positive: Bools, weights: Floats) -> dict[str, float]:
    """Return `auc` and `average_precision`, which are NaN unless both outcomes occur.

    >>> ranking_scores(np.array([0.1, 0.4, 0.35, 0.8]), np.array([False, False, True, True]), np.ones(4))["auc"]
    0.75
    """
    _, counts = _tally(scores, positive, weights)
    return {name: float(area[0]) for name, area in _areas(counts[None]).items()}


def resampled_ranking_scores(
    scores: Floats, positive: Bools, weights: Floats, among: Bools, bootstrap: Bootstrap, bins: int
) -> dict[str, Floats]:
    """Return the exact scores `among` some rows, then resamples whose spread is measured on `bins` bands of score."""
    rank, counts = _tally(scores[among], positive[among], weights[among])
    if counts.shape[1] > bins:
        # Each outcome has an equal say in the edges, or a rare one would fall into a single band.
        mass = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
        rank = ((mass.cumsum() - mass) / mass.sum() * (bins - 1)).astype(np.int64)[rank]
    bins = int(rank.max()) + 1
    cells = np.zeros(len(scores), dtype=np.int64)
    cells[among] = rank + bins * positive[among]
    banded = _areas(bootstrap.histogram(cells, 2 * bins, among).reshape(-1, 2, bins))
    return {name: banded[name] - banded[name][0] + exact for name, exact in _areas(counts[None]).items()}


def _tally(scores: Floats, positive: Bools, weights: Floats) -> tuple[Ints, Array]:
    """Return each row's rank, and the weight of the negatives and of the positives at each rank."""
    distinct, rank = np.unique(scores, return_inverse=True)
    return rank, np.bincount(rank + len(distinct) * positive, weights, 2 * len(distinct)).reshape(2, -1)


def _areas(counts: Floats) -> dict[str, Floats]:
    negatives, positives = counts[:, 0, ::-1], counts[:, 1, ::-1]
    false_alarms, hits = negatives.cumsum(axis=1), positives.cumsum(axis=1)
    pairs = hits[:, -1] * false_alarms[:, -1]
    defined = np.where(pairs > 0, pairs, np.nan)
    precision = hits / np.maximum(hits + false_alarms, 1e-300)
    return {
        "auc": (negatives * (hits - positives / 2)).sum(axis=1) / defined,
        "average_precision": (positives * precision).sum(axis=1) * false_alarms[:, -1] / defined,
    }
