"""From a graph's raw scores to what the user asked for."""

import math
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.evaluation.metrics import answer
from learnloop.frozen import frozen
from learnloop.models.objectives import LogLoss
from learnloop.supervised.calibration import Calibration

COVERAGE = 0.9


@frozen
class ClassOutput:
    classes: tuple[Any, ...]
    calibration: Calibration | None = None
    thresholds: tuple[float, ...] | None = None  # Where the metric calls for other than the likeliest class.

    def expected(self, scores: Floats) -> Floats:
        probabilities = LogLoss(len(self.classes)).probabilities(scores.astype(np.float64))
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def columns(self, expected: Floats) -> dict[str, Array]:
        """Return `predict`'s columns, with the prediction as the index of a class."""
        probabilities = {f"p_{label}": column for label, column in zip(self.classes, expected.T, strict=True)}
        return {"prediction": answer(expected, self.thresholds), **probabilities}


@frozen
class NumberOutput:
    centre: float
    spread: float
    below: float = 0.0
    above: float = 0.0

    def expected(self, scores: Floats) -> Floats:
        return self.centre + self.spread * scores.astype(np.float64)

    def columns(self, expected: Floats) -> dict[str, Array]:
        predicted = expected[:, 0]
        return {"prediction": predicted, "lower": predicted - self.below, "upper": predicted + self.above}


def conformal_margins(errors: Floats) -> tuple[float, float]:
    """Return how far below and above a prediction the truth may lie, from held-out truths less their predictions."""
    ordered = np.sort(errors)
    rank = min(math.ceil((len(errors) + 1) * (1 + COVERAGE) / 2), len(errors))
    return max(-float(ordered[-rank]), 0), max(float(ordered[rank - 1]), 0)
