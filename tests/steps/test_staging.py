"""Steps inside `learn`: each promise, over every step."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn import neighbors, pipeline, preprocessing
from support import BOOSTING, LINEAR, NETWORK, customers, fixed, only, quick_learn

import learnloop as ll
from learnloop import steps
from learnloop.data.reading import as_table
from learnloop.models.lowering import Builder
from learnloop.steps.staging import plan
from learnloop.steps.step import Step
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.training.problem import Problem, Task, run_task

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

TABLE, FRESH = only(customers(400), "churn").drop("note"), customers(60, seed=1)
EVERY = (
    steps.DropRows("fee"),
    steps.Impute(method="mode"),
    steps.Log("fee"),
    steps.Sqrt("tenure"),
    steps.Ratio("fee", "tenure"),
    steps.Ordinal("plan", ["basic", "plus", "premium", "gold"]),
    steps.OneHot("town", 5),
    steps.Bins("tenure", 4, "frequency"),
    steps.MinMax("fee", -1, 1),
    steps.ZScore(["fee", "paperless"]),
    steps.Drop("paperless"),
    steps.Select(9),
    steps.PrincipalComponents(6),
    steps.Discriminants(),
)
ALONE = [*EVERY[:-3], steps.Select(2, "lda"), *EVERY[-2:]]


@cache
def learned():
    return quick_learn(TABLE, "churn", steps=EVERY)


def test_every_kind_of_step_is_covered():
    assert set(map(type, EVERY)) == set(Step.__subclasses__())


@pytest.mark.parametrize("step", ALONE, ids=str)
def test_the_lowered_model_equals_the_trainer(step):
    problem = Problem.pose(prepare(as_table(TABLE), Request("churn", split="random")), [step])
    fold = problem.layout.folds(1, 3, 0)[0]
    for candidate in (LINEAR, BOOSTING, NETWORK):
        fit, builder = run_task(problem, Task(candidate, fold, 0, np.inf)), Builder()
        graph = builder.finish(fit.models[-1].lower(fit.encoder.lower(builder)))
        assert_allclose(graph.run(problem.inputs.feeds())[fold.held_out], fit.scores[-1], atol=1e-4)


@pytest.mark.parametrize("step", ALONE, ids=str)
def test_a_weight_of_two_counts_as_the_row_twice(step):
    table = as_table(TABLE)
    planned, inputs = plan([step], table, tuple(table.columns.values())[:-1])
    labels, counts = (TABLE["churn"] == "yes").to_numpy().astype(int), 1 + 3 * (TABLE["tenure"] > 50).to_numpy()
    rows, ones = np.arange(len(TABLE)), np.ones(len(TABLE))
    weighted, repeated = (
        planned.stage(inputs, labels, *given)[0].transform(inputs)
        for given in ((counts * 1.0, rows), (ones, rows.repeat(counts)))
    )
    assert_allclose(weighted.numbers, repeated.numbers, atol=1e-4)
    assert (weighted.codes == repeated.codes).all()


def test_steps_are_saved_and_repeat_exactly(tmp_path):
    model = learned()
    assert model.evaluation.beats_baseline
    model.save(tmp_path / "m")
    loaded = ll.load(tmp_path / "m")
    assert (loaded.steps, str(loaded)) == (EVERY, str(model))
    assert_frame_equal(loaded.predict(FRESH), model.predict(FRESH), check_exact=True)
    assert ll.learn(TABLE, "churn", steps=map(str, loaded.steps), models=loaded.recipe).graph == model.graph


def test_any_row_is_predicted_and_the_same_alone():
    wild = [{"fee": fee, "plan": "tin", "town": None, "tenure": 0} for fee in (None, -5.0, 0.0, 1e38)]
    rows = [*FRESH.head(8).to_dicts(), *(FRESH.row(0, named=True) | cells for cells in wild)]
    alone = pl.DataFrame([learned().predict_one(row) for row in rows])
    assert alone["p_yes"].is_finite().all()
    assert_frame_equal(alone, learned().predict(rows), rel_tol=1e-4, abs_tol=1e-5)
    assert learned().evaluation.rows == len(TABLE)  # Dropped rows are judged too.


def test_selection_inside_the_folds_does_not_find_signal_in_noise():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(rng.normal(size=(100, 400))).with_columns(y=rng.random(100) < 0.5)
    select, options = steps.Select(15, "correlation"), {"models": fixed(LINEAR), "split": "random"}
    beforehand = ll.learn(steps.apply(noise, select, target="y"), "y", **options).evaluation
    inside = ll.learn(noise, "y", steps=[select], **options).evaluation
    assert beforehand.scores["auc"].value > 0.75
    assert inside.scores["auc"].low < 0.5


def test_a_removed_column_changes_no_prediction():
    model = quick_learn(TABLE, "churn", steps=[steps.Drop(["tenure", "plan"])])
    assert_frame_equal(model.predict(FRESH.with_columns(tenure=3, plan=pl.lit("plus"))), model.predict(FRESH))


@pytest.mark.parametrize("step", [steps.Drop(["noise", "group"]), steps.Select(1, "correlation")], ids=str)
def test_a_removed_column_changes_no_interval_or_doubt(step):
    rng = np.random.default_rng(0)
    x, noise, group = rng.normal(size=800), rng.integers(1, 30, 800), rng.integers(0, 2, 800)
    errors = rng.normal(size=800) * noise * (1 + 3 * group) / 100
    table = pl.DataFrame({"x": x, "noise": noise, "group": np.array(["a", "b"])[group], "y": x + errors})
    model, rows = quick_learn(table, "y", steps=[step]), table.head(50)
    changed = rows.with_columns(noise=60, group=pl.lit("c"))
    assert_frame_equal(*(model.predict(each, uncertainty=True) for each in (rows, changed)), check_exact=True)


def test_a_named_model_sees_the_scale_that_the_user_chose():
    table, fresh = (each[["tenure", "fee", "spend"]].drop_nulls() for each in (customers(300), FRESH))
    recipes = [steps.MinMax("tenure"), steps.MinMax("fee", 0, 20)]
    model = ll.learn(table, "spend", steps=recipes, models=[ll.models.Neighbours(count=3)], seconds=600)
    stretch = preprocessing.FunctionTransformer(lambda x: x * [1, 20])
    peer = pipeline.make_pipeline(preprocessing.MinMaxScaler(), stretch, neighbors.KNeighborsRegressor(3))
    peer.fit(table.drop("spend").to_numpy(), table["spend"])
    assert_allclose(model.predict(fresh)["prediction"], peer.predict(fresh.drop("spend").to_numpy()), rtol=1e-4)


def test_a_formula_is_written_in_the_derived_columns():
    rng = np.random.default_rng(0)
    mass, size = rng.lognormal(size=200), rng.integers(0, 3, 200)
    table = {"mass": mass, "size": np.array(["S", "M", "L"])[size].tolist(), "y": 3 * np.log(mass) + 2 * size + 1}
    recipes = ["log(mass)", "drop(mass)", "ordinal(size, [S, M, L])"]
    formula = ll.learn(table, "y", steps=recipes, models="linear", seconds=600).views[0]
    assert formula.weights == pytest.approx({"log(mass)": 3, "code(size)": 2}, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": ["zscore(churn)"]}, "not an input"),
        ({"steps": ["zscore(fee)"], "ignore": ["fee"]}, "not an input"),
        ({"steps": ["drop([tenure, fee, plan, town, paperless])"], "ignore": ["joined"]}, "no column to learn from"),
    ],
)
def test_mistakes_are_refused_before_any_fit(options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        quick_learn(TABLE, "churn", **options)
