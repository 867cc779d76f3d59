"""How far to trust a clustering."""

import numpy as np

from learnloop.arrays import Floats, Ints, row_blocks
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import mean_estimate
from learnloop.unsupervised.clustering.agreement import adjusted_rand, best_overlaps
from learnloop.unsupervised.clustering.assigning import NOISE
from learnloop.unsupervised.clustering.methods import Sample, refits

_REFITS = 8
_MOST_ROWS = 2000


def judge(sample: Sample, labels: Ints, method: str, count: int) -> tuple[dict[str, Estimate], Floats]:
    """Return the scores of the sample's labels, and the stability of each of the `count` groups.

    `stability` is the adjusted Rand index between these groups and those that the method finds in part of the rows. A
    group's own is its Jaccard overlap with the best match there: Hennig (2007), Cluster-wise assessment of stability.
    """
    if count < 2:
        return {}, np.full(count, np.nan)
    rng, others = sample.rng(), refits(sample, method, count, _REFITS)
    agreements = [adjusted_rand(labels, again) for again in others]
    overlaps = [best_overlaps(labels, again, count) for again in others]
    scores = {"stability": mean_estimate(np.array(agreements), (-1, 1))}
    grouped = rng.permutation(np.flatnonzero(labels != NOISE))[:_MOST_ROWS]
    if 1 < len(np.unique(labels[grouped])) < len(grouped):
        scores["silhouette"] = mean_estimate(silhouettes(sample.points[grouped], labels[grouped]), (-1, 1))
    return scores, np.mean(overlaps, axis=0)


def silhouettes(points: Floats, labels: Ints) -> Floats:
    """Return how much nearer each point is, on average, to its own group than to the next. Rousseeuw (1987)."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members, lengths = labels[:, None] == np.arange(len(sizes)), (points**2).sum(axis=1)
    totals = np.vstack(
        [
            np.sqrt(np.maximum(lengths[rows, None] + lengths - 2 * points[rows] @ points.T, 0)) @ members
            for rows in row_blocks(len(points), 64)
        ]
    )
    within = totals[members] / np.maximum(sizes[labels] - 1, 1)
    beyond = np.where(members, np.inf, totals / sizes).min(axis=1)
    return (sizes[labels] > 1) * (beyond - within) / np.maximum(np.maximum(within, beyond), 1e-12)
