"""Scores of predictions, each for the actual rows and for every resample of them."""

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.evaluation.bootstrap import Bootstrap

_AUC_BINS = 2048


def class_scores(probabilities: Floats, labels: Ints, bootstrap: Bootstrap) -> dict[str, Floats]:
    """A label beyond the last class is one that training lacked, and counts as an error."""
    rows, classes = probabilities.shape
    given = np.where(labels < classes, probabilities[np.arange(rows), np.minimum(labels, classes - 1)], 0)
    scores = {
        "log_loss": bootstrap.mean(-np.log(np.maximum(given, 1e-15))),
        "accuracy": bootstrap.mean(probabilities.argmax(axis=1) == labels),
    }
    if classes == 2:
        scores["auc"] = _auc(probabilities[:, 1], labels == 1, bootstrap)
    return scores


def number_scores(predicted: Floats, labels: Floats, bootstrap: Bootstrap) -> dict[str, Floats]:
    errors, centred = predicted[:, 0] - labels, labels - labels.mean()
    squared = bootstrap.mean(errors**2)
    return {
        "rmse": np.sqrt(squared),
        "mae": bootstrap.mean(np.abs(errors)),
        "r2": 1 - squared / (bootstrap.mean(centred**2) - bootstrap.mean(centred) ** 2),
    }


def _auc(scores: Floats, positive: Array, bootstrap: Bootstrap) -> Floats:
    distinct, rank = np.unique(scores, return_inverse=True)
    bins = min(len(distinct), _AUC_BINS)
    counts = bootstrap.histogram(rank * bins // len(distinct) + bins * positive, 2 * bins)
    negatives, positives = counts[:, :bins], counts[:, bins:]
    below = negatives.cumsum(axis=1) - negatives / 2
    return (positives * below).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))
