import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from worlds import Corridor

import learnloop as ll
from learnloop.reinforcement.environments.episodes import Simulator, evaluate, mean_with_interval


def test_a_policy_that_never_ends_is_cut_off_and_named_unless_a_limit_was_set():
    def standing(env, limit=None):
        score = evaluate(env, lambda _: 0, 2, 0, limit)
        return score.mean_steps, [finding.kind for finding in score.findings]

    assert standing(Corridor()) == (1000, ["unfinished_episodes"])
    assert standing(Corridor(), 7) == (7, [])
    assert standing(TimeLimit(Corridor(), 1200)) == (1200, [])


@pytest.mark.parametrize(
    ("draw", "mean"), [(lambda rng: rng.normal(3, 2, 100), 3), (lambda rng: 1.0 * (rng.random(100) < 0.015), 0.015)]
)
def test_the_interval_covers_the_mean_even_of_rare_successes(draw, mean):
    rng = np.random.default_rng(0)
    intervals = [mean_with_interval(draw(rng)) for _ in range(100)]
    assert sum(interval.low <= mean <= interval.high for interval in intervals) >= 90


@pytest.mark.parametrize(
    ("stepped", "message"),
    [((10, 0.0, False, {}), "step must return"), ((10, np.nan, False, False, {}), "reward of nan")],
)
def test_a_faulty_step_is_named(stepped, message):
    (env := Corridor()).step = lambda _: stepped
    with pytest.raises(ll.LearnloopError, match=message):
        Simulator(env, np.random.default_rng(0)).step(0)
