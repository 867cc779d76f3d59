from datetime import date, time

import numpy as np
import polars as pl
import pytest

import learnloop as ll
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table


def typed(cells, **options):
    table = as_table({"x": cells}, options=ReadOptions(**options))
    return table.columns["x"].kind, table.values["x"].to_list(), {f.kind: f.message for f in table.findings}


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "n/a", "?", "#DIV/0!", " ", "NA", "2"], "number", [1, None, None, None, None, None, 2]),
        (["$1,024", "$56.7M", "($45)"], "number", [1024, 56.7e6, -45]),
        (["1.234", "1.234,50 €"], "number", [1234, 1234.5]),
        (["DE", "NA", "None", "?", " "], "category", ["DE", "NA", "None", None, None]),
        (["None", "None"], "category", ["None", "None"]),
        (["00501", "10001"], "category", ["00501", "10001"]),
        (["01.5", "02"], "number", [1.5, 2]),
        (["12345678901234567890123", "7"], "category", ["12345678901234567890123", "7"]),
        (["9007199254740993", "1"], "number", [9007199254740993, 1]),
        (["TRUE", "false", ""], "boolean", [True, False, None]),
        (["18.00.00", "09.30.00"], "time", [time(18), time(9, 30)]),
        (["01.01.24", "01.02.24"], "datetime", [date(2024, 1, 1), date(2024, 2, 1)]),
        (["Yes", "yes", "Yes", "yes ", "Yes", "No"], "category", ["Yes"] * 5 + ["No"]),
        (["d'Or", "d’Or", "d'Or.", "d'Or", "ｄ'Or"], "category", ["d'Or"] * 5),
        (["aB3", "Ab3", "aB3"], "category", ["aB3", "Ab3", "aB3"]),
        (list("abcdefghijklABCDEFGHIJKL"), "category", list("abcdefghijklABCDEFGHIJKL")),
        (["192.168.100.200", "192.168.101.201"], "category", ["192.168.100.200", "192.168.101.201"]),
        (["192.168.100.200", "192.168.701.201"], "number", [192168100200, 192168701201]),
        (["0000-00-00", "2024-07-04"], "datetime", [None, date(2024, 7, 4)]),
        (["1A", "1B", "2B", "3C"], "category", ["1A", "1B", "2B", "3C"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
    ],
)
def test_a_column_is_typed_as_a_person_would(cells, kind, values):
    assert typed(cells)[:2] == (kind, values)


@pytest.mark.parametrize(
    ("late", "kind", "value"),
    [("3.5", "number", 3.5), ("3,5", "number", 3.5), ("00501", "category", "00501"), ("oops", "number", None)],
)
def test_every_cell_counts_however_late(late, kind, value):
    found, values, findings = typed([*map(str, range(10_000)), late])
    assert (found, values[-1]) == (kind, value)
    assert ("misfits" in findings) == (value is None)


def test_a_few_numbers_among_many_missing_words_are_numbers():
    assert typed(["NA"] * 9000 + ["4.5"])[0] == "number"


def test_misfits_are_counted_with_examples():
    kind, _, findings = typed([*map(str, range(50)), "pending", "pending", "12 or so"])
    assert kind == "number"
    assert "3 of 53 rows: 'pending', '12 or so'" in findings["misfits"]


def test_numbers_become_words_only_with_a_finding():
    kind, values, findings = typed(["0", "1", "2", "3+"] * 10)
    assert (kind, values[3]) == ("category", "3+")
    assert "'3+'" in findings["mixed"]
    assert typed(["0", "1", "2", "3+"] * 10, missing=["3+"])[0] == "number"


def test_a_number_that_reads_two_ways_is_said_and_can_be_settled():
    assert "was read as 1234" in typed(["1,234", "5,678"])[2]["decimal_mark"]
    assert typed(["1,234", "5,678"], decimal=",") == ("number", [1.234, 5.678], {})
    assert as_table({"a": ["1,234"], "b": ["0,5"]}).frame.row(0) == (1.234, 0.5)
    assert typed(["1.234", "5.678"]) == ("number", [1.234, 5.678], {})


def test_numbers_that_may_be_dates_are_pointed_out():
    assert [finding.kind for finding in as_table({"Order Date": [45477], "salary": [45477]}).findings] == [
        "day_numbers"
    ]


DAYS = np.arange("1990-01-01", "1993-01-01", dtype="datetime64[D]")
SERIALS = (DAYS - np.datetime64("1899-12-30")).astype(int)
DRAW = np.random.default_rng(0).integers


@pytest.mark.parametrize(
    ("numbers", "dates"),
    [
        (DRAW(44_000, 46_000, 50), True),
        (SERIALS[np.is_busday(DAYS)], True),
        (SERIALS[DAYS.astype("datetime64[M]") == DAYS], True),
        ([int(str(day).replace("-", "")) for day in DAYS[::9]], True),
        (DRAW(20_000, 69_000, 500), False),
        (DRAW(380, 480, 500) * 100, False),
        (np.arange(40_001, 40_500), False),
        (np.arange(40_001, 49_000), False),
        (np.arange(20_240_101, 20_240_300), False),
    ],
)
def test_the_values_alone_can_show_that_numbers_are_dates(numbers, dates):
    assert ("day_numbers" in typed(numbers)[2]) == dates


def test_a_two_way_number_among_both_decimal_marks_is_pointed_out():
    assert "'1,234' was read as 1234" in typed(["1,5", "2.5", "1,234", "2.25"])[2]["decimal_mark"]
    assert "decimal_mark" not in typed(["1,5", "2.5", "2.25"])[2]


def test_a_bare_number_among_percentages_is_pointed_out():
    assert "'13' in 1 of 4 rows" in typed(["12%", "13", "150%", "0"])[2]["percentages"]
    assert not typed(["12%", "0.13", "150%", "0"])[2]


def test_a_short_year_that_falls_far_in_the_future_is_pointed_out():
    assert "If it means 1955" in typed(["28/01/55", "14/03/82"])[2]["century"]
    assert "century" not in typed(["28 Jan 2055", "14/03/82", "14/03/24"])[2]


@pytest.mark.parametrize("seed", range(5))
def test_levels_are_merged_just_when_their_canonical_spellings_agree(seed):
    rng = np.random.default_rng(seed)
    stems = [
        "north end",
        "north  end",
        "north\tend",
        "straße",
        "strasse",
        "ﬁn",
        "fin",
        "7",
        "007",
        "007.0",
        "d’or",
        "d'or",
    ]
    cells = [rng.choice([str.upper, str.lower])(rng.choice(stems)) + rng.choice(["", "", ".", " "]) for _ in range(15)]
    table = as_table({"x": cells}, options=ReadOptions(types={"x": "category"}))
    keys = list(map(table.columns["x"].canonical, cells))
    assert len(set(keys)) == table.values["x"].n_unique() == len(set(zip(keys, table.values["x"], strict=True)))


def test_mixed_currencies_are_noticed():
    assert "$ and €" in typed(["$5", "€6"])[2]["currencies"]


@pytest.mark.parametrize("cells", [["1", "inf", "-1e39", "nan"], [1.0, np.inf, -1e39, np.nan]])
def test_infinite_and_huge_numbers_are_counted_and_missing(cells):
    _, values, findings = typed(cells)
    assert values == [1, None, None, None]
    assert "2 of 4 rows" in findings["infinite"]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "code"),
    [(RNG.normal(15, 8, 500), -200), (RNG.integers(1, 6, 500), -999), (RNG.normal(120, 20, 500), 0)],
)
def test_codes_for_missing_are_pointed_out_and_can_be_declared(values, code):
    assert typed(values)[2] == {}
    values = np.where(np.arange(500) % 50 == 0, code, values)
    assert typed(values)[2]["fake_missing"].startswith(f"{code} stands apart from the other values, 10 times")
    assert typed(values, missing={"X": code})[1].count(None) == 10


@pytest.mark.parametrize(
    "values", [RNG.poisson(6, 500), RNG.integers(-1, 30, 500), RNG.choice([-1, 1], 500), RNG.integers(0, 100, 500)]
)
def test_ordinary_extremes_are_not_taken_for_codes(values):
    assert typed(values)[2] == {}


def test_a_declared_type_overrides_the_guess():
    assert typed(["007", "010"], types={"x": "number"})[1] == [7, 10]
    assert typed(["20240704", "45477"], types={"x": "date"})[1] == [date(2024, 7, 4)] * 2
    assert typed(["yes", "N"], types={"x": "boolean"})[1] == [True, False]
    assert typed(["a", "A", "?"], types={"x": "code"})[1] == ["a", "A", "?"]
    assert typed([3, 4], types={"x": "category"})[:2] == ("category", [3, 4])
    assert typed(["3", "4"], types={"x": "text"})[:2] == ("text", ["3", "4"])


def test_a_declared_category_survives_the_frame():
    frame = ll.read({"zip": ["10001", "94110"]}, types={"zip": "category"})
    assert as_table(frame).columns["zip"].kind == "category"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"types": {"y": "number"}}, "no column 'y'"),
        ({"types": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"missing": {"y": 0}}, "no column 'y'"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"separator": ";;"}, "one character"),
        ({"decimal": "-"}, "decimal mark"),
        ({"date_order": "first"}, "'dmy'"),
        ({"header": -1}, "counting from 1"),
    ],
)
def test_a_wrong_option_is_refused(options, words):
    with pytest.raises(ll.DataError, match=words):
        ll.read(pl.DataFrame({"x": [1]}), **options)
