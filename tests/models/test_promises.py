"""Every promise, over every family and every task that suits it."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from support import TARGETS, customers, only

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.features.encoder import Teaching, fit_encoder
from learnloop.models import (
    LDA,
    SVM,
    Boosting,
    Forest,
    Linear,
    NaiveBayes,
    Neighbours,
    Network,
    OneVsOne,
    OneVsRest,
    Tree,
)
from learnloop.models.family import Examples, Matrix
from learnloop.models.lowering import Builder
from learnloop.models.watch import Watch
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.training.named import NAMES, candidates_of
from learnloop.supervised.training.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

SMALL_BOOSTING = Boosting(rate=0.3, leaves=4, rounds=12, leaf_rows=5)
FOR_ALL_TASKS = {
    "linear": Linear(penalties=10),
    "quadratic": Linear(penalties=300, degree=2),
    "tree": Tree(leaves=6, leaf_rows=10),
    "forest": Forest(trees=7, leaf_rows=5),
    "boosting": SMALL_BOOSTING,
    "neighbours": Neighbours(count=15),
    "svm": SVM(cost=1),
    "linear svm": SVM(cost=0.05, kernel="linear"),
    "polynomial svm": SVM(cost=1, kernel="polynomial", degree=2),
    "network": Network(layers=(8, 4), epochs=12, rate=0.03),
}
FOR_CLASSES = {
    "lda": LDA(shrinkage=0.3),
    "naive-bayes": NaiveBayes(variance_floor=0.1),
    "one-vs-rest": OneVsRest(SMALL_BOOSTING),
    "one-vs-one": OneVsOne(Tree(leaves=3, leaf_rows=10)),
}
BY_HAND = {
    "churn": Linear(weights={"tenure": -0.04, "fee": 0.04}, bias=0.6),
    "spend": Linear(weights={"tenure": -0.7, "fee": 0.7}, bias=70),
}
LEARNING = [
    pytest.param(recipe, target, id=f"{name}-{target}")
    for name, recipe in (FOR_ALL_TASKS | FOR_CLASSES).items()
    for target in TARGETS
    if target != "spend" or name in FOR_ALL_TASKS
]
EVERY = [*LEARNING, *(pytest.param(recipe, target, id=f"by hand-{target}") for target, recipe in BY_HAND.items())]

TRAINING, FRESH = customers(300).drop("town"), customers(300, seed=1)
WILD = [np.nan, np.inf, -np.inf, 1e30, -3e38, 1e39, 0.0]
_learned = {}


def learn(recipe, target):
    return ll.learn(only(TRAINING, target), target, models=[recipe], seconds=600, split="random", seed=3)


def learned(recipe, target):
    key = repr(recipe), target
    return _learned[key] if key in _learned else _learned.setdefault(key, learn(recipe, target))


@cache
def posed(target):
    return Problem.pose(prepare(as_table(only(TRAINING, target)), Request(target, split="random")))


def fit(recipe, target, asked, **changed):
    """Return the trainer's scores for rows `asked` at each stage, and a function giving those of the stage's graph."""
    problem = replace(posed(target), **changed)
    (candidate,) = candidates_of(recipe, problem)
    inputs = problem.featurizer.transform(as_table(asked, like=problem.featurizer.columns))
    teaching = Teaching(problem.labels, problem.weights, problem.layout.units)
    encoder, dense, asked_dense = fit_encoder(
        candidate.encoding, problem.featurizer, problem.inputs, teaching, inputs, 0
    )
    reads = candidate.encoding.tokens
    examples = Examples(
        Matrix(dense, encoder.levels, problem.tokens if reads else None),
        problem.labels,
        problem.weights,
        problem.objective,
    )
    watch = Watch()
    matrix = Matrix(asked_dense, encoder.levels, inputs.tokens.matrix() if reads else None)
    stages = candidate.model.fit(examples, matrix, watch, seed=0)

    def lowered(stage):
        builder = Builder()
        return builder.finish(stages[stage].lower(encoder.lower(builder))).run(inputs.feeds())

    return watch.scores, lowered


def answers(scores, target):
    return scores if target == "spend" else posed(target).objective.probabilities(scores.astype(np.float64))


@cache
def awkward_rows():
    """Fresh rows, wild cells, and values on and beside every point at which a tree could split."""
    edges = []
    for name in ("tenure", "fee"):
        seen = np.unique(TRAINING[name].drop_nulls().to_numpy().astype(np.float32))
        middles = (seen[:-1] / 2 + seen[1:].astype(np.float64) / 2).astype(np.float32)
        values = np.concatenate([WILD, seen, middles, np.nextafter(middles, 1e9), np.nextafter(middles, -1e9)])
        edges.append(FRESH.sample(len(values), with_replacement=True, seed=0).with_columns(pl.Series(name, values)))
    blank = FRESH.head(2).with_columns(plan=pl.lit("unheard of"), note=None, joined=None, paperless=None)
    return pl.concat([FRESH, blank, *edges], how="vertical_relaxed")


def test_no_family_is_left_out():
    assert {recipe.family for recipe in (FOR_ALL_TASKS | FOR_CLASSES).values()} >= set(NAMES)


@pytest.mark.parametrize(("recipe", "target"), EVERY)
def test_the_lowered_model_equals_the_trainer(recipe, target):
    trainer, lowered = fit(recipe, target, awkward_rows())
    for stage in {0, len(trainer) - 1}:
        scores = lowered(stage)
        assert np.isfinite(scores).all()
        assert_allclose(answers(scores, target), answers(trainer[stage], target), rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize(("recipe", "target"), EVERY)
def test_it_beats_the_baseline_on_fresh_rows(recipe, target):
    fresh = learned(recipe, target).evaluate(FRESH)
    assert fresh.scores[fresh.metric].value < fresh.baseline[fresh.metric].value


@pytest.mark.parametrize(("recipe", "target"), EVERY)
def test_saving_changes_nothing(recipe, target, tmp_path):
    model = learned(recipe, target)
    model.save(tmp_path / "m")
    loaded = ll.load(tmp_path / "m")
    assert_frame_equal(loaded.predict(FRESH), model.predict(FRESH), check_exact=True)
    assert (str(loaded), loaded.recipe) == (str(model), model.recipe)


@pytest.mark.parametrize(("recipe", "target"), EVERY)
def test_rows_do_not_affect_each_other(recipe, target):
    model, rows = learned(recipe, target), awkward_rows()
    chosen = [*range(8), len(FRESH), *range(len(FRESH) + 2, len(FRESH) + 2 + len(WILD))]
    alone = pl.DataFrame([model.predict_one(row) for row in rows[chosen].to_dicts()])
    assert_frame_equal(alone, model.predict(rows)[chosen], rel_tol=1e-4, abs_tol=1e-5)


@pytest.mark.parametrize(("recipe", "target"), EVERY)
def test_the_same_seed_gives_the_same_model(recipe, target):
    model, state = learned(recipe, target), np.random.get_state()[1].copy()  # noqa: NPY002
    repeated = (
        learn(recipe, target)
        if target == "churn"
        else ll.learn(only(TRAINING, target), target, models=model.recipe, split="random")
    )
    assert (repeated.graph.onnx, repeated.recipe, str(repeated)) == (model.graph.onnx, model.recipe, str(model))
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(("recipe", "target"), LEARNING)
def test_weights_count(recipe, target):
    """Half the rows have their labels turned round. Whichever half weighs more must be the one that is believed."""
    labels = posed(target).labels
    lying = np.arange(len(labels)) % 2 == 1
    labels = np.where(lying, -labels if target == "spend" else labels.max() - labels, labels)
    truth = posed(target).labels
    for believed, sign in ((~lying, 1), (lying, -1)):
        _, lowered = fit(recipe, target, TRAINING, labels=labels, weights=np.where(believed, 1.98, 0.02))
        predicted = answers(lowered(-1), target)
        high = predicted[:, -1] - (0 if target == "spend" else predicted[:, 0])
        assert sign * np.corrcoef(high, truth)[0, 1] > 0.15


@pytest.mark.parametrize(("recipe", "target"), [case for case in LEARNING if case.values[1] != "spend"])
def test_classes_that_a_fold_lacks_are_improbable(recipe, target):
    """Of two classes this leaves one, and of three it leaves the first and the last."""
    labels = posed(target).labels
    trainer, lowered = fit(recipe, target, FRESH, labels=np.where(labels == 1, 0, labels))
    assert_allclose(answers(lowered(-1), target), answers(trainer[-1], target), atol=2e-5)
    assert answers(trainer[-1], target)[:, 1].mean() < 0.03
