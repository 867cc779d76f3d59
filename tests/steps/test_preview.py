"""Each step's result, against scikit-learn, NumPy or a worked example."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn import decomposition, discriminant_analysis, impute, preprocessing
from support import customers, run_cli

import learnloop as ll
from learnloop import steps

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

TRAIN, FRESH = customers(300), customers(100, seed=1)
NUMBERS = ["tenure", "fee", "spend"]
SCHOOL = ["Freshman", "Sophomore", "Junior", "Senior"]


def result(cells, *recipes, fit_on=None):
    """Return what the steps make of a table whose one column is `x`."""
    table, teaching = ({"x": each} if each is not None else None for each in (cells, fit_on))
    return steps.apply(table, recipes, fit_on=teaching).to_dict(as_series=False)


def test_the_known_answer_for_ordinal_codes():
    assert result(["Freshman", "Junior", "Freshman", "Senior"], steps.Ordinal("x", SCHOOL)) == {"x": [0, 2, 0, 3]}


def test_a_listed_level_has_its_code_even_if_training_lacked_it():
    coded = result(["sophomore ", "Alumnus", None], steps.Ordinal("x", SCHOOL), fit_on=["Freshman", "Senior"])
    assert coded == {"x": [1, None, None]}


@pytest.mark.parametrize("step", [steps.Impute("x", "mode"), steps.Impute("x", value="b")], ids=str)
def test_a_blank_is_filled_even_if_training_had_none(step):
    assert result([None, "new"], step, fit_on=["a", "b", "b"]) == {"x": ["b", "new"]}


@pytest.mark.parametrize(
    ("step", "peer"),
    [
        (steps.Impute(NUMBERS, "mean"), impute.SimpleImputer(strategy="mean")),
        (steps.Impute(NUMBERS, "median"), impute.SimpleImputer(strategy="median")),
        (steps.Impute(NUMBERS, "mode"), impute.SimpleImputer(strategy="most_frequent")),
        (steps.Impute(NUMBERS, value=-1), impute.SimpleImputer(strategy="constant", fill_value=-1)),
        (steps.MinMax(NUMBERS, -3, 10), preprocessing.MinMaxScaler((-3, 10))),
        (steps.ZScore(NUMBERS), preprocessing.StandardScaler()),
    ],
    ids=str,
)
def test_numbers_equal_scikit_learns(step, peer):
    theirs = peer.fit(TRAIN[NUMBERS].to_numpy()).transform(FRESH[NUMBERS].to_numpy())
    assert_allclose(steps.apply(FRESH, step, fit_on=TRAIN)[NUMBERS].to_numpy(), theirs, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("by", "strategy"), [("width", "uniform"), ("frequency", "quantile")])
def test_bins_equal_scikit_learns(by, strategy):
    peer = preprocessing.KBinsDiscretizer(
        7, encode="ordinal", strategy=strategy, quantile_method="averaged_inverted_cdf"
    )
    table = TRAIN[["spend"]].unique(maintain_order=True).head(280)
    assert_array_equal(steps.apply(table, steps.Bins("spend", 7, by)), peer.fit_transform(table.to_numpy()))


def test_categories_equal_scikit_learns():
    theirs = preprocessing.OneHotEncoder(sparse_output=False).fit_transform(TRAIN[["plan"]].to_numpy())
    ours = steps.apply(TRAIN[["plan"]], steps.OneHot())
    assert ours.columns == ["plan=basic", "plan=plus", "plan=premium"]
    assert_array_equal(ours, theirs)
    towns = TRAIN[["town"]]
    assert_array_equal(steps.apply(towns, steps.Ordinal()), preprocessing.OrdinalEncoder().fit_transform(towns))


@pytest.mark.parametrize(
    ("step", "peer", "columns"),
    [
        (steps.PrincipalComponents(2, scale=False), decomposition.PCA(2), ["pc1", "pc2"]),
        (steps.PrincipalComponents(0.999, scale=False), decomposition.PCA(0.999), ["pc1", "pc2", "pc3"]),
        (steps.Discriminants(), discriminant_analysis.LinearDiscriminantAnalysis(), ["ld1", "ld2"]),
    ],
    ids=str,
)
def test_projections_equal_scikit_learns_but_for_sign(step, peer, columns):
    table = TRAIN[[*NUMBERS, "tier"]].drop_nulls()
    theirs = peer.fit_transform(table[NUMBERS].to_numpy(), table["tier"])
    ours = steps.apply(table, step, target="tier")
    assert ours.columns == ["tier", *columns]
    assert_allclose(np.abs(ours[columns]), np.abs(theirs), rtol=0.01, atol=1e-3)  # Its LDA divides by n - classes.


@pytest.mark.parametrize(
    ("cells", "recipes", "expected"),
    [
        ([0.1, 0.3, 0.5, None], [steps.Bins("x", [0.3, 0.5])], {"x": [0, 1, 2, None]}),
        ([0.0, 0.3, 0.7, 1.0], [steps.Bins("x", 10)], {"x": [0, 3, 7, 9]}),
        ([5, 5, 5], [steps.Bins("x"), steps.MinMax(), steps.ZScore()], {"x": [0, 0, 0]}),
        ([1, 9, None], [steps.Bins("x", 2), steps.OneHot("x")], {"x=0": [1, 0, 0], "x=1": [0, 1, 0]}),
        (["b", None, "a", "b"], [steps.Impute("x", "mode")], {"x": ["b", "b", "a", "b"]}),
        (["b", None], [steps.Impute("x", value="new"), steps.OneHot()], {"x=b": [1, 0], "x=new": [0, 1]}),
        (["b", "c", "c"], [steps.OneHot("x", most=1)], {"x=c": [0, 1, 1]}),
        ([True, False], ["ordinal(x, [true, false])"], {"x": [0, 1]}),
        ([True, False], [steps.OneHot("x")], {"x=false": [0, 1], "x=true": [1, 0]}),
        ([30, 10, 20], [steps.Ordinal("x", [20, 30, 10])], {"x": [1, 2, 0]}),
        ([0, 3, None], [steps.Sqrt("x", plus=1), steps.Drop("x")], {"sqrt(x)": [1, 2, None]}),
        ([123456789.25, None, 2.0], [steps.Impute("x", value=7)], {"x": [123456789.25, 7, 2]}),
        ([10**12, 10**12 + 1, 10**12 + 4], [steps.MinMax()], {"x": [0, 0.25, 1]}),
        ([10**12, 10**12 + 4], [steps.Bins("x", [10**12 + 1])], {"x": [0, 1]}),
        ([1.5, None, 2.5], [steps.DropRows(), steps.ZScore()], {"x": [-1, 1]}),
    ],
)
def test_worked_examples(cells, recipes, expected):
    assert result(cells, *recipes) == expected


def test_derived_columns_are_blank_where_they_have_no_value():
    table, recipes = {"a": [6.0, -1.0], "b": [4.0, 0.0]}, [steps.Ratio("a", "b"), steps.Log("a")]
    derived = steps.apply(table, recipes, fit_on={"a": [1.0, 2.0], "b": [1.0, 2.0]})
    assert derived["a/b"].to_list() == [1.5, None]
    assert derived["log(a)"].to_list() == [pytest.approx(np.log(6)), None]


def test_steps_that_name_no_column_leave_the_rest_as_it_was():
    changed = steps.apply(TRAIN, [steps.Drop(blank_over=0.01), steps.ZScore()], target="spend")
    assert changed.columns == TRAIN.drop("fee").columns
    assert changed.drop("tenure", "paperless").equals(ll.read(TRAIN).drop("tenure", "paperless", "fee"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("impute(tenur)", "Did you mean 'tenure'"),
        ("impute(plan)", "no median"),
        ("impute(fee, average)", "one of 'mean'"),
        ("impute(fee, value=cheap)", "holds numbers"),
        ("zscore(plan)", "Ordinal step first"),
        ("log(joined)", "dates"),
        ("log(tenure)", "plus=1"),
        ("ordinal(plan, [basic, plus])", "also holds 'premium'"),
        ("ordinal(plan, [basic, Basic, plus, premium])", "each level once"),
        ("bins(fee, [3, 2])", "rising list"),
        ("minmax(fee, 1, 1)", "above 1"),
        ("select(2)", "Name the target"),
        ("select(2, colour=red)", r"Select\(keep, method="),
        ("drop", "columns to drop"),
        ("standardise", "no step 'standardise'"),
        ("log(unit price)", "quotes"),
        (["onehot(plan)", "ordinal(plan)"], "earlier step removed"),
        (["sqrt(fee)", "sqrt(fee)"], "name is taken"),
        (steps.ZScore, "not a step"),
    ],
    ids=str,
)
def test_mistakes_are_named(step, message):
    with pytest.raises(ll.LearnloopError, match=message):
        steps.apply(TRAIN, step)


def test_the_command_line_prepares_and_ranks(tmp_path):
    pl.DataFrame({"age": [10, None, 30], "size": ["S", "L", "M"]}).write_csv(tmp_path / "a.csv")
    done = run_cli("prepare", tmp_path / "a.csv", "--step", "impute(age, mean)", "--step", "ordinal(size, [S, M, L])")
    assert done.stdout.splitlines() == ["age,size", "10,0", "20,2", "30,1"]
    TRAIN.write_csv(tmp_path / "b.csv")
    assert run_cli("rank", tmp_path / "b.csv", "--target", "tier").stdout.splitlines()[1].endswith("spend")


def test_imputing_changes_only_the_blanks():
    table = pl.DataFrame(
        {
            "serial": [2**60 + 1, 2, 3, 4],
            "rooms": [1, 3, None, 8],
            "floor": [1, 2, None, None],
            "lift": [True, None] * 2,
        }
    )
    filled = table.with_columns(rooms=pl.Series([1, 3, 3, 8]), floor=pl.Series([1.0, 2.0, 1.5, 1.5]), lift=True)
    assert_frame_equal(steps.apply(table, "impute"), filled)
