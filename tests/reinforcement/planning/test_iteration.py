import itertools

import gymnasium
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import learnloop as ll

pytestmark = pytest.mark.parametrize("method", ["value-iteration", "policy-iteration"])


def table(*rows):
    return pl.DataFrame(rows, ["state", "action", "next_state", "reward", "terminated"], orient="row")


def dense(transitions):
    onward = np.zeros((len(transitions), len(transitions[0]), len(transitions)))
    reward = np.zeros(onward.shape[:2])
    for state, action in np.ndindex(reward.shape):
        for chance, following, earned, terminated in transitions[state][action]:
            onward[state, action, following] += chance * (not terminated)
            reward[state, action] += chance * earned
    return onward, reward


def solve(onward, reward, policy, discount):
    chosen = np.arange(len(reward)), list(policy)
    return np.linalg.solve(np.eye(len(reward)) - discount * onward[chosen], reward[chosen])


@pytest.mark.parametrize("name", ["FrozenLake", "FrozenLake8x8", "Taxi", "CliffWalking", "CliffWalkingSlippery"])
@pytest.mark.parametrize("discount", [0, 0.9, 0.999, 1])
def test_values_are_those_of_a_linear_solve_and_no_action_is_better(name, discount, method):
    plan = ll.plan(name, discount=discount, method=method)
    onward, reward = dense(gymnasium.make(plan.name).unwrapped.P)
    solved = solve(onward, reward, map(plan.act, plan.states), discount)
    assert_allclose(plan.values, solved, rtol=0, atol=1e-8)
    assert (reward + discount * onward @ solved - solved[:, None]).max() < 1e-8


@pytest.mark.parametrize("seed", range(5))
def test_no_policy_beats_the_plan_in_a_random_process(seed, method):
    rng = np.random.default_rng(seed)
    onward, reward = rng.dirichlet(np.full(4, 0.3), (4, 3)), rng.normal(size=(4, 3))
    state, action, following = (each.ravel() for each in np.indices(onward.shape))
    columns = {"state": state, "action": action, "next_state": following, "reward": reward[state, action]}
    plan = ll.plan(pl.DataFrame(columns | {"probability": onward.ravel()}), 0.95, method=method)
    best = np.max([solve(onward, reward, policy, 0.95) for policy in itertools.product(range(3), repeat=4)], axis=0)
    assert_allclose(plan.values, best, rtol=0, atol=1e-8)
    assert plan.error_bound < 1e-8


def test_nothing_is_earned_after_termination(method):
    plan = ll.plan(table((0, "go", 1, 1, True), (1, "stay", 1, 5, False)), 0.5, method=method)
    assert_allclose(plan.values, [1, 10])


def test_a_discount_near_1_is_exact_or_says_that_it_is_not(method):
    def swinging(size):
        return ll.plan(table((0, 0, 1, size, False), (1, 0, 0, 0, False)), 0.9995, method=method)

    assert_allclose(swinging(1).values, np.array([1, 0.9995]) / (1 - 0.9995**2), rtol=0, atol=1e-8)
    assert [finding.kind for finding in swinging(1e9).findings] == ["rounding"]


def test_a_reward_too_far_away_to_show_in_the_values_still_shows_the_way(method):
    rows = [(at, move, max(at + move, 0), at + move == 400, at + move == 400) for at in range(400) for move in (-1, 1)]
    plan = ll.plan(table(*rows).cast({"reward": int}), 0.9, method=method)
    assert {plan.act(state) for state in range(400)} == {1}


@pytest.mark.parametrize("mixing", [True, False])
def test_many_states_are_solved_without_a_dense_matrix(mixing, method):
    rng, count = np.random.default_rng(0), 20_000
    state = np.arange(count).repeat(3)
    following = rng.integers(count, size=len(state)) if mixing else (state + np.tile([-1, 0, 1], count)) % count
    truth = rng.normal(size=count)
    reward = truth[state] - 0.9 * truth[following]  # Which makes `truth` the values.
    rows = pl.DataFrame({"state": state, "action": 0, "next_state": following, "reward": reward})
    assert_allclose(ll.plan(rows, 0.9, method=method).values, truth, rtol=0, atol=1e-8)


def test_with_no_discount_waiting_for_ever_is_chosen_only_where_it_is_better(method):
    waits = [(state, "wait", state, 0, False) for state in ("poor", "rich", "done")]
    rows = table(*waits, ("poor", "go", "done", -1, False), ("rich", "go", "done", 1, False))
    plan = ll.plan(rows, 1, method=method)
    assert [(plan.act(state), plan.value(state)) for state in ("poor", "rich")] == [("wait", 0), ("go", 1)]


@pytest.mark.parametrize(
    "rows", [[("a", "stay", "a", -1, False)], [("a", "stay", "a", 1, False), ("a", "go", "a", 0, True)]]
)
def test_with_no_discount_an_endless_total_is_refused(rows, method):
    with pytest.raises(ll.DataError, match=r"From the state 'a' .* Give a discount below 1"):
        ll.plan(table(*rows), 1, method=method)
