"""Choosing among the actions that a log supports."""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.frozen import frozen


@frozen
class Caution:
    """An action is open in a row if the logging policy would have taken it there with at least `least_chance`.

    Each action's penalty is the standard error of its mean reward, and infinite for one that is too rare to judge.

    >>> Caution(np.array([0, 0.2, 0]), 0.05).choose(np.array([[1, 1.1, 2]]), np.array([[0.5, 0.49, 0.01]]))
    array([0])
    """

    penalties: Floats
    least_chance: float

    def open(self, chances: Floats) -> Bools:
        """If no action that can be judged has the chance, the likeliest of them is open."""
        chances = np.where(np.isfinite(self.penalties), chances, -1)
        return chances >= np.minimum(self.least_chance, chances.max(axis=1, keepdims=True))

    def choose(self, rewards: Floats, chances: Floats) -> Ints:
        return np.where(self.open(chances), rewards - self.penalties, -np.inf).argmax(axis=1)
