"""How far two labellings of the same rows agree."""

import numpy as np

from learnloop.arrays import Floats, Ints


def adjusted_rand(labels: Ints, others: Ints) -> float:
    """Return 1 for the same groups, and about 0 for unrelated ones. Hubert and Arabie (1985), Comparing Partitions.

    >>> adjusted_rand(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 0]))
    1.0
    """
    shared = _shared_rows(labels, others, labels.max() + 1)
    both, ours, theirs, every = (
        (own * (own - 1)).sum() for own in (shared, shared.sum(1), shared.sum(0), shared.sum())
    )
    chance, most = ours * theirs / max(every, 1), (ours + theirs) / 2
    return 1.0 if both == most else float((both - chance) / (most - chance))


def best_overlaps(labels: Ints, others: Ints, count: int) -> Floats:
    """Return each group's greatest Jaccard index with one of the other groups.

    >>> best_overlaps(np.array([0, 0, 1, 1]), np.array([1, 1, 1, 0]), 2).round(2).tolist()
    [0.67, 0.5]
    """
    shared = _shared_rows(labels, others, count)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(either, 1))[:-1, :-1].max(axis=1)


def _shared_rows(labels: Ints, others: Ints, count: int) -> Floats:
    """Count the rows with each pair of labels. Those in no group are last."""
    shared = np.zeros((count + 1, max(others.max(), 0) + 2))
    np.add.at(shared, (labels, others), 1)
    return shared
