"""Linear models over hashed features, each weight with a step size of its own.

A weight is a mean and a variance, updated by a diagonal Kalman filter: rare features take long steps and familiar ones
short. Adding to the variance at each update says how fast the truth moves. Nobody knows that, so several models with
different paces run side by side, in one table so that they share each cache line.
"""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.compiled import compiled

# For each model: a new weight's variance, and what an update adds to it.
PACES = np.array([[0.1, 1e-7], [0.7, 1e-5], [1.0, 1e-3], [4.0, 1e-1]])
MODELS = len(PACES)

_MEAN, _VARIANCE = 0, 1


def new_weights(bits: int) -> Floats:
    """A variance of 0 marks a weight that was never updated."""
    return np.zeros((1 << bits, 2, MODELS), dtype=np.float32)


@compiled
def score(
    weights: Floats, paces: Floats, hashes: Ints, sizes: Floats, count: int, output: int, scores: Floats, doubts: Floats
) -> None:
    """Fill in each model's score for one output, and the variance of that score."""
    mask = len(weights) - 1
    for model in range(MODELS):
        total = doubt = 0.0
        for feature in range(count):
            slot, size = (hashes[feature] + output) & mask, sizes[feature]
            variance = weights[slot, _VARIANCE, model]
            total += weights[slot, _MEAN, model] * size
            doubt += (variance if variance else paces[model, 0]) * size * size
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
    error: float,
    curvature: float,
    noise: float,
    doubt: float,
) -> None:
    """Take a Newton step on a loss whose slope is `-error / noise` and whose curvature is `curvature / noise`."""
    mask, first, wander = len(weights) - 1, paces[model, 0], paces[model, 1] * noise
    gain = 1 / (noise + curvature * doubt)
    for feature in range(count):
        slot = (hashes[feature] + output) & mask
        variance = weights[slot, _VARIANCE, model] if weights[slot, _VARIANCE, model] else first
        reach = variance * sizes[feature]
        weights[slot, _MEAN, model] += reach * gain * error
        weights[slot, _VARIANCE, model] = min(max(variance - reach * reach * gain * curvature, 1e-12) + wander, first)
