"""How near rows are to each other, judged with no label."""

from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints, directions
from learnloop.models.family import Matrix
from learnloop.models.nearest import nearest

_TOPICS = 64
_COLUMNS_PER_TEXT = 8  # What free text counts for, beside the other columns.
_MAGNIFIED = 256  # `nearest` rounds to a grid made for standard scores, and these coordinates are finer.


def ranges(dense: Floats) -> Floats:
    """Return the span of each column, less any few wild values.

    Standard scores would magnify a column that is nearly always the same, and with it that column's noise.

    >>> ranges(np.array([[0, 5], [16, 5], [0, 5]])).tolist()
    [16.0, 1.0]
    """
    least, low, high, most = np.quantile(dense, [0, 0.005, 0.995, 1], axis=0, method="nearest").astype(np.float64)
    return np.where(high > low, high - low, np.where(most > least, most - least, 1))


def spans(matrix: Matrix) -> Floats:
    """Return the plain columns, centred and in units of their ranges. A missing number is at the centre."""
    dense = matrix.numbers.astype(np.float64)
    known = ~np.isnan(dense)
    centred = np.where(known, dense - np.nansum(dense, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    return (centred / ranges(centred)).clip(-1.5, 1.5).astype(np.float32)


def shared_tokens(tokens: Any) -> tuple[Ints, Floats]:
    """Return the tokens of two rows or more, and their inverse document frequencies, which average 1 in the text.

    A token in one row teaches nothing about another.
    """
    rows = np.bincount(tokens.indices, minlength=tokens.shape[1])
    shared = np.flatnonzero(rows > 1)
    rarity = 1 + np.log((1 + tokens.shape[0]) / (1 + rows[shared]))
    return shared, rarity * rows[shared].sum() / max(rarity @ rows[shared], 1)


def weighted_words(tokens: Any) -> Any:
    """Return TF-IDF rows of length 1, over the tokens that at least two rows share."""
    shared, rarity = shared_tokens(tokens)
    return weighted_rows(tokens[:, shared], rarity)


def weighted_rows(tokens: Any, weights: Floats) -> Any:
    """Return the rows of a sparse matrix at length 1, once each column has its weight."""
    words = tokens.multiply(weights).tocsr()
    lengths = np.sqrt(words.power(2).sum(axis=1))
    return words.multiply(1 / np.maximum(lengths, 1e-9)[:, None]).tocsr().astype(np.float32)


def text_share(matrix: Matrix) -> float:
    """Return the part of the distance between rows that their words make up."""
    return 0.0 if matrix.tokens is None else _COLUMNS_PER_TEXT / (_COLUMNS_PER_TEXT + matrix.dense.shape[1])


def coordinates(matrix: Matrix, seed: int) -> Floats:
    """Return a point for each row, with text as its mix of topics. The points' variances sum to about 1."""
    levels = [own[:, None] == np.arange(count) for own, count in zip(matrix.codes.T, matrix.levels, strict=True)]
    share = text_share(matrix)
    blocks = [(np.hstack([spans(matrix), *levels]), 1 - share)]
    if share and min((words := weighted_words(matrix.tokens)).shape) > 1:
        from sklearn.utils.extmath import randomized_svd

        left, sizes, _ = randomized_svd(words, min(_TOPICS, *words.shape), n_iter=1, random_state=seed)
        blocks.append((directions(left * sizes), share))
    scaled = [block * np.sqrt(part / (block.var(axis=0).sum() or 1)) for block, part in blocks]
    return np.hstack(scaled).astype(np.float32)


def neighbour_graph(points: Floats, count: int) -> Any:
    """Return a symmetric sparse matrix that ties each point to its `count` nearest, the nearer the more strongly."""
    from scipy.sparse import csr_array

    rows, count = len(points), min(count, len(points) - 1)
    distances, places = nearest(_MAGNIFIED * points, _MAGNIFIED * points, count + 1)
    others = places != np.arange(rows)[:, None]
    others[others.all(axis=1), -1] = False  # Among many copies, a point may not have found itself.
    squares = (distances[others].reshape(rows, count) / _MAGNIFIED) ** 2
    # Each point's own reach sets its scale, so that sparse regions hold together as well as dense ones.
    strengths = np.exp(-4 * squares / (squares.max(axis=1, keepdims=True) + 1e-4)).astype(points.dtype)
    ties = strengths.ravel(), places[others], np.arange(rows + 1) * count
    graph = csr_array(ties, shape=(rows, rows))
    return graph + graph.T
