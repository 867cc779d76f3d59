import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from support import customers, only, quick_learn

import learnloop as ll

TABLE = only(customers(), "churn")
CHURNED, RNG = (TABLE["churn"] == "yes").to_numpy(), np.random.default_rng(0)


@pytest.mark.parametrize(("wrong", "beaten"), [(0.05, False), (0.45, True)])
def test_a_rules_answers_are_compared_on_the_same_rows(wrong, beaten):
    rule = np.where((RNG.random(len(TABLE)) < wrong) != CHURNED, "Yes", "no")
    model = quick_learn(TABLE.with_columns(rule=rule), "churn", baseline="rule")
    assert "rule" not in [column.name for column in model.columns]
    assert model.evaluation.baseline["accuracy"].value == pytest.approx(np.mean((rule == "Yes") == CHURNED))
    assert model.evaluation.beats_baseline == beaten
    assert f"{'Better' if beaten else 'Worse'} than the baseline 'rule'" in str(model)


@pytest.mark.parametrize("scale", [lambda s: 1 / (1 + np.exp(-5 * s)), lambda s: 600 - 40 * s, np.exp])
def test_a_score_needs_no_scale_or_direction(scale):
    signal = 2.5 * CHURNED + RNG.normal(size=len(TABLE)) - 1
    evaluation = quick_learn(TABLE.with_columns(score=scale(signal)), "churn", baseline="score").evaluation
    assert evaluation.baseline["auc"].value == pytest.approx(metrics.roc_auc_score(CHURNED, signal), abs=1e-3)
    assert evaluation.baseline["log_loss"].value < 0.3
    assert not evaluation.beats_baseline


def test_a_saved_model_compares_with_the_rule_wherever_the_data_has_it(tmp_path):
    table, fresh = (only(customers(seed=seed), "spend").with_columns(quote=2 * pl.col("fee")) for seed in (0, 1))
    quick_learn(table, "spend", baseline="quote").save(tmp_path / "m")
    model, fresh = ll.load(tmp_path / "m"), fresh.drop_nulls()
    error = metrics.mean_absolute_error(fresh["spend"], fresh["quote"])
    assert model.evaluate(fresh).baseline["mae"].value == pytest.approx(error)
    assert "lacks 'quote', so the baseline is guessing" in str(model.evaluate(fresh.drop("quote")))


def test_beating_a_bad_rule_is_not_enough():
    noise = pl.DataFrame(RNG.normal(size=(200, 3)), schema=["x", "y", "rule"]).with_columns(pl.col("rule") + 50)
    model = quick_learn(noise, "y", baseline="rule")
    assert model.evaluation.gain.low > 0
    assert not model.evaluation.beats_baseline
    assert "No better than guessing" in str(model)


@pytest.mark.parametrize("write", [bool, int, lambda flagged: "low" if flagged else "high"])
def test_a_flag_for_a_rare_class_is_judged_by_its_own_answers(write):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    rare, flagged = x + rng.normal(size=600) > 1.8, x > 0.7
    table = pl.DataFrame({"x": x, "rule": list(map(write, flagged)), "y": np.where(rare, "fraud", "fine")})
    baseline = quick_learn(table, "y", baseline="rule").evaluation.baseline
    assert metrics.precision_score(rare, flagged) < 0.5
    assert baseline["recall"].value == pytest.approx(metrics.recall_score(rare, flagged))
    assert baseline["precision"].value == pytest.approx(metrics.precision_score(rare, flagged))
