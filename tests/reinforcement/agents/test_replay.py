import numpy as np

from learnloop.reinforcement.agents.experience import Transition
from learnloop.reinforcement.agents.replay import Replay


def test_rewards_are_summed_up_to_an_episode_s_end_or_the_newest_step_even_after_wrapping():
    replay = Replay(capacity=8, width=1)
    for step in range(11):
        replay.add(Transition([step], 0, 1.0, [step + 0.5], terminated=step == 4, truncated=step == 8))
    batch = replay.sample(200, reach=3, discount=0.5, rng=np.random.default_rng(0))
    drawn = zip(batch.states[:, 0], batch.rewards, batch.later_states[:, 0], batch.weights, strict=True)
    assert sorted(set(drawn)) == [
        (3, 1.5, 4.5, 0),
        (4, 1, 4.5, 0),
        (5, 1.75, 7.5, 0.125),
        (6, 1.75, 8.5, 0.125),
        (7, 1.5, 8.5, 0.25),
        (8, 1, 8.5, 0.5),
        (9, 1.5, 10.5, 0.25),
        (10, 1, 10.5, 0.5),
    ]
