"""Small environments and games whose answers can be worked out on paper."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """States 10 to 14 and actions -1, 0 and 1. Reaching 14 earns 1 and ends the episode."""

    observation_space, action_space = spaces.Discrete(5, start=10), spaces.Discrete(3, start=-1)

    def __init__(self):
        self.steps = 0
        self.P = {
            state: {
                move: [(1.0, to := min(max(state + move, 10), 14), float(to == 14), to == 14)] for move in (-1, 0, 1)
            }
            for state in range(10, 14)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(10, 12))
        return self.state, {}

    def step(self, action):
        self.steps += 1
        [(_, self.state, reward, terminated)] = self.P[self.state][action]
        return self.state, reward, terminated, False, {}


class Treadmill(gymnasium.Env):
    """Episodes last one step, from state 0 or 1 to state 1, which alone pays. They end in the way given."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(1)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action):
        return 1, float(self.state), self.terminates, not self.terminates, {}


class Signs(gymnasium.Env):
    """Pays `prize` for naming the side of `centre` that a reading is on. It reuses the array that it shows."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,), float), spaces.Discrete(2)

    def __init__(self, centre=0.0, spread=1.0, prize=1.0):
        self.centre, self.spread, self.prize, self.shown = centre, spread, prize, np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown[0] = self.centre + self.spread * self.np_random.normal()
        return self.shown, {}

    def step(self, action):
        right = action == (self.shown[0] > self.centre)
        self.shown[0] = self.centre
        return self.shown, self.prize * right, True, False, {}


class Nim:
    """Take 1 to 3 counters; whoever takes the last wins. A multiple of 4 is lost for the player to move."""

    def start(self):
        return 21

    def moves(self, counters):
        return range(1, min(3, counters) + 1)

    def play(self, counters, move):
        return counters - move

    def outcome(self, counters):
        return None if counters else -1

    def features(self, counters):
        return [counters % 4 == remainder for remainder in range(4)]
