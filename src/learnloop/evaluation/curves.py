"""Views of held-out predictions: where they are right, where wrong, and whether their sizes can be believed."""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import answer
from learnloop.frozen import frozen


@frozen
class LearningCurve:
    """The mean training objective of one small model, as it is given more of the rows."""

    model: str
    rows: tuple[int, ...]
    training: tuple[float, ...]
    held_out: tuple[float, ...]
    noise: float  # The standard error of the last step in `held_out`.


@dataclass(frozen=True)
class Sweep:
    """What follows from flagging every row at or above each distinct score, from the highest."""

    false_positive_rate: Floats
    recall: Floats
    precision: Floats


@dataclass(frozen=True)
class Reliability:
    """For bins of rows with like predictions: the mean prediction, and the mean outcome with its 95% interval."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def sweep(scores: Floats, positive: Bools, weights: Floats) -> Sweep:
    """Both positive and negative rows must have weight.

    >>> sweep(np.array([0.9, 0.6, 0.6, 0.1]), np.array([True, True, False, False]), np.ones(4)).recall.tolist()
    [0.5, 1.0, 1.0]
    """
    _, rank = np.unique(-scores[weights > 0], return_inverse=True)
    hits, alarms = (np.bincount(rank, (weights * side)[weights > 0]).cumsum() for side in (positive, ~positive))
    return Sweep(alarms / alarms[-1], hits / hits[-1], hits / (hits + alarms))


def reliability(probabilities: Floats, happened: Bools, weights: Floats) -> Reliability:
    """Bin the rows into up to ten of equal size. The intervals are Wilson's, which take rows to be independent."""
    bins = min(max(len(probabilities) // 25, 2), 10)
    edges = np.quantile(probabilities, np.arange(1, bins) / bins)
    _, index = np.unique(np.searchsorted(edges, probabilities[weights > 0]), return_inverse=True)
    total, predicted, hits, squares = (
        np.bincount(index, (weights * values)[weights > 0]) for values in (1, probabilities, happened, weights)
    )
    return Reliability(predicted / total, hits / total, *wilson(hits / total, total**2 / squares))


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
