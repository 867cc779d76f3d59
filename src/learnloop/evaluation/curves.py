"""Views of held-out predictions: where they are right, where wrong, and whether their sizes can be believed."""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import answer
from learnloop.evaluation.ranking import alarms_and_hits
from learnloop.frozen import frozen


@frozen
class LearningCurve:
    """The mean training objective of one small model, as it is given more of the rows."""

    model: str
    rows: tuple[int, ...]
    training: tuple[float, ...]
    held_out: tuple[float, ...]
    noise: float  # The standard error of the last step in `held_out`.


@frozen
class Curves:
    """The points of an evaluation's curves, a row for each."""

    sweeps: dict[int, Floats]  # By class, as from `sweep`.
    calibration: Floats  # As from `reliability`.


def sweep(edges: Floats, counts: Floats) -> Floats:
    """Return the threshold, false positive rate, recall and precision of flagging from each filled bin upwards.

    Both outcomes must have weight.

    >>> sweep(np.array([0.1, 0.6, 0.9]), np.array([[1, 1, 0], [0, 1, 1]]))[:, 2].tolist()
    [0.5, 1.0, 1.0]
    """
    filled = counts.any(axis=0)
    alarms, hits = alarms_and_hits(counts[:, filled])
    return np.column_stack([edges[filled][::-1], alarms / alarms[-1], hits / hits[-1], hits / (hits + alarms)])


def thinned(points: Floats, most: int) -> Floats:
    """Return at most so many of a sweep's points."""
    if len(points) <= most:
        return points
    along = points[:, 1] + points[:, 2]  # Even steps in this keep a steep start from being cut.
    return points[np.unique(along.searchsorted(np.linspace(0, along[-1], most)))]


def stated_chances(probabilities: Floats, labels: Ints, positive: int | None) -> tuple[Floats, Bools]:
    """Return the probability of the `positive` class, or with none of the likeliest, and whether it came true."""
    stated = probabilities.argmax(axis=1) if positive is None else np.full(len(labels), positive)
    return probabilities[np.arange(len(labels)), stated], labels == stated


def reliability_edges(chances: Floats) -> Floats:
    """Cut the rows into up to ten bins of equal size."""
    bins = min(max(len(chances) // 25, 2), 10)
    return np.quantile(chances, np.arange(1, bins) / bins)


def reliability_sums(edges: Floats, chances: Floats, happened: Bools, weights: Floats) -> Floats:
    bins = edges.searchsorted(chances)
    return np.array([np.bincount(bins, weights * own, len(edges) + 1) for own in (1, chances, happened, weights)])


def reliability(sums: Floats) -> Floats:
    """Return each bin's mean prediction, its mean outcome with Wilson's 95% interval, and its share of the rows."""
    total, predicted, hits, squares = sums[:, sums[0] > 0]
    low, high = wilson(hits / total, total**2 / squares)
    return np.column_stack([predicted / total, hits / total, low, high, total / total.sum()])


def wilson(share: Floats, rows: Floats | Ints) -> tuple[Floats, Floats]:
    """Return the 95% interval of a share of so many independent rows. Wilson (1927)."""
    pull = 1.96**2 / rows
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def errors(expected: Floats, labels: Floats, thresholds: tuple[float, ...] | None = None) -> Floats:
    """Return for each row whether its class is wrong, or how far off its number is."""
    if expected.shape[1] == 1:
        return np.abs(expected[:, 0] - labels)
    return (answer(expected, thresholds) != labels).astype(np.float64)


def most_doubted(held_out: HeldOut, most: int = 10) -> Ints:
    """Return the indices of the entries whose labels the model finds hardest to believe, the hardest first.

    A class is doubted only if another is likelier, and a number only if it is off by over three times the mean error.
    """
    doubt = errors(held_out.expected, held_out.labels)
    if (classes := held_out.expected.shape[1]) == 1:
        doubted = np.flatnonzero(doubt > 3 * doubt.mean())
        return doubted[np.argsort(-doubt[doubted], kind="stable")[:most]]
    doubted = np.flatnonzero((doubt > 0) & (held_out.labels < classes))
    return doubted[np.argsort(held_out.expected[doubted, held_out.labels[doubted]], kind="stable")[:most]]
