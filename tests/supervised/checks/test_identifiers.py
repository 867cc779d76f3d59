import numpy as np
import polars as pl
import pytest
from support import customers, only

from learnloop.data.reading import as_table
from learnloop.supervised.preparation import Request, prepare

TABLE, RNG = only(customers(), "spend"), np.random.default_rng(0)


def inputs(frame, target, **options):
    return [column.name for column in prepare(as_table(frame), Request(target, **options)).columns]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(600)),
        ("n", RNG.permutation(600) + 5000),
        ("n", RNG.integers(1, 20, 600).cumsum()),
        ("n", [f"A-{index:x}" for index in RNG.permutation(600)]),
        ("orderId", RNG.choice(10**9, 600, replace=False)),
    ],
)
def test_an_identifier_is_left_out_unless_kept(name, values):
    table = TABLE.with_columns(pl.Series(name, values))
    assert name not in inputs(table, "spend")
    assert name in inputs(table, "spend", keep=name)


@pytest.mark.parametrize("name", ["income", "price_index", "paid"])
def test_an_amount_with_no_repeats_stays_even_if_the_table_is_sorted_by_it(name):
    table = TABLE.with_columns(pl.Series(name, RNG.lognormal(14, 1, 600).astype(int)))
    assert name in inputs(table, "spend")
    assert name in inputs(table.sort(name), "spend")


def test_counting_numbers_stay_if_nothing_else_predicts():
    dose = np.arange(200)
    table = pl.DataFrame({"dose": dose, "noise": RNG.normal(size=200), "y": 2 * dose + RNG.normal(0, 20, 200)})
    assert inputs(table, "y") == ["dose", "noise"]


def test_a_counter_in_a_file_sorted_by_label_goes_even_then():
    table = pl.DataFrame({"n": np.arange(200), "noise": RNG.normal(size=200), "y": np.arange(200) < 80})
    assert inputs(table, "y") == ["noise"]
