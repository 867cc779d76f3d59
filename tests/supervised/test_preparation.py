import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from support import customers, only, quick_learn, run_cli

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.supervised.preparation import Request, prepare

TABLE, RNG = only(customers(), "churn"), np.random.default_rng(0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "recall"}, "without learning anything"),
        ({"metric": "rmse"}, "regression needs numbers"),
        ({"metric": "auc", "task": "regression"}, "is for classification"),
        ({"split": "groups"}, "'group:COLUMN'"),
        ({"split": ll.ByGroup("paperless")}, "only 2 different groups"),
        ({"split": ll.ByTime("plan")}, "Cannot order rows by 'plan'"),
        ({"split": ll.ByGroup("churn")}, "cannot also be"),
        ({"ignore": ["tenur"]}, "Did you mean 'tenure'"),
        ({"ignore": ["fee"], "keep": ["fee"]}, "both ignore and keep"),
        ({"ignore": TABLE.columns}, "No column is left"),
        ({"weights": [1, 2]}, "the table has 600 rows"),
        ({"weights": "plan"}, "must be numbers"),
        ({"weights": "fee"}, "blank, infinite or negative"),
        ({"weights": np.zeros(600)}, "0 in every labelled row"),
        ({"weights": TABLE["churn"] == "yes"}, "one value in the rows that count"),
        ({"baseline": "churn"}, "cannot also be the baseline"),
        ({"baseline": "note"}, "different values"),
        ({"baseline": np.ones(600)}, "must be a column's name"),
    ],
)
def test_a_mistake_names_its_cause_and_cure(options, words):
    with pytest.raises(ll.LearnloopError, match=words):
        prepare(as_table(TABLE), Request("churn", **options))


def test_weights_reach_the_fit_and_the_scores():
    table = pl.DataFrame({"x": RNG.normal(size=600), "y": np.arange(600) % 2}).with_columns(w=1 + 3 * pl.col("y"))
    model = quick_learn(table, "y", weights="w")
    assert [column.name for column in model.columns] == ["x"]
    assert model.predict(table)["p_1"].mean() == pytest.approx(0.8, abs=0.02)
    for evaluation in (model.evaluation, model.evaluate(table)):
        assert evaluation.scores["accuracy"].value == pytest.approx(0.8, abs=0.01)


def test_weights_match_rows_by_position_and_blank_labels_need_none():
    frame = pd.DataFrame({"x": RNG.normal(size=8), "y": [0.5, None, 2, 3, 4, 5, 6, 7]}, index=RNG.permutation(8))
    prepared = prepare(as_table(frame), Request("y", weights=pd.Series([1, None, 2, 0, 3, 4, 5, 6], index=frame.index)))
    assert prepared.rows.tolist() == [0, 2, 4, 5, 6, 7]
    np.testing.assert_allclose(prepared.weights, np.arange(1, 7) / 3.5)


def test_the_metric_settles_the_task():
    ratings = TABLE.with_columns(stars=1 + pl.col("tenure") % 5)
    assert prepare(as_table(ratings), Request("stars")).target.task == "classification"
    assert prepare(as_table(ratings), Request("stars", metric="rmse")).target.task == "regression"


def test_mae_learns_the_median():
    table = pl.DataFrame({"x": RNG.normal(size=1500), "y": RNG.exponential(size=1500)})
    middles = [quick_learn(table, "y", metric=metric).predict(table)["prediction"].mean() for metric in ("mae", "rmse")]
    assert middles == pytest.approx([np.log(2), 1], abs=0.08)


def test_f1_sets_one_threshold_for_predicting_and_judging(tmp_path):
    table, fresh = (customers(1500, seed).select("tenure", "plan", y=pl.col("spend") > 110) for seed in (0, 1))
    quick_learn(table, "y", metric="f1").save(tmp_path / "m")
    model = ll.load(tmp_path / "m")
    predicted = model.predict(fresh)
    achieved = metrics.f1_score(fresh["y"], predicted["prediction"])
    assert model.evaluate(fresh).scores["f1"].value == pytest.approx(achieved)
    assert achieved > metrics.f1_score(fresh["y"], predicted["p_True"] > 0.5) + 0.03


def test_precision_and_recall_are_of_the_class_that_says_yes_or_else_the_rarer():
    rare = TABLE["tenure"] < 15
    for labels, positive in ((("fraud", "legit"), "fraud"), (("no", "yes"), "yes"), ((0, 1), 1)):
        table = TABLE.select("fee", y=np.where(rare, *labels))
        assert quick_learn(table, "y").evaluation.positive == positive


def test_rare_classes_are_learned_and_said_to_be_unjudged():
    table = TABLE.with_columns(churn=pl.Series(["lone", "few", "few", "few", *TABLE["churn"][4:]]))
    model = quick_learn(table, "churn")
    assert model.predict(table.head(1)).columns == ["prediction", "p_few", "p_lone", "p_no", "p_yes"]
    assert "'few', 'lone', so how well those classes are recognised could not be judged" in str(model)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [5, 21, 300])
@pytest.mark.parametrize("target", ["number", "one positive", "three classes"])
def test_awkward_columns_pass_the_checks(rows, target):
    digits, index = [3, 4, *RNG.integers(0, 9, rows - 2).tolist()], np.arange(rows)
    table = pl.DataFrame(
        {
            "*": RNG.normal(size=rows),
            "level": pl.Series([f"l{digit}" for digit in digits], dtype=pl.Categorical),
            "decimal": [Decimal(digit) for digit in digits],
            "span": [dt.timedelta(days=digit) for digit in digits],
            "clock": [dt.time(digit) for digit in digits],
            "huge": RNG.integers(0, 2**63, rows, dtype=np.uint64),
            "once": [1.0] + [None] * (rows - 1),
            "lists": [[digit] for digit in digits],
            "same": ["a"] * rows,
            "blank": [None] * rows,
            "y": {"number": RNG.normal(size=rows), "one positive": index == 0, "three classes": index % 3}[target],
        }
    )
    prepared = prepare(as_table(table), Request("y"))
    said = {finding.kind: finding.columns for finding in prepared.findings}
    assert (said["unusable"], said["constant"]) == (("lists",), ("same", "blank"))
    assert [column.name for column in prepared.columns] == table.columns[:7]


def test_noise_scores_at_chance_and_says_so():
    table = pl.DataFrame(RNG.normal(size=(200, 200))).with_columns(
        k=RNG.choice(list("abcdefghijklmnopqrstuvwxyzäöüßé"), 200), y=RNG.random(200) < 0.5
    )
    model = quick_learn(table, "y")
    assert model.evaluation.scores["auc"].low < 0.5
    assert "No better than guessing" in str(model)


def test_the_command_line_takes_the_same_options(tmp_path):
    TABLE.with_columns(w=1 + pl.col("tenure"), rule=pl.col("tenure") < 30).write_csv(tmp_path / "t.csv")
    options = ("--split", "group:town", "--metric", "auc", "--weights", "w", "--baseline", "rule", "--seconds", 0.01)
    done = run_cli("learn", "t.csv", "--target", "churn", *options, cwd=tmp_path)
    assert "the baseline 'rule', on 600 rows held out in whole groups of 'town'" in done.stdout, done.stderr


def test_a_metric_for_classes_does_not_turn_amounts_into_classes():
    with pytest.raises(ll.LearnloopError, match="Set metric to 'rmse'"):
        ll.learn(only(customers(100), "spend"), "spend", metric="accuracy")
