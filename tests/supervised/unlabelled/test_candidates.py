"""Learning with unlabelled rows, from end to end. Each promise is run over every method."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.datasets import make_moons
from support import LINEAR, customers, fixed, only

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.data.splits import Fold
from learnloop.features.encoding import Encoding
from learnloop.models import (
    Autoencoded,
    ClusterThenLabel,
    LabelSpreading,
    Linear,
    MaskedCells,
    RuleLabels,
    SelfTraining,
)
from learnloop.models.lowering import Builder
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.problem import Problem, Task, run_task
from learnloop.supervised.training.scheduler import folds_of
from learnloop.supervised.unlabelled.candidates import pool_entries
from learnloop.supervised.unlabelled.pool import Pool

STUDENT = Linear(penalties=(3.0, 0.3))
METHODS = [
    SelfTraining(STUDENT),
    LabelSpreading(STUDENT),
    ClusterThenLabel(STUDENT, rounds=2),
    RuleLabels(STUDENT),
    Autoencoded(STUDENT, steps=20),
    MaskedCells(STUDENT, steps=20),
]
RULES = {"churn": ("yes: note LIKE '%furious%'", "no: tenure > 50"), "tier": ("top: plan = 'basic'",), "spend": ()}
CASES = [
    pytest.param(method, target, id=f"{method.method}-{target}")
    for method in METHODS
    for target in RULES
    if target != "spend" or not isinstance(method, SelfTraining | RuleLabels)
]


def candidate(method):
    return Candidate(method, Encoding(smooth=True, tokens=True))


def blanked(table, target, labelled):
    return table.with_columns(pl.when(pl.int_range(pl.len()) < labelled).then(pl.col(target)).alias(target))


def few(target, rows=200, labelled=45):
    return blanked(only(customers(rows), target), target, labelled)


def posed(table, target, **request):
    prepared = prepare(as_table(table), Request(target, **{"split": "random", **request}))
    problem = Problem.pose(prepared)
    return replace(problem, pool=Pool.draw(prepared, problem.featurizer, 0))


def message(model, kind):
    return " ".join(finding.message for finding in model.findings if finding.kind == kind)


@pytest.mark.parametrize(("method", "target"), CASES)
def test_a_fit_is_blind_to_held_out_labels_and_its_graph_gives_the_scores_that_were_judged(method, target):
    problem = posed(few(target), target, rules=RULES[target])
    task = Task(candidate(method), Fold(np.arange(30), np.arange(30, 45)), 0, np.inf)
    fit = run_task(problem, task)

    labels = problem.labels.copy()
    labels[30:] = labels[30:].min()
    other = run_task(*pickle.loads(pickle.dumps((replace(problem, labels=labels), replace(task, script=fit.steps)))))
    assert_array_equal(other.scores, fit.scores)

    builder = Builder()
    graph = builder.finish(fit.models[-1].lower(fit.encoder.lower(builder)))
    assert_allclose(graph.run(problem.inputs.feeds())[30:], fit.scores[-1], atol=2e-3)
    assert not np.allclose(run_task(replace(problem, pool=None), task).scores[0], fit.scores[0], atol=1e-3)


def test_only_true_labels_are_scored_and_the_recipe_repeats_the_saved_model(tmp_path):
    table, rules = few("churn"), RULES["churn"]
    model = ll.learn(table, "churn", models=[*METHODS, STUDENT], rules=rules, split="random")
    assert sorted(model.held_out.rows) == list(range(45))
    assert (model.rows, len(model.members)) == (45, 7)
    assert "155 rows in which 'churn' is blank" in message(model, "unlabelled")
    assert not message(model, "blank_labels")
    model.save(tmp_path / "few.model")
    loaded = ll.load(tmp_path / "few.model")
    again = ll.learn(table, "churn", models=loaded.recipe, rules=rules, split="random")
    assert_frame_equal(again.predict(table), loaded.predict(table), check_exact=True)


def moons(rows, seed):
    points, side = make_moons(rows, noise=0.06, random_state=seed)
    return pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "side": np.array(["up", "down"])[side]})


def test_the_default_candidates_follow_a_shape_that_the_labels_alone_do_not_show():
    table, fresh = blanked(moons(400, 0), "side", 16), moons(300, 1)
    entries = pool_entries(posed(table, "side"), unasked=True)
    further = [entry.plan(np.inf).candidate for entry in entries]
    names = ["label-spreading", "self-training", "cluster-then-label", "masked-cells", "autoencoder"]
    assert [each.model.method for each in further] == names
    assert not any(entry.plan(0.001) for entry in entries)

    helped, alone = (ll.learn(table, "side", models=fixed(LINEAR, *more, folds=4)) for more in (further[:1], []))
    errors = [(model.predict(fresh)["prediction"] != fresh["side"]).mean() for model in (helped, alone)]
    assert errors[0] < errors[1] / 2
    before, after = alone.evaluation.scores["log_loss"].value, helped.evaluation.scores["log_loss"].value
    said = f"spreading. On held-out true labels, log loss went from {before:#.3g} without them to {after:#.3g}."
    assert said in message(helped, "unlabelled")


def test_guesses_that_do_not_help_leave_the_model_as_it_would_have_been():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 8))
    table = blanked(pl.DataFrame(inputs).with_columns(y=inputs[:, 0] + rng.normal(0, 0.1, 300)), "y", 50)
    both, alone = (ll.learn(table, "y", models=fixed(LINEAR, *more)) for more in ([candidate(METHODS[1])], []))
    assert_frame_equal(both.predict(table), alone.predict(table))
    assert "added nothing" in message(both, "unlabelled")


@pytest.mark.parametrize(
    ("labelled", "options", "drawn"),
    [(45, {}, True), (45, {"unlabelled": False}, False), (180, {}, False), (180, {"rules": RULES["churn"]}, True)],
)
def test_blank_rows_cost_nothing_unless_they_are_most_of_the_table_or_asked_for(labelled, options, drawn, monkeypatch):
    draws, draw = [], Pool.draw
    monkeypatch.setattr(Pool, "draw", lambda *arguments: draws.append(1) or draw(*arguments))
    model = ll.learn(few("churn", labelled=labelled), "churn", seconds=0.001, **options)
    assert bool(draws) == drawn == bool(message(model, "unlabelled")) != bool(message(model, "blank_labels"))


@pytest.mark.parametrize("split", ["group:town", "time:joined"])
def test_a_fold_sees_no_unlabelled_row_of_a_held_out_group_or_time(split):
    table = few("churn", labelled=60).with_columns(place=pl.int_range(pl.len()) + 0.5)
    problem = posed(table, "churn", split=split, keep=["place"])
    values = table[split.partition(":")[2]].to_numpy()
    place = [name for name, _ in problem.featurizer.number_sources].index("place")
    for fold in folds_of(problem, fixed()):
        seen = problem.pool.inputs.numbers[problem.pool.open_to(fold), place].astype(int)
        held_out = values[fold.held_out]
        allowed = values < held_out.min() if "time" in split else ~np.isin(values, held_out)
        assert sorted(seen) == [row for row in range(60, 200) if allowed[row]]
        assert 0 < len(seen) < 140


def test_a_column_that_the_steps_drop_reaches_no_guess():
    table, options = few("churn"), {"models": fixed(candidate(METHODS[1])), "steps": ["drop(fee)"], "split": "random"}
    changed = table.with_columns(pl.col("fee").reverse())
    first, second = (ll.learn(each, "churn", **options) for each in (table, changed))
    assert_allclose(first.held_out.expected, second.held_out.expected)


@pytest.mark.parametrize(
    ("name", "target", "family"),
    [
        ("label_spreading(count=5)", "spend", "label-spreading network"),
        ("self-training tree(leaves=4)", "tier", "self-training tree"),
        ("cluster-then-label naive-bayes", "churn", "cluster-then-label naive-bayes"),
        ("masked-cells(steps=5)", "tier", "masked-cells linear"),
        (Autoencoded("neighbours(count=3)", steps=5), "spend", "autoencoder neighbours"),
    ],
)
def test_a_method_is_asked_for_by_name_with_any_family(name, target, family):
    table = few(target, rows=100, labelled=25).drop("note")
    model = ll.learn(table, target, models=name, split="random", seconds=300)
    assert {member.candidate.model.family for member in model.members} == {family}
    assert "Also learned from the 75 rows" in str(model)
    assert not model.predict(table)["prediction"].null_count()


def test_a_method_with_no_blank_rows_says_so():
    model = ll.learn(moons(40, 0), "side", models=SelfTraining(STUDENT))
    assert "no unlabelled rows" in message(model, "unlabelled")


def test_in_time_order_rows_that_await_their_outcome_are_not_guessed():
    model = ll.learn(blanked(moons(200, 0), "side", 60), "side", models=SelfTraining(STUDENT), split="time")
    assert "No row earlier than the latest label" in message(model, "unlabelled")


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("spend", {"models": "self-training"}, "predicts classes"),
        ("spend", {"models": "label-spreading lda"}, "predicts classes"),
        ("churn", {"models": "label-spreding"}, "Did you mean 'label-spreading'"),
        ("churn", {"models": "label-spreading(reach=1)"}, "between 0 and 1"),
        ("churn", {"models": "label-spreading(hops=1)"}, "label-spreading model has no setting 'hops'"),
        ("churn", {"models": SelfTraining(LabelSpreading())}, "cannot be wrapped"),
        ("churn", {"models": "autoencoder", "ignore": ["tenure", "fee", "plan", "town", "joined"]}, "needs two"),
        ("churn", {"models": "rule-labels"}, "has no rules"),
        ("churn", {"models": "tree", "rules": RULES["churn"]}, "None of the models uses the rules"),
        ("churn", {"models": "self-training", "unlabelled": False}, "turned off"),
        ("churn", {"unlabelled": "self-training"}, "name a method in `models`"),
    ],
)
def test_mistakes_are_named(target, options, words):
    with pytest.raises(ll.LearnloopError, match=words):
        ll.learn(few(target, rows=60, labelled=20), target, **options)
