"""From a graph's raw scores to what the user asked for."""

from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import answer
from learnloop.frozen import frozen
from learnloop.models.objectives import LogLoss
from learnloop.supervised.calibration import Calibration
from learnloop.uncertainty.belief import Belief
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import Errors


@frozen
class ClassOutput:
    classes: tuple[Any, ...]
    calibration: Calibration | None = None
    thresholds: tuple[float, ...] | None = None  # Where the metric calls for other than the likeliest class.

    @property
    def width(self) -> int:
        """The number of score columns."""
        return LogLoss(len(self.classes)).width

    def expected(self, scores: Floats) -> Floats:
        probabilities = LogLoss(len(self.classes)).probabilities(scores.astype(np.float64))
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def belief(self, scores: Floats) -> Belief:
        return self.expected(scores)

    def held_out_belief(self, held_out: HeldOut) -> tuple[Ints, Belief]:
        return np.arange(len(held_out.labels)), held_out.expected

    def columns(self, expected: Belief) -> dict[str, Array]:
        """Return `predict`'s columns, with the prediction as the index of a class."""
        assert not isinstance(expected, Distribution)
        probabilities = {f"p_{label}": column for label, column in zip(self.classes, expected.T, strict=True)}
        return {"prediction": answer(expected, self.thresholds), **probabilities}


@frozen
class NumberOutput:
    """Scores are the prediction in standard units and, once `errors` is fitted, the logarithm of its scale."""

    width: ClassVar[int] = 2

    centre: float
    spread: float
    errors: Errors | None = None
    held_out_rows: Ints | None = None  # Where in `HeldOut` those errors came from.
    held_out_scales: Floats | None = None

    def expected(self, scores: Floats) -> Floats:
        return self.centre + self.spread * scores[:, :1].astype(np.float64)

    def belief(self, scores: Floats) -> Belief:
        assert self.errors is not None
        predicted, log_scales = scores.T.astype(np.float64)
        return Distribution(self.centre + self.spread * predicted, self.spread * np.exp(log_scales), self.errors)

    def held_out_belief(self, held_out: HeldOut) -> tuple[Ints, Belief]:
        rows, scales, errors = self.held_out_rows, self.held_out_scales, self.errors
        assert rows is not None and scales is not None and errors is not None  # noqa: PT018
        return rows, Distribution(held_out.expected[rows, 0], scales, errors)

    def columns(self, belief: Belief) -> dict[str, Array]:
        """Return `predict`'s columns, or given only the expected numbers, the first of them."""
        if not isinstance(belief, Distribution):
            return {"prediction": belief[:, 0]}
        lower, upper = belief.interval()
        return {"prediction": belief.predicted, "lower": lower, "upper": upper}
