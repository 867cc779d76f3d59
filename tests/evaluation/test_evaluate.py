import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from support import customers, only, quick_learn

import learnloop as ll
from learnloop.data.columns import Column
from learnloop.data.target import Target
from learnloop.evaluation.evaluate import Terms, judge
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import SCORES, answer, class_thresholds


def target_of(classes):
    return Target(Column("y", "number"), tuple(range(classes)))


def calibrated(rows, classes, seed=0, rarity=1.0):
    """Return weighted predictions whose labels were drawn from them. With no classes, numbers."""
    rng = np.random.default_rng(seed)
    weights, index = rng.uniform(0.2, 1.8, rows), np.arange(rows)
    if not classes:
        expected = rng.normal(size=(rows, 1))
        return HeldOut(expected, 0 * expected, expected[:, 0] + rng.normal(size=rows), weights, index, index)
    odds = np.exp(rng.normal(size=(rows, classes)) - rarity * np.arange(classes))
    expected = odds / odds.sum(axis=1, keepdims=True)
    labels = (rng.random((rows, 1)) > expected.cumsum(axis=1)).sum(axis=1)
    return HeldOut(expected, np.tile(expected.mean(axis=0), (rows, 1)), labels, weights, index, index)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_every_score_equals_scikit_learns(classes):
    held_out = calibrated(3000, classes)
    y, p, weighted = held_out.labels, held_out.expected, {"sample_weight": held_out.weights}
    evaluation = judge(held_out, target_of(classes), "log_loss" if classes else "rmse")
    if classes:
        said, averaged = p.argmax(axis=1), {"average": "binary" if classes == 2 else "macro", **weighted}
        truth, chance = (y, p[:, 1]) if classes == 2 else (np.eye(classes)[y], p)
        tables = metrics.multilabel_confusion_matrix(y, said, **weighted)[classes == 2 :]
        specificity = np.mean(tables[:, 0, 0] / tables[:, 0].sum(axis=1))
        stated, happened = (p[:, 1], y == 1) if classes == 2 else (p.max(axis=1), said == y)
        excess = [held_out.weights @ ((stated - happened) * (stated * 10 // 1 == band)) for band in range(10)]
        wanted = {
            "log_loss": metrics.log_loss(y, p, **weighted),
            "brier": metrics.brier_score_loss(y, p[:, 1] if classes == 2 else p, **weighted),
            "calibration_error": np.abs(excess).sum() / held_out.weights.sum(),
            "auc": metrics.roc_auc_score(truth, chance, **weighted),
            "average_precision": metrics.average_precision_score(truth, chance, **weighted),
            "accuracy": metrics.accuracy_score(y, said, **weighted),
            "error_rate": metrics.zero_one_loss(y, said, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, said, **weighted),
            "precision": metrics.precision_score(y, said, **averaged),
            "recall": metrics.recall_score(y, said, **averaged),
            "f1": metrics.f1_score(y, said, **averaged),
            "specificity": specificity,
            "false_positive_rate": 1 - specificity,
        }
        np.testing.assert_allclose(evaluation.confusion, metrics.confusion_matrix(y, said, **weighted))
    else:
        wanted = {
            "rmse": metrics.root_mean_squared_error(y, p, **weighted),
            "mae": metrics.mean_absolute_error(y, p, **weighted),
            "r2": metrics.r2_score(y, p, **weighted),
        }
    assert {name: score.value for name, score in evaluation.scores.items()} == pytest.approx(wanted)
    assert all(score.low < score.high for score in evaluation.scores.values())


def test_intervals_cover_the_true_scores():
    truth = judge(calibrated(200_000, 2, seed=99), target_of(2), "log_loss").scores
    runs = [judge(calibrated(200, 2, seed), target_of(2), "log_loss").scores for seed in range(60)]
    for name in set(truth) - {"calibration_error"}:
        assert np.mean([run[name].low <= truth[name].value <= run[name].high for run in runs]) > 0.85, name


def test_copies_of_a_unit_do_not_narrow_the_interval():
    once = calibrated(200, 2)
    rows = np.repeat(np.arange(200), 9)
    copied = HeldOut(once.expected[rows], once.baseline[rows], once.labels[rows], once.weights[rows], rows, rows)
    plain, grouped, naive = (
        (score := judge(each, target_of(2), "auc").scores["auc"]).high - score.low
        for each in (once, copied, replace(copied, units=np.arange(len(rows))))
    )
    assert grouped == pytest.approx(plain)
    assert naive < 0.45 * plain


def test_a_perfect_score_on_few_rows_is_not_certain():
    held_out = calibrated(20, 2)
    held_out = replace(held_out, labels=held_out.expected.argmax(axis=1))
    accuracy = judge(held_out, target_of(2), "accuracy").scores["accuracy"]
    assert (accuracy.value, accuracy.high) == (1, 1)
    assert 0.8 < accuracy.low < 0.92


@pytest.mark.parametrize("metric", [name for name, s in SCORES.items() if s.optimisable and s.task != "regression"])
def test_always_answering_no_is_no_better_than_guessing(metric):
    index, expected = np.arange(1000), np.tile([0.95, 0.05], (1000, 1))
    held_out = HeldOut(expected, expected, (index < 50).astype(int), np.ones(1000), index, index)
    evaluation = judge(held_out, target_of(2), metric)
    assert (evaluation.scores["accuracy"].value, evaluation.scores["recall"].value) == (0.95, 0)
    assert not evaluation.beats_baseline
    assert str(evaluation).startswith("No better than guessing")
    assert "recall of 1" in str(evaluation)


def test_the_test_is_paired():
    held_out = calibrated(400, 0)
    slightly_worse = held_out.labels + 1.02 * (held_out.expected[:, 0] - held_out.labels)
    evaluation = judge(replace(held_out, rule=slightly_worse), target_of(0), "rmse")
    assert evaluation.scores["rmse"].high > evaluation.baseline["rmse"].value
    assert evaluation.beats_baseline


def test_periods_are_ranked_apart():
    held_out = calibrated(600, 2)
    folds = np.arange(600) // 200
    aucs = [
        metrics.roc_auc_score(held_out.labels[own], held_out.expected[own, 1], sample_weight=held_out.weights[own])
        for own in (folds == fold for fold in range(3))
    ]
    evaluation = judge(replace(held_out, folds=folds), target_of(2), "auc", terms=Terms(ll.ByTime(), positive=1))
    assert evaluation.scores["auc"].value == pytest.approx(np.mean(aucs))


@pytest.mark.parametrize(
    ("metric", "score"), [("f1", metrics.f1_score), ("balanced_accuracy", metrics.balanced_accuracy_score)]
)
def test_thresholds_chosen_without_labels_match_the_best_chosen_with_them(metric, score):
    held_out = calibrated(20_000, 2, rarity=2.5)
    p, y = held_out.expected, held_out.labels
    best = max(score(y, p[:, 1] > threshold) for threshold in np.arange(0.05, 0.6, 0.025))
    assert score(y, answer(p, class_thresholds(metric, p, np.ones(len(p)), 1))) > best - 0.005
    assert score(y, p.argmax(axis=1)) < best - 0.05


def test_a_class_that_training_lacked_is_named_and_counted_as_an_error(models):
    fresh = customers(200, seed=1)
    right = (models["tier"].predict(fresh)["prediction"] == fresh["tier"])[20:].sum()
    relabelled = fresh.with_columns(tier=pl.Series(["elite"] * 20 + fresh["tier"][20:].to_list()))
    evaluation = models["tier"].evaluate(relabelled)
    assert evaluation.scores["accuracy"].value == pytest.approx(right / 200)
    assert "never saw 'elite'" in str(evaluation)
    assert sum(evaluation.confusion[-1]) == 20


def test_rows_of_one_class_give_what_scores_they_can(models):
    evaluation = models["churn"].evaluate(customers(100, seed=1).filter(churn="no"))
    assert math.isnan(evaluation.scores["auc"].value)
    assert evaluation.scores["accuracy"].value > 0.5
    assert "'yes', so how well that class is recognised could not be judged" in str(evaluation)


def test_one_row_proves_nothing(model):
    assert not model.evaluate(customers(1, seed=1)).beats_baseline


@pytest.mark.parametrize("metric", [name for name, s in SCORES.items() if s.optimisable and s.task == "classification"])
@pytest.mark.parametrize("classes", [2, 4])
def test_answers_at_random_do_not_beat_guessing_on_any_metric(metric, classes):
    held_out = calibrated(2000, classes, rarity=0.3)
    shuffles = (replace(held_out, labels=np.random.default_rng(seed).permutation(held_out.labels)) for seed in range(4))
    assert sum(judge(shuffled, target_of(classes), metric).beats_baseline for shuffled in shuffles) <= 1
    assert judge(held_out, target_of(classes), metric).beats_baseline


def test_a_metric_that_the_rows_leave_undefined_gives_no_verdict():
    held_out = replace(calibrated(50, 2), labels=np.ones(50, dtype=np.int64))
    assert str(judge(held_out, target_of(2), "auc")).startswith("Not compared with guessing")


def test_evaluating_finds_loosely_named_columns_and_misses_absent_groups():
    table = only(customers(), "spend").with_columns(row_weight=pl.col("tenure") + 1)
    model = quick_learn(table, "spend", weights="row_weight", split="group:town")
    assert model.evaluate(table.rename({"row_weight": "Row Weight"})).scores == model.evaluate(table).scores
    assert "lacks 'town', so rows count as independent" in str(model.evaluate(table.drop("town")))
