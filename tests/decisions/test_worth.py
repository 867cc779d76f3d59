import numpy as np
import polars as pl
import pytest
from support import customers, only, quick_learn

import learnloop as ll

FRESH = customers(500, seed=1)
CHURNED = (FRESH["churn"] == "yes").to_numpy()
COSTS = {"call": {"yes": 0, "no": "1 + tenure / 50"}, "leave": {"yes": 8, "no": 0}}
FIXED = {"call": {"yes": 0, "no": 1}, "leave": {"yes": 5, "no": 0}}


def paid(called):
    return np.where(called, ~CHURNED * (1 + FRESH["tenure"].to_numpy() / 50), 8 * CHURNED)


def test_each_way_of_deciding_costs_what_a_count_by_hand_gives(models):
    worth, decided = models["churn"].worth(COSTS, FRESH), models["churn"].decide(FRESH, COSTS)
    chances, ours = decided["p_yes"].to_numpy(), paid(decided["action"] == "call")
    assert worth.cost.value == pytest.approx(ours.mean())
    assert worth.cost.high - worth.cost.low == pytest.approx(3.92 * ours.std() / 500**0.5, rel=0.2)
    others = {"always call": paid(True), "always leave": paid(False), "a 0.5 threshold": paid(chances > 0.5)}
    assert list(worth.alternatives) == list(others)
    for name, theirs in others.items():
        assert worth.alternatives[name].cost.value == pytest.approx(theirs.mean())
        assert worth.alternatives[name].saving.value == pytest.approx((theirs - ours).mean())
    assert worth.alternatives["a 0.5 threshold"].saving.low > 0
    for threshold, cost in worth.by_threshold.items():
        assert cost.value == pytest.approx(paid(chances >= threshold).mean())


def test_one_more_unit_of_a_limit_saves_what_raising_it_does(models):
    def limited(most):
        return {"costs": COSTS | {"review": 0.4}, "limits": {"review": most, "call": "100%"}}

    worth = models["churn"].worth(limited(25), FRESH)
    now, then = (models["churn"].decide(FRESH, limited(most))["expected_cost"].sum() for most in (25, 26))
    assert worth.one_more == pytest.approx({"review": now - then, "call": 0})
    assert worth.actions["review"] == 25
    assert "always review" not in worth.alternatives


def test_with_no_data_the_held_out_rows_are_judged_unless_costs_read_columns(models):
    model = models["churn"]
    called, churned = model.held_out.expected[:, 1] > 1 / 6, model.held_out.labels == 1
    assert model.worth(FIXED).cost.value == pytest.approx(np.where(called, ~churned, 5 * churned).mean())
    with pytest.raises(ll.LearnloopError, match=r"'tenure'.*evaluate MODEL DATA --costs"):
        model.worth(COSTS)


@pytest.mark.parametrize("answers", [("yes", "no"), ("call", "leave")], ids=["labels", "actions"])
def test_the_baseline_is_taken_at_its_word(answers):
    rule = pl.when(pl.col("tenure") < 30).then(pl.lit(answers[0])).otherwise(pl.lit(answers[1]))
    model = quick_learn(only(customers(300), "churn").with_columns(rule=rule), "churn", baseline="rule")
    worth = model.worth(COSTS, FRESH.with_columns(rule=rule))
    assert worth.alternatives["the baseline"].cost.value == pytest.approx(paid(FRESH["tenure"] < 30).mean())


def test_rows_with_no_label_are_set_aside_and_an_unknown_label_is_refused(models):
    def relabelled(label):
        return FRESH.with_columns(churn=pl.when(pl.int_range(500) < 400).then(pl.lit(label)).otherwise("churn"))

    assert models["churn"].worth(COSTS, relabelled(None)).cost == models["churn"].worth(COSTS, FRESH.tail(100)).cost
    with pytest.raises(ll.LearnloopError, match="Row 1 has a label"):
        models["churn"].worth(COSTS, relabelled("maybe"))


def test_orders_are_worth_more_than_the_prediction_or_any_one_quantity(models):
    model, costs = models["spend"], {"too_many": 1, "too_few": 9}
    excess = (model.decide(FRESH, costs)["action"] - FRESH["spend"]).to_numpy()
    worth = model.worth(costs, FRESH)
    assert worth.cost.value == pytest.approx(np.maximum(excess, -9 * excess).mean())
    gaps = FRESH["spend"].to_numpy()[:, None] - FRESH["spend"].to_numpy()
    constant, _ = worth.alternatives.values()
    assert constant.cost.value == pytest.approx(np.maximum(gaps, -9 * gaps).mean(axis=1).min(), rel=1e-3)
    for judged in (worth, model.worth(costs)):
        assert all(other.saving.low > 0 for other in judged.alternatives.values())
