"""A view must tell the truth: following it by hand gives the model's own predictions."""

import datetime as dt
import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from support import customers, only, quick_learn, run_cli

import learnloop as ll
from learnloop.report.page import render
from learnloop.report.sections import Report
from learnloop.supervised.readable.views import BoundaryView, FormulaView
from learnloop.supervised.reports.views import inside_section, trial_blocks

TABLE, FRESH = (customers(400, seed).drop("note", "town") for seed in (0, 1))


def learn(table, target, models):
    return ll.learn(table, target, models=models, seconds=600, split="random")


def by_formula(formula, row):
    blanks = dict(re.fullmatch(r"A blank (\w+) counts as (.*)\.", note).groups() for note in formula.notes)

    def value(factor):
        name, _, power = factor.partition("^")
        if level := re.fullmatch(r"\[(\w+) is (.*)\]", name):
            return row[level[1]] == level[2]
        if date := re.fullmatch(r"\[(\w+) in days since 1970\]", name):
            return (row[date[1]] - dt.date(1970, 1, 1)).days ** int(power or 1)
        return float(blanks[name] if row[name] is None else row[name]) ** int(power or 1)

    return formula.bias + sum(w * np.prod([*map(value, term.split(" * "))]) for term, w in formula.weights.items())


@pytest.mark.parametrize(
    ("target", "models"),
    [
        ("spend", "linear"),
        ("spend", "linear(degree=2)"),
        ("spend", "linear(weights={'fee': 2, 'tenure': -0.5}, bias=30)"),
        ("churn", "linear(degree=2)"),
        ("churn", "lda"),
        ("tier", "linear"),
        ("tier", "lda"),
    ],
)
def test_a_formula_in_the_users_units_gives_the_predictions(target, models):
    model = learn(only(TABLE, target), target, models)
    formulas = [view for view in model.views if isinstance(view, FormulaView)]
    scores = np.array([[by_formula(formula, row) for formula in formulas] for row in FRESH.to_dicts()])
    predicted = model.predict(FRESH)
    if target == "spend":
        assert_allclose(scores[:, 0], predicted["prediction"], atol=2e-3)
    else:
        logits = np.pad(scores, ((0, 0), (target == "churn", 0)))
        assert_allclose(softmax(logits, axis=1), predicted.drop("prediction"), atol=1e-4)


def test_an_exact_law_is_printed_as_it_is():
    x = np.random.default_rng(0).uniform(100, 200, 60)
    model = ll.learn(pl.DataFrame({"x": x, "y": 3 - 2 * x + 0.5 * x**2}), "y", models="linear(degree=2)", keep=["x"])
    assert model.views[0].weights == pytest.approx({"x": -2, "x^2": 0.5}, rel=1e-3)


def holds(condition, row):
    if blank := re.fullmatch(r"\((.*) or blank\)", condition):
        return row[condition[1:].split()[0]] is None or holds(blank[1], row)
    name, test, value = re.fullmatch(r"(\w+) (<=|>|is not|is) (.*)", condition).groups()
    cell = row[name]
    if test.startswith("is"):
        return (value == ("blank" if cell is None else str(cell))) == (test == "is")
    if isinstance(cell, dt.date):
        cell, limit = dt.datetime.combine(cell, dt.time()), dt.datetime.fromisoformat(value)
    else:
        limit = float(value)
    return cell is not None and (cell <= limit) == (test == "<=")


@pytest.mark.parametrize("target", ["tier", "spend"])
def test_exactly_one_rule_holds_for_a_row_and_it_gives_the_prediction(target):
    model = learn(only(TABLE, target), target, "tree(leaves=60)")
    rules = model.views[0].rules
    assert all(any(word in conditions for conditions, _ in rules) for word in ("or blank", "plan is", "joined"))
    for row, predicted in zip(TABLE.to_dicts(), model.predict(TABLE)["prediction"], strict=True):
        (answer,) = (then for when, then in rules if all(holds(part, row) for part in when.split(" and ")))
        answer = answer.split()[0]
        assert answer == predicted if target == "tier" else float(answer) == pytest.approx(predicted, rel=1e-3)
    assert "more lines" in str(model)


def test_neighbours_are_the_nearest_by_standard_scores_and_named_by_their_place_in_the_table():
    table = TABLE.select("tenure", "spend", churn=pl.when(pl.int_range(400) % 7 > 0).then("churn"))
    model = learn(table, "churn", "neighbours(count=3)")
    labelled = table.with_row_index().drop_nulls()
    stored, asked = (rows.select("tenure", "spend").to_numpy() for rows in (labelled, FRESH))
    distances = np.linalg.norm((asked[:, None] - stored) / stored.std(axis=0), axis=2)
    nearest = model.neighbours(FRESH)
    assert_allclose(nearest["distance"], np.sort(distances)[:, :3].ravel(), atol=1e-3)
    places = labelled["index"].search_sorted(nearest["training_row"])
    assert_allclose(nearest["distance"], distances[nearest["row"], places], atol=1e-3)
    assert nearest["label"].equals(table["churn"][nearest["training_row"]])
    assert model.neighbours(FRESH.clear()).schema == nearest.schema


def test_the_last_hidden_layer_is_all_that_the_output_sees():
    model = learn(only(TABLE, "spend"), "spend", "network(layers=[8, 3], epochs=15, rate=0.02)")
    assert model.transform(FRESH, layer=1).shape == (400, 8)
    units = model.transform(FRESH).with_columns(bias=1).to_numpy().astype(np.float64)
    predicted = model.predict(FRESH)["prediction"].to_numpy()
    assert_allclose(units @ np.linalg.lstsq(units, predicted)[0], predicted, rtol=1e-4)
    (view,) = model.views
    assert view.held_out_losses[0] > view.held_out_losses.min()
    assert view.held_out_losses.min() == pytest.approx(model.evaluation.scores["rmse"].value, rel=0.1)
    with pytest.raises(ll.LearnloopError, match="numbered 1 to 2"):
        model.transform(FRESH, layer=3)
    with pytest.raises(ll.LearnloopError, match="keeps no neighbours"):
        model.neighbours(FRESH)


def test_the_boundary_is_the_prediction_at_each_point():
    model = learn(TABLE.select("tenure", "fee", "tier"), "tier", "svm(cost=1)")
    (view,) = model.views
    assert isinstance(view, BoundaryView)
    assert len(np.unique(view.values)) == 3
    for i, j in np.random.default_rng(0).integers(0, len(view.x), (30, 2)):
        assert (
            model.predict_one({"tenure": view.x[j], "fee": view.y[i]})["prediction"] == view.classes[view.values[i, j]]
        )


def test_a_default_blend_has_no_views():
    assert quick_learn(TABLE.select("tenure", "fee", "tier"), "tier").views == ()


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ("tree(leaves=[3, 40])", ["Rules", "tree leaves=40", "Decision boundary"]),
        ("one-vs-rest linear", ["Log-odds that tier is top, against the rest", "&lt;b&gt;fee"]),
        ("neighbours(count=3)", ["The nearest of the 400 stored rows"]),
        ("network(layers=[4], epochs=3)", ["Loss curve", "hidden 1"]),
    ],
)
def test_views_are_drawn_in_reports(models, expected):
    views = learn(TABLE.select("tenure", "tier", pl.col("fee").alias("<b>fee")), "tier", models).views
    page = render(Report("", "", opening=trial_blocks(views), sections=[inside_section(views)]))
    assert all(text in page for text in expected)
    assert "<b>fee" not in page


def test_the_command_line_learns_by_name_and_shows(tmp_path):
    TABLE.select("tenure", "plan", "churn").write_csv(tmp_path / "t.csv")
    learned = run_cli("learn", "t.csv", "--target", "churn", "--models", "neighbours(count=2)", cwd=tmp_path)
    assert "The nearest of the 400 stored rows" in learned.stdout, learned.stderr
    assert json.loads(run_cli("show", "t.model", "--json", cwd=tmp_path).stdout)[0]["kind"] == "NeighboursView"
    nearest = pl.read_csv(run_cli("show", "t.model", "t.csv", cwd=tmp_path).stdout.encode())
    assert nearest.columns == ["tenure", "plan", "churn", "rank", "training_row", "distance", "label"]
    assert len(nearest) == 800


def test_a_tree_names_the_values_of_a_flag():
    flag = np.arange(60) % 3 == 0
    model = ll.learn({"member": flag, "y": np.where(flag, 10, 0.5)}, "y", models="tree(leaves=2)")
    assert [(condition, answer.split()[0]) for condition, answer in model.views[0].rules] == [
        ("member is False", "0.5"),
        ("member is True", "10"),
    ]
