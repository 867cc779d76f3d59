"""Methods that keep a number for each state and action.

Sutton and Barto (2018), Reinforcement Learning: An Introduction, chapters 5, 6 and 8. The rows are Python lists, which
are several times quicker than arrays when read one number at a time.
"""

import random
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.reinforcement.agents.experience import Transition
from learnloop.reinforcement.agents.settings import AgentSettings
from learnloop.reinforcement.environments.spaces import GymSpace

_PLANNING_BACKUPS = 10


def step_size(visits: int) -> float:
    """Start at 1 and fall slowly: early targets are stale, but noise must still average out in the end.

    >>> [round(step_size(visits), 2) for visits in (1, 10, 1000)]
    [1.0, 0.6, 0.02]
    """
    return (10 / (9 + visits)) ** 0.8


class TabularLearner(ABC):
    """Acts epsilon-greedily on a table of action values, which a subclass updates."""

    def __init__(self, states: GymSpace, actions: int, settings: AgentSettings, rng: random.Random) -> None:
        self.q: defaultdict[int, list[float]] = defaultdict(lambda: [0.0] * actions)
        self.visits: defaultdict[int, list[int]] = defaultdict(lambda: [0] * actions)
        self._states, self._actions, self._settings, self._rng = states, actions, settings, rng
        self._discount, self._epsilon = settings.discount, 1.0

    def observe(self, observation: Any) -> int:
        return self._states.index(observation)

    def choose(self, state: int, progress: float) -> int:
        self._epsilon = self._settings.epsilon_at(progress)
        return self._draw(state)

    @abstractmethod
    def learn(self, transition: Transition) -> None: ...

    def table(self) -> Floats:
        """Return the action values, with NaN for what was never tried."""
        table = np.full((self._states.size or 0, self._actions), np.nan)
        for state, visits in self.visits.items():
            table[state] = np.where(visits, self.q[state], np.nan)
        return table

    def _draw(self, state: int) -> int:
        if self._rng.random() < self._epsilon:
            return self._rng.randrange(self._actions)
        values = self.q[state]
        if values.count(best := max(values)) == 1:
            return values.index(best)
        # Until a reward is found all actions tie, and always taking the first would never find one.
        return self._rng.choice([action for action, value in enumerate(values) if value == best])

    def _move(self, state: int, action: int, target: float) -> None:
        values, visits = self.q[state], self.visits[state]
        visits[action] += 1
        values[action] += (self._settings.rate or step_size(visits[action])) * (target - values[action])


class QLearning(TabularLearner):
    """Learns the values of acting greedily, whatever it does meanwhile."""

    def learn(self, transition: Transition) -> None:
        state, action, reward, following, terminated, _ = transition
        self._move(state, action, reward + (0.0 if terminated else self._discount * max(self.q[following])))


class Sarsa(TabularLearner):
    """Learns the values of what it does, slips included, and so keeps away from where a slip is costly."""

    _committed: int | None = None

    def _draw(self, state: int) -> int:
        action, self._committed = self._committed, None
        return super()._draw(state) if action is None else action

    def learn(self, transition: Transition) -> None:
        state, action, target, following, terminated, truncated = transition
        if not terminated:
            next_action = self._draw(following)
            target += self._discount * self.q[following][next_action]
            self._committed = None if truncated else next_action
        self._move(state, action, target)


class MonteCarlo(TabularLearner):
    """Learns from the return after each first visit, once the episode is over.

    What follows a random action is not what the greedy policy would earn, so a return is cut there, as it is at a time
    limit. Whole returns are so noisy that long episodes teach next to nothing. Watkins (1989), with a trace of 1.
    """

    def __init__(self, states: GymSpace, actions: int, settings: AgentSettings, rng: random.Random) -> None:
        super().__init__(states, actions, settings, rng)
        self._episode: list[Transition] = []

    def learn(self, transition: Transition) -> None:
        self._episode.append(transition)
        if not (transition.terminated or transition.truncated):
            return
        # The rest of an episode that was cut off is unseen, so its estimate stands in for it.
        ahead = 0.0 if transition.terminated else max(self.q[transition.next_state])
        returns = {}
        while self._episode:
            state, action, reward, *_ = self._episode.pop()
            returns[state, action] = ahead = reward + self._discount * ahead
            if self.q[state][action] < (best := max(self.q[state])):
                ahead = best
        for (state, action), earned in returns.items():
            self._move(state, action, earned)


@dataclass
class _Outcomes:
    """What has followed one action in one state. Steps that terminated add to no next state."""

    tries: int = 0
    rewards: float = 0.0
    next_states: Counter[int] = field(default_factory=Counter)


class DynaQ(QLearning):
    """After each real step, also learns from a model of all the steps so far.

    The model counts outcomes, and planning takes their expectation. Keeping only the last outcome, as the textbook's
    does, would mislead it wherever chance plays a part.
    """

    def __init__(self, states: GymSpace, actions: int, settings: AgentSettings, rng: random.Random) -> None:
        super().__init__(states, actions, settings, rng)
        self._model: dict[tuple[int, int], _Outcomes] = {}
        self._tried: list[tuple[int, int]] = []

    def learn(self, transition: Transition) -> None:
        super().learn(transition)
        if (pair := (transition.state, transition.action)) not in self._model:
            self._model[pair] = _Outcomes()
            self._tried.append(pair)
        seen = self._model[pair]
        seen.tries += 1
        seen.rewards += transition.reward
        if not transition.terminated:
            seen.next_states[transition.next_state] += 1

        backups = 0
        while backups < _PLANNING_BACKUPS:
            state, action = pair = self._tried[int(self._rng.random() * len(self._tried))]
            seen, ahead = self._model[pair], 0.0
            for following, count in seen.next_states.items():
                ahead += count * max(self.q[following])
            self.q[state][action] = (seen.rewards + self._discount * ahead) / seen.tries
            backups += len(seen.next_states) or 1


class TemporalDifference:
    """TD(0): learns the value of each state under a policy that it does not change."""

    def __init__(self, states: GymSpace, policy: Callable[[Any], int], settings: AgentSettings) -> None:
        self._states, self._policy, self._settings = states, policy, settings
        self._values: defaultdict[int, float] = defaultdict(float)
        self._late_sums: defaultdict[int, float] = defaultdict(float)
        self._late_visits: Counter[int] = Counter()
        self._endings: set[int] = set()
        self._visits: Counter[int] = Counter()

    def observe(self, observation: Any) -> int:
        self._observation = observation  # The policy is the user's, and takes a state as the environment gives it.
        return self._states.index(observation)

    def choose(self, state: int, progress: float) -> int:
        self._late = progress >= 0.5
        return self._policy(self._observation)

    def learn(self, transition: Transition) -> None:
        state, _, reward, following, terminated, _ = transition
        target = reward + (0.0 if terminated else self._settings.discount * self._values[following])
        self._visits[state] += 1
        self._values[state] += (self._settings.rate or step_size(self._visits[state])) * (target - self._values[state])
        if terminated:
            self._endings.add(following)
        if self._late:
            self._late_sums[state] += self._values[state]
            self._late_visits[state] += 1

    def values(self) -> Floats:
        """Return each estimate's mean over the second half of the steps, which is steadier than its last value."""
        values = np.full(self._states.size or 0, np.nan)
        values[list(self._endings)] = 0.0
        for state in self._visits:
            late = self._late_visits[state]
            values[state] = self._late_sums[state] / late if late else self._values[state]
        return values

    def visits(self) -> Ints:
        return np.bincount(list(self._visits), list(self._visits.values()), self._states.size or 0).astype(int)
