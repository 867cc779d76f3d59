import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from support import BOOSTING, customers, fixed, only, quick_learn

import learnloop as ll

FRESH = customers(25, seed=1)


def explained(model, rows, reasons):
    predicted = model.predict(rows)
    return [predicted[name][row] for row, name in enumerate(reasons["explains"])]


def test_the_effects_add_up_to_the_prediction(model):
    reasons = model.explain(FRESH)
    effects = reasons.select(column.name for column in model.columns).sum_horizontal()
    assert_allclose(reasons["base"] + effects, explained(model, FRESH, reasons), rtol=1e-5, atol=1e-6)
    assert_allclose(reasons["total"], explained(model, FRESH, reasons))


def test_the_strongest_reasons_and_the_rest_add_up_too(model):
    reasons = model.explain(FRESH, reasons=2)
    total = reasons.select("base", "effect_1", "effect_2", "effect_rest").sum_horizontal()
    assert_allclose(total, explained(model, FRESH, reasons), rtol=1e-5, atol=1e-6)
    assert (reasons["effect_1"].abs() >= reasons["effect_2"].abs()).all()


def test_a_row_has_the_same_reasons_alone_and_after_loading(model, tmp_path):
    model.save(tmp_path / "m")
    alone = ll.load(tmp_path / "m").explain(FRESH[7], reasons=3)
    assert_frame_equal(alone, model.explain(FRESH, reasons=3)[7], rel_tol=1e-4, abs_tol=1e-5)


def test_no_rows_give_no_reasons_in_the_same_columns(model):
    assert model.explain(FRESH.clear()).schema == model.explain(FRESH.head(1)).schema


def test_reasons_name_the_values_and_the_words_that_mattered(models):
    row = FRESH.row(0, named=True) | {"tenure": 71, "fee": None, "note": "the router again, Furious"}
    reasons = models["churn"].explain([row], reasons=30).row(0, named=True)
    effects = {reasons[f"reason_{place}"]: reasons[f"effect_{place}"] for place in range(1, 31)}
    words = {reason: effect for reason, effect in effects.items() if reason and "“" in reason}
    assert effects["tenure = 71"] < -0.1
    assert "fee is blank" in effects
    assert max(words, key=words.get) == "note has “furious”"


def test_values_are_given_as_they_were_typed(models):
    row = FRESH.head(1).rename({"fee": "Fee "}).with_columns(pl.lit("$90.50").alias("Fee "))
    assert "fee = $90.50" in models["spend"].explain(row, reasons=20).row(0)


def test_any_class_can_be_explained(models):
    yes, no = (models["churn"].explain(FRESH, label=label) for label in (None, "no"))
    assert (yes["explains"][0], no["explains"][0]) == ("p_yes", "p_no")
    assert_allclose(no["tenure"], -yes["tenure"], atol=1e-6)


def test_no_column_name_is_reserved():
    names = {"tenure": "base", "fee": "^a$", "plan": "*", "town": "total", "paperless": "total_learnloop"}
    table = only(customers(200), "churn").drop("note").rename(names)
    reasons = quick_learn(table, "churn", models=fixed(BOOSTING)).explain(table.head(3)).to_dict()
    effects = np.sum([reasons[name] for name in [*names.values(), "joined"]], axis=0)
    assert_allclose(reasons["base_learnloop"] + pl.Series(effects), reasons["total_learnloop_learnloop"], atol=1e-5)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("churn", {"reasons": 0}, "whole number"),
        ("tier", {"label": "topp"}, "Did you mean 'top'"),
        ("spend", {"label": "yes"}, "is a number"),
    ],
)
def test_mistakes_are_named(models, target, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        models[target].explain(FRESH, **options)
