"""Linear models over hashed features, each weight with a step size of its own.

A weight is a mean and a variance, updated by a diagonal Kalman filter: rare features take long steps and familiar ones
short. Adding to the variance at each update says how fast the truth moves. Nobody knows that, so several models with
different paces run side by side, in one table so that they share each cache line.
"""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.compiled import compiled

# For each model: a new weight's variance, and what an update adds to it.
PACES = np.array([[0.1, 1e-7], [0.7, 1e-5], [1.0, 1e-3], [4.0, 1e-1]], dtype=np.float32)
MODELS = len(PACES)

SLOT = 2 * MODELS  # The models' means, then their variances. One of 0 marks a weight that was never updated.


def new_weights(bits: int) -> Floats:
    return np.zeros(SLOT << bits, dtype=np.float32)


@compiled
def _slot(weights: Floats, hashed: int, output: int) -> int:
    # The last mask shows the compiler that no index is negative.
    return (hashed + output) * SLOT & (len(weights) - 1) & 0x7FFFFFFF


@compiled
def score(
    weights: Floats, paces: Floats, hashes: Ints, sizes: Floats, count: int, output: int, scores: Floats, doubts: Floats
) -> None:
    """Fill in each model's score for one output, and the variance of that score."""
    for model in range(MODELS):
        total = doubt = np.float32(0)
        first = paces[model, 0]
        for feature in range(count):
            at, size = _slot(weights, hashes[feature], output) + model, sizes[feature]
            total += weights[at] * size
            doubt += (weights[at + MODELS] or first) * size * size
        scores[model, output], doubts[model, output] = total, doubt


@compiled
def update(
    weights: Floats,
    paces: Floats,
    hashes: Ints,
    sizes: Floats,
    count: int,
    output: int,
    model: int,
    step: tuple[float, float, float, float],
) -> None:
    """Take a Newton step on a loss whose slope is `-error / noise` and whose curvature is `curvature / noise`."""
    error, curvature, noise, doubt = step
    gain, first, wander = 1 / (noise + curvature * doubt), paces[model, 0], np.float32(paces[model, 1] * noise)
    pull, shrink = np.float32(gain * error), np.float32(gain * curvature)
    for feature in range(count):
        at = _slot(weights, hashes[feature], output) + model
        variance = weights[at + MODELS] or first
        reach = variance * sizes[feature]
        weights[at] += reach * pull
        weights[at + MODELS] = min(max(variance - reach * reach * shrink, np.float32(1e-12)) + wander, first)
