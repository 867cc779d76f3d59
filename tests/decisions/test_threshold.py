from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve
from support import customers

import learnloop as ll
from learnloop.data.columns import Column
from learnloop.data.target import Target
from learnloop.decisions.goal import Goal
from learnloop.evaluation.held_out import HeldOut

FRESH = customers(300, seed=1)
TARGET = Target(Column("y", "number"), (0, 1))


def held_out(chances, labels, weights=None):
    expected, rows = np.column_stack([1 - chances, chances]), np.arange(len(labels))
    return HeldOut(
        expected, expected, labels.astype(int), np.ones(len(rows)) if weights is None else weights, rows, rows
    )


def believer(rows):
    return SimpleNamespace(target=TARGET, held_out=rows)


def test_a_threshold_and_the_top_rows_flag_the_likeliest(models):
    decided = models["churn"].decide(FRESH, threshold=0.3)
    np.testing.assert_array_equal(decided["action"], np.where(decided["p_yes"] >= 0.3, "yes", "no"))
    for top, count in ((20, 20), ("10%", 30), (0, 0), (1000, 300)):
        decided = models["tier"].decide(FRESH, top=top, positive="top").sort("p_top", descending=True)
        assert (decided["action"] == "top").to_list() == [True] * count + [False] * (300 - count)


def test_the_chosen_thresholds_are_those_of_the_precision_recall_curve():
    rng = np.random.default_rng(0)
    chances, weights = rng.random(500).round(2), rng.uniform(0.5, 2, 500)
    rows = held_out(chances, rng.random(500) < chances, weights)
    precision, recall, thresholds = precision_recall_curve(rows.labels, chances, sample_weight=weights)
    for wanted in (0.6, 0.8):
        promise = Goal(precision=wanted).rule(believer(rows)).promise
        at = np.flatnonzero(precision[:-1] >= wanted)[0]
        assert (promise.threshold, promise.precision.value) == pytest.approx((thresholds[at], precision[at]))
        promise = Goal(recall=wanted).rule(believer(rows)).promise
        at = np.flatnonzero(recall[:-1] >= wanted)[-1]
        assert (promise.threshold, promise.recall.value) == pytest.approx((thresholds[at], recall[at]))


@pytest.mark.parametrize("goal", [Goal(precision=0.85), Goal(recall=0.8)], ids=["precision", "recall"])
def test_the_stated_intervals_hold_what_is_delivered(goal):
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        chances = rng.random(300)
        promise = goal.rule(believer(held_out(chances, rng.random(300) < chances))).promise
        precision, recall = (1 + promise.threshold) / 2, 1 - promise.threshold**2
        held.append(
            [
                promise.precision.low < precision < promise.precision.high,
                promise.recall.low < recall < promise.recall.high,
            ]
        )
    assert (np.mean(held, axis=0) >= 0.88).all()


def test_deciding_by_precision_says_what_it_will_deliver(models):
    with pytest.warns(ll.LearnloopWarning, match=r"Choosing 'yes' at .* precision 8\d\.\d% \(95% interval"):
        decided = models["churn"].decide(FRESH, precision=0.8)
    delivered = models["churn"].worth(data=FRESH, precision=0.8)
    assert delivered.threshold == models["churn"].worth(precision=0.8).threshold
    assert delivered.precision.value == pytest.approx(
        (FRESH.filter(decided["action"] == "yes")["churn"] == "yes").mean()
    )


def test_a_precision_out_of_reach_is_refused_with_the_best_there_is():
    rows = held_out(np.linspace(0, 1, 100), np.arange(100) % 2)
    with pytest.raises(ll.LearnloopError, match=r"The best is 54\.5%"):
        Goal(precision=0.9).rule(believer(rows))
