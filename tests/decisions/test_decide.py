import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.optimize import linear_sum_assignment
from scipy.stats import poisson
from support import customers, quick_learn

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.decisions.goal import Goal
from learnloop.decisions.rule import decide_batches

FRESH = customers(300, seed=1).with_columns(value=pl.int_range(300) % 17 + 1)
COSTS = {
    "gift": {"low": 4, "mid": "2 - value", "top": "-2 * value"},
    "call": {"low": 1, "mid": -3, "top": -4},
    "skip": 0,
    "ask": -1,
}


def expected_costs(model):
    low, mid, top = model.predict(FRESH).select("p_low", "p_mid", "p_top").to_numpy().T
    value = FRESH["value"].to_numpy()
    return np.column_stack(
        [4 * low + (2 - value) * mid - 2 * value * top, low - 3 * mid - 4 * top, 0 * low, 0 * low - 1]
    )


def test_each_row_gets_the_action_of_least_expected_cost(models):
    decided, costs = models["tier"].decide(FRESH, COSTS), expected_costs(models["tier"])
    assert_frame_equal(decided.drop("action", "expected_cost"), models["tier"].predict(FRESH))
    assert decided["action"].to_list() == [list(COSTS)[index] for index in costs.argmin(axis=1)]
    np.testing.assert_allclose(decided["expected_cost"], costs.min(axis=1))


def test_limits_are_met_at_the_least_total_cost(models):
    decided = models["tier"].decide(FRESH, {"costs": COSTS, "limits": {"gift": "9.9%", "call": 40, "ask": 0}})
    assert dict(decided["action"].value_counts().rows()) == {"gift": 29, "call": 40, "skip": 231}
    places = np.repeat(expected_costs(models["tier"]), [29, 40, 300, 0], axis=1)
    assert decided["expected_cost"].sum() == pytest.approx(places[linear_sum_assignment(places)].sum())


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
@pytest.mark.parametrize("column", ["plan", "unlearned"])
def test_a_cost_finds_a_level_in_any_spelling(column, models):
    rows = FRESH.head(4).with_columns(pl.Series(column, ["Plus", "plus ", "PLUS", "basic"]))
    decided = models["tier"].decide(rows, {"act": f"IF({column} = 'plus', 1, 2)", "never": 9})
    assert decided["expected_cost"].to_list() == [1, 1, 1, 2]


def test_a_cost_reads_amounts_as_they_were_typed(models, tmp_path):
    FRESH.with_columns(value=pl.format("${}.00", "value")).write_csv(tmp_path / "new.csv")
    assert_frame_equal(models["tier"].decide(tmp_path / "new.csv", COSTS), models["tier"].decide(FRESH, COSTS))


@pytest.mark.parametrize(
    ("target", "options", "passes"),
    [
        ("tier", {"costs": COSTS}, 1),
        ("tier", {"costs": {"costs": COSTS, "limits": {"gift": "5%", "call": 40}}}, 2),
        ("churn", {"top": 25}, 2),
        ("churn", {"threshold": 0.3}, 1),
        ("spend", {"costs": {"too_many": 1, "too_few": "value"}}, 1),
    ],
)
def test_batches_are_decided_as_one_call_and_no_rows_get_no_actions(models, target, options, passes):
    model, reads = models[target], []

    def batches():
        reads.append(1)
        return (as_table(part, like=model.columns) for part in FRESH.iter_slices(70))

    parts = decide_batches(Goal(**options).rule(model), batches, model.belief)
    joined = pl.concat(model.tabulate(belief).hstack(decided.columns) for _, belief, decided in parts)
    assert_frame_equal(joined, model.decide(FRESH, **options), rel_tol=1e-4)
    assert len(reads) == passes
    assert_frame_equal(model.decide(FRESH.clear(), **options), joined.clear())


def test_the_order_is_the_critical_quantile_and_its_cost_is_the_mean_over_draws(models):
    model, rows = models["spend"], FRESH.head(12)
    decided = model.decide(rows, {"too_many": 2, "too_few": "value"})
    under, demand = rows["value"].to_numpy(), model.distribution(rows)
    np.testing.assert_allclose(decided["action"], demand.quantiles(under / (under + 2)).diagonal())
    excess = decided["action"].to_numpy()[:, None] - demand.sample(40_000)
    by_draws = np.maximum(2 * excess, -under[:, None] * excess).mean(axis=1)
    np.testing.assert_allclose(decided["expected_cost"], by_draws, rtol=0.05)


def test_orders_for_counts_are_whole_and_near_the_true_optimum():
    rng = np.random.default_rng(0)
    rate = rng.choice([0.3, 5.0, 40.0], 4000)
    model = quick_learn({"rate": rate, "sold": rng.poisson(rate)}, "sold", task="regression")
    for too_few, level in ((4, 0.8), (0.25, 0.2)):
        orders = model.decide({"rate": [0.3, 5.0, 40.0]}, {"too_many": 1, "too_few": too_few})["action"]
        np.testing.assert_allclose(orders, poisson.ppf(level, [0.3, 5, 40]), atol=1)
        assert (orders == orders.round()).all()
        assert orders.min() >= 0


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("churn", {}, "Say how to decide"),
        ("churn", {"top": 5, "recall": 0.5}, "not recall and top together"),
        ("churn", {"threshold": 80}, "from 0 to 1"),
        ("churn", {"top": -3}, "count of rows"),
        ("churn", {"top": 3, "positive": "yess"}, "Did you mean 'yes'"),
        ("tier", {"top": 3}, "set positive to one of 'low', 'mid', 'top'"),
        ("tier", {"costs": COSTS, "positive": "top"}, "Leave it out"),
        ("spend", {"threshold": 0.5}, "too_many and too_few"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(models, target, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        models[target].decide(FRESH, **options)
