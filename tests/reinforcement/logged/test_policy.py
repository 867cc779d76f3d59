import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from logs import covers, offers, sale_chances, savings, true_value
from polars.testing import assert_frame_equal
from support import run_cli, shared

import learnloop as ll
from learnloop.supervised.training.blend import Blend

FRESH = offers(3000, seed=99)
TRUTH = sale_chances(FRESH)


def by_age(old, young):
    return lambda rows: np.where(rows["age"].to_numpy()[:, None] > 50, old, young)


def kinds(policy):
    return {finding.kind for finding in policy.findings}


def compared(rows, seed, seconds=None):
    log = offers(rows, seed, chances=by_age([0.2, 0.6, 0.2], [0.5, 0.25, 0.25]))
    log = log.with_columns(proposal=pl.when(pl.col("age") > 50).then(pl.lit("Call")).otherwise(pl.lit("none")))
    compare = {
        "column": "proposal",
        "function": lambda row: "call" if row["age"] > 50 else "none",
        "action": "email",
        "chances": {"call": 0.9, "none": 0.1},
    }
    return ll.policy(log, compare=compare, seconds=seconds)


def errors_and_misses(policy):
    """Return how far each policy's value is from the truth, and whether its interval misses that."""
    rule = np.where(FRESH["age"] > 50, TRUTH[:, 0], TRUTH[:, 2]).mean()
    truths = {"learned": true_value(policy), "uniform": TRUTH.mean(), "column": rule, "action": TRUTH[:, 1].mean()}
    truths |= {"chances": TRUTH.mean(axis=0) @ [0.9, 0, 0.1]}
    truths |= {"single": TRUTH[:, policy.actions.index(policy.best_action)].mean()}
    pairs = [(policy.values[name].value, truth) for name, truth in truths.items()]
    return [value.value - truth for value, truth in pairs], [not covers(value, truth) for value, truth in pairs]


@pytest.fixture(scope="module")
def learned():
    return compared(900, seed=0)


def test_the_learned_policy_is_near_the_best_and_says_so(learned):
    assert true_value(learned) > TRUTH.max(axis=1).mean() - 0.03
    assert covers(learned.value, true_value(learned))
    assert (learned.beats_baseline, learned.beats_single, learned.findings) == (True, True, ())
    assert [column.name for column in learned.columns] == ["age", "plan"]
    assert learned.act({"age": 70, "plan": "basic"}) == "call"


@pytest.mark.parametrize(("rows", "seconds"), [(400, None), (900, 1e-9)])
def test_every_policy_is_valued_truly_over_many_logs(rows, seconds):
    """Of ten logs, true 95% intervals miss three one time in 90. Of all 60 values, they miss eight as rarely."""
    errors, misses = np.swapaxes([errors_and_misses(compared(rows, seed, seconds)) for seed in range(10)], 0, 1)
    assert misses.sum(axis=0).max() <= 2
    assert misses.sum() <= 7
    assert np.abs(errors.mean(axis=0)).max() < 1 / rows**0.5  # About three standard errors.


def test_intervals_are_narrow_and_alike_however_a_rule_is_given(learned):
    assert max(own.value.high - own.value.low for own in learned.values.values()) < 0.25
    assert learned.values["function"].estimators == learned.values["column"].estimators


def test_a_saved_policy_acts_alike_without_the_learning_libraries(learned, tmp_path):
    learned.save(tmp_path / "p.model")
    loaded = ll.load(tmp_path / "p.model")
    assert_frame_equal(loaded.predict(FRESH), learned.predict(FRESH))
    assert (str(loaded), loaded.predict(FRESH[:0]).height) == (str(learned), 0)
    script = (
        "import sys, learnloop; learnloop.load('p.model').act({'age': 30, 'plan': 'plus'});"
        "assert not {'sklearn', 'lightgbm', 'scipy', 'onnx', 'pandas', 'matplotlib', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_an_old_policy_is_judged_on_a_new_log_and_never_on_its_own():
    old = ll.policy(log := offers(300))
    assert covers(ll.policy(offers(seed=1), compare={"old": old}).values["old"].value, true_value(old))
    with pytest.raises(ll.LearnloopError, match="learned from this log"):
        ll.policy(log, compare=old)
    assert ll.policy(log).values == old.values


def test_missing_propensities_are_estimated_and_undo_the_confounding():
    log = offers(1200, chances=by_age([0.8, 0.1, 0.1], [0.1, 0.45, 0.45])).drop("propensity")
    policy = ll.policy(log, compare="call")
    assert "estimated_propensities" in kinds(policy)
    assert policy.by_action[0].mean_reward > TRUTH[:, 0].mean() + 0.2
    assert covers(policy.values["call"].value, TRUTH[:, 0].mean())
    assert covers(policy.values["call"].estimators["inverse_propensity"], TRUTH[:, 0].mean())


def test_an_action_is_never_taken_where_the_log_never_tried_it():
    """Calls earn most wherever they were tried, and a model would carry that to the young."""
    policy = ll.policy(offers(chances=by_age([0.4, 0.3, 0.3], [0, 0.5, 0.5])), compare="call")
    young = FRESH.filter(pl.col("age") < 47)
    assert "call" not in policy.predict(young)["action"]
    assert policy.expected_rewards(young)["reward_call"].count() == 0
    assert policy.values["call"].unsupported == pytest.approx(0.5, abs=0.15)
    assert covers(policy.values["call"].value, TRUTH[:, 0].mean())


@pytest.mark.parametrize("dropped", [[], ["propensity"]])
def test_a_deterministic_log_cannot_tell(dropped):
    policy = ll.policy(offers(chances=by_age([0, 1, 0], [1, 0, 0])).drop(dropped))
    assert ("cannot_tell" in kinds(policy), policy.beats_baseline) == (True, False)
    assert [policy.act({"age": age, "plan": "plus"}) for age in (30, 70)] == ["call", "email"]
    assert covers(policy.values["uniform"].value, TRUTH[:, :2].mean())


def test_a_lucky_action_that_occurs_twice_is_not_chosen():
    log = offers(300).drop("propensity").with_row_index()
    lucky = pl.col("index") < 2
    log = log.with_columns(
        action=pl.when(lucky).then(pl.lit("gift")).otherwise("action"), reward=lucky * 9 + pl.col("reward")
    )
    policy = ll.policy(log)
    assert "gift" not in [*policy.predict(FRESH)["action"], policy.best_action]
    assert "unsupported" in kinds(policy)


def test_the_luckiest_of_many_equal_actions_is_no_gain():
    claims, flattered = 0, 0
    for seed in range(12):
        rng = np.random.default_rng([seed, 1])
        log = pl.DataFrame(
            {"action": rng.integers(40, size=2000), "propensity": 0.025, "reward": rng.normal(size=2000)}
        )
        policy = ll.policy(log)
        claims += policy.beats_baseline or policy.values["single"].gain.low > 0
        flattered += max(own.mean_reward for own in policy.by_action) > 1.64 / 50**0.5
    assert claims <= 1 < 8 <= flattered


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-40, 0), (2.0**30, -1e12)])
def test_the_scale_of_the_rewards_makes_no_difference(scale, shift):
    log = offers(200).with_columns(pl.col("reward") + pl.col("age") // 16)
    plain, scaled = ll.policy(log), ll.policy(log.with_columns(pl.col("reward") * scale + shift))
    assert (scaled.gain.low, scaled.gain.high) == pytest.approx((plain.gain.low * scale, plain.gain.high * scale), 0.02)


def test_in_sequences_it_gives_up_reward_now_for_more_later():
    policy = ll.policy(savings(), episode="saver", step="month")
    plan = [policy.act({"month": month, "saved": month}) for month in range(3)]
    assert (plan, policy.beats_baseline, policy.best_action) == (["save", "save", "spend"], True, "spend")
    assert covers(policy.value, 7)
    assert policy.predict_one({"month": 0, "saved": 0})["expected_reward"] == pytest.approx(7, abs=0.5)
    assert covers(policy.values["single"].value, 3)


def test_an_episode_that_was_cut_off_keeps_its_future():
    """Staying earns 1 a step, for ever: 2 in all, at this discount. Leaving earns 1.6 and ends it."""
    rng, rows = np.random.default_rng(0), []
    for episode in range(150):
        for leave in rng.random(3) < 0.3:
            rows.append(
                {"episode": episode, "action": "leave" if leave else "stay", "reward": 1 + 0.6 * leave, "over": leave}
            )
            if leave:
                break
    policy = ll.policy(rows, episode="episode", ended="over", discount=0.5)
    assert policy.predict_one({}) == {"action": "stay", "expected_reward": pytest.approx(2, abs=0.05)}


def test_the_shops_thompson_log_values_its_uniform_policy_and_claims_no_gain():
    real = ll.read(shared("bandit/men_random.csv.gz"))["click"].mean()
    log = ll.read(shared("bandit/men_bts.csv.gz")).select("item_id", "click", "propensity_score")
    policy = ll.policy(log, "item_id", "click", "propensity_score")
    assert covers(policy.values["uniform"].value, real)
    assert (policy.beats_baseline, "only 69 rewards" in str(policy)) == (False, True)


def test_the_command_learns_reports_and_predicts(tmp_path):
    offers(300).rename({"action": "offer"}).with_columns(pl.col("offer") + "<b>").write_csv(tmp_path / "log.csv")
    options = ("--action", "offer", "--compare", "email<b>", "--report", "p.html", "--json")
    summary = json.loads(run_cli("policy", "log.csv", *options, cwd=tmp_path).stdout)
    assert list(summary["values"]) == ["learned", "logging", "single", "uniform", "email<b>"]
    assert "call<b>" not in (page := (tmp_path / "p.html").read_text())
    assert "call&lt;b&gt;" in page
    predicted = run_cli("predict", summary["model"], "-", input="age,plan\n70,basic\n", cwd=tmp_path)
    assert predicted.stdout.splitlines()[1].startswith("70,basic,call<b>,0.")


def test_on_many_rows_trees_start_from_the_network_and_are_saved_with_it(monkeypatch):
    """The correction is left as the only candidate that reads the context, so its graph must hold both parts."""
    monkeypatch.setattr("learnloop.reinforcement.logged.candidates._MANY_ROWS", 0)
    monkeypatch.setattr("learnloop.reinforcement.logged.crossfit._MANY_ROWS", 0)
    monkeypatch.setattr(
        "learnloop.reinforcement.logged.crossfit.fit_blend", lambda *_: Blend(np.eye(5)[2], np.zeros(1))
    )
    policy = ll.policy(offers(6000))
    assert np.abs(policy.expected_rewards(FRESH).to_numpy() - TRUTH).mean() < 0.04
    assert covers(policy.value, true_value(policy))


def test_rows_that_agree_by_chance_are_not_taken_as_logged_twice():
    log = offers(900, seed=2)
    assert (log.is_duplicated().any(), ll.policy(log, ignore=["age", "plan"]).rows) == (True, 900)


def test_it_reads_a_file_as_it_is_told(tmp_path):
    log = offers(60).select("action", reward=pl.col("reward") + 1.125)
    log.with_columns(pl.col("reward").cast(str).str.replace(r"\.", ",")).write_csv(tmp_path / "log.csv")
    policy = ll.policy(tmp_path / "log.csv", reading=ll.ReadOptions(decimal=","))
    assert policy.values["logging"].value.value == pytest.approx(log["reward"].mean())


def test_the_interval_allows_for_unfinished_models_whose_mean_is_far_better_than_each(monkeypatch):
    monkeypatch.setattr("learnloop.reinforcement.logged.budget._FEWEST_ROUNDS", 1)
    policies = [ll.policy(offers(900, seed), seconds=1e-9) for seed in range(8)]
    assert max(true_value(policy) - policy.value.value for policy in policies) > 0.1
    assert sum(not covers(policy.value, true_value(policy)) for policy in policies) <= 1


def test_rows_that_there_was_no_time_to_learn_from_judge_the_shipped_policy_itself(monkeypatch):
    monkeypatch.setattr("learnloop.reinforcement.logged.budget._FEWEST_TRAINING_ROWS", 120)
    policy = ll.policy(log := offers(30_000), seconds=1e-9)
    followed = log.filter(pl.col("action") == policy.predict(log)["action"])
    estimate = policy.values["learned"].estimators["self_normalised"]
    assert estimate.value == pytest.approx(followed["reward"].mean(), abs=0.002)
    assert covers(policy.value, true_value(policy))


def test_with_no_time_a_good_policy_still_results():
    hurried = ll.policy(offers(900), seconds=1e-9)
    assert "out_of_time" in kinds(hurried)
    assert covers(hurried.value, true_value(hurried))
    assert true_value(hurried) > TRUTH.max(axis=1).mean() - 0.03
    with pytest.raises(ll.LearnloopError, match="time allowed is 0"):
        ll.policy(offers(900), seconds=0)


def test_a_row_with_none_of_the_context_is_refused(learned):
    with pytest.raises(ll.LearnloopError, match="age"):
        learned.act({})
