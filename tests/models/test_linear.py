from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, LogisticRegression

import learnloop as ll
from learnloop.models import Linear, linear
from learnloop.models.family import Examples, Matrix
from learnloop.models.objectives import LogLoss, SquaredLoss
from learnloop.models.watch import Watch

ROWS, PENALTY = 700, 12.0


def examples(classes):
    """Correlated columns off their centres, of which three matter, and uneven weights."""
    rng = np.random.default_rng(classes)
    dense = (rng.normal(size=(ROWS, 12)) + rng.normal(size=(ROWS, 1)) + np.arange(12) / 4).astype(np.float32)
    signal = dense[:, 0] - 0.7 * dense[:, 3] + 0.4 * dense[:, 7] + rng.normal(size=ROWS)
    labels = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes)) if classes else signal
    return Examples(Matrix(dense), labels, rng.uniform(0.5, 1.5, ROWS), LogLoss(classes) if classes else SquaredLoss())


@pytest.mark.filterwarnings("ignore:.*(l1_ratio|L1 penalty)")
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_weights_are_those_of_scikit_learn(classes, l1_ratio, monkeypatch):
    monkeypatch.setattr(linear, "_BLOCK_CELLS", 1)  # So that there are several blocks.
    given = examples(classes)
    recipe = Linear(penalties=(100, PENALTY), l1_ratio=l1_ratio, converge=True)
    ours = recipe.fit(given, given.matrix, Watch(), seed=0)[-1]
    if classes:
        peer = LogisticRegression(C=1 / PENALTY, l1_ratio=l1_ratio, solver="saga", tol=1e-6, max_iter=5000)
    else:
        peer = ElasticNet(PENALTY / given.weights.sum(), l1_ratio=l1_ratio, tol=1e-9, max_iter=5000)
    centred = given.matrix.dense - given.matrix.dense.mean(axis=0, dtype=np.float64)
    theirs = np.atleast_2d(peer.fit(centred, given.labels, sample_weight=given.weights).coef_).T
    assert_allclose(ours.dense, theirs, atol=3e-3)
    assert_array_equal(ours.dense == 0, theirs == 0)


@pytest.mark.parametrize("present", [1, 3])
def test_a_class_that_the_rows_lack_stays_about_as_likely_as_half_a_row(present):
    given = examples(3)
    given = replace(given, labels=given.labels % present, objective=LogLoss(present + 1))
    for fitted in Linear(converge=True).fit(given, given.matrix, Watch(), seed=0):
        chances = given.objective.probabilities(fitted.scores(given.matrix))
        assert 0.25 < chances[:, -1].sum() < 1


@pytest.mark.parametrize("columns", ["unevenly scaled", "separable", "wide"])
def test_the_rough_path_nears_the_optimum_on_awkward_columns(columns):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(80, 600) if columns == "wide" else (ROWS, 12))
    labels = (dense[:, :4].sum(axis=1) + (columns != "separable") * rng.logistic(size=len(dense)) > 0).astype(int)
    dense = (dense * (np.geomspace(1e-3, 1e3, 12) if columns == "unevenly scaled" else 1)).astype(np.float32)
    given = Examples(Matrix(dense), labels, np.ones(len(dense)), LogLoss(2))
    ours = Linear(penalties=(30, 3, 0.3)).fit(given, given.matrix, Watch(), seed=0)[-1]
    peer = LogisticRegression(C=1 / 0.3, solver="newton-cholesky", tol=1e-8).fit(dense.astype(float), labels)

    def penalised(weights, bias):
        return given.objective.loss(dense @ weights + bias, labels).sum() + 0.3 * np.square(weights).sum() / 2

    assert penalised(ours.dense, ours.bias) == pytest.approx(penalised(peer.coef_.T, peer.intercept_), rel=1e-3)


@pytest.mark.parametrize("rows", [60, 3000])
def test_the_lasso_finds_the_few_columns_that_matter(rows):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(rows, 40)), [f"x{index}" for index in range(40)])
    table = table.with_columns(y=3 * pl.col("x4") - 2 * pl.col("x9") + rng.normal(size=rows))
    weights = ll.learn(table, "y", models="linear(l1_ratio=1)", seconds=600).views[0].weights
    assert_allclose([weights["x4"], weights["x9"]], [3, -2], atol=0.5)
    assert len(weights) < 20


def test_other_libraries_names_are_met_with_ours():
    with pytest.raises(ll.LearnloopError, match=r"Did you mean 'linear\(l1_ratio=1\)'"):
        ll.learn({"x": range(30), "y": [0, 1] * 15}, "y", models="Lasso")
