"""Choosing among the networks of one run, whose skill can fall as well as rise."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from learnloop.reinforcement.environments.episodes import Simulator


def select(simulator: Simulator, policies: Sequence[Callable[[Any], Any]], steps: int) -> tuple[int, int]:
    """Return the index of the policy with the best returns, and how many of the `steps` it took to tell.

    Rivals play from the same starts, and the worse half drop out at each stage. A tie goes to the earlier in the list.
    Karnin, Koren and Somekh (2013), Almost Optimal Exploration in Multi-Armed Bandits.
    """
    rivals, totals, taken = np.arange(len(policies)), np.zeros(len(policies)), 0
    while len(rivals) > 1 and taken < steps:
        stage_end = taken + (steps - taken) / (len(rivals) - 1).bit_length()
        while taken < stage_end:
            seed, returns = simulator.new_seed(), []
            for rival in rivals.tolist():
                rewards = list(islice(simulator.rewards(policies[rival], seed), steps - taken))
                returns.append(sum(rewards))
                taken += len(rewards)
            if taken < steps:  # Otherwise some episode was left unfinished, and the round says nothing.
                totals[rivals] += returns
        rivals = np.sort(rivals[np.argsort(-totals[rivals], kind="stable")[: (len(rivals) + 1) // 2]])
    return int(rivals[totals[rivals].argmax()]), taken
