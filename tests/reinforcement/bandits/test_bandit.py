import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import run_cli

import learnloop as ll
from learnloop.archive.file import read_archive
from learnloop.reinforcement.bandits.exploration import METHODS

OFFERS = ("call", "email", "none")
each_method = pytest.mark.parametrize("method", METHODS)


def visitors(count, seed=0):
    rng = np.random.default_rng(seed)
    return [{"age": float(rng.uniform(20, 80)), "plan": str(rng.choice(["basic", "plus"]))} for _ in range(count)]


def best(row):
    return "none" if row["plan"] == "plus" else "call" if row["age"] > 50 else "email"


def play(bandit, rows, scale=1.0, shift=0.0):
    choices = []
    for row in rows:
        choices.append(choice := bandit.choose(row))
        bandit.learn_one(row, choice.action, shift + scale * (choice.action == best(row)))
    return choices


def pull(bandit, rates, rounds, seed=0):
    """Return the actions of a bandit with no context, whose actions pay 1 at these rates."""
    rng, taken = np.random.default_rng(seed), []
    for _ in range(rounds):
        taken.append(action := bandit.choose().action)
        bandit.learn_one(None, action, rng.random() < rates[action])
    return np.array(taken)


@each_method
def test_it_settles_on_the_best_action_and_follows_a_change(method):
    bandit = ll.bandit(3, method=method)
    assert np.mean(pull(bandit, [0.2, 0.4, 0.7], 1000)[500:] == 2) > 0.8
    assert np.mean(pull(bandit, [0.7, 0.4, 0.2], 2000, seed=1)[1500:] == 0) > 0.8


@each_method
def test_it_learns_from_the_context(method):
    play(bandit := ll.bandit(OFFERS, method=method), visitors(1000))
    fresh = visitors(200, seed=1)
    assert np.mean([bandit.act(row) == best(row) for row in fresh]) > 0.85
    assert bandit.predict(fresh)["action"].to_list() == [bandit.act(row) for row in fresh]


@each_method
def test_the_propensity_is_how_often_the_action_is_drawn(method):
    play(bandit := ll.bandit(OFFERS, method=method, epsilon=0.1), visitors(12))
    row = {"age": 50.0, "plan": "basic"}
    chances, drawn = bandit.chances(row), bandit.choose_all(pl.DataFrame([row] * 20_000))
    assert sum(chances.values()) == pytest.approx(1)
    for (action, propensity), same in drawn.group_by("action", "propensity"):
        assert propensity == chances[action]
        assert len(same) / 20_000 == pytest.approx(propensity, abs=0.012)


@each_method
def test_saving_and_loading_changes_nothing_that_follows(method, tmp_path):
    rows, whole, paused = visitors(150), ll.bandit(OFFERS, method=method, bits=12), []
    ll.bandit(OFFERS, method=method, bits=12).save(path := tmp_path / "paused.model")
    for start in range(0, 150, 50):
        paused += play(resumed := ll.load(path), rows[start : start + 50])
        resumed.save(path)
    assert paused == play(whole, rows)
    whole.save(tmp_path / "whole.model")
    assert path.read_bytes() == (tmp_path / "whole.model").read_bytes()


def test_tables_give_what_their_rows_would_one_by_one():
    rows = visitors(60)
    log = [row | {"offer": OFFERS[index % 3].upper(), "sold": index % 4 == 0} for index, row in enumerate(rows)]
    singly, together = ll.bandit(OFFERS), ll.bandit(OFFERS)
    for row, logged in zip(rows, log, strict=True):
        singly.learn_one(row, logged["offer"], logged["sold"])
    together.learn(log, action="offer", reward="sold")
    assert together.choose_all(rows).rows() == [singly.choose(row) for row in rows]
    assert together.summary() == singly.summary()


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-40, 0), (2.0**40, 0), (1, -1e9)])
def test_the_scale_of_the_rewards_makes_no_difference(scale, shift):
    plain, scaled = play(ll.bandit(OFFERS), visitors(200)), play(ll.bandit(OFFERS), visitors(200), scale, shift)
    assert [action for action, _ in scaled] == [action for action, _ in plain]
    assert_allclose([chance for _, chance in scaled], [chance for _, chance in plain], atol=1e-3)


@each_method
def test_until_a_reward_differs_every_action_is_as_likely(method):
    pull(bandit := ll.bandit(4, method=method), [0] * 4, 100)
    assert list(bandit.chances().values()) == pytest.approx([0.25] * 4)


def test_its_draws_are_not_those_of_a_simulation_with_the_same_seed():
    bandit, rng = ll.bandit(2, seed=0), np.random.default_rng(0)
    assert 0.4 < np.mean([bandit.choose().action == (rng.random() > 0.5) for _ in range(400)]) < 0.6


def test_only_actions_on_offer_are_chosen_and_a_new_one_is_tried():
    pull(bandit := ll.bandit(3), [0.1, 0.1, 0.5], 500)
    assert {bandit.choose(among=[1, "0"]).action for _ in range(50)} == {0, 1}
    assert bandit.choose(among=[1]) == (1, 1.0)
    bandit.add_action(3)
    assert np.mean(pull(bandit, [0.1, 0.1, 0.5, 0.9], 500)[300:] == 3) > 0.8


def test_what_was_chosen_and_earned_never_becomes_context():
    bandit = ll.bandit(OFFERS, ignore="id")
    bandit.learn([{"id": 7, "age": 30, "action": "call", "propensity": 0.3, "reward": 1}])
    bandit.learn_one({"ID": 8, "age": 40, "action": "call", "propensity": 0.3, "reward": 1}, "call", 1)
    assert [column.name for column in bandit.columns] == ["age"]


def test_blank_rewards_and_unknown_actions_teach_nothing():
    log, bandit = {"action": ["call", "fax", "email", None], "reward": [1, 1, None, 1]}, ll.bandit(OFFERS)
    with pytest.warns(ll.LearnloopWarning) as warned:
        bandit.learn(log)
    assert ["no action 'fax'" in str(warned[0].message), "blank_reward" in str(warned[1].message)] == [True, True]
    assert bandit.learned == 1
    with pytest.warns(ll.LearnloopWarning):
        bandit.learn(log, blank_reward=0)
    assert [arm.mean_reward for arm in bandit.arms] == [1, 0, None]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ll.bandit("ab"), "Give a list"),
        (lambda: ll.bandit(["a"]), "2 to 1,000"),
        (lambda: ll.bandit(10**12), "2 to 1,000"),
        (lambda: ll.bandit(["a", "b", "A "]), "given twice"),
        (lambda: ll.bandit(["a", None]), "word or a number"),
        (lambda: ll.bandit(2, method="thomson"), "Did you mean 'thompson'"),
        (lambda: ll.bandit(2, epsilon=10), "from 0 to 1"),
        (lambda: ll.bandit(2, seed=-1), "whole number"),
        (lambda: ll.bandit(2).choose([1, 2]), "Give a dict"),
        (lambda: ll.bandit(2).choose(among=[]), "one or more"),
        (lambda: ll.bandit(OFFERS).learn_one(None, "emial", 1), "Did you mean 'email'"),
        (lambda: ll.bandit(2).learn_one(None, 0, float("nan")), "Give a number"),
        (lambda: ll.bandit(2).learn_one(None, 0, "good"), "Give a number"),
        (lambda: ll.bandit(2).learn({"action": ["x"], "reward": [1]}), "right column"),
        (lambda: ll.bandit(2).learn({"action": [0], "reward": ["good"]}), "column of numbers"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(ll.LearnloopError, match=message):
        mistake()


def test_a_checkpoint_whose_arrays_do_not_fit_is_refused(tmp_path):
    ll.bandit(2, bits=10).save(tmp_path / "b.model")
    saved = read_archive(tmp_path / "b.model", ["BanditCheckpoint"], str)
    with pytest.raises(ValueError, match="wrong shape"):
        replace(saved, actions=(0, 1, 2))


def test_the_commands_choose_and_learn_through_files(tmp_path):
    model, rows, choices = tmp_path / "b.model", tmp_path / "rows.csv", tmp_path / "choices.csv"
    pl.DataFrame(visitors(40)).write_csv(rows)
    assert run_cli("bandit", "new", model, "<b>call", "email").returncode == 0
    assert "--fresh" in run_cli("bandit", "new", model, "a", "b").stderr
    assert run_cli("bandit", "choose", model, rows, "-o", choices).returncode == 0
    pl.read_csv(choices).with_columns(reward=pl.col("action") == "email").write_csv(choices)
    learned = run_cli("bandit", "learn", model, choices, "--json", "--report", tmp_path / "b.html")
    summary = json.loads(learned.stdout)
    assert (summary["chosen"], summary["learned"], summary["context"]) == (40, 40, ["age", "plan"])
    assert ll.load(model).act(visitors(1)[0]) == "email"
    assert "&lt;b&gt;call" in (tmp_path / "b.html").read_text()


@pytest.mark.parametrize("row", [None, {}])
def test_a_bandit_with_no_context_predicts_and_takes_its_own_choice_back(row):
    bandit = ll.bandit(2, "UCB", ignore=None, bits=10)
    for _ in range(50):
        choice = bandit.choose(row)
        bandit.learn_one(row, choice, reward=choice.action)
    assert bandit.predict_one(row) == {"action": 1, "expected_reward": pytest.approx(1, abs=0.05)}


def test_a_log_is_read_as_told(tmp_path):
    (path := tmp_path / "log.csv").write_text('action,reward\na,"1,250"\n')
    bandit = ll.bandit(["a", "b"])
    bandit.learn(path, reading=ll.ReadOptions(decimal=","))
    assert bandit.arms[0].mean_reward == 1.25
