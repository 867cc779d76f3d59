"""The losses that training minimises, as functions of raw scores.

Scores have a row per example. They have one column for a number or for two classes (the log-odds of the second),
and otherwise a column of logits per class.
"""

from typing import Protocol

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.frozen import frozen
from learnloop.logits import LARGEST_LOGIT, sigmoid

# Beyond this, exp gives values so small that float32 arithmetic on them is slow on some processors.
LEAST_PROBABILITY = 1e-15


class Objective(Protocol):
    @property
    def width(self) -> int:
        """The number of score columns."""

    def prior(self, labels: Array, weights: Floats) -> Floats:
        """Return the best constant scores."""

    def loss(self, scores: Floats, labels: Array) -> Floats:
        """Return each row's loss."""

    def gradient(self, scores: Floats, labels: Array) -> Floats:
        """Return the derivative of each row's loss by its scores."""


@frozen
class LogLoss:
    classes: int

    @property
    def width(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def prior(self, labels: Array, weights: Floats) -> Floats:
        # Half a row for each class keeps one that a fold lacks from being impossible.
        counts = np.bincount(labels, weights, self.classes) + 0.5 * weights.mean()
        return self.scores(counts[None] / counts.sum())[0]

    def loss(self, scores: Floats, labels: Array) -> Floats:
        if self.classes == 2:
            against = scores[:, 0] * (1 - 2 * labels).astype(scores.dtype)
            return np.log1p(np.exp(np.minimum(against, LARGEST_LOGIT)))
        return -np.log(self.probabilities(scores)[np.arange(len(labels)), labels])

    def gradient(self, scores: Floats, labels: Array) -> Floats:
        if self.classes == 2:
            return sigmoid(scores) - labels[:, None].astype(scores.dtype)
        gradient = self.probabilities(scores)
        gradient[np.arange(len(labels)), labels] -= 1
        return gradient

    def probabilities(self, scores: Floats) -> Floats:
        """Return a column for every class.

        >>> LogLoss(2).probabilities(np.log([[3.0]])).round(2)
        array([[0.25, 0.75]])
        """
        if self.classes == 2:
            return sigmoid(scores * np.array([-1, 1], dtype=scores.dtype))
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -LARGEST_LOGIT))
        return odds / odds.sum(axis=1, keepdims=True)

    def scores(self, probabilities: Floats) -> Floats:
        """Undo `probabilities`."""
        logs = np.log(np.maximum(probabilities, LEAST_PROBABILITY))
        return logs[:, 1:] - logs[:, :1] if self.classes == 2 else logs


@frozen
class SquaredLoss:
    """Half the squared error, whose best constant is the mean."""

    @property
    def width(self) -> int:
        return 1

    def prior(self, labels: Array, weights: Floats) -> Floats:
        return np.array([np.average(labels, weights=weights)])

    def loss(self, scores: Floats, labels: Array) -> Floats:
        return 0.5 * (scores[:, 0] - labels) ** 2

    def gradient(self, scores: Floats, labels: Array) -> Floats:
        return scores - labels[:, None].astype(scores.dtype)


@frozen
class AbsoluteLoss:
    """The absolute error, whose best constant is the median. Its corner is rounded so that gradients can find it."""

    rounding: float = 0.01

    @property
    def width(self) -> int:
        return 1

    def prior(self, labels: Array, weights: Floats) -> Floats:
        return np.quantile(labels, [0.5], weights=weights, method="inverted_cdf")

    def loss(self, scores: Floats, labels: Array) -> Floats:
        return np.hypot(scores[:, 0] - labels, self.rounding)

    def gradient(self, scores: Floats, labels: Array) -> Floats:
        errors = scores - labels[:, None].astype(scores.dtype)
        return errors / np.hypot(errors, self.rounding)
