"""Choosing among the actions that a log supports."""

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.frozen import frozen


@frozen
class Caution:
    """An action is open in a row if the logging policy would have taken it there with its `least_chances`.

    Each action's penalty is the standard error of its mean reward, and infinite for one that is too rare to judge.

    >>> Caution(np.array([0, 0.2, 0]), np.full(3, 0.05)).choose(np.array([[1, 1.1, 2]]), np.array([[0.5, 0.49, 0.01]]))
    array([0])
    """

    penalties: Floats
    least_chances: Floats

    def open(self, chances: Floats) -> Bools:
        """The likeliest of the actions that can be judged is always open."""
        chances = np.where(np.isfinite(self.penalties), chances, -1)
        return chances >= np.minimum(self.least_chances, chances.max(axis=1, keepdims=True))

    def choose(self, rewards: Floats, chances: Floats) -> Ints:
        return np.where(self.open(chances), rewards - self.penalties, -np.inf).argmax(axis=1)
