"""What DQN keeps of its learning: a network that gives the value of each action in any state."""

from functools import cached_property

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen
from learnloop.models.layers import Layer, as_layers, forward
from learnloop.reinforcement.environments.spaces import GymSpace

_FARTHEST = 20.0  # In standard deviations. An input that was nearly constant must not swamp the others when it moves.


@frozen
class InputScaling:
    centre: Floats
    spread: Floats

    def features(self, states: GymSpace, numbers: Floats) -> Floats:
        scaled = np.minimum(np.maximum((numbers - self.centre) / self.spread, -_FARTHEST), _FARTHEST)
        return states.features(scaled, numbers)


@frozen
class ValueNetwork:
    """A perceptron from scaled inputs to values, which it gives in multiples of `unit`."""

    parameters: Floats
    sizes: tuple[int, ...]
    scaling: InputScaling
    unit: float = 1.0

    @cached_property
    def _layers(self) -> list[Layer]:
        return as_layers(self.parameters, self.sizes)

    def values(self, states: GymSpace, numbers: Floats) -> Floats:
        return self.unit * forward(self._layers, self.scaling.features(states, numbers)).astype(np.float64)
