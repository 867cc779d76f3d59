import numpy as np
import pytest
from worlds import Corridor

from learnloop.reinforcement.agents.selection import select
from learnloop.reinforcement.environments.episodes import Simulator


@pytest.mark.parametrize(("steps", "chosen"), [(0, 0), (12, 0), (60, 2), (1000, 2)])
def test_the_best_policy_wins_within_the_steps_allowed_and_with_no_evidence_the_first(steps, chosen):
    episodes = Simulator(env := Corridor(), np.random.default_rng(0), episode_steps=10)
    best, taken = select(episodes, [lambda _, move=move: move for move in (0, -1, 1, 1, 0)], steps)
    assert best == chosen
    assert taken == env.steps <= steps
