"""The one loop in which every method acts and learns."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.reinforcement.environments.episodes import Simulator

_CURVE_POINTS = 50


class Transition(NamedTuple):
    """After `terminated` nothing more is earned. After `truncated` the episode was cut off, with its future unseen."""

    state: Any
    action: int
    reward: float
    next_state: Any
    terminated: bool
    truncated: bool


class StepLearner(Protocol):
    def observe(self, observation: Any, /) -> Any:
        """Return the learner's own form of a state, which must not change if the environment reuses its array."""

    def choose(self, state: Any, progress: float, /) -> int:
        """Return the index of an action. `progress` runs from 0 to 1."""

    def learn(self, transition: Transition, /) -> None: ...


@frozen
class ReturnCurve:
    """The mean return, exploration and all, of the episodes that ended in each stretch of steps."""

    steps: Ints
    returns: Floats
    episodes: int


def practise(simulator: Simulator, learner: StepLearner, action_at: Callable[[int], Any], steps: int) -> ReturnCurve:
    totals, counts = np.zeros(_CURVE_POINTS), np.zeros(_CURVE_POINTS, int)
    state, earned = None, 0.0
    for step in range(steps):
        if state is None:
            state, earned = learner.observe(simulator.reset()), 0.0
        action = learner.choose(state, step / steps)
        observation, reward, terminated, truncated = simulator.step(action_at(action))
        following, earned = learner.observe(observation), earned + reward
        # Running out of steps cuts the last episode off like any other limit.
        cut_off = truncated or (step == steps - 1 and not terminated)
        learner.learn(Transition(state, action, reward, following, terminated, cut_off))
        state = following
        if terminated or truncated:
            totals[stretch := step * _CURVE_POINTS // steps] += earned
            counts[stretch] += 1
            state = None
    ended = np.flatnonzero(counts)
    return ReturnCurve((ended + 1) * steps // _CURVE_POINTS, totals[ended] / counts[ended], int(counts.sum()))
