import lightgbm
import numpy as np
import pytest

from learnloop.models.boosting import Boosting, Rounds, read_trees
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Builder
from learnloop.models.objectives import SquaredLoss
from learnloop.models.watch import Watch

WILD = [np.nan, np.inf, -np.inf, 3e38, -3e38, 0.0, -0.0, 1e-30]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("objective", "width"), [("l2", 1), ("binary", 1), ("multiclass", 3)])
def test_lowered_trees_equal_lightgbm(objective, width, seed, monkeypatch):
    monkeypatch.setattr("learnloop.models.trees._TREES_AN_OPERATOR", 7)
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(400, 4)) * [1, 1e-3, 1e9, 5]).astype(np.float32)
    labels = np.digitize(x[:, 0] + x[:, 1] * 1e3 + np.sin(x[:, 2] / 1e9), [0] if width == 1 else [-0.5, 0.5])
    x[rng.random(400) < 0.2 + 0.4 * labels, 3] = np.nan  # Only this column has missing values in training.
    # The least gain leaves some classes with one-leaf trees while others still grow.
    settings = {"objective": objective, "num_class": width, "min_gain_to_split": 2, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, labels), 30)
    trees = read_trees(booster.model_to_string(), np.zeros(width))

    probes = x[rng.integers(0, 400, 3000)]
    nodes = rng.integers(0, len(trees.feature), 3000)
    with np.errstate(over="ignore"):
        edges = trees.threshold[nodes].astype(np.float32)
        edges = np.nextafter(edges, rng.choice([-np.inf, np.inf], 3000), where=rng.random(3000) < 0.5, out=edges)
    probes[np.arange(3000), trees.feature[nodes]] = edges
    probes[rng.integers(0, 3000, 1500), rng.integers(0, 4, 1500)] = rng.choice(WILD, 1500)
    for rounds in (1, booster.current_iteration()):
        builder = Builder()
        lowered = builder.finish(Rounds(trees, rounds * width).lower(builder.input("x"))).run({"x": probes})
        expected = booster.predict(probes, raw_score=True, num_iteration=rounds, num_threads=1)
        np.testing.assert_allclose(lowered, expected.reshape(-1, width), atol=1e-5)


def test_bundled_one_hot_columns_give_the_trees_that_were_judged(monkeypatch):
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 30, 11_000)
    dense = np.column_stack([levels[:, None] == np.arange(30), rng.choice([0, 0, np.nan, -2], 11_000)]).astype("f4")
    labels = np.sin(levels) + np.isnan(dense[:, -1]) + rng.normal(size=11_000)
    examples = Examples(Matrix(dense[:10_000]), labels[:10_000], np.ones(10_000), SquaredLoss())
    recipe, held_out, builder = Boosting(rate=0.3, rounds=12), Matrix(dense[10_000:]), Builder()
    fitted = recipe.fit(examples, held_out, bundled := Watch(), seed=0)[-1]
    lowered = builder.finish(fitted.lower(builder.input("x"))).run({"x": held_out.dense})
    monkeypatch.setattr("learnloop.models.boosting._FEWEST_BUNDLED_ROWS", np.inf)
    recipe.fit(examples, held_out, apart := Watch(), seed=0)
    np.testing.assert_allclose([bundled.scores[-1], apart.scores[-1]], [lowered, lowered], atol=1e-5)
