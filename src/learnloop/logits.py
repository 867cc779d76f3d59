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
