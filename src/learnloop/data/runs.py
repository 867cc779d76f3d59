"""Arrays that hold many short lists end to end, such as the items of each basket."""

from collections.abc import Iterator

import numpy as np

from learnloop.arrays import Array, Ints


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Return the positions in several ranges, one range after another.

    >>> spans(np.array([10, 0]), np.array([2, 3])).tolist()
    [10, 11, 0, 1, 2]
    """
    positions = (starts - lengths.cumsum() + lengths).repeat(lengths)
    positions += np.arange(len(positions))
    return positions


def sorted_keys(keys: Ints) -> Ints:
    """Sort whole numbers that are not negative, in 32 bits if they fit, which is several times as fast."""
    if keys.max(initial=0) >= 1 << 32:
        return np.sort(keys)
    narrow = keys.astype(np.uint32)
    narrow.sort()
    return narrow.astype(np.int64)


def runs(values: Array) -> tuple[Ints, Ints]:
    """Return where each run of equal values starts, and its length.

    >>> [part.tolist() for part in runs(np.array([5, 5, 7]))]
    [[0, 2], [2, 1]]
    """
    opens = np.ones(len(values) + 1, dtype=bool)
    opens[1:-1] = values[1:] != values[:-1]
    edges = opens.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def places(values: Array) -> Ints:
    """Return each value's position within its run.

    >>> places(np.array([5, 5, 7])).tolist()
    [0, 1, 0]
    """
    starts, lengths = runs(values)
    return np.arange(len(values)) - starts.repeat(lengths)


def pieces(costs: Ints, budget: int) -> Iterator[slice]:
    """Cut a sequence into slices that each cost no more than the budget, or else hold one element.

    >>> [(piece.start, piece.stop) for piece in pieces(np.array([1, 2, 9, 1]), 4)]
    [(0, 2), (2, 3), (3, 4)]
    """
    totals, start = costs.cumsum(), 0
    while start < len(costs):
        stop = max(start + 1, int(totals.searchsorted(totals[start] - costs[start] + budget, side="right")))
        yield slice(start, stop)
        start = stop
