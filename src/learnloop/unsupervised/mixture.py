"""A mixture of Gaussians, and the expectation-maximisation that fits any mixture."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.logits import softmax

Covariance = Literal["full", "tied", "diag"]
Mixture = TypeVar("Mixture")

_TOLERANCE = 1e-3  # In nats a row.


def log_sum(logs: Floats) -> Floats:
    """Return the logarithm of each row's sum, given the logarithms of its terms.

    >>> log_sum(np.array([[-1000.0, -1000.0], [-np.inf, -np.inf]])).round(2)
    array([-999.31,    -inf])
    """
    largest = logs.max(axis=1)
    terms = logs - np.maximum(largest, np.finfo(logs.dtype).min)[:, None]
    np.maximum(terms, -60, out=terms)  # Such terms add nothing, and exp is slow where it underflows.
    return largest + np.log(np.exp(terms, out=terms).sum(axis=1))


def normalised(logs: Floats) -> tuple[Floats, Floats]:
    """Return `log_sum` and `softmax` together, in the memory of `logs`. Each row must have a finite term."""
    largest = logs.max(axis=1, keepdims=True)
    logs -= largest
    terms = np.exp(np.maximum(logs, -60, out=logs), out=logs)
    sums = terms.sum(axis=1, keepdims=True)
    terms *= 1 / sums
    return (largest + np.log(sums))[:, 0], terms


@frozen
class GaussianMixture:
    """A weight and a row of `means` for each component, with a square of `covariances` or else just its diagonal."""

    weights: Floats
    means: Floats
    covariances: Floats

    @cached_property
    def _whiteners(self) -> Floats:
        if self.covariances.ndim == 2:
            return self.covariances**-0.5
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).transpose(0, 2, 1)

    def log_joint(self, points: Floats) -> Floats:
        """Return the log of weight times density, with a row for each point and a column for each component."""
        distances, square = np.empty((len(self.weights), len(points))), self.covariances.ndim == 3
        for distance, mean, whitener in zip(distances, self.means, self._whiteners, strict=True):
            white = (points - mean) @ whitener if square else (points - mean) * whitener
            np.einsum("ij,ij->i", white, white, out=distance)
        scales = np.diagonal(self._whiteners, axis1=1, axis2=2) if square else self._whiteners
        heights = np.log(scales / np.sqrt(2 * np.pi)).sum(axis=1)
        return np.log(self.weights) + heights - 0.5 * distances.T

    def log_density(self, points: Floats) -> Floats:
        return log_sum(self.log_joint(points))

    def responsibilities(self, points: Floats) -> Floats:
        """Return the probability that each point came from each component."""
        return softmax(self.log_joint(points))

    def take(self, components: Ints) -> "GaussianMixture":
        weights = self.weights[components]
        return GaussianMixture(weights / weights.sum(), self.means[components], self.covariances[components])


def fit_mixture(
    points: Floats, starts: Iterable[Ints], *, covariance: Covariance = "full", floor: float = 1e-3, rounds: int = 100
) -> GaussianMixture:
    """Fit a mixture from each labelling of the points, and return the likeliest, with its heaviest component first.

    `floor` is added to every variance, so that no component collapses onto repeated values. The default suits columns
    whose spread is about 1.
    """
    points = np.asarray(points, dtype=np.float64)

    def maximise(responsibilities: Floats) -> tuple[GaussianMixture, Floats]:
        sizes = responsibilities.sum(axis=0)[:, None] + 1e-12
        means = responsibilities.T @ points / sizes
        if covariance == "diag":
            spreads = np.maximum(responsibilities.T @ points**2 / sizes - means**2, 0) + floor
        else:
            spreads = scatters(points, responsibilities, means) / sizes[..., None] + floor * np.eye(points.shape[1])
        if covariance == "tied":
            spreads[:] = np.average(spreads, axis=0, weights=sizes[:, 0])
        mixture = GaussianMixture(sizes[:, 0] / len(points), means, spreads)
        return mixture, mixture.log_joint(points)

    fits = (expectation_maximisation(maximise, memberships(labels), rounds, _TOLERANCE) for labels in starts)
    best = max(fits, key=lambda fit: fit[1])[0]
    return best.take(np.argsort(-best.weights, kind="stable"))


def expectation_maximisation(
    maximise: Callable[[Floats], tuple[Mixture, Floats]], responsibilities: Floats, rounds: int, tolerance: float
) -> tuple[Mixture, float]:
    """Return a mixture and the rows' mean log density, once a round changes that by less than `tolerance`.

    `maximise` gives the mixture that suits some responsibilities best, with its `log_joint` of the rows.
    """
    likelihood = -np.inf
    for _ in range(rounds):
        mixture, logs = maximise(responsibilities)
        totals, responsibilities = normalised(logs)
        before, likelihood = likelihood, float(totals.mean())
        if abs(likelihood - before) < tolerance:
            break
    return mixture, likelihood


def memberships(labels: Ints) -> Floats:
    """Return responsibilities of 0 and 1, with a component for each label in use."""
    return (labels[:, None] == np.unique(labels)).astype(np.float64)


def scatters(points: Floats, responsibilities: Floats, means: Floats) -> Floats:
    """Return for each component the weighted sum of the outer products of the points' offsets from its mean."""
    squares = np.empty((len(means), points.shape[1], points.shape[1]))
    for square, weights, mean in zip(squares, responsibilities.T, means, strict=True):
        rows = np.flatnonzero(weights > 1e-6)
        offsets = (points[rows] - mean) * np.sqrt(weights[rows, None])
        square[:] = offsets.T @ offsets
    return squares
