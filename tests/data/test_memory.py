import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import customers

import learnloop as ll
from learnloop.data.columns import Column
from learnloop.data.reading import as_table

CLEAN = customers(40).drop("joined")
FORMS = {
    "polars": CLEAN,
    "lazy": CLEAN.lazy(),
    "pandas": CLEAN.to_pandas(),
    "pandas objects": CLEAN.to_pandas().astype(object),
    "pandas nullable": CLEAN.to_pandas().convert_dtypes(),
    "pandas arrow": CLEAN.to_pandas(use_pyarrow_extension_array=True),
    "pandas shuffled index": CLEAN.to_pandas().set_axis(np.random.default_rng(0).permutation(40)),
    "arrow": CLEAN.to_arrow(),
    "dicts": CLEAN.to_dicts(),
    "pandas records": CLEAN.to_pandas().to_dict("records"),
    "columns": CLEAN.to_dict(as_series=False),
    "text": CLEAN.cast(pl.String),
    "structured array": CLEAN.to_numpy(structured=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form):
    table = as_table(FORMS[form])
    assert table.frame.equals(CLEAN)
    assert [column.kind for column in table.columns.values()] == [c.kind for c in as_table(CLEAN).columns.values()]


def test_an_array_names_its_columns_by_position():
    assert ll.read(np.array([[1.5, np.nan], [2, 3]])).to_dict(as_series=False) == {"0": [1.5, 2], "1": [None, 3]}
    assert ll.read(np.array([[1, "a"]], dtype=object)).row(0) == ll.read([[1, "a"]]).row(0) == (1, "a")


def test_awkward_pandas_columns_are_accepted_and_left_unchanged():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], "Int64"),
            1: pd.array([True, None], "boolean"),
            2: pd.Categorical([10, None]),
            3: [1.234, "2,5"],
            4: pd.to_datetime(["2024-07-04 12:00", None]).tz_localize("Europe/Paris"),
            5: pd.to_timedelta(["90s", None]),
            6: [Decimal("1.5"), pd.NA],
            7: [date(2024, 7, 4), pd.NaT],
            8: [[1, 2], {"a": 1}],
        }
    )
    before = frame.copy(deep=True)
    table = as_table(frame)
    noon = datetime(2024, 7, 4, 10, tzinfo=UTC)
    assert table.frame.row(0) == (1, True, 10, 1.234, noon, 90, 1.5, date(2024, 7, 4), [1, 2])
    assert table.frame.row(1)[:8] == (None, None, None, 2.5, None, None, None, None)
    assert (table.columns["2"].kind, table.columns["8"].kind) == ("category", "other")
    assert table.findings[-1].columns == ("8",)
    pd.testing.assert_frame_equal(frame, before)


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd, learnloop as ll
frame = pd.DataFrame({"a": ["x", None], "b": pd.Categorical(["u", "v"]), "c": pd.array([1, None], "Int64")})
assert ll.read(frame).rows() == [("x", "u", 1), (None, "v", None)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("form", [list, tuple, np.array, pl.Series, pd.Series])
def test_bare_values_are_one_column(form):
    assert ll.read(form([1.5, float("nan"), 3.0])).to_dict(as_series=False) == {"value": [1.5, None, 3.0]}
    assert as_table(form([4.0]), [Column("height", "number")]).frame.to_dicts() == [{"height": 4.0}]
    with pytest.raises(ll.DataError, match=r"one column of values, and 'a'.* 'b' are needed"):
        as_table(form([4.0, 5.0]), [Column("a", "number"), Column("b", "number")])


def test_a_series_keeps_its_name_and_a_pandas_row_is_a_row():
    frame = pd.DataFrame({"height": [1.5, 1.8], "town": ["Oslo", "Bern"]})
    assert ll.read(frame["town"]).columns == ll.read(pl.Series("town", ["Oslo"])).columns == ["town"]
    assert as_table(frame.iloc[1], [Column("height", "number")]).frame.rows() == [(1.8,)]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (7, "Cannot read a int"),
        (np.zeros((3, 2, 2)), "2-D array"),
        ([{"a": 1}, 2], "a dict for each row"),
        ({"a": [1], "b": [1, 2]}, "equally long"),
        ([], "empty"),
    ],
)
def test_what_is_no_table_is_refused(data, words):
    with pytest.raises(ll.DataError, match=words):
        ll.read(data)
