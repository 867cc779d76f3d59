"""Rows as the steps of episodes. In a log of single decisions, each row is an episode."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learnloop.arrays import Bools, Floats, Ints

_LARGEST_WEIGHT = 1e12


@dataclass(frozen=True)
class Episodes:
    """An episode's rows are together and in order. `steps` counts each row's place in its episode from 0.

    >>> two = Episodes(np.array([0, 1, 2, 0]), discount=0.5)
    >>> two.returns(np.array([1.0, 2, 4, 3])), two.products(np.array([2.0, 3, 0, 5]))
    (array([3., 4., 4., 3.]), array([2., 6., 0., 5.]))
    """

    steps: Ints
    discount: float = 1.0

    @cached_property
    def first(self) -> Bools:
        return self.steps == 0

    @cached_property
    def last(self) -> Bools:
        return np.append(self.first[1:], True)

    @cached_property
    def numbers(self) -> Ints:
        """Each row's episode."""
        return self.first.cumsum() - 1

    @cached_property
    def discounts(self) -> Floats:
        return self.discount ** self.steps.astype(np.float64)

    @property
    def count(self) -> int:
        return int(self.numbers[-1]) + 1

    @property
    def longest(self) -> int:
        return len(self._by_step)

    def following(self, values: Floats) -> Floats:
        """Return the next step's value for each row, and 0 at an episode's end."""
        return np.where(self.last, 0.0, np.roll(values, -1))

    def returns(self, rewards: Floats, traces: Floats | float = 1.0) -> Floats:
        """Return the discounted sum from each row on. What follows a row is also multiplied by that row's trace."""
        sums, factors = rewards.astype(np.float64), np.broadcast_to(self.discount * traces, rewards.shape)
        for rows in self._by_step[:0:-1]:
            sums[rows - 1] += factors[rows - 1] * sums[rows]
        return sums

    def products(self, ratios: Floats) -> Floats:
        """Return the product of each row's ratio and those of the steps before it."""
        products = ratios.astype(np.float64)
        for rows in self._by_step[1:]:
            products[rows] = np.minimum(products[rows] * products[rows - 1], _LARGEST_WEIGHT)
        return products

    @cached_property
    def _by_step(self) -> list[Ints]:
        return np.split(np.argsort(self.steps, kind="stable"), np.bincount(self.steps).cumsum()[:-1])
