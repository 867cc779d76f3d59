import numpy as np
import pytest
from worlds import Signs

import learnloop as ll
from learnloop.reinforcement.agents.dqn import double_q_targets
from learnloop.reinforcement.agents.replay import Batch


def test_it_learns_to_balance_a_pole():
    agent = ll.agent("CartPole-v1", "dqn", steps=1.2e4, episodes=5)
    assert agent.mean_return.value > 150 > 3 * agent.baseline.mean_return.value


@pytest.mark.parametrize(("centre", "spread", "prize"), [(0, 1, 1), (1e9, 1, 1e6), (0, 1e-6, 1e-6)])
def test_the_units_of_states_and_rewards_do_not_matter(centre, spread, prize):
    agent = ll.agent(Signs(centre, spread, prize), steps=2000)
    assert agent.mean_return.value > 0.93 * prize
    assert agent.action_values([centre + spread, 0]) / prize == pytest.approx([0, 1], abs=0.25)


def test_the_learner_picks_the_later_action_and_the_target_network_values_it():
    batch = Batch(None, None, rewards=np.array([1.0]), later_states=None, weights=np.array([0.5]))
    assert double_q_targets(batch, np.array([[0, 9]]), np.array([[100, 4]])).tolist() == [3]
