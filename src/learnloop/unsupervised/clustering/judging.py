"""How far to trust a clustering."""

import numpy as np
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from learnloop.arrays import Floats, Ints
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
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
    rng, others = np.random.default_rng(sample.seed), refits(sample, method, count, _REFITS)
    agreements = [adjusted_rand_score(labels, again) for again in others]
    overlaps = [best_overlaps(labels, again, count) for again in others]
    scores = {"stability": _mean(np.array(agreements))}
    grouped = rng.permutation(np.flatnonzero(labels != NOISE))[:_MOST_ROWS]
    if 1 < len(np.unique(labels[grouped])) < len(grouped):
        scores["silhouette"] = _mean(silhouette_samples(sample.points[grouped], labels[grouped]))
    return scores, np.mean(overlaps, axis=0)


def best_overlaps(labels: Ints, others: Ints, count: int) -> Floats:
    """Return each group's greatest Jaccard index with one of the other groups.

    >>> best_overlaps(np.array([0, 0, 1, 1]), np.array([1, 1, 1, 0]), 2).round(2).tolist()
    [0.67, 0.5]
    """
    shared = np.zeros((count + 1, max(others.max(), 0) + 2))  # Noise is last.
    np.add.at(shared, (labels, others), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(either, 1))[:-1, :-1].max(axis=1)


def _mean(values: Floats) -> Estimate:
    bootstrap = Bootstrap(np.arange(len(values)), np.ones(len(values)))
    return estimate(bootstrap.mean(values), bootstrap.stretch, (-1, 1))
