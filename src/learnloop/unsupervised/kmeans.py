"""k-means. The jobs run it on samples, where importing scikit-learn's would take longer than all their fits."""

from typing import NamedTuple

import numpy as np

from learnloop.arrays import Floats, Ints

_PIECES, _MOST_MERGES = 4, 100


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


def merged_pieces(points: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return labels from cutting the points finely, and merging the pieces by the rule of Ward (1963).

    k-means makes groups of like size, so it halves a large one and joins two small ones. Merging does not.

    >>> labels = merged_pieces(np.array([[0.0], [1], [2], [9], [20]]), 2, np.random.default_rng(0))
    >>> (labels == labels[0]).tolist()
    [True, True, True, True, False]
    """
    cut = fit_kmeans(points, min(count * _PIECES, count + _MOST_MERGES, len(points)), rng, rounds=10)
    names, sizes = np.unique(cut.labels, return_counts=True)
    labels, centres = cut.labels, cut.points[names]
    while len(names) > count:
        costs = (_partial_squares(centres, centres) + (centres**2).sum(axis=1)[:, None]) / (
            1 / sizes + 1 / sizes[:, None]
        )
        np.fill_diagonal(costs, np.inf)
        kept, gone = pair = list(divmod(costs.argmin(), len(names)))
        centres[kept], sizes[kept] = np.average(centres[pair], axis=0, weights=sizes[pair]), sizes[pair].sum()
        labels[labels == names[gone]] = names[kept]
        names, sizes, centres = np.delete(names, gone), np.delete(sizes, gone), np.delete(centres, gone, axis=0)
    return labels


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
