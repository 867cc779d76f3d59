import numpy as np
import pytest
from support import LINEAR, customers, fixed, only, run_cli

import learnloop as ll
from learnloop.supervised.training import search

TABLE = only(customers(300), "churn").drop("note")
SPLITS = ["random", "stratified:plan", "group:town", "time:joined"]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("models", [None, "linear(penalties=3)", fixed(LINEAR)], ids=["blend", "named", "recipe"])
def test_the_folds_asked_for_are_used_and_their_recipe_repeats(models, split, monkeypatch):
    portfolio = search.default_portfolio
    monkeypatch.setattr(search, "default_portfolio", lambda *given, **named: portfolio(*given, **named)[:1])
    model = ll.learn(TABLE, "churn", models=models, split=split, folds=7, seconds=40)
    assert len(np.unique(model.held_out.folds)) == model.recipe.folds == 7
    assert split.startswith("time") or sorted(model.held_out.rows) == list(range(len(TABLE)))
    assert ll.learn(TABLE, "churn", models=model.recipe, split=split, folds=7).graph.onnx == model.graph.onnx


def test_a_recorded_recipe_is_refitted_on_other_folds():
    recipe = ll.learn(TABLE, "churn", models="tree(leaves=4)", split="random").recipe
    again, afresh = (ll.learn(TABLE, "churn", models=m, split="random", folds=8) for m in (recipe, "tree(leaves=4)"))
    assert again.scores == afresh.scores


def test_fewer_groups_than_folds_are_told_of():
    model = ll.learn(TABLE, "churn", models=fixed(LINEAR), split="group:plan", folds=5)
    assert "Used 3 folds and not 5" in str(model)


@pytest.mark.parametrize("folds", [1, 101, 2.5, "5"])
def test_impossible_folds_are_refused(folds):
    with pytest.raises(ll.LearnloopError, match="whole number from 2 to 100"):
        ll.learn(TABLE, "churn", folds=folds)


def test_the_command_takes_folds_and_repeated_models(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    options = ["--folds", 3, "--models", "linear(penalties=1)", "--models", "linear(penalties=9)", "--seconds", 300]
    assert not run_cli("learn", "t.csv", "--target", "churn", *options, cwd=tmp_path).returncode
    recipe = ll.load(tmp_path / "t.model").recipe
    assert (recipe.folds, len(recipe.runs)) == (3, 2)
