"""The losses that learning minimises, and the measures of information behind them, as pure functions.

A loss takes the truth first and returns the mean over the rows, weighted if `weights` is given. Logarithms are
natural unless `base` says otherwise: `base=2` gives bits.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from learnloop.arrays import Array, Floats
from learnloop.errors import LearnloopError

__all__ = [
    "absolute",
    "cross_entropy",
    "entropy",
    "kl_divergence",
    "lasso_penalty",
    "log_likelihood",
    "log_loss",
    "normal_log_likelihood",
    "pinball",
    "ridge_penalty",
    "squared",
    "zero_one",
]


def squared(truth: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the mean squared error. The constant that minimises it is the mean.

    >>> squared([1, 2, 6], [1, 3, 3])
    3.3333333333333335
    """
    return _mean(_errors(truth, predicted) ** 2, weights)


def absolute(truth: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the mean absolute error. The constant that minimises it is the median.

    >>> absolute([1, 2, 6], [1, 3, 4])
    1.0
    """
    return _mean(np.abs(_errors(truth, predicted)), weights)


def pinball(truth: ArrayLike, predicted: ArrayLike, quantile: float, *, weights: ArrayLike | None = None) -> float:
    """Return the loss that the given quantile minimises. Koenker and Bassett (1978), Regression Quantiles.

    >>> pinball([10], [6], 0.75), pinball([10], [14], 0.75)  # Too low costs three times as much as too high.
    (3.0, 1.0)
    """
    if not 0 <= quantile <= 1:
        raise LearnloopError(f"The quantile is {quantile!r}. Give a share from 0 to 1, such as 0.9.")
    errors = _errors(truth, predicted)
    return _mean(np.maximum(quantile * errors, (quantile - 1) * errors), weights)


def zero_one(truth: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the share of wrong labels. With a column per label, this is the Hamming loss.

    >>> zero_one(["spam", "ham", "ham", "ham"], ["spam", "spam", "ham", "ham"])
    0.25
    """
    return _mean(np.not_equal(*_paired(np.asarray(truth, dtype=object), np.asarray(predicted, dtype=object))), weights)


def log_loss(truth: ArrayLike, probabilities: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the mean of minus the logarithm of the probability given to the true class.

    `truth` numbers the classes from 0. `probabilities` has a column per class, or is just the probability of class 1.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 3)
    0.693
    """
    return _mean(-_log_chances(truth, probabilities), weights)


def log_likelihood(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Return the logarithm of the probability of all the true classes together. The arguments are `log_loss`'s.

    >>> round(math.exp(log_likelihood([1, 1, 0], [0.5, 0.8, 0.1])), 2)
    0.36
    """
    return float(_log_chances(truth, probabilities).sum())


def normal_log_likelihood(truth: ArrayLike, predicted: ArrayLike, deviation: ArrayLike = 1.0) -> float:
    """Return the logarithm of the density of the truths, if errors are normal with this standard deviation.

    With one deviation for all rows, the predictions that maximise it are those of least squared error.

    >>> round(normal_log_likelihood([0], [0]), 3)
    -0.919
    """
    errors, spread = _errors(truth, predicted), _numbers(deviation, "deviations")
    if spread.shape not in ((), errors.shape) or (spread <= 0).any():
        raise LearnloopError("The deviations do not suit the rows. Give one positive number, or one for each row.")
    return float(np.sum(-0.5 * (errors / spread) ** 2 - np.log(spread * math.sqrt(2 * math.pi))))


def entropy(probabilities: ArrayLike, *, base: float = math.e) -> float:
    """Return the mean surprise of a distribution's outcomes. Shannon (1948).

    >>> entropy([0.5, 0.25, 0.25], base=2)
    1.5
    """
    return cross_entropy(probabilities, probabilities, base=base)


def cross_entropy(truth: ArrayLike, believed: ArrayLike, *, base: float = math.e) -> float:
    """Return the mean surprise of one who believes one distribution, when outcomes come from another.

    Given a distribution in each row, return the mean over the rows.

    >>> cross_entropy([0.5, 0.5, 0], [0.25, 0.25, 0.5], base=2)
    2.0
    """
    if not base > 1:
        raise LearnloopError(f"The base of the logarithm is {base!r}. Give a number above 1, such as 2.")
    actual, belief = _paired(_distribution(truth), _distribution(believed))
    with np.errstate(divide="ignore"):  # An outcome that was believed impossible is an infinite surprise.
        surprise = -np.log2(np.where(actual > 0, belief, 1))
    return float((actual * surprise).sum(axis=-1).mean()) / math.log2(base) + 0.0


def kl_divergence(truth: ArrayLike, believed: ArrayLike, *, base: float = math.e) -> float:
    """Return the extra surprise that comes of believing the wrong distribution. Kullback and Leibler (1951).

    >>> kl_divergence([0.5, 0.5, 0], [0.25, 0.25, 0.5], base=2)
    1.0
    """
    return max(cross_entropy(truth, believed, base=base) - entropy(truth, base=base), 0.0)


def ridge_penalty(coefficients: ArrayLike, strength: float = 1.0) -> float:
    """Return the L2 penalty, which shrinks every coefficient.

    >>> ridge_penalty([3, -4], 0.5)
    12.5
    """
    return strength * float(np.sum(_numbers(coefficients, "coefficients") ** 2))


def lasso_penalty(coefficients: ArrayLike, strength: float = 1.0) -> float:
    """Return the L1 penalty, which sets some coefficients to 0.

    >>> lasso_penalty([3, -4], 0.5)
    3.5
    """
    return strength * float(np.abs(_numbers(coefficients, "coefficients")).sum())


def _numbers(values: ArrayLike, role: str) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise LearnloopError(f"The {role} are not all numbers ({error}). Give a list or array of numbers.") from error
    if not np.isfinite(numbers).all():
        raise LearnloopError(f"Some {role} are missing or infinite. Leave those rows out.")
    return numbers


def _paired(truth: Array, predicted: Array) -> tuple[Array, Array]:
    # Broadcasting a column against a row would quietly compare every row with every other.
    if truth.shape != predicted.shape or not truth.size:
        raise LearnloopError(
            f"The truth has the shape {truth.shape} and the predictions {predicted.shape}. "
            "Give at least one truth, and one prediction for each."
        )
    return np.atleast_1d(truth), np.atleast_1d(predicted)


def _errors(truth: ArrayLike, predicted: ArrayLike) -> Floats:
    return np.subtract(*_paired(_numbers(truth, "true values"), _numbers(predicted, "predictions")))


def _mean(losses: Array, weights: ArrayLike | None) -> float:
    by_row = losses.reshape(len(losses), -1).mean(axis=1)
    shares = np.ones(len(by_row)) if weights is None else _numbers(weights, "weights")
    if shares.shape != by_row.shape or (shares < 0).any() or not shares.any():
        raise LearnloopError(f"The weights do not suit the rows. Give {len(by_row):,}, none negative and not all 0.")
    return float(np.average(by_row[shares > 0], weights=shares[shares > 0]))


def _distribution(probabilities: ArrayLike) -> Floats:
    shares = np.atleast_1d(_numbers(probabilities, "probabilities"))
    if (shares < 0).any() or not np.allclose(shares.sum(axis=-1), 1, atol=1e-4):
        raise LearnloopError("Probabilities must be at least 0 and sum to 1. Divide counts by their total first.")
    return shares


def _log_chances(truth: ArrayLike, probabilities: ArrayLike) -> Floats:
    given = np.atleast_1d(_numbers(probabilities, "probabilities"))
    given = _distribution(np.column_stack([1 - given, given]) if given.ndim == 1 else given)
    labels, _ = _paired(_numbers(truth, "true classes"), given[:, 0])
    if not np.isin(labels, np.arange(given.shape[1])).all():
        raise LearnloopError(f"Some true classes have no probability. Number them from 0 to {given.shape[1] - 1}.")
    with np.errstate(divide="ignore"):
        return np.log(given[np.arange(len(labels)), labels.astype(np.intp)])
