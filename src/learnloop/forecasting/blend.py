"""Weights for the methods, as the backtests stood at each origin."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from learnloop.arrays import Floats, Ints, row_blocks
from learnloop.forecasting.design import METHODS
from learnloop.logits import softmax

_PRESUMED = np.array([0.05, 0.45, 0.15, 0.35])  # The weights before any backtest.
_LEEWAY = 0.2  # How far from those a weight is presumed to stray.
_LARGEST_ERROR = 20.0


def blend_weights(
    errors: Floats, known_at: Ints, evidence: Floats, times: Ints, methods: Sequence[str], squared: bool
) -> Floats:
    """Return a row of weights for each of `times`, which are in order, from the errors that were known by then.

    `errors` has a scaled error for each forecast and method, and `evidence` says how much of an independent
    observation each forecast is. The weights are the posterior mean over a grid, so few errors move them little.

    >>> errors = np.random.default_rng(0).normal(size=(900, 4)) * [9, 9, 9, 1]
    >>> blend_weights(errors, np.arange(900), np.ones(900), np.array([-1, 900]), METHODS, False).round(1)[:, 3].tolist()
    [0.3, 1.0]
    """
    used = np.isin(METHODS, methods)
    grid = np.array([point for point in product(*(range(11 if each else 1) for each in used)) if sum(point) == 10]) / 10
    presumed = _PRESUMED * used / (_PRESUMED @ used)
    stage, losses = times.searchsorted(known_at), np.zeros((len(times), len(grid)))
    for index in range(len(times)):
        own = errors[stage == index].astype(np.float32)
        for batch in row_blocks(len(own), 4096):
            sizes = np.minimum(np.abs(own[batch] @ grid.T.astype(np.float32)), _LARGEST_ERROR)
            losses[index] += (sizes**2 if squared else sizes).sum(axis=0)
    count = np.bincount(stage, evidence, len(times) + 1)[:-1].cumsum()[:, None]
    straying = ((grid - presumed) ** 2).sum(axis=1) / (2 * _LEEWAY**2)
    scores = count / (1 + squared) * np.log(losses.cumsum(axis=0) + 1e-9) + straying
    return softmax(-scores) @ grid
