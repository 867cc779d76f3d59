"""Correcting probabilities that held-out rows show to be off."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.logits import softmax

_MOST_SCORES = 100_000


@frozen
class Calibration:
    """A scale and a shift for each class's log-probability: for two classes, beta calibration."""

    scale: Floats
    shift: Floats

    def apply(self, probabilities: Floats) -> Floats:
        return softmax(np.log(probabilities) * self.scale + self.shift)


def fit_calibration(probabilities: Floats, labels: Ints, weights: Floats) -> Calibration | None:
    """Return a calibration if it gains more likelihood than its parameters would by chance (twice Akaike's charge)."""
    from scipy.optimize import minimize

    rows = slice(None, None, 1 + probabilities.size // _MOST_SCORES)
    probabilities, labels, weights = probabilities[rows], labels[rows], weights[rows]
    classes, logs, truth = probabilities.shape[1], np.log(probabilities), (np.arange(len(labels)), labels)
    unchanged = np.repeat([1.0, 0.0], classes)

    def loss(point: Floats) -> tuple[float, Floats]:
        slopes = Calibration(*point.reshape(2, classes)).apply(probabilities)
        value = -weights @ np.log(slopes[truth] + 1e-300)
        slopes[truth] -= 1
        moved = point - unchanged
        gradient = np.concatenate([weights @ (slopes * logs), weights @ slopes]) + 4 * moved
        return (value + 2 * moved @ moved) / len(labels), gradient / len(labels)

    before, charge = loss(unchanged)[0], 2 * (2 * classes - 1) / len(labels)
    if charge > 0.1 * before:  # No real fault is large enough to pay for so many parameters.
        return None
    bounds = [(0.1, 10)] * classes + [(None, None)] * classes
    best = minimize(loss, unchanged, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6, "maxiter": 20})
    return Calibration(*best.x.reshape(2, classes)) if before - best.fun > charge else None
