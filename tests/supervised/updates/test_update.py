import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from support import LINEAR, customers, fixed, only, quick_learn, run_cli

import learnloop as ll
from learnloop.evaluation.comparison import agreement, compare
from learnloop.evaluation.held_out import HeldOut
from learnloop.journal.journal import Entry, Journal, journal_path
from learnloop.supervised.updates.rows import selective_labels


def world(rows, seed, slope=0.0, number=False):
    """`slope` is how much `b` has come to matter."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows)).round(4)
    signal = 1.5 * a + slope * b + rng.logistic(size=rows)
    return pl.DataFrame({"a": a, "b": b, "y": signal if number else (signal > 0).astype(int)})


def learned(table, **options):
    return quick_learn(table, "y", **{"models": fixed(LINEAR, folds=2), "split": "random", **options})


def kinds(model):
    return [finding.kind for finding in model.last_update.findings]


HISTORY, CHANGED = world(400, 0), world(1500, 1, slope=3)


@pytest.fixture(scope="module")
def current():
    return learned(HISTORY)


@pytest.mark.parametrize("number", [False, True])
def test_a_better_challenger_replaces_the_model_and_learns_every_row(number):
    history, fresh = world(400, 0, number=number), world(3000, 2, 3, number)
    model = learned(history)
    before = model.predict(fresh)
    updated = model.update(world(1500, 1, 3, number), history=history)
    assert (updated.last_update.replaced, updated.rows, updated.last_update.comparison.rows) == (True, 1900, 500)
    metric = model.evaluation.metric
    assert updated.evaluate(fresh).scores[metric].high < model.evaluate(fresh).scores[metric].low
    assert updated.target.classes == model.target.classes
    assert model.last_update is None
    assert model.predict(fresh).equals(before)


def test_the_drift_that_an_update_has_learned_raises_no_more_alarm_but_the_next_does(current, tmp_path):
    def moved(rows, seed, by):
        return world(rows, seed, slope=3).with_columns(pl.col("a") + by)

    history = world(1500, 0)
    learned(history).update(moved(1500, 1, 3), history=history).save(tmp_path / "m.model")
    updated = ll.load(tmp_path / "m.model")
    assert updated.last_update.replaced
    assert not updated.drift(moved(500, 2, 3)).alarm
    assert not updated.drift(pl.concat([world(500, 3), moved(500, 4, 3)])).alarm
    assert updated.drift(moved(500, 2, 5)).moved[0].matters
    assert current.update(CHANGED, history=HISTORY).intake.latest is None


def test_an_equally_good_challenger_is_seldom_promoted():
    history = world(2000, 0)
    model = learned(history)
    outcomes = [model.update(world(300, seed), history=history) for seed in range(1, 11)]
    assert sum(each.last_update.replaced for each in outcomes) <= 1
    assert all(each.graph is model.graph for each in outcomes if not each.last_update.replaced)


@pytest.mark.parametrize("forget", [False, True])
def test_shuffled_labels_never_win_though_a_timid_model_scores_better_on_them(current, forget):
    for seed in range(5):
        mixed = world(900, seed + 1).with_columns(pl.col("y").shuffle(seed))
        done = current.update(mixed, history=None if forget else HISTORY, forget=forget).last_update
        assert done.comparison.gain.low > 0
        assert not done.replaced
        assert "Check that the labels belong" in str(done)


def test_the_history_must_be_given_or_forgotten(current):
    with pytest.raises(ll.LearnloopError, match="none of the 400 rows"):
        current.update(CHANGED)
    with pytest.raises(ll.LearnloopError, match="one or the other"):
        current.update(CHANGED, history=HISTORY, forget=True)
    assert current.update(CHANGED, forget=True).rows == 1500
    assert "short_history" in kinds(current.update(CHANGED, history=HISTORY[:100]))


def test_rows_that_the_model_has_learned_are_never_its_test(current, tmp_path):
    mixed_in = current.update(
        pl.concat([HISTORY, CHANGED[:30]]).sample(fraction=1, shuffle=True, seed=0), history=HISTORY
    )
    assert (mixed_in.last_update.new_rows, mixed_in.last_update.comparison) == (30, None)
    current.update(CHANGED, history=HISTORY).save(tmp_path / "m.model")
    pl.concat([CHANGED, world(90, 5, 3)]).write_csv(tmp_path / "grown.csv")
    again = ll.load(tmp_path / "m.model").update(tmp_path / "grown.csv", history=HISTORY).last_update
    assert (again.new_rows, again.earlier_rows) == (90, 1900)


def test_rows_that_look_alike_by_nature_still_count_as_new():
    history = HISTORY.with_columns(pl.col("a", "b").round())
    assert learned(history).update(CHANGED.with_columns(pl.col("a", "b").round()), history=history).rows == 1900


def test_the_challenger_has_the_same_settings_and_no_further_inputs():
    history = HISTORY.with_columns(w=1.0 + (pl.col("a") > 0), c=pl.col("a") * pl.col("b"))
    model = ll.learn(history, "y", models="tree(leaves=6)", metric="auc", weights="w", ignore=["c"], seed=3)
    updated = model.update(CHANGED, history=history)
    assert updated.last_update.replaced
    assert [member.candidate.model for member in updated.members] == [ll.models.Tree(leaves=6)]
    assert (updated.evaluation.metric, updated.recipe.seed, updated.settings) == ("auc", 3, model.settings)
    assert ([column.name for column in updated.columns], updated.evaluation.terms.weights.name) == (["a", "b"], "w")
    assert "weights" in kinds(updated)


def test_the_test_is_on_the_latest_rows_however_the_file_is_sorted():
    def dated(table, start):
        return table.with_columns(day=(pl.int_range(len(table)) + start).cast(pl.Date))

    history = dated(HISTORY, 0)
    model = learned(history, split="time:day", ignore=["day"])
    new = dated(CHANGED, 400)
    assert model.update(new.reverse(), history=history).last_update == model.update(new, history=history).last_update
    assert model.update(CHANGED, history=history).split == ll.ByTime()  # A journal may not hold the column.


def test_a_challenger_cannot_win_by_knowing_the_customers_that_it_is_tested_on():
    def visits(seed):
        return world(150, seed).with_columns(who=pl.int_range(150) + 1000 * seed)[list(range(150)) * 6]

    history = visits(1)
    model = ll.learn(history, "y", models="neighbours(count=15)", split="group:who")
    found = model.update(visits(2), history=history).last_update.comparison
    assert found.challenger.value > 0.4  # The least that the noise allows is about 0.5.


def test_every_kind_of_column_and_a_new_class_come_through(models, tmp_path):
    model = models["tier"]
    new = only(customers(600, seed=9), "tier").with_columns(
        tier=pl.when(pl.col("tenure") > 50).then(pl.lit("gone")).otherwise(pl.col("tier").str.to_uppercase())
    )
    new.write_csv(tmp_path / "new.csv", separator=";")
    updated = model.update(tmp_path / "new.csv", forget=True)
    assert updated.target.classes == ("gone", "low", "mid", "top")
    assert updated.columns == model.columns


def test_whole_classes_stay_whole_when_a_new_one_comes_as_a_float(current):
    new = CHANGED.with_columns(y=pl.when(pl.col("b") > 1).then(2.0).otherwise("y"))
    assert repr(current.update(new, forget=True).target.classes) == "(0, 1, 2)"


def test_labels_for_one_action_alone_are_called_biased(current):
    decided = CHANGED.with_columns(action=pl.when(pl.col("a") > 0).then(pl.lit("approve")).otherwise(pl.lit("decline")))
    partly = decided.with_columns(pl.when(action="approve").then(pl.col("y")))
    assert "only for rows that got 'approve'" in str(current.update(partly, history=HISTORY).last_update)
    assert not selective_labels({"approve": (900, 500), "decline": (100, 20)})
    assert not selective_labels({"approve": (900, 0), "decline": (100, 0)})


def test_the_gain_is_the_difference_of_the_two_scores_and_its_interval_is_paired(current):
    other, table = learned(world(400, 3)), ll.read_table(world(2000, 4))
    found = compare(current, other, table)
    losses = [model.evaluate(table).scores["log_loss"].value for model in (current, other)]
    assert found.gain.value == pytest.approx(losses[0] - losses[1])
    assert found.gain.high - found.gain.low < 0.7 * (found.current.high - found.current.low)


def test_agreement_is_spearmans_statistic():
    rng = np.random.default_rng(0)
    said, true = rng.normal(size=(2, 200)).cumsum(axis=0)
    held_out = HeldOut(said[:, None], said[:, None], true, np.ones(200), np.arange(200), np.arange(200))
    assert agreement(held_out, 0) == pytest.approx(spearmanr(said, true).statistic * np.sqrt(199))


def test_the_nightly_command_reads_the_journal_replaces_once_and_rolls_back(current, tmp_path):
    path = tmp_path / "m.model"
    current.save(path)
    HISTORY.write_csv(tmp_path / "old.csv")
    first = path.read_bytes()
    with Journal(journal_path(path), create=True) as journal:
        journal.dedicate("y")
        rows = CHANGED.drop("y").to_dicts()
        journal.record(
            [Entry(str(i), 1.0, "v", row, {"action": "approve" if i % 3 else "decline"}) for i, row in enumerate(rows)]
        )
        journal.label({str(i): label for i, label in enumerate(CHANGED["y"]) if i % 3})

    def nightly(*options):
        done = run_cli("update", path, "--json", *options, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    said = nightly("--history", "old.csv")
    assert (said["saved"], said["new_rows"], said["findings"][0]["kind"]) == (True, 1000, "selective_labels")
    second = path.read_bytes()
    assert (ll.load(path).rows, (tmp_path / "m.model.previous").read_bytes()) == (1400, first)
    said = nightly("--history", "old.csv")
    assert (said["saved"], said["new_rows"], said["earlier_rows"], path.read_bytes()) == (False, 0, 1400, second)
    nightly("--rollback")
    assert (path.read_bytes(), (tmp_path / "m.model.previous").read_bytes()) == (first, second)


def test_the_challenger_also_has_the_unlabelled_rows_the_rules_and_the_marks_of_chosen_rows():
    place = pl.int_range(pl.len())
    history = HISTORY.with_columns(y=pl.when(place < 60).then("y"), learnloop_chosen=place < 30, hint=-pl.col("a"))
    options = {"models": "rule-labels linear(penalties=1)", "rules": ["1: a > 1", "0: hint > 1"], "ignore": ["hint"]}
    updated = learned(history, seconds=300, **options).update(CHANGED, history=history)
    assert "the 340 rows in which 'y' is blank" in str(updated)
    assert [finding.kind for finding in updated.findings].count("rule") == 1
    assert "dropped_rules" in kinds(updated)
    assert len(updated.held_out.rows) == updated.rows - 30


@pytest.mark.parametrize("models", ["rule-labels", "rule-labels tree(leaves=8)", "its recipe"])
def test_a_model_whose_rules_all_read_other_columns_is_challenged_without_them(models):
    history = HISTORY.with_columns(y=pl.when(pl.int_range(pl.len()) < 60).then("y"), hint=-pl.col("a"))
    options = {"rules": ["0: hint > 1"], "ignore": ["hint"], "seconds": 300, "folds": 2}
    if models == "its recipe":
        models = learned(history, models="rule-labels linear(penalties=1)", **options).recipe
    updated = learned(history, models=models, **options).update(CHANGED, history=history)
    assert (updated.last_update.replaced, updated.recipe.folds) == (True, 2)
    assert "dropped_rules" in kinds(updated)


def two_targets(rows, seed, slope=0.0):
    """`y` changes with the slope, and the number `z` does not. A tenth of `z` is blank."""
    noise = pl.Series(np.random.default_rng(seed + 50).normal(size=rows))
    return world(rows, seed, slope).with_columns(z=pl.when(pl.int_range(rows) % 10 > 0).then(pl.col("a") + noise))


def test_several_targets_are_replaced_together_and_only_for_a_real_gain(tmp_path):
    history, changed = two_targets(400, 0), two_targets(900, 1, slope=3)
    model = ll.learn(history, ["y", "z"], models="linear(penalties=1)", folds=2, split="random", seconds=300)
    updated = model.update(changed, history=history)
    found, tested = updated.last_update.comparison, changed.tail(300)
    assert (updated.last_update.replaced, updated["y"].rows, updated["z"].rows) == (True, 1300, 1170)
    assert found.current.value == pytest.approx(model.evaluate(tested).scores["log_loss"].value)
    updated.save(tmp_path / "m.model")
    assert ll.load(tmp_path / "m.model").update(changed, history=history).last_update.new_rows == 0

    mixed_up = two_targets(900, 2).with_columns(pl.col("y").shuffle(0))
    kept = model.update(mixed_up, forget=True).last_update
    assert (kept.comparison.gain.low > 0, kept.replaced) == (True, False)
    spoiled = changed.with_columns(z=pl.when(pl.int_range(900) < 600).then(-pl.col("z")).otherwise("z"))
    assert "is worse" in model.update(spoiled, forget=True).last_update.verdict()
    late = changed.with_columns(z=pl.when(pl.int_range(900) < 600).then("z"))
    assert ("untested" in kinds(updated), "untested" in kinds(model.update(late, history=history))) == (False, True)


def test_new_rows_that_were_chosen_for_being_hard_never_score_the_winner(current):
    updated = current.update(CHANGED.with_columns(learnloop_chosen=pl.int_range(1500) < 200), history=HISTORY)
    assert (updated.rows, len(updated.held_out.rows)) == (1900, 1700)


def test_the_command_updates_a_model_of_lists_from_its_journal(tmp_path):
    def tagged(table):
        tags = [["up"] * y + ["wide"] * (abs(b) > 1) for y, b in table.select("y", "b").rows()]
        return table.drop("y").with_columns(tags=pl.Series(tags))

    path, changed = tmp_path / "m.model", tagged(CHANGED)
    ll.learn(tagged(HISTORY), "tags", models=fixed(LINEAR, folds=2), split="random").save(path)
    tagged(HISTORY).write_ndjson(tmp_path / "old.jsonl")
    with Journal(journal_path(path), create=True) as journal:
        journal.dedicate("tags")
        journal.record([Entry(str(i), 1.0, "v", row, {}) for i, row in enumerate(changed.drop("tags").to_dicts())])
        journal.label({str(i): label for i, label in enumerate(changed["tags"].to_list())})
    done = run_cli("update", path, "--history", tmp_path / "old.jsonl")
    assert "Replaced the model" in done.stdout, done.stderr
    assert ll.load(path).predict_one({"a": 0, "b": 3})["prediction"] == ["up", "wide"]
