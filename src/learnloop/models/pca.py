"""Principal components."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen

_NARROW, _WIDE = 100, 1_000  # In columns.


@frozen
class Projection:
    centre: Floats
    axes: Floats  # A row of length 1 for each component.
    shares: Floats  # Of the variance, along each.

    def encode(self, matrix: Floats) -> Floats:
        return (matrix - self.centre) @ self.axes.T

    def decode(self, codes: Floats) -> Floats:
        return codes @ self.axes + self.centre

    def first(self, count: int) -> "Projection":
        return Projection(self.centre, self.axes[:count], self.shares[:count])


def principal_components(matrix: Floats, count: int) -> Projection:
    """Return up to `count` components. In each, the largest loading is positive."""
    (rows, width), count = matrix.shape, min(count, *matrix.shape)
    centre = matrix.mean(axis=0, dtype=np.float64)
    centred = matrix - centre
    if width <= np.clip(rows, _NARROW, _WIDE):
        squares, axes = principal_axes(centred.T @ centred)
    else:  # The covariances would be many, and a sketch is quicker by more than its import costs.
        from sklearn.utils.extmath import randomized_svd

        _, lengths, axes = randomized_svd(centred, count, random_state=0)
        squares, axes = lengths**2, oriented(axes.T)
    total = np.einsum("ij,ij->", centred, centred) or 1.0  # The rows of a fold may all be alike.
    return Projection(centre, axes.T, squares / total).first(count)


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the variance along each principal axis, largest first, and a column for each axis."""
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances[::-1], 0), oriented(axes[:, ::-1])


def oriented(axes: Floats) -> Floats:
    """An axis has no sign of its own. Make each column's largest entry positive, so that every machine agrees."""
    return axes * np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(axes.shape[1])])


def above_noise(matrix: Floats, owners: Ints, count: int, rng: np.random.Generator) -> int:
    """Count the leading components that hold more variance than they do once the columns are shuffled apart.

    Horn (1965), A Rationale and Test for the Number of Factors. Coordinates with one owner are shuffled together.
    """
    shuffled, by_chance = np.empty_like(matrix), []
    for _ in range(int(np.clip(2_000_000 // matrix.size, 2, 40))):
        for owner in np.unique(owners):
            shuffled[:, owners == owner] = rng.permutation(matrix[:, owners == owner])
        by_chance.append(principal_components(shuffled, count).shares)
    margin = 1.01 * np.max(by_chance, axis=0) + 1e-9
    return int(np.cumprod(principal_components(matrix, count).shares > margin).sum())
