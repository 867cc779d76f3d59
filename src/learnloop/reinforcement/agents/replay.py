"""The latest steps, kept so that each can be learned from many times and in no particular order."""

from typing import NamedTuple

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.reinforcement.agents.experience import Transition


class Batch(NamedTuple):
    """The return of each action is estimated by `rewards + weights * value(later_states)`."""

    states: Floats
    actions: Ints
    rewards: Floats
    later_states: Floats
    weights: Floats


class Replay:
    def __init__(self, capacity: int, width: int) -> None:
        self._capacity, self.added = capacity, 0
        self._states, self._next_states = np.zeros((2, capacity, width))
        self._actions, self._rewards = np.zeros(capacity, int), np.zeros(capacity)
        self._terminated, self._ended = np.zeros((2, capacity), bool)

    def add(self, transition: Transition) -> None:
        at = self.added % self._capacity
        state, action, reward, following, terminated, truncated = transition
        self._states[at], self._actions[at], self._rewards[at], self._next_states[at] = state, action, reward, following
        self._terminated[at], self._ended[at] = terminated, terminated or truncated
        self.added += 1

    def sample(self, count: int, reach: int, discount: float, rng: np.random.Generator) -> Batch:
        """Draw steps, each with the rewards of up to `reach` steps from it on, but none of the next episode's."""
        first = rng.integers(min(self.added, self._capacity), size=count)
        last, newest = first, (self.added - 1) % self._capacity
        rewards, weights = self._rewards[first], np.full(count, float(discount))
        for _ in range(reach - 1):
            goes_on = ~self._ended[last] & (last != newest)
            last = (last + goes_on) % self._capacity
            rewards += goes_on * weights * self._rewards[last]
            weights[goes_on] *= discount
        weights[self._terminated[last]] = 0
        return Batch(self._states[first], self._actions[first], rewards, self._next_states[last], weights)

    def overview(self, count: int) -> tuple[Floats, Floats]:
        """Return at most `count` states, spread evenly over those kept, and all the rewards."""
        kept = min(self.added, self._capacity)
        return self._states[: kept : kept // count + 1], self._rewards[:kept]
