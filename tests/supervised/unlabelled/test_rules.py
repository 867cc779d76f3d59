import numpy as np
import polars as pl
import pytest

import learnloop as ll
from learnloop.models import Linear, RuleLabels

MODEL = RuleLabels(Linear(penalties=(1.0,)))


def loans(rows=1500, labelled=14):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, 20))
    truth = np.where(inputs[:, 0] + inputs[:, 1] > 0, "bad", "good")
    table = pl.DataFrame(inputs, schema=["debt", "late fees", *(f"x{index}" for index in range(18))])
    return table.with_columns(risk=pl.Series([*truth[:labelled], *[None] * (rows - labelled)])), truth


def test_rules_teach_what_a_few_labels_cannot_and_each_is_reported():
    table, truth = loans()
    rules = {"bad": ["debt > 0.7", "`late fees` > 0.7"], "Good": ["debt < -0.7", "`late fees` < -0.7"]}
    helped = ll.learn(table, "risk", models=MODEL, rules=rules)
    alone = ll.learn(table, "risk", models=MODEL.recipe)
    accuracy = [np.mean(model.predict(table)["prediction"].to_numpy() == truth) for model in (helped, alone)]
    assert accuracy[0] > accuracy[1] + 0.1

    fired = table["debt"].to_numpy() > 0.7
    right = np.sum(fired[:14] & (truth[:14] == "bad"))
    said = f"'bad: debt > 0.7' fires in {fired[14:].mean():.1%} of the unlabelled rows, and is right in {right} of the"
    assert said in str(helped)
    assert helped.settings["rules"][0] == "bad: debt > 0.7"


def test_a_rule_may_read_an_ignored_column_with_blanks_which_predicting_then_does_not_need():
    table, truth = loans(300)
    table = table.with_columns(verdict=pl.Series([None if row % 3 else each for row, each in enumerate(truth)]))
    model = ll.learn(table, "risk", models=MODEL, rules="bad: verdict = 'bad'", ignore=["verdict"])
    assert len(model.predict(table.drop("verdict"))) == 300


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("debt > 1", "names no label"),
        ("bda: debt > 1", "Did you mean 'bad'"),
        ("bad: dept > 1", "Did you mean 'debt'"),
        ("bad: debt >", "Write a label and a condition"),
        ("bad: debt * 2", "must be true or false"),
        ("bad: risk IS NULL", "reads the target"),
        ("bad: debt > AVG(debt)", "more than its own row"),
        ({"bad": 3}, "not text"),
    ],
)
def test_mistakes_are_named(rules, words):
    with pytest.raises(ll.LearnloopError, match=words):
        ll.learn(loans(40)[0], "risk", rules=rules, models=MODEL)


def test_rules_are_for_one_target_of_classes():
    table, _ = loans(40)
    with pytest.raises(ll.LearnloopError, match="'debt' is a number"):
        ll.learn(table, "debt", rules="1: x0 > 0")
    with pytest.raises(ll.LearnloopError, match="one target"):
        ll.learn(table, ["risk", "debt"], rules="bad: x0 > 0")
