import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from support import customers, only, shared

import learnloop as ll


def inputs(rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.standard_normal((rows, 5))


def frame(x, y):
    return pl.DataFrame(x, schema=list("abcde")).with_columns(y=y)


@pytest.mark.parametrize("classes", [2, 4])
def test_on_a_steady_stream_it_nears_the_batch_fit_with_no_scaling(classes, kind):
    rng, x = inputs(8000)
    y = (x @ rng.standard_normal((5, classes)) + rng.gumbel(size=(len(x), classes))).argmax(axis=1)
    answers = ll.online("y", classes=range(classes), method=kind).replay(frame(x * [1e-6, 1, 1e3, 1e9, 1] + 7, y))
    batch = LogisticRegression().fit(x[:4000], y[:4000]).predict_proba(x[4000:])
    assert log_loss(y[4000:], answers[4000:].drop("prediction")) < log_loss(y[4000:], batch) + 0.01


def test_a_number_nears_least_squares_and_its_intervals_hold_after_a_wild_label(kind):
    rng, x = inputs(8000)
    y = 1e6 + x @ rng.standard_normal(5) + 0.3 * rng.standard_t(4, len(x))
    batch = LinearRegression().fit(x[:4000], y[:4000]).predict(x[4000:])
    x[500, 0] = y[600] = 1e15
    predicted, lower, upper = ll.online("y", method=kind).replay(frame(x, y))[4000:].to_numpy().T
    assert np.abs(predicted - y[4000:]).mean() < 1.07 * np.abs(batch - y[4000:]).mean()
    assert ((lower <= y[4000:]) & (y[4000:] <= upper)).mean() == pytest.approx(0.9, abs=0.015)


def test_only_the_nonlinear_learner_follows_an_interaction_that_moves():
    _, x = inputs(12_000)
    table = frame(x, np.where(np.arange(len(x)) < 6000, x[:, 0] * x[:, 1], -x[:, 2] * x[:, 3]) > 0)
    linear, nonlinear = ll.online("y"), ll.online("y", method="nonlinear")
    linear.replay(table)
    nonlinear.replay(table)
    assert linear.running_scores.model["accuracy"] < 0.55
    assert nonlinear.recent_scores.model["accuracy"] > 0.92


def test_the_nonlinear_learner_finds_a_fine_pattern():
    x = np.random.default_rng(0).uniform(0, 4, (8000, 2))
    learner = ll.online("y", method="nonlinear")
    learner.replay({"a": x[:, 0], "b": x[:, 1], "y": np.floor(x).sum(axis=1) % 2 == 1})
    assert learner.recent_scores.model["accuracy"] > 0.85


@pytest.mark.parametrize("of_number", [False, True])
def test_drift_is_reported_when_it_comes_and_not_before(kind, of_number):
    rng, x = inputs(22_000)
    y = x.sum(axis=1) * np.where(np.arange(len(x)) < 20_000, 1, -1) + 0.5 * rng.standard_normal(len(x))
    learner = ll.online("y", method=kind)
    learner.replay(frame(x, y if of_number else y > 0))
    [drift] = learner.drifts
    assert 20_000 <= drift.row < 20_100
    assert abs(drift.since - 20_000) < 50
    assert drift.after > 2 * drift.before
    assert f"Drift at row {drift.row:,}" in str(learner)


@pytest.mark.parametrize("delay", [0, 10])
def test_running_scores_are_those_of_the_answers_and_baselines_know_no_more(delay):
    table, scored = customers(500), slice(delay + 1, 500 - delay)
    learner, y = ll.online("churn"), table["churn"].to_numpy() == "yes"
    chances = learner.replay(only(table, "churn"), delay)["p_yes"].to_numpy()[scored]
    known = np.arange(1, len(chances) + 1)
    assert learner.running_scores.rows == len(chances)
    assert learner.running_scores.model["accuracy"] == pytest.approx(((chances > 0.5) == y[scored]).mean())
    assert learner.running_scores.model["log_loss"] == pytest.approx(log_loss(y[scored], chances))
    assert learner.running_scores.last_label == pytest.approx({"accuracy": (y[known - 1] == y[scored]).mean()})
    shares = (y.cumsum()[known - 1] + 1) / (known + 2)
    assert learner.running_scores.guessing["log_loss"] == pytest.approx(log_loss(y[scored], shares))

    learner, y = ll.online("spend"), table["spend"].to_numpy()
    predicted = learner.replay(only(table, "spend"), delay)["prediction"].to_numpy()
    assert learner.running_scores.model["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - y)[scored] ** 2)))
    assert learner.running_scores.last_label["mae"] == pytest.approx(np.abs(y[known - 1] - y[scored]).mean())


def test_random_labels_score_at_chance(kind):
    rng, x = inputs(5000)
    learner = ll.online("y", method=kind)
    learner.replay(frame(x, rng.random(len(x)) < 0.3))
    assert learner.running_scores.model["log_loss"] == pytest.approx(
        learner.running_scores.guessing["log_loss"], abs=0.015
    )
    assert not learner.evaluation.beats_baseline


def test_on_electricity_prices_it_beats_repeating_the_last_label(kind):
    learner = ll.online("class", method=kind)
    learner.replay(shared("streams/elec2.csv.gz"))
    assert learner.running_scores.last_label["accuracy"] == pytest.approx(0.853, abs=0.001)
    assert learner.running_scores.model["accuracy"] > 0.87
