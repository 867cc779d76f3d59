import numpy as np
import pytest
from numpy.testing import assert_allclose

from learnloop.recommending import methods
from learnloop.recommending.methods import Als, Ease, Neighbours
from learnloop.recommending.scoring import ItemContent, Likes, best_of
from learnloop.recommending.sparse import SparseRows

_RNG = np.random.default_rng(0)
MATRIX = (_RNG.random((80, 30)) < 0.25) * _RNG.uniform(0.5, 1, (80, 30))
EVERY = np.arange(30)


def sparse(matrix):
    return SparseRows.of(*matrix.nonzero(), matrix[matrix != 0], matrix.shape)


def dense(fitted):
    return fitted.weights.block(EVERY, EVERY)


@pytest.mark.parametrize("block", [7, 10**6])
def test_neighbours_are_the_largest_shrunken_cosines(block, monkeypatch):
    monkeypatch.setattr(methods, "_BLOCK_ENTRIES", block)
    monkeypatch.setattr(methods, "_NEIGHBOURS", 5)
    norms = np.linalg.norm(MATRIX, axis=0)
    cosines = MATRIX.T @ MATRIX / (np.outer(norms, norms) + 5) * (1 - np.eye(30))
    expected = cosines * (cosines >= np.sort(cosines)[:, [-5]])
    assert_allclose(dense(Neighbours().fit(sparse(MATRIX))), expected, atol=1e-6)


def test_a_window_joins_only_items_chosen_close_together():
    together = dense(Neighbours(window=10).fit(sparse(np.ones((2, 30))))) > 0
    assert (together == (EVERY[:, None] // 10 == EVERY // 10) & ~np.eye(30, dtype=bool)).all()


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    weights = dense(Ease(15.0).fit(sparse(MATRIX), Neighbours().fit(sparse(MATRIX))))
    for item in (0, 17):
        others = MATRIX[:, item != EVERY]
        ridge = np.linalg.solve(others.T @ others + 15 * np.eye(29), others.T @ MATRIX[:, item])
        assert_allclose(weights[:, item], np.insert(ridge, item, 0), atol=1e-5)


def test_ease_keeps_the_weights_of_greatest_size(monkeypatch):
    histories, neighbours = sparse(MATRIX), Neighbours().fit(sparse(MATRIX))
    whole = dense(Ease(1.0).fit(histories, neighbours))
    monkeypatch.setattr(methods, "_EASE_WEIGHTS", 6)
    kept = dense(Ease(1.0).fit(histories, neighbours))
    assert_allclose(kept, whole * (abs(whole) >= np.sort(abs(whole))[:, [-6]]))
    assert kept.min() < 0


def test_a_users_side_of_als_is_the_one_that_implicit_solves_for():
    from scipy.sparse import csr_matrix

    fitted = Als(3, 3.0).fit(sparse(MATRIX), seed=0)
    peer = methods.import_als()(3, 3.0)
    peer.item_factors = fitted.factors
    liked = MATRIX[0].nonzero()[0]
    user = peer.recalculate_user(0, csr_matrix((MATRIX[:1] > 0) * np.float32(1 + fitted.confidence)))
    assert_allclose(fitted.scores([Likes(liked, np.ones(len(liked)))])[0], fitted.factors @ user, atol=1e-4)


@pytest.mark.parametrize(
    "fit",
    [Neighbours().fit, lambda histories: Als(3, 3.0).fit(histories, 0), lambda rows: ItemContent(rows.transposed)],
    ids=["weights", "factors", "content"],
)
def test_the_likes_shares_add_up_to_the_score(fit):
    scorer, likes, targets = fit(sparse(MATRIX)), Likes(np.array([3, 1, 8]), np.array([0.2, 0.5, 1])), EVERY[::-4]
    assert_allclose(
        scorer.shares(likes, targets).sum(axis=0),
        scorer.scores([likes, Likes(EVERY, np.ones(30))])[0][targets],
        atol=1e-5,
    )


@pytest.mark.parametrize("size", [5, 640, 641, 5000])
def test_the_best_are_those_of_a_full_sort(size):
    for scores in (np.random.default_rng(0).integers(0, 300, size) / 1.0, np.arange(size) / 1.0, np.zeros(size)):
        assert best_of(scores, 10).tolist() == np.argsort(-scores, kind="stable")[:10].tolist()
