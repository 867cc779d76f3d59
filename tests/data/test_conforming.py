"""Later rows, read as the training rows were."""

import io
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import learnloop as ll
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table
from learnloop.features.featurizer import featurize

ROWS = 60
TRAINING = as_table(
    {
        "count": [1 + row % 7 for row in range(ROWS)],
        "pay": [f"{1000 + 37 * row},5" for row in range(ROWS)],
        "day": [f"{1 + row % 28:02}/03/2024" for row in range(ROWS)],
        "seen": pl.Series([datetime(2024, 1, 1, row % 24) for row in range(ROWS)]).dt.replace_time_zone("Asia/Tokyo"),
        "size": ["3", "S", "M"] * (ROWS // 3),
        "zip": ["00501", "10001"] * (ROWS // 2),
        "paid": [True, False] * (ROWS // 2),
        "note": [f"call number {row}" for row in range(ROWS)],
    }
)
LIKE = tuple(TRAINING.columns.values())
FEATURIZER = featurize(TRAINING, LIKE)[0]
ROW = {
    "count": 3,
    "pay": 1234,
    "day": date(2024, 7, 4),
    "seen": datetime(2024, 1, 1, 9),
    "size": "3",
    "zip": "00501",
    "paid": True,
    "note": "call number 7",
}


def inputs(data):
    table = as_table(data, like=LIKE)
    return {name: array.tolist() for name, array in FEATURIZER.transform(table).feeds().items()}, table.findings


def same(first, second):
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[("count", cell) for cell in (3.0, "3", " 3.0 ", np.int8(3), np.float32(3))],
        *[("pay", cell) for cell in ("1.234", "1234,00 €", "1,234.00")],
        *[("day", cell) for cell in ("04/07/2024", "2024-07-04", "4 July 2024", pd.Timestamp("2024-07-04"), 45477)],
        ("day", np.datetime64("2024-07-04T00:00:00.000000000")),
        *[("seen", cell) for cell in ("2024-01-01T00:00Z", "2024-01-01 09:00")],
        ("seen", datetime(2024, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))),
        *[("size", cell) for cell in (3, 3.0, "3.0", "3 ")],
        *[("zip", cell) for cell in (501, "501", 501.0)],
        *[("paid", cell) for cell in ("TRUE", "yes", 1, np.True_)],
    ],
)
def test_the_stored_types_give_the_same_answer_by_every_route(name, cell):
    row = ROW | {name: cell}
    csv = io.StringIO(pd.DataFrame([row]).to_csv(index=False))
    for data in ([row], (row,), pd.DataFrame([row]), csv):
        same(inputs(data), inputs([ROW]))


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT, "", " ", "null"])
@pytest.mark.parametrize("name", ROW)
def test_one_row_with_a_missing_cell_is_ordinary(name, blank):
    row = ROW | {name: blank}
    assert as_table([row], like=LIKE).values[name].to_list() == [None]
    same(inputs([row]), (inputs((row,))[0], ()))


@pytest.mark.parametrize("count", [2, 5, 40])
@pytest.mark.parametrize("cell", [None, "n/a", "7", 7, 21, 0.5, "1,234", "1,5", True, "2024-07-04", "07/28/2024"])
def test_a_few_rows_are_read_as_a_table_of_them_is(count, cell):
    for name in ROW:
        for rows in ([ROW | {name: cell}] * count, [*[ROW] * count, ROW | {name: cell}]):
            same(inputs(rows), inputs(tuple(rows)))


def test_a_fraction_in_a_column_of_whole_numbers_is_kept():
    assert as_table([ROW | {"count": "3.5"}], like=LIKE).values["count"][0] == 3.5


@pytest.mark.parametrize(
    ("change", "rows", "kind", "words"),
    [
        ({"count": "many"}, 1, "misfits", "'many'"),
        ({"count": [1, 2]}, 1, "misfits", "'[1, 2]'"),
        ({"day": "soon"}, 1, "misfits", "holds dates"),
        ({"pay": float("inf")}, 1, "infinite", "1 of 1"),
        ({"pay": 1e39}, 3, "infinite", "3 of 3"),
        ({"pay": 210_000}, 1, "rescaled", "100 times larger"),
        ({"pay": 21}, 40, "rescaled", "100 times smaller"),
        ({"size": None}, 5, "blank_column", "all 5 rows"),
        ({"day": "07/28/2024"}, 1, "date_order", "month first"),
    ],
)
def test_what_would_spoil_a_prediction_is_reported(change, rows, kind, words):
    (finding,) = as_table([ROW | change] * rows, like=LIKE).findings
    assert (finding.kind, finding.columns) == (kind, tuple(change))
    assert words in finding.message


@pytest.mark.parametrize("draw", ["normal", "lognormal", "exponential", "standard_cauchy"])
def test_fresh_rows_of_the_same_kind_are_not_called_rescaled(draw):
    sample = getattr(np.random.default_rng(0), draw)
    like = tuple(as_table({"x": sample(size=2000)}).columns.values())
    assert not any(as_table({"x": sample(size=rows)}, like=like).findings for rows in (1, 2, 5, 40, 500) * 10)
    assert as_table({"x": 100 * sample(size=200)}, like=like).findings


def test_a_column_that_was_empty_and_is_filled_is_counted():
    like = tuple(as_table({"x": [None, None]}).columns.values())
    assert "2 filled cells" in as_table({"x": [1, None, 2]}, like=like).findings[0].message


def test_a_later_file_in_another_locale_is_read_in_that_locale():
    like = tuple(as_table({"a": ["1.5"], "b": ["2000"], "c": ["01/28/2024"], "d": ["01/29/2024"]}).columns.values())
    later = as_table(io.StringIO("a;b;c;d\n2,5;1.234;28/02/2024;04/07/2024\n"), like=like)
    assert later.frame.row(0) == (2.5, 1234, date(2024, 2, 28), date(2024, 7, 4))


def test_an_order_that_training_never_showed_is_said():
    like = tuple(as_table({"day": ["2024-01-28"]}).columns.values())
    assert as_table([{"day": "04/07/2024"}], like=like).findings[0].kind == "date_order"


def test_the_users_missing_words_are_remembered():
    training = as_table({"x": [5, -200], "c": ["a", "tbd"]}, options=ReadOptions(missing=[-200, "TBD"]))
    for rows in (1, 2):
        later = as_table([{"x": "-200,0", "c": "tbd"}] * rows, like=tuple(training.columns.values()))
        assert later.frame.row(0) == (None, None)


def test_columns_are_matched_by_name_and_an_absent_one_is_refused():
    same(inputs([{"extra": 1} | {name.upper(): ROW[name] for name in reversed(ROW)}]), inputs([ROW]))
    with pytest.raises(ll.DataError, match=r"lacks 'count'.*Did you mean 'counts'"):
        as_table([{"counts" if name == "count" else name: cell for name, cell in ROW.items()}], like=LIKE)


@pytest.mark.parametrize("data", [[], io.StringIO(",".join(ROW)), TRAINING.frame.clear()], ids=type)
def test_no_rows_are_no_trouble(data):
    table = as_table(data, like=LIKE)
    assert (len(table), list(table.values), table.findings) == (0, list(ROW), ())
