"""Learning from histories which items go together."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.cores import cores
from learnloop.data.runs import pieces, places
from learnloop.errors import extra
from learnloop.recommending.scoring import ItemFactors, ItemWeights
from learnloop.recommending.sparse import SparseRows

WHOLE = 500  # A history is cut after this many items, since the work grows with the square of its length.

_NEIGHBOURS = 100
_EASE_WEIGHTS = 200  # For each item: the largest, whether for or against.
_SHRINKAGE = 5  # So that two items which one user chose are not taken for twins.
_BLOCK_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Neighbours:
    """The cosine between items, by the users who chose both within a `window` of their items."""

    window: int = WHOLE

    def fit(self, histories: SparseRows) -> ItemWeights:
        matrix = _stretches(histories, self.window)
        by_item = matrix.T.tocsr()
        norms = np.sqrt(by_item.power(2).sum(axis=1))
        reach = (by_item > 0) @ np.diff(matrix.indptr).astype(np.int64)
        rows: list[tuple[Ints, Floats]] = []
        for piece in pieces(np.minimum(reach, histories.width), _BLOCK_ENTRIES):
            block = by_item[piece] @ matrix
            for item, start, stop in zip(range(piece.start, piece.stop), block.indptr, block.indptr[1:], strict=False):
                others = block.indices[start:stop]
                cosines = block.data[start:stop] / (norms[item] * norms[others] + _SHRINKAGE) * (others != item)
                rows.append(_largest(others, cosines, _NEIGHBOURS))
        return _stacked(rows)


@dataclass(frozen=True)
class Ease:
    """A ridge regression of each item on all the others. Steck (2019), Embarrassingly Shallow Autoencoders.

    Its work is cubic in the items, so it takes only the most popular. The rest keep their neighbours.
    """

    penalty: float
    window: int = WHOLE

    def fit(self, histories: SparseRows, neighbours: ItemWeights) -> ItemWeights:
        from scipy.linalg import lapack

        matrix = _stretches(histories, self.window)
        counts = np.bincount(matrix.indices, minlength=histories.width)
        most = 2500 if matrix.nnz < 1_000_000 else 6000
        head = np.argsort(-counts, kind="stable")[: min(most, max(1, np.count_nonzero(counts)))]
        matrix = matrix[:, head]
        gram = (matrix.T @ matrix).toarray(order="F")
        # In float32, a penalty that is tiny beside the counts would leave the matrix singular.
        gram[np.diag_indices(len(head))] += max(self.penalty, 1e-4 * gram.max())
        upper = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
        inverse = upper + upper.T
        np.fill_diagonal(inverse, 0)
        inverse /= -upper.diagonal()

        learned = {item: _largest(head, row, _EASE_WEIGHTS) for item, row in zip(head.tolist(), inverse, strict=True)}
        own, theirs = inverse.max(axis=1).sum(), sum(neighbours.weights.row(item)[1].max(initial=0) for item in head)
        others = (neighbours.weights.row(item) for item in range(histories.width))
        scale = own / theirs if theirs else 1
        return _stacked([learned.get(item) or (row[0], row[1] * scale) for item, row in enumerate(others)])


@dataclass(frozen=True)
class Als:
    """Matrix factorisation by alternating least squares, from the `implicit` library."""

    factors: int
    penalty: float
    confidence: float = 5.0

    def fit(self, histories: SparseRows, seed: int) -> ItemFactors:
        from scipy.sparse import csr_matrix
        from threadpoolctl import threadpool_limits

        least_squares = import_als()
        matrix = csr_matrix(_stretches(histories, histories.width))
        matrix.data = 1 + self.confidence * matrix.data
        # With as many factors as items, each item would predict only itself.
        factors = max(1, min(self.factors, min(matrix.shape) // 8))
        threads = cores() if matrix.nnz > 200_000 else 1  # On less, they mostly wait for each other.
        with threadpool_limits(1, "blas"):  # The library has threads of its own.
            model = least_squares(factors, self.penalty, iterations=10, num_threads=threads, random_state=seed)
            model.fit(matrix, show_progress=False)
        return ItemFactors(model.item_factors, self.penalty, self.confidence)


def import_als() -> Any:
    with extra("recommend"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="implicit")  # It warns of a graphics card that is not used here.
        from implicit.cpu.als import AlternatingLeastSquares
    return AlternatingLeastSquares


def popularity(histories: SparseRows) -> Floats:
    """Return how many users like each item, as a share of the most."""
    counts = np.bincount(histories.columns[histories.values > 0], minlength=histories.width)
    return counts / max(counts.max(), 1)


def _stretches(histories: SparseRows, window: int) -> Any:
    """Return the likes as a SciPy matrix, with a row for each stretch of up to `window` items of a history."""
    from scipy.sparse import csr_array

    liked = histories.where(histories.values > 0)
    starts = np.append((places(liked.rows) % window == 0).nonzero()[0], len(liked.values)).astype(np.int32)
    return csr_array((liked.values, liked.columns, starts), shape=(len(starts) - 1, histories.width))


def _largest(items: Ints, weights: Floats, count: int) -> tuple[Ints, Floats]:
    kept = np.argpartition(-np.abs(weights), count)[:count] if len(weights) > count else np.arange(len(weights))
    kept = kept[weights[kept] != 0]
    return items[kept], weights[kept]


def _stacked(rows: list[tuple[Ints, Floats]]) -> ItemWeights:
    items, weights = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, items)])
    columns, values = np.concatenate(items, dtype=np.int32), np.concatenate(weights, dtype=np.float32)
    return ItemWeights(SparseRows(starts, columns, values, len(rows)))
