import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, fixed, only, quick_learn

import learnloop as ll
from learnloop.supervised.training import scheduler

CHURN, FRESH = only(customers(), "churn"), customers(200, seed=1)


@pytest.mark.parametrize("target", TARGETS)
def test_the_recipe_of_a_run_against_the_clock_repeats_it(target, tmp_path):
    table = only(customers(), target)
    quick_learn(table, target)  # So that the budget is not spent on imports.
    tries = (ll.learn(table, target, seconds=seconds, seed=3) for seconds in (1, 4, 16, 64))
    next(model for model in tries if model.recipe.runs).save(tmp_path / "m")  # A busy machine needs a longer one.
    first = ll.load(tmp_path / "m")
    again = ll.learn(table, target, models=first.recipe)
    assert_frame_equal(again.predict(FRESH), first.predict(FRESH), check_exact=True)
    assert (again.recipe, again.evaluation.scores) == (first.recipe, first.evaluation.scores)


def test_another_executor_gives_the_same_model(models):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        model = ll.learn(CHURN, "churn", models=fixed(LINEAR, BOOSTING, NETWORK), executor=pool)
    assert_frame_equal(model.predict(FRESH), models["churn"].predict(FRESH), abs_tol=1e-4)


def test_global_random_state_is_untouched():
    def state():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before = state()
    quick_learn(CHURN, "churn", models=fixed(LINEAR, BOOSTING, NETWORK))
    assert state() == before


@pytest.mark.parametrize("inputs", ["200 noise columns", "a 31-level category"])
def test_random_labels_score_at_chance(inputs):
    evaluations = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        noise = {f"x{n}": rng.normal(size=300) for n in range(200)}
        table = pl.DataFrame(noise if "noise" in inputs else {"x": [f"v{n}" for n in rng.integers(0, 31, 300)]})
        table = table.with_columns(y=rng.choice(["a", "b"], 300))
        evaluations.append(quick_learn(table, "y", models=fixed(LINEAR, BOOSTING, NETWORK)).evaluation)
    assert not any(evaluation.beats_baseline for evaluation in evaluations)
    assert np.mean([evaluation.scores["auc"].value for evaluation in evaluations]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([e.scores["log_loss"].value for e in evaluations]) == pytest.approx(np.log(2), abs=0.01)


def test_no_time_gives_the_baseline_labelled_as_such():
    model = ll.learn(CHURN, "churn", seconds=0.01)
    assert "out_of_time" in {finding.kind for finding in model.findings}
    assert not model.evaluation.beats_baseline
    assert model.predict(FRESH)["p_yes"].to_numpy() == pytest.approx((CHURN["churn"] == "yes").mean(), abs=0.002)


def test_an_interrupt_gives_the_best_model_so_far(monkeypatch):
    def interrupt_after_the_first(self, future, collect=scheduler.Scheduler._collect):
        collect(self, future)
        if self._bags:
            raise KeyboardInterrupt

    monkeypatch.setattr(scheduler.Scheduler, "_collect", interrupt_after_the_first)
    model = quick_learn(CHURN, "churn", models=fixed(LINEAR, BOOSTING, NETWORK))
    assert "interrupted" in {finding.kind for finding in model.findings}
    assert len(model.members) == 1
    assert model.evaluation.beats_baseline


def test_a_family_that_fails_is_named_and_the_others_finish(monkeypatch):
    def fail(*_):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(ll.models.Boosting, "fit", fail)
    model = quick_learn(CHURN, "churn", models=fixed(BOOSTING, LINEAR))
    (failure,) = (finding for finding in model.findings if finding.kind == "model_failed")
    assert "boosting" in failure.message
    assert "libgomp" in failure.message
    assert model.evaluation.beats_baseline


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (0, 1), (1.0, 2.0), ("No", "Yes")], ids=repr)
def test_labels_come_back_as_given(labels, tmp_path):
    table = CHURN.with_columns(churn=pl.Series(labels)[(CHURN["churn"] == "yes").cast(int)])
    quick_learn(table, "churn").save(tmp_path / "m")
    model = ll.load(tmp_path / "m")
    predicted = model.predict(FRESH)
    assert predicted.columns == ["prediction", *(f"p_{label}" for label in labels)]
    assert repr(predicted["prediction"].unique().sort().to_list()) == repr(list(labels))
    assert type(model.predict_one(FRESH.row(0, named=True))["prediction"]) is type(labels[0])


@pytest.mark.parametrize(
    ("values", "rows", "task"), [(20, 100, "classification"), (21, 210, "regression"), (20, 99, "regression")]
)
def test_few_whole_numbers_are_taken_as_classes(values, rows, task):
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=rows), "y": np.arange(rows) % values})
    model = quick_learn(table, "y", models=fixed(LINEAR))
    assert model.target.task == task
    assert any("task" in finding.message for finding in model.findings) == (task == "classification")


@pytest.mark.parametrize("column", ["tenure", "fee", "plan", "town", "joined", "note"])
def test_any_one_kind_of_column_is_enough(column):
    table = customers(1500).select(column)
    rank = table[column].str.ends_with("furious") if column == "note" else table[column].rank("min").fill_null(0)
    table = table.with_columns(y=rank / rank.std() + np.random.default_rng(0).normal(size=1500))
    model = quick_learn(table, "y", models=fixed(LINEAR, BOOSTING, NETWORK), split="random")
    assert model.evaluation.scores["r2"].value > 0.4
    assert not [finding for finding in model.findings if finding.kind == "model_failed"]


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "30"])
def test_a_budget_must_be_a_positive_number(seconds):
    with pytest.raises(ll.LearnloopError, match="positive number"):
        ll.learn(CHURN, "churn", seconds=seconds)


def test_an_executor_must_be_one():
    with pytest.raises(ll.LearnloopError, match=r"concurrent\.futures"):
        ll.learn(customers(50), "churn", executor=4)
