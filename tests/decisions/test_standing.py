import numpy as np
import polars as pl
import pytest
from support import customers

from learnloop import LearnloopError
from learnloop.data.reading import as_table
from learnloop.decisions.goal import Goal
from learnloop.decisions.standing import standing_rule

COSTS = {"keep": {"no": 0, "yes": "tenure + 5"}, "call": {"no": 12, "yes": 0}, "review": 1}


@pytest.fixture(scope="module")
def churn(models):
    return models["churn"]


def actions(model, goal, rows, reference=None):
    table = as_table(rows, like=model.columns)
    rule = standing_rule(model, goal, None if reference is None else as_table(reference, like=model.columns))
    return pl.DataFrame(rule.decide(model.belief(table), table))["action"]


def test_prices_choose_as_the_exact_allocation_does_on_their_own_rows(churn):
    rows, costs = customers(1000, seed=1), {"costs": COSTS, "limits": {"review": "10%", "call": "30%"}}
    exact = churn.decide(rows, costs)["action"]
    assert dict(exact.value_counts().rows()) == {"review": 100, "call": 300, "keep": 600}
    assert (actions(churn, Goal(costs), rows, rows) != exact).sum() <= 3


def test_rows_that_tie_are_split_in_the_limits_proportion(churn):
    goal = Goal({"costs": {"keep": 2, "review": 1}, "limits": {"review": "20%"}})
    assert (actions(churn, goal, customers(3000)) == "review").mean() == pytest.approx(0.2, abs=0.04)


def test_a_limit_of_nothing_holds_for_any_row(churn):
    rows, goal = customers(50), Goal({"costs": COSTS | {"call": "tenure"}, "limits": {"review": 0}})
    assert "review" not in actions(churn, goal, rows.with_columns(tenure=10_000), rows)


def test_the_top_share_becomes_a_threshold(churn):
    rows = customers(500, seed=1)
    assert actions(churn, Goal(top="8%"), rows, rows).equals(churn.decide(rows, top="8%")["action"])


def test_one_callers_cell_does_not_retype_a_column_for_the_next(churn):
    rule = standing_rule(churn, Goal({"keep": "amount", "call": 5}))
    bad, good = (as_table(customers(1).with_columns(amount=pl.lit(cell)), churn.columns) for cell in ("lots", "7"))
    with pytest.raises(LearnloopError, match="'amount' does not hold numbers"):
        rule.decide(np.array([[0.5, 0.5]]), bad)
    assert rule.decide(np.array([[0.5, 0.5]]), good) == [{"action": "call", "expected_cost": 5}]


@pytest.mark.parametrize(
    ("costs", "limits", "words"),
    [
        (COSTS, {"review": 50}, "is a count, 50"),
        (COSTS, {"review": "5%"}, "--reference DATA"),
        ({"a": 1, "b": 2}, {"a": "40%", "b": "40%"}, "room for 80 of the 100 rows"),
    ],
)
def test_limits_that_cannot_be_priced_are_refused(churn, costs, limits, words):
    with pytest.raises(LearnloopError, match=words):
        standing_rule(churn, Goal({"costs": costs, "limits": limits}))
