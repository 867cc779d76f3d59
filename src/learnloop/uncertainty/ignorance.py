"""Splitting uncertainty into noise, which more rows would not remove, and ignorance, which they would.

Ignorance has two sources. Fits on different folds disagree, as in the jackknife. And fits can agree only because none
has seen anything like the row, so the stranger an unfamiliar row is, the less of the prior doubt counts as dispelled.
"""

import numpy as np

from learnloop.arrays import Floats


def split_deviation(
    deviation: Floats, views: Floats, strangeness: Floats, prior: float, rows: int
) -> tuple[Floats, Floats]:
    """Return noise and ignorance as standard deviations.

    `deviation` is that of each row's distribution, `prior` that of all the labels, and `views` has the shape
    (view, row, 1): the predictions that other samples of as many rows might have led to.
    """
    disagreement = np.maximum(views[:, :, 0].var(axis=0), deviation**2 / rows)  # Even a plain mean is this unsure.
    # Held-out errors hold both, so noise is what disagreement leaves of them.
    noise = np.maximum(deviation**2 - disagreement, deviation**2 / 4)
    return np.sqrt(noise), np.sqrt(disagreement + _remoteness(strangeness) * prior**2)


def split_entropy(
    probabilities: Floats, views: Floats, strangeness: Floats, prior: Floats, rows: int
) -> tuple[Floats, Floats]:
    """Return noise and ignorance in bits. `views` has the shape (view, row, class).

    Disagreement is the mutual information of view and class, as in Depeweg et al. (2018), Decomposition of Uncertainty.
    """
    total = entropy(probabilities)
    disagreement = np.clip(entropy(views.mean(axis=0)) - entropy(views).mean(axis=0), total / rows, total)
    return total - disagreement, disagreement + _remoteness(strangeness) * entropy(prior)


def entropy(probabilities: Floats) -> Floats:
    """Return the entropy in bits along the last axis.

    >>> entropy(np.array([[0.5, 0.5], [0.25, 0.75]])).round(3)
    array([1.   , 0.811])
    """
    return -(probabilities * np.log2(np.maximum(probabilities, 1e-300))).sum(axis=-1)


def _remoteness(strangeness: Floats) -> Floats:
    """0 for a familiar row, rising towards 1."""
    return 1 - np.maximum(strangeness, 1) ** -2
