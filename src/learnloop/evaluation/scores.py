"""Scores of predictions, each for the actual rows and for every resample of them."""

from collections.abc import Callable

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.evaluation.bootstrap import Bootstrap
from learnloop.evaluation.ranking import resampled_ranking_scores

MOST_RANKED_CLASSES = 50  # Each class costs a sort of all the rows.
_CALIBRATION_BINS = 10


def given_to_truth(probabilities: Floats, labels: Ints) -> Floats:
    """A label beyond the last class is one that training lacked, and was given no chance."""
    rows, classes = probabilities.shape
    return np.where(labels < classes, probabilities[np.arange(rows), np.minimum(labels, classes - 1)], 0)


def surprise(chances: Floats) -> Floats:
    return -np.log(np.maximum(chances, 1e-15))


def probability_scores(probabilities: Floats, labels: Ints, bootstrap: Bootstrap) -> dict[str, Floats]:
    (rows, classes), given = probabilities.shape, given_to_truth(probabilities, labels)
    squared = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * given + 1
    stated = np.ones(rows, dtype=np.int64) if classes == 2 else probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(rows), stated]
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    excess = bootstrap.histogram(bins, _CALIBRATION_BINS, confidence - (stated == labels))
    return {
        "log_loss": bootstrap.mean(surprise(given)),
        "brier": bootstrap.mean(squared / 2 if classes == 2 else squared),
        "calibration_error": np.abs(excess).sum(axis=1) / bootstrap.total(1.0),
    }


def order_scores(
    probabilities: Floats,
    labels: Ints,
    weights: Floats,
    positive: int | None,
    bootstrap: Bootstrap,
    periods: Ints | None,
) -> dict[str, Floats]:
    """Score the `positive` class against the rest, or with none, each class that occurs, and take the mean.

    With `periods`, each is scored by itself.
    """
    classes = probabilities.shape[1]
    if classes > MOST_RANKED_CLASSES:
        return {}
    judged = [positive] if positive is not None else np.unique(np.minimum(labels, classes - 1)).tolist()
    bins = max(32, 256 // len(judged))
    parts = [np.ones(len(labels), dtype=bool)] if periods is None else [periods == one for one in np.unique(periods)]
    each = [
        resampled_ranking_scores(probabilities[:, k], labels == k, weights, among, bootstrap, bins)
        for k in judged
        for among in parts
    ]
    return {name: _mean_of_known(np.column_stack([scores[name] for scores in each])) for name in each[0]}


def answer_scores(
    answers: Ints, labels: Ints, classes: int, positive: int | None, bootstrap: Bootstrap
) -> dict[str, Floats]:
    """Rates are those of the `positive` class, or with none, the mean over the classes that occur."""
    right, size = answers == labels, classes + 1
    hits, actual = bootstrap.histogram(labels, size, right), bootstrap.histogram(labels, size)
    answered, total = bootstrap.histogram(answers, size), actual.sum(axis=1, keepdims=True)
    judged = [positive] if positive is not None else np.flatnonzero(actual[0]).tolist()

    def rate(part: Floats, whole: Floats, needs: Floats, among: list[int] = judged) -> Floats:
        return _mean_of_known(np.where(needs[:, among] > 0, bootstrap.share(part[:, among], whole[:, among]), np.nan))

    accuracy = bootstrap.share(hits.sum(axis=1), total[:, 0])
    false_positive_rate = rate(answered - hits, total - actual, total - actual)
    return {
        "accuracy": accuracy,
        "error_rate": 1 - accuracy,
        "balanced_accuracy": rate(hits, actual, actual, np.flatnonzero(actual[0]).tolist()),
        "precision": rate(hits, answered, actual + answered),
        "recall": rate(hits, actual, actual),
        "f1": rate(hits, (actual + answered) / 2, actual + answered),
        "specificity": 1 - false_positive_rate,
        "false_positive_rate": false_positive_rate,
    }


def number_scores(predicted: Floats, labels: Floats, mean: Callable[[Floats], Floats]) -> dict[str, Floats]:
    """`mean` is as `Bootstrap.mean`."""
    errors, centred = predicted[:, 0] - labels, labels - labels[0]
    squared, variance = mean(errors**2), mean(centred**2) - mean(centred) ** 2
    return {
        "rmse": np.sqrt(squared),
        "mae": mean(np.abs(errors)),
        "r2": 1 - squared / np.where(variance > 1e-12 * np.mean(centred**2), variance, np.nan),
    }


def confusion_matrix(answers: Ints, labels: Ints, weights: Floats, classes: int) -> Array:
    """Return a row per true class and a column per answer. Classes that training lacked share a further row."""
    rows = max(classes, int(labels.max()) + 1)
    return np.bincount(labels * classes + answers, weights, rows * classes).reshape(rows, classes)


def _mean_of_known(by_class: Floats) -> Floats:
    known = np.isfinite(by_class).sum(axis=1)
    return np.nansum(by_class, axis=1) / np.where(known > 0, known, np.nan)
