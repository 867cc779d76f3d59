"""Learning from histories which items go together."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.cores import cores
from learnloop.data.runs import pieces, places
from learnloop.errors import extra
from learnloop.recommending.scoring import ItemFactors, ItemWeights, best_of
from learnloop.recommending.sparse import SparseRows

WHOLE = 500  # A history is cut after this many items, since the work grows with the square of its length.

_NEIGHBOURS = 100
_EASE_WEIGHTS = 200  # For each item: the largest, whether for or against.
_SHRINKAGE = 5  # So that two items which one user chose are not taken for twins.
_BLOCK_ENTRIES = 500_000  # So many stay in the cache.
_SWEEPS, _FURTHER_SWEEPS = 10, 3  # Of ALS: from random factors, and from those of earlier histories.


@dataclass(frozen=True)
class Neighbours:
    """The cosine between items, by the users who chose both within a `window` of their items."""

    window: int = WHOLE

    def fit(self, histories: SparseRows) -> ItemWeights:
        matrix = _stretches(histories, self.window)
        norms, blocks = np.sqrt(matrix.power(2).sum(axis=0)), []
        for items, overlaps in _overlaps(matrix):
            own, others = np.arange(items.start, items.stop).repeat(np.diff(overlaps.indptr)), overlaps.indices
            cosines = overlaps.data / (norms.take(own) * norms.take(others) + _SHRINKAGE) * (own != others)
            rows = ((others[start:stop], cosines[start:stop]) for start, stop in pairwise(overlaps.indptr.tolist()))
            blocks.append(_largest(rows, _NEIGHBOURS, histories.width))
        return ItemWeights(SparseRows.stacked(blocks))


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
        gram = np.zeros((len(head), len(head)), np.float32)
        for items, overlaps in _overlaps(matrix[:, head]):
            overlaps.toarray(out=gram[items])
        # In float32, a penalty that is tiny beside the counts would leave the matrix singular.
        gram[np.diag_indices(len(head))] += max(self.penalty, 1e-4 * gram.max())
        upper = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
        inverse = np.add(upper, upper.T, order="C")
        np.fill_diagonal(inverse, 0)
        inverse /= -upper.diagonal()

        learned, others = _largest(((head, row) for row in inverse), _EASE_WEIGHTS, histories.width), neighbours.weights
        theirs = sum(others.row(item)[1].max(initial=0) for item in head)
        others = replace(others, values=others.values * (inverse.max(axis=1).sum() / theirs if theirs else 1))
        rows = np.arange(len(others))
        rows[head] = len(others) + np.arange(len(head))
        return ItemWeights(SparseRows.stacked([others, learned]).take(rows))


@dataclass(frozen=True)
class Als:
    """Matrix factorisation by alternating least squares, from the `implicit` library."""

    factors: int
    penalty: float
    confidence: float = 5.0

    def fit(self, histories: SparseRows, seed: int, start: ItemFactors | None = None) -> ItemFactors:
        from scipy.sparse import csr_matrix
        from threadpoolctl import threadpool_limits

        least_squares = import_als()
        matrix = csr_matrix(_stretches(histories, histories.width))
        matrix.data = 1 + self.confidence * matrix.data
        # With as many factors as items, each item would predict only itself.
        factors = max(1, min(self.factors, min(matrix.shape) // 8))
        threads = cores() if matrix.nnz > 200_000 else 1  # On less, they mostly wait for each other.
        with threadpool_limits(1, "blas"):  # The library has threads of its own.
            model = least_squares(factors, self.penalty, iterations=_SWEEPS, num_threads=threads, random_state=seed)
            if start and start.factors.shape[1] == factors:
                model.item_factors, model.iterations = start.factors.copy(), _FURTHER_SWEEPS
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


def _overlaps(matrix: Any) -> Iterator[tuple[slice, Any]]:
    """Yield the products of every column with the others, for a few columns at a time."""
    by_item = matrix.T.tocsr()
    reach = (by_item > 0) @ np.diff(matrix.indptr).astype(np.int64)
    for items in pieces(np.minimum(reach, matrix.shape[1]), _BLOCK_ENTRIES):
        yield items, by_item[items] @ matrix


def _largest(rows: Iterable[tuple[Ints, Floats]], count: int, width: int) -> SparseRows:
    """Keep the weights of greatest size in each row of columns and weights."""
    kept = [(columns[best := best_of(np.abs(weights), count)], weights[best]) for columns, weights in rows]
    columns, weights = map(np.concatenate, zip(*kept, strict=True))
    row = np.arange(len(kept)).repeat([len(own) for own, _ in kept])
    return SparseRows.of(row, columns, weights, (len(kept), width)).where(weights != 0)
