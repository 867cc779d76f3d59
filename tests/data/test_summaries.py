import datetime as dt

import numpy as np
import polars as pl
import pytest
from support import customers

from learnloop.data.bands import cut
from learnloop.data.columns import Column
from learnloop.data.plain import from_numbers, plain, to_numbers
from learnloop.data.reading import as_table
from learnloop.data.summaries import made_up, reference_rows, summarise_column, summarise_inputs

TABLE = as_table(customers(2000))


def test_reference_rows_follow_each_column():
    def measures(rows):
        return rows.frame.select(
            pl.col("tenure", "fee", "paperless").mean(),
            since=(pl.col("joined").dt.epoch("d") - 18262).mean(),
            blank=pl.col("fee").is_null().mean(),
            basic=(pl.col("plan") == "basic").mean(),
            furious=pl.col("note").str.contains("furious").mean(),
        ).row(0, named=True)

    drawn = reference_rows(summarise_inputs(TABLE, list(TABLE.columns.values())), 1000)
    assert measures(drawn) == pytest.approx(measures(TABLE), rel=0.02)


def test_plain_values_give_the_same_predictions(model):
    rows = as_table(customers(50, seed=3), like=model.columns)
    plainly = made_up({column: plain(rows.values[column.name], column) for column in model.columns})
    assert (model.expected(plainly) == model.expected(rows)).all()


@pytest.mark.parametrize(
    ("kind", "value"),
    [("number", 2.5), ("boolean", True), ("datetime", dt.datetime(2024, 2, 29, 13, 5, 7)), ("time", dt.time(9, 41, 3))],
)
def test_values_survive_becoming_numbers(kind, value):
    column = Column("x", kind)
    assert from_numbers(to_numbers(pl.Series([value, None]), column), column).to_list() == [value, None]


def test_spellings_are_merged_and_rare_values_are_not_kept():
    cells = pl.Series(["yes"] * 4 + ["Yes ", "YES", "Ada Lovelace", "Ada Lovelace", None, ""])
    summary = summarise_column(cells, Column("x", "category"))
    assert (summary.levels, summary.distinct, summary.missing) == ({"yes": 0.6}, 2, pytest.approx(0.2))
    assert summarise_column(cells, Column("x", "text")).levels == {"yes": 0.6}


@pytest.mark.parametrize("kind", ["number", "boolean", "datetime", "time", "category", "text"])
def test_a_blank_column_stays_blank(kind):
    column = Column("x", kind)
    cells = pl.Series([None] * 6, dtype=pl.String if kind in ("category", "text") else pl.Null)
    assert summarise_column(cells, column).draw(4, np.random.default_rng(0)).null_count() == 4
    assert len(cut(cells, column).names) == 1
