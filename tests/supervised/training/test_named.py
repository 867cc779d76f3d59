import math
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import discriminant_analysis, ensemble, linear_model, multiclass, naive_bayes, neighbors, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support import customers, only

import learnloop as ll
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
from learnloop.models.multiclass import Coupling
from learnloop.models.objectives import LogLoss, SquaredLoss
from learnloop.models.watch import Watch
from learnloop.supervised.training import sizing

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(500, 3)) * [1, 10, 0.1] + [0, 100, 5]).astype(np.float32).astype(np.float64)
Z = (X - X.mean(axis=0)) / X.std(axis=0)
NUMBER = Z[:, 0] + Z[:, 1] ** 2 - Z[:, 2] + RNG.normal(0, 0.5, len(X))
LABELS = {"number": NUMBER, "two": (NUMBER > 1).astype(int), "three": np.digitize(NUMBER, [0, 2])}
TRAIN, FRESH = slice(300), slice(300, None)


def learn(table, models, target="y", **options):
    return ll.learn(table, target, models=models, **{"seconds": 600, "split": "random", **options})


def frame(task, rows=TRAIN):
    return pl.DataFrame(X[rows], schema=["a", "b", "c"]).with_columns(y=LABELS[task][rows])


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


@pytest.mark.parametrize(
    ("recipe", "peer", "task"),
    [
        (Linear(penalties=0), linear_model.LinearRegression(), "number"),
        (Linear(penalties=7, degree=3), scaled(PolynomialFeatures(3), linear_model.Ridge(7)), "number"),
        (Linear(penalties=2), scaled(linear_model.LogisticRegression(C=0.5, tol=1e-9)), "two"),
        (Linear(penalties=2), scaled(linear_model.LogisticRegression(C=0.5, tol=1e-9)), "three"),
        (
            OneVsRest(Linear(penalties=2)),
            scaled(multiclass.OneVsRestClassifier(linear_model.LogisticRegression(C=0.5, tol=1e-9))),
            "three",
        ),
        (Tree(leaves=9, leaf_rows=8), tree.DecisionTreeRegressor(max_leaf_nodes=9, min_samples_leaf=8), "number"),
        (Neighbours(count=4), scaled(neighbors.KNeighborsRegressor(4)), "number"),
        (SVM(cost=2), scaled(svm.SVR(C=2 * NUMBER[TRAIN].std(), epsilon=0.1 * NUMBER[TRAIN].std())), "number"),
        (LDA(shrinkage=0), discriminant_analysis.LinearDiscriminantAnalysis("lsqr"), "two"),
        (LDA(shrinkage=0), discriminant_analysis.LinearDiscriminantAnalysis("lsqr"), "three"),
    ],
    ids=lambda value: getattr(value, "family", value if isinstance(value, str) else ""),
)
def test_a_single_family_is_the_textbook_model_fitted_once_on_all_rows(recipe, peer, task):
    predicted = learn(frame(task), [recipe]).predict(frame(task, FRESH))
    peer.fit(X[TRAIN], LABELS[task][TRAIN])
    if task == "number":
        assert_allclose(predicted["prediction"], peer.predict(X[FRESH]), atol=5e-3)
    else:
        assert_allclose(predicted.drop("prediction"), peer.predict_proba(X[FRESH]), atol=1e-3)


@pytest.mark.parametrize(
    ("recipe", "peer"),
    [
        ("svm(cost=2)", scaled(svm.SVC(C=2))),
        ("naive-bayes(variance_floor=1e-6)", naive_bayes.GaussianNB()),
        ("one-vs-one linear(penalties=1)", scaled(multiclass.OneVsOneClassifier(linear_model.LogisticRegression()))),
    ],
)
def test_classes_mostly_agree_where_probabilities_are_made_differently(recipe, peer):
    predicted = learn(frame("three"), recipe).predict(frame("three", FRESH))["prediction"].to_numpy()
    assert (predicted == peer.fit(X[TRAIN], LABELS["three"][TRAIN]).predict(X[FRESH])).mean() >= 0.9


def test_a_forest_grown_in_steps_is_the_forest_grown_at_once():
    examples = Examples(Matrix(X[TRAIN]), NUMBER[TRAIN], np.ones(300), SquaredLoss())
    Forest(trees=12, column_share=0.7).fit(examples, Matrix(X[FRESH]), watch := Watch(), seed=5)
    peer = ensemble.RandomForestRegressor(12, max_features=0.7, max_leaf_nodes=4096, random_state=5)
    assert_allclose(watch.scores[0][:, 0], peer.fit(X[TRAIN], NUMBER[TRAIN]).predict(X[FRESH]), atol=1e-6)
    (late,) = Forest(trees=12).fit(examples, Matrix(X[FRESH]), watch := Watch(deadline=0), seed=5)
    assert (len(late.estimator), watch.out_of_time) == (5, True)


def test_naive_bayes_multiplies_smoothed_counts():
    codes, labels = np.float32([[0, 0], [0, 1], [1, 1], [1, 1], [1, 0]]), np.array([0, 0, 1, 1, 1])
    examples = Examples(Matrix(codes, (2, 2)), labels, np.ones(5), LogLoss(2))
    log_odds = NaiveBayes(variance_floor=0.1).train(examples, 0).scores(Matrix(codes[1:2], (2, 2)))
    assert log_odds.item() == pytest.approx(math.log((3 / 5 * 1 / 5 * 3 / 5) / (2 / 5 * 3 / 4 * 2 / 4)))


def test_pairs_that_agree_give_back_their_probabilities():
    truth, pairs = np.array([0.5, 0.3, 0.15, 0.05]), [(a, b) for a in range(4) for b in range(a + 1, 4)]
    log_odds = np.log([[truth[second] / truth[first] for first, second in pairs]])
    assert_allclose(np.exp(Coupling(pairs, LogLoss(4)).scores(log_odds))[0], truth)


def test_stored_rows_may_span_several_blocks(monkeypatch):
    whole = {name: learn(frame("three"), name) for name in ("neighbours(count=9)", "svm(cost=1)")}
    monkeypatch.setattr("learnloop.models.neighbours.BLOCK_ROWS", 37)  # The last block is smaller than the count.
    monkeypatch.setattr("learnloop.models.svm.BLOCK_ROWS", 16)
    for name, model in whole.items():
        parted = learn(frame("three"), name)
        assert parted.graph != model.graph
        assert_allclose(parted.predict(frame("three", FRESH)), model.predict(frame("three", FRESH)), atol=1e-6)


def test_a_list_is_searched_and_only_the_best_setting_ships():
    model = learn(frame("number"), [Linear(degree=[1, 2, 6], penalties=0.01)])
    assert {member.candidate.model.degree: member.weight for member in model.members} == {1: 0, 2: 1, 6: 0}
    alone = learn(frame("number"), [Linear(degree=2, penalties=0.01)])
    assert model.predict(frame("number", FRESH)).equals(alone.predict(frame("number", FRESH)))
    assert model.views[0].trials[0].name == "linear degree=2"


def test_settings_of_staged_families_are_searched_too():
    model = learn(frame("number"), [Boosting(rate=[1e-4, 0.3], rounds=15, leaves=4)])
    assert [member.candidate.model.rate for member in model.members if member.weight] == [0.3]
    model = learn(frame("number"), [Network(layers=[[1], [16, 8]], epochs=10, rate=0.02)])
    assert [member.candidate.model.layers for member in model.members if member.weight] == [(16, 8)]


def test_the_score_does_not_profit_from_the_search():
    """On noise, each fold is scored with the setting that the others chose, which is worse than the luckiest."""
    noise = frame("number").with_columns(y=np.random.default_rng(1).normal(size=300))
    model = learn(noise, [Neighbours(count=range(60, 200, 10))])
    assert model.evaluation.scores["rmse"].value > min(trial.loss for trial in model.views[0].trials)
    assert not model.evaluation.beats_baseline


def test_several_families_are_compared_and_blended():
    model = learn(frame("number"), "tree(leaves=[4, 16]),linear")
    losses = {trial.name: trial.loss for trial in model.views[0].trials}
    assert set(losses) == {"tree leaves=4", "tree leaves=16", "linear"}
    assert sorted(member.candidate.name for member in model.members if member.weight) == ["linear", "tree"]
    assert model.evaluation.scores["rmse"].value < min(losses.values())


@pytest.mark.parametrize(
    ("task", "models", "message"),
    [
        ("two", "tre", "no model family 'tre'. Did you mean 'tree'?"),
        ("two", [], "`models` is empty"),
        ("two", [tree.DecisionTreeClassifier()], "cannot be used in `models`"),
        ("two", [OneVsRest(OneVsOne("svm"))], "cannot be wrapped"),
        ("two", "tree(leafs=4)", "no setting 'leafs'. Did you mean 'leaves'?"),
        ("two", "tree(4)", "Cannot read the settings '(4)'"),
        ("two", "tree(leaves=print(1))", "Cannot read the settings"),
        ("two", [Tree(leaves=1)], "Tree has leaves=1. Make it a whole number of at least 2."),
        ("two", [Tree(leaves=[4, "8"])], "leaves='8'"),
        ("two", [Tree(leaves=[])], "empty list for leaves"),
        ("two", [Network(layers=(8, 0))], "layers=0"),
        ("two", [OneVsOne(SVM(kernel="gauss"))], "one of 'rbf'"),
        ("two", [Tree(leaves=range(2, 40), depth=range(1, 40))], "1,482 combinations"),
        ("two", [Linear(degree=40)], "Lower the degree"),
        ("two", [Linear(weights={"z": 1})], "A weight is given for 'z'"),
        ("two", [Linear(weights=[1, 2])], "2 weights, and 3 inputs"),
        ("two", [Linear(bias=1)], "give a number for each column"),
        ("two", [Linear(weights=[1, 2, math.nan])], "give a number for each column"),
        ("three", [Linear(weights=[1, 2, 3])], "the target has 3"),
        ("number", "lda", "predicts classes, and the target is a number"),
        ("number", [OneVsRest("tree")], "predicts classes"),
    ],
)
def test_mistakes_are_named(task, models, message):
    with pytest.raises(ll.LearnloopError, match=re.escape(message)):
        learn(frame(task), models)


def test_a_family_that_fails_leaves_the_others():
    model = learn(frame("two"), [Linear(degree=40), Tree(leaves=4)])
    assert [member.candidate.name for member in model.members] == ["tree"]
    assert any(finding.kind == "model_failed" and "degree 40" in finding.message for finding in model.findings)


def test_findings_say_what_the_model_holds_and_cannot_read():
    table = only(customers(200), "churn").with_columns(code=pl.int_range(200).mod(101).cast(pl.String) + "x")
    kinds = {finding.kind for finding in learn(table, "neighbours(count=5)", "churn", keep=["code"]).findings}
    assert kinds >= {"holds_rows", "unread_text", "merged_levels"}
    with pytest.raises(ll.LearnloopError, match="cannot read free text"):
        learn(table.select("note", "churn"), "tree", "churn")


class TestSizing:
    """The trial fits are real, but their times are those of an imagined machine."""

    TABLE = pl.DataFrame({"x": RNG.normal(size=6000), "y": RNG.normal(size=6000)})

    @pytest.fixture
    def pace(self, monkeypatch):
        def set_pace(seconds_per_row):
            def timed(problem, task, run=sizing.run_task):
                return replace(run(problem, task), seconds=seconds_per_row * len(task.fold.train))

            monkeypatch.setattr(sizing, "run_task", timed)
            monkeypatch.setattr("learnloop.workers.cores", lambda: 1)

        return set_pace

    def test_all_rows_are_used_if_there_is_time(self, pace):
        pace(1e-3)
        assert learn(self.TABLE, "neighbours(count=1)").recipe.runs[0].most_rows is None

    def test_a_sample_is_sized_to_the_time_and_recorded(self, pace):
        pace(0.03)
        model = learn(self.TABLE, "neighbours(count=1)")
        rows = model.recipe.runs[0].most_rows
        assert 300 < 6 * rows * 0.03 < 600
        assert f"a sample of {rows:,} of the 6,000 rows" in str(model)
        assert learn(self.TABLE, model.recipe).graph == model.graph
        nearest = model.neighbours(self.TABLE)
        assert nearest["training_row"].n_unique() <= rows
        assert nearest["label"].equals(self.TABLE["y"][nearest["training_row"]])

    def test_what_cannot_fit_is_refused_with_the_reason(self, pace):
        pace(1)
        with pytest.raises(ll.LearnloopError, match="neighbours model cannot stop at a deadline"):
            learn(self.TABLE, "neighbours(count=1)")
        model = learn(self.TABLE, "neighbours(count=1), linear")
        assert "model_refused" in {finding.kind for finding in model.findings}
