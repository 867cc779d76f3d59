"""Each point's nearest others, by brute force. Coordinates are rounded to a fine grid first."""

from collections.abc import Iterator

import numpy as np

from learnloop.arrays import Floats, Ints, row_blocks

_GROUP = 8
_BLOCK_CELLS = 1 << 18  # Few enough to stay in the cache.
# On this grid float64 sums are exact, so a row's distances are the same in any batch, and equal ones stay equal.
_GRID = 2.0**-12


def nearest(points: Floats, among: Floats, count: int = 1) -> tuple[Floats, Ints]:
    """Return the distances from each point to its `count` nearest `among` others, and their places, nearest first.

    >>> nearest(np.array([[0.0, 0.0]]), np.array([[6.0, 8.0], [3.0, 4.0]]), 2)
    (array([[ 5., 10.]]), array([[1, 0]]))
    """
    distances, places = np.empty((len(points), count)), np.empty((len(points), count), dtype=np.int64)
    for block, partial, own in _partial_squares(points, among):
        found = partial.argmin(axis=1)[:, None] if count == 1 else _least(partial, count)
        squares = np.take_along_axis(partial, found, axis=1)
        order = squares.argsort(axis=1, kind="stable")
        distances[block] = np.take_along_axis(squares, order, axis=1) + own
        places[block] = np.take_along_axis(found, order, axis=1)
    return np.sqrt(np.maximum(distances, 0)), places


def _least(values: Floats, count: int) -> Ints:
    """Return the places of each row's `count` least values, in any order.

    They lie in the groups of columns whose own least are lowest, and finding those is far quicker than partitioning.
    """
    rows, width = values.shape
    if (groups := width // _GROUP) < 2 * count:
        return values.argpartition(count - 1)[:, :count]
    whole = groups * _GROUP
    lowest = values[:, :whole].reshape(rows, _GROUP, groups).min(axis=1).argpartition(count - 1)[:, :count]
    members = (lowest[:, None] + np.arange(0, whole, groups)[:, None]).reshape(rows, -1)
    places = np.hstack([members, np.broadcast_to(np.arange(whole, width), (rows, width - whole))])
    return np.take_along_axis(places, np.take_along_axis(values, places, 1).argpartition(count - 1)[:, :count], 1)


def _partial_squares(points: Floats, among: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield, for each block of points, two terms whose sum is the squared distances."""
    among = _on_grid(among)
    terms = np.vstack([-2 * among.T, (among**2).sum(axis=1)])
    for block in row_blocks(len(points), max(_BLOCK_CELLS // max(among.shape), 1)):
        asked = _on_grid(points[block])
        yield block, np.column_stack([asked, np.ones(len(asked))]) @ terms, (asked**2).sum(axis=1, keepdims=True)


def _on_grid(points: Floats) -> Floats:
    return np.round(points.astype(np.float64) / _GRID) * _GRID
