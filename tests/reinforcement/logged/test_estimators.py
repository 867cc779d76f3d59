import numpy as np
import pytest
from logs import covers

from learnloop.reinforcement.logged.episodes import Episodes
from learnloop.reinforcement.logged.estimators import LogJudge, TargetPolicy


def judged(steps, rewards, propensities, plan, discount=1.0, units=None):
    episodes = Episodes(np.asarray(steps), discount)
    judge = LogJudge(episodes, rewards, propensities, episodes.numbers if units is None else units)
    return judge.conclude(judge.value(plan))


def test_the_estimators_are_their_textbook_sums():
    rng, discount = np.random.default_rng(3), 0.9
    lengths = rng.integers(1, 4, 40)
    steps = np.concatenate([np.arange(length) for length in lengths])
    rewards, modelled, expected = rng.normal(size=(3, len(steps)))
    propensities, chances = rng.uniform(0.5, 0.9, len(steps)), rng.uniform(0.2, 0.7, len(steps))

    # Episodes padded to one length with steps that earn nothing and that both policies take.
    def padded(values, fill=0.0):
        parts = np.split(values, lengths.cumsum()[:-1])
        return np.array([[*part, *[fill] * (3 - len(part))] for part in parts])

    ratios, earned, factors = padded(chances / propensities, 1), padded(rewards), discount ** np.arange(3)
    weights, robust = ratios.cumprod(axis=1), np.zeros(40)
    for step in (2, 1, 0):  # Jiang and Li's recursion.
        surprise = earned[:, step] + discount * robust - padded(modelled)[:, step]
        robust = padded(expected)[:, step] + ratios[:, step] * surprise

    found = judged(steps, rewards, propensities, TargetPolicy(chances, modelled, expected), discount).estimators
    assert found["inverse_propensity"].value == pytest.approx((weights * earned).mean(axis=0) @ factors)
    assert found["self_normalised"].value == pytest.approx(np.average(earned, axis=0, weights=weights) @ factors)
    assert found["doubly_robust"].value == pytest.approx(robust.mean())


@pytest.mark.parametrize(("rate", "chance"), [(0.4, 0.5), (0.4, 0.03), (0.01, 0.1)])
def test_intervals_cover_despite_a_wrong_model_small_propensities_or_rare_rewards(rate, chance):
    covered = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        taken = rng.random(800) < chance
        rewards = (rng.random(800) < np.where(taken, rate, 0.2)) * 1.0
        plan = TargetPolicy(taken * 1.0, np.zeros(800), np.zeros(800))
        covered += covers(judged(np.zeros(800, int), rewards, np.where(taken, chance, 1 - chance), plan).value, rate)
    assert covered >= 90


def test_what_the_log_lacks_may_have_any_reward():
    """The policy agrees with a deterministic log in half the rows, which earn 0.6."""
    agrees, rewards = np.arange(1000) % 2.0, (np.arange(1000) // 2 % 5 < 3) * 1.0
    found = judged(
        np.zeros(1000, int), rewards, np.ones(1000), TargetPolicy(agrees, np.full(1000, 0.6), np.full(1000, 0.6))
    )
    assert (found.unsupported, found.value.low, found.value.high) == pytest.approx((0.5, 0.3, 0.8), abs=0.04)


def test_copies_of_one_customer_do_not_narrow_the_interval():
    rewards, ones = np.random.default_rng(0).normal(size=100).repeat(16), np.ones(1600)
    plan, steps = TargetPolicy(ones, 0 * ones, 0 * ones), np.zeros(1600, int)
    value = judged(steps, rewards, ones, plan, units=np.arange(1600) // 16).value
    assert value.high - value.low == pytest.approx(2 * 1.96 * rewards.std() / 10, rel=0.15)
