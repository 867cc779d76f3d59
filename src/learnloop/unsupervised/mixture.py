"""A mixture of Gaussians. scikit-learn fits it, and using it needs only NumPy."""

import warnings
from functools import cached_property
from typing import Literal

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen

Covariance = Literal["full", "tied", "diag"]


def log_sum(logs: Floats) -> Floats:
    """Return the logarithm of each row's sum, given the logarithms of its terms.

    >>> log_sum(np.array([[-1000.0, -1000.0], [-np.inf, -np.inf]])).round(2)
    array([-999.31,    -inf])
    """
    largest = logs.max(axis=1)
    terms = logs - np.maximum(largest, np.finfo(logs.dtype).min)[:, None]
    np.maximum(terms, -60, out=terms)  # Such terms add nothing, and exp is slow where it underflows.
    return largest + np.log(np.exp(terms, out=terms).sum(axis=1))


def shares(logs: Floats) -> Floats:
    """Return each term's share of its row's sum, given their logarithms."""
    terms = np.exp(logs - logs.max(axis=1, keepdims=True))
    return terms / terms.sum(axis=1, keepdims=True)


@frozen
class GaussianMixture:
    """A weight, a row of `means` and a square of `covariances` for each component."""

    weights: Floats
    means: Floats
    covariances: Floats
    covariance: Covariance = "full"  # How the squares were constrained, which sets the count of free parameters.

    @cached_property
    def _whiteners(self) -> Floats:
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).transpose(0, 2, 1)

    def log_joint(self, points: Floats) -> Floats:
        """Return the log of weight times density, with a row for each point and a column for each component."""
        distances = np.empty((len(self.weights), len(points)))
        for distance, mean, whitener in zip(distances, self.means, self._whiteners, strict=True):
            white = (points - mean) @ whitener
            np.einsum("ij,ij->i", white, white, out=distance)
        heights = np.log(np.diagonal(self._whiteners, axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
        return np.log(self.weights) + heights - 0.5 * distances.T

    def log_density(self, points: Floats) -> Floats:
        return log_sum(self.log_joint(points))

    def responsibilities(self, points: Floats) -> Floats:
        """Return the probability that each point came from each component."""
        return shares(self.log_joint(points))


def fit_mixture(
    points: Floats,
    components: int,
    seed: int,
    *,
    covariance: Covariance = "full",
    floor: float = 1e-3,
    starts: int = 1,
    rounds: int = 100,
) -> GaussianMixture:
    """Fit by expectation-maximisation from k-means, and put the heaviest component first.

    `floor` is added to every variance, so that no component collapses onto repeated values. The default suits columns
    whose spread is about 1.
    """
    from sklearn import mixture
    from sklearn.exceptions import ConvergenceWarning

    fitted = mixture.GaussianMixture(
        components, covariance_type=covariance, reg_covar=floor, n_init=starts, max_iter=rounds, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The last round's mixture is still a mixture.
        fitted.fit(np.asarray(points, dtype=np.float64))
    width, order = points.shape[1], np.argsort(-fitted.weights_, kind="stable")
    squares = fitted.covariances_[:, None] * np.eye(width) if covariance == "diag" else fitted.covariances_
    squares = np.broadcast_to(squares, (components, width, width))
    return GaussianMixture(fitted.weights_[order], fitted.means_[order], squares[order], covariance)
