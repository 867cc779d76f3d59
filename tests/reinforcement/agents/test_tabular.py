import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from worlds import Corridor

import learnloop as ll


def test_q_learning_takes_the_cliff_s_edge_and_sarsa_keeps_away():
    edge, safe = (ll.agent("CliffWalking", method, steps=30_000, episodes=2) for method in ("q-learning", "sarsa"))
    assert edge.mean_return.value == -13
    assert safe.mean_return.value in (-15, -17)
    # While both still slip, the longer way pays.
    assert safe.practice.curve.returns[-20:].mean() > edge.practice.curve.returns[-20:].mean() + 10


def test_a_model_makes_far_more_of_few_steps():
    returns = [
        ll.agent("Taxi", method, steps=20_000, episodes=30).mean_return.value for method in ("q-learning", "dyna-q")
    ]
    assert returns[0] < 0
    assert returns[1] > 7


@pytest.mark.parametrize("method", ["q-learning", "dyna-q"])
def test_values_approach_the_plan_s_where_the_ice_is_slippery(method):
    env = gymnasium.make("FrozenLake-v1", desc=["SFF", "FHG"])
    learned, acted_in = ll.agent(env, method, steps=20_000, discount=0.9, episodes=2), [0, 1, 2, 3]
    assert_allclose(learned.values[acted_in], ll.plan(env, 0.9).values[acted_in], atol=0.06)
    assert np.isnan(learned.values[4:]).all()


def test_td_finds_the_values_of_a_random_walk():
    onward = (np.eye(4) + np.eye(4, k=1) + np.eye(4, k=-1) + np.diag([1, 0, 0, 0])) / 3
    truth = np.linalg.solve(np.eye(4) - 0.9 * onward, [0, 0, 0, 1 / 3])
    learned = ll.agent(Corridor(), "td", policy="random", steps=40_000, discount=0.9, episodes=2)
    assert_allclose(learned.values, [*truth, 0], atol=0.03)
    assert learned.visits.sum() == 40_000


@pytest.mark.parametrize("policy", [lambda _: 1, np.ones(5, int), dict.fromkeys(range(10, 14), 1), ll.plan(Corridor())])
def test_td_takes_a_policy_in_any_form(policy):
    learned = ll.agent(Corridor(), policy=policy, steps=1000, discount=0.5, episodes=2)
    assert [learned.value(state) for state in range(10, 15)] == pytest.approx([0.125, 0.25, 0.5, 1, 0])


def test_monte_carlo_values_are_the_greedy_policy_s_however_much_it_explores():
    learned = ll.agent(Corridor(), "Monte Carlo", steps=5000, discount=0.5, epsilon=0.8, episodes=2)
    assert_allclose(learned.values[:4], [0.125, 0.25, 0.5, 1], atol=0.01)
