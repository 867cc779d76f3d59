import warnings

import polars as pl
import pytest
from support import customers

import learnloop as ll

FRESH = customers(60, seed=1).with_columns(region=pl.Series(["North", "South", "O'Hare"] * 20))


def costs(condition):
    return {"call": condition, "skip": 2}


@pytest.mark.parametrize(
    "cost",
    [
        "IF(region = 'Nroth', 1, 3)",
        "IF('Nroth' <> `region`, 1, 3)",
        "IF(region IN ('South', 'Nroth'), 1, 3)",
        "IF(UPPER(region) not in ('Nroth'), 1, 3)",
        "CASE region WHEN 'O''Hare' THEN 1 WHEN 'Nroth' THEN 2 ELSE 3 END",
    ],
)
@pytest.mark.parametrize("rows", [1, 60])
def test_a_misspelt_level_is_pointed_out(models, cost, rows):
    with pytest.warns(ll.LearnloopWarning, match="call looks for 'Nroth' in 'region'.* Did you mean 'North'") as told:
        models["churn"].decide(FRESH[:rows], costs(cost))
    assert len(told) == 1


def test_it_is_pointed_out_in_files_and_in_judging(models, tmp_path):
    wrong = costs("IF(plan = 'gold', 1, 3)")
    with pytest.warns(ll.LearnloopWarning, match="'gold' in 'plan'"):
        ll.predict_files(models["churn"], FRESH[:1], tmp_path / "out.csv", costs=wrong)
    assert "'gold' in 'plan'" in str(models["churn"].worth(wrong, FRESH))


@pytest.mark.parametrize(
    "cost",
    [
        "IF(region = 'south', 1, 3)",
        "IF(plan IN ('basic', 'Plus', 'premium'), 1, 3)",
        "IF(region LIKE 'No%', 1, 3)",
        "IF(joined = DATE '2021-01-01', 1, 3)",
    ],
)
@pytest.mark.parametrize("rows", [1, 60])
def test_a_level_that_a_few_rows_merely_lack_is_not(models, cost, rows):
    with warnings.catch_warnings(action="error"):
        models["churn"].decide(FRESH[:rows], costs(cost))
