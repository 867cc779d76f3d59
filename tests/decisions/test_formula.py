import datetime as dt

import numpy as np
import polars as pl
import pytest

from learnloop.decisions.formula import Formula
from learnloop.errors import LearnloopError

COLUMNS = {
    "a": pl.Series([1.0, 2.0, 4.0]),
    "b": pl.Series([3.0, None, 1.0]),
    "plan": pl.Series(["basic", "select", "it's"]),
    "day": pl.Series([dt.date(2020, month, 1) for month in (1, 2, 3)]),
} | {name: pl.Series([10.0, 20.0, 30.0]) for name in ("km, total", "größe", "^a$", "*", "over")}


def work_out(cost):
    return Formula.parse(cost, "The cost").values(COLUMNS, np.arange(3))


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (-2, [-2, -2, -2]),
        ("7", [7, 7, 7]),
        ("1 / 2 * a", [0.5, 1, 2]),
        ("1.0 / 3 * a", [1 / 3, 2 / 3, 4 / 3]),
        ("-.5 * a + 1e2", [99.5, 99, 98]),
        ("COALESCE(b, 0) + LEAST(a, 2)", [4, 2, 3]),
        ("CASE WHEN plan IN ('select', 'it''s') AND a <= 2 THEN 5 ELSE 0.25 END", [0.25, 5, 0.25]),
        ("IF(day > DATE '2020-01-15', 5, 1)", [1, 5, 5]),
        ("EXTRACT(month FROM day)", [1, 2, 3]),
        ('`km, total` + größe + "^a$" + `*` + `over`', [50, 100, 150]),
    ],
)
def test_expressions_mean_what_they_say(cost, expected):
    np.testing.assert_allclose(work_out(cost), expected, rtol=1e-14)


@pytest.mark.parametrize(
    "cost", ["0.6 a", "0.6a", "1,5", "5%", "a ^ 2", "a --1", "a /* b */", "1) + (2", "a AS b", "$5"]
)
def test_what_sql_would_misread_is_refused(cost):
    with pytest.raises(LearnloopError, match=r"The cost.*cannot be read"):
        work_out(cost)


@pytest.mark.parametrize(
    "cost",
    [
        "SUM(a)",
        "a - AVG(a)",
        "COUNT(*)",
        "FIRST(a)",
        "ROW_NUMBER()",
        "RANDOM()",
        "LAG(a) OVER (ORDER BY a)",
        "COLUMNS('a')",
        "(SELECT 1)",
        "a IN (FROM read_csv('{file}'))",
        "a IN (sElEcT x FROM read_csv('{file}'))",
    ],
)
def test_an_expression_reads_nothing_but_its_row(cost, tmp_path):
    (tmp_path / "other.csv").write_text("x\n1\n")
    with pytest.raises(LearnloopError, match="reads more than its own row"):
        work_out(cost.format(file=(tmp_path / "other.csv").as_posix()))
