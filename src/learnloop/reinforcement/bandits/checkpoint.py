"""A bandit as a frozen value, which is what its file holds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from learnloop.arrays import Array
from learnloop.data.columns import Column
from learnloop.frozen import frozen
from learnloop.models.online.hashed_linear import SLOT
from learnloop.reinforcement.bandits.beliefs import Beliefs
from learnloop.reinforcement.bandits.exploration import METHODS
from learnloop.streaming.checkpoint import BITS

if TYPE_CHECKING:
    from learnloop.reinforcement.bandits.learner import Bandit


@frozen
class BanditCheckpoint:
    """It needs no state of a generator: the seed and the number of choices so far give that."""

    actions: tuple[Any, ...]
    method: str
    epsilon: float
    ignore: tuple[str, ...]
    seed: int
    columns: tuple[Column, ...]
    beliefs: dict[str, Array]
    followed: tuple[str, int] = ("", 0)  # As in a streaming `Checkpoint`.

    def __post_init__(self) -> None:
        """The kernel checks no bounds, so a file's arrays must fit each other before it sees them."""
        beliefs = Beliefs(**self.beliefs)
        bits = (len(beliefs.weights) // SLOT).bit_length() - 1
        if bits not in BITS or self.method not in METHODS or not 0 <= self.epsilon <= 1:
            raise ValueError("A setting is out of range.")
        pairs = zip(beliefs, Beliefs.new(len(self.actions), bits), strict=True)
        if not all(isinstance(own, np.ndarray) and (own.shape, own.dtype) == (to.shape, to.dtype) for own, to in pairs):
            raise ValueError("An array has the wrong shape.")

    def resume(self) -> "Bandit":
        from learnloop.reinforcement.bandits.learner import Bandit

        return Bandit(self)
