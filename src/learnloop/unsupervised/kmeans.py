"""k-means. The jobs run it on samples, where importing scikit-learn's would take longer than all their fits."""

from typing import NamedTuple

import numpy as np

from learnloop.arrays import Floats, Ints


class Centres(NamedTuple):
    points: Floats
    labels: Ints  # Of the nearest centre to each row.
    inertia: float  # The sum of squared distances to those.


def fit_kmeans(
    points: Floats, count: int, rng: np.random.Generator, *, starts: int = 1, rounds: int = 300, tolerance: float = 1e-4
) -> Centres:
    """Return the tightest of several runs. With under `count` distinct points, some centres get no rows.

    >>> fit_kmeans(np.array([[0.0], [1], [10], [11]]), 2, np.random.default_rng(0)).inertia
    1.0
    """
    runs = (refined(points, _spread_out(points, count, rng), rounds, tolerance) for _ in range(starts))
    return min(runs, key=lambda run: run.inertia)


def refined(points: Floats, centres: Floats, rounds: int, tolerance: float = 1e-4) -> Centres:
    """Run Lloyd's algorithm until the centres' squared moves add up to `tolerance` of a column's variance."""
    squares, groups = np.einsum("ij,ij->", points, points), np.arange(len(centres))[:, None]
    settled = tolerance * (squares - (points.sum(axis=0) ** 2).sum() / len(points)) / points.size
    for _ in range(rounds):
        members = (_partial_squares(points, centres).argmin(axis=1) == groups).astype(points.dtype)
        sizes = members.sum(axis=1, keepdims=True)
        before, centres = centres, np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
        if ((centres - before) ** 2).sum() <= settled:
            break
    partial = _partial_squares(points, centres)
    labels = partial.argmin(axis=1)
    return Centres(centres, labels, float(squares + partial[np.arange(len(points)), labels].sum()))


def _spread_out(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Choose centres far from each other, each the best of a few draws. Arthur and Vassilvitskii (2007), k-means++."""
    lengths, reach = np.einsum("ij,ij->i", points, points), np.full(len(points), np.inf)
    chosen, drawn = [], rng.integers(len(points), size=1)
    for _ in range(count):
        reaches = np.clip(lengths[drawn, None] + lengths - 2 * points[drawn] @ points.T, 0, reach)
        best = reaches.sum(axis=1).argmin()
        chosen.append(drawn[best])
        totals = (reach := reaches[best]).cumsum()
        drawn = totals.searchsorted(totals[-1] * rng.random(2 + int(np.log(count))))
    return points[chosen]


def _partial_squares(points: Floats, centres: Floats) -> Floats:
    """Return the squared distances from points to centres, less each point's own squared length."""
    partial = points @ (-2 * centres.T)
    partial += (centres**2).sum(axis=1)
    return partial
