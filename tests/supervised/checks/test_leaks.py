import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from support import customers, only, shared

import learnloop as ll

TABLE, RNG = customers(800), np.random.default_rng(0)
CHURNED, SPEND, CHANCE = (TABLE["churn"] == "yes").to_numpy(), TABLE["spend"].to_numpy(), RNG.random(800)
NOISE = RNG.normal(size=800)

LEAKS = {
    "other labels": ("churn", np.where(CHURNED, "closed", "open")),
    "a few flipped": ("churn", (CHANCE < 0.02) != CHURNED),
    "a noisy copy": ("churn", 10 * CHURNED + NOISE),
    "reason codes": ("churn", np.where(CHURNED, RNG.integers(5, 9, 800), RNG.integers(0, 3, 800)).astype(str)),
    "filled afterwards": ("churn", np.where(CHURNED & (CHANCE < 0.4), NOISE, np.nan)),
    "blanked afterwards": ("churn", np.where(CHURNED & (CHANCE < 0.6), np.nan, NOISE)),
    "zero until afterwards": ("churn", CHURNED * (CHANCE < 0.7) * TABLE["tenure"].to_numpy()),
    "classes merged": ("tier", (TABLE["tier"] == "mid").to_numpy()),
    "filled for one of three": ("tier", np.where((TABLE["tier"] == "top").to_numpy(), NOISE, np.nan)),
    "a logarithm": ("spend", np.log(SPEND)),
    "a distance": ("spend", np.abs(SPEND - 60)),
    "a noisy amount": ("spend", SPEND + 2 * NOISE),
    "bands": ("spend", np.array(list("qbzk"))[np.digitize(SPEND, [40, 60, 90])]),
    "filled above a sum": ("spend", np.where((SPEND > 70) & (CHANCE < 0.6), NOISE, np.nan)),
}


@pytest.mark.parametrize(("target", "leak"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_left_out_unless_kept(check, target, leak):
    table = only(TABLE, target).with_columns(x=leak)
    checked = check(table, target)
    assert (checked.left_out, checked.split) == ({"x"}, "random")
    assert "keep" in checked.said["leak"].message
    assert not check(table, target, keep=["x"]).left_out


@pytest.mark.parametrize(
    ("a", "b", "formula"),
    [
        ((SPEND * CHANCE).round(1), (SPEND - SPEND * CHANCE).round(1), "'a' + 'b'"),
        (200 * CHANCE, SPEND + 200 * CHANCE, "'b' - 'a'"),
        (SPEND / (1 + 9 * CHANCE), 1 + 9 * CHANCE, "'a' * 'b'"),
        (SPEND * CHANCE, np.where(NOISE > 1.8, 0, SPEND - SPEND * CHANCE), "'a' + 'b'"),
    ],
    ids=["sum", "difference", "product", "sum with mistyped rows"],
)
def test_parts_of_the_target_are_left_out(check, a, b, formula):
    checked = check(only(TABLE, "spend").with_columns(a=a, b=b), "spend")
    assert checked.left_out == {"a", "b"}
    assert formula in checked.said["leak"].message


def test_parts_of_a_small_count_are_left_out(check):
    a, b = RNG.poisson(SPEND / 50).clip(0, 6), RNG.poisson(SPEND / 50).clip(0, 6)
    assert check(TABLE.select("tenure", "plan", a=a, b=b, total=a + b), "total").left_out == {"a", "b"}


@pytest.mark.parametrize(
    "doubtful",
    [(CHANCE < 0.08) != CHURNED, [f"call {index} {'lost' if left else 'ok'}" for index, left in enumerate(CHURNED)]],
    ids=["a good test", "a word in a note"],
)
def test_where_the_values_cannot_tell_the_column_stays_as_a_suspect(check, doubtful):
    checked = check(only(TABLE, "churn").with_columns(x=pl.Series(doubtful)), "churn")
    assert (checked.left_out, checked.said["suspect"].columns) == (set(), ("x",))


@pytest.mark.parametrize("target", [np.log(SPEND), SPEND > 60, SPEND + NOISE * 30], ids=["function", "cut", "sum"])
def test_the_last_informative_inputs_stay(check, target):
    checked = check(pl.DataFrame({"a": SPEND, "b": NOISE * 30, "noise": CHANCE, "y": target}), "y")
    assert not checked.left_out
    assert "a" in checked.said["suspect"].columns


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_strong_honest_columns_stay(check, name):
    inputs, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    for target in (labels, labels == labels[0]) if name == "iris" else (labels,):
        checked = check(pl.DataFrame(inputs).with_columns(y=target), "y")
        assert (checked.left_out, checked.split) == (set(), "random")


def test_a_copy_goes_and_the_strong_honest_columns_beside_it_stay(check):
    inputs, labels = datasets.load_iris(return_X_y=True)
    assert check(pl.DataFrame(inputs).with_columns(y=labels, code=7 - labels), "y").left_out == {"code"}


@pytest.mark.parametrize(
    ("file", "target", "left_out"),
    [
        ("series/bike_hourly.csv.gz", "cnt", {"casual", "registered", "instant"}),
        ("tables/soybean.csv.gz", "class", set()),
        ("tables/amazon_access.csv.gz", "ACTION", set()),
        ("tables/diamonds.csv.gz", "price", set()),
        ("tables/ames.csv.gz", "SalePrice", {"Id"}),
    ],
)
def test_real_tables_lose_only_what_they_should(check, file, target, left_out):
    assert check(shared(file), target).left_out == left_out


def test_one_of_two_like_measurements_is_no_suspect(check):
    inputs, labels = datasets.load_iris(return_X_y=True)
    assert "suspect" not in check(pl.DataFrame(inputs[:, 2:]).with_columns(y=labels), "y").said


def test_a_table_too_small_to_check_says_so(check):
    assert "under 20 rows" in check(only(TABLE, "spend").head(19), "spend").said["unchecked"].message


def test_parts_that_average_to_the_target_are_left_out():
    rng = np.random.default_rng(0)
    hours = rng.normal(size=200)
    marks = {name: (60 + 8 * hours + rng.normal(0, 8, 200)).round() for name in ("oral", "written", "project")}
    found = ll.inspect({"hours": hours, **marks, "grade": (sum(marks.values()) / 3).round(1)}, "grade").findings
    assert [(each.kind, each.columns) for each in found] == [("leak", tuple(marks))]
