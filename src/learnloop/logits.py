"""Probabilities from their logarithms and from log-odds."""

import numpy as np

from learnloop.arrays import Floats

LARGEST_LOGIT = 30


def softmax(logits: Floats, axis: int = -1) -> Floats:
    """Return each term's share of the sum, given their logarithms.

    >>> softmax(np.array([1000, 1000 + np.log(3), -np.inf])).round(2)
    array([0.25, 0.75, 0.  ])
    """
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def sigmoid(log_odds: Floats) -> Floats:
    """Return the probability, which stays above zero so that it has a logarithm.

    >>> sigmoid(np.log([3.0])).round(2), bool(sigmoid(np.array([-1e9])) > 0)
    (array([0.75]), True)
    """
    return 1 / (1 + np.exp(np.minimum(-log_odds, LARGEST_LOGIT)))


def logistic_line(values: Floats, targets: Floats, weights: Floats, ridge: tuple[float, float]) -> Floats:
    """Return the shift and the slope of the log-odds that have the least penalised log loss, by Newton's method.

    >>> logistic_line(np.array([0.0, 1.0]), sigmoid(np.array([-12.0, -9.0])), np.ones(2), (0, 0)).round(3)
    array([-12.,   3.])
    """
    design, point = np.array([np.ones(len(values)), values]), np.zeros(2)
    for _ in range(LARGEST_LOGIT):  # Towards a rare outcome, each step gains about 1.
        chances = sigmoid(point @ design)
        curvature = (design * (weights * chances * (1 - chances))) @ design.T + np.diag(ridge)
        step = np.linalg.solve(curvature, design @ (weights * (targets - chances)) - ridge * point)
        point += step
        if np.abs(step).max() < 1e-6:
            break
    return point
