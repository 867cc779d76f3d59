"""One fold's model, and the mean of several as a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.features.encoder import Encoder
from learnloop.features.featurizer import Featurizer
from learnloop.models.family import Fitted
from learnloop.models.lowering import Builder, Tensor
from learnloop.models.objectives import LogLoss, Objective, SquaredLoss
from learnloop.reinforcement.logged.scorer import ActionScorer

Member = tuple[float, Encoder, Fitted]  # With its weight.


@dataclass(frozen=True)
class Response:
    """What a model is to predict. The user's value is `centre + spread * label`."""

    labels: Array
    objective: Objective
    centre: float = 0.0
    spread: float = 1.0
    of_actions: bool = False  # Whether it is the action itself, rather than what that earned.

    @classmethod
    def of_rewards(cls, rewards: Floats) -> "Response":
        """Rewards that take two values are modelled as chances, and others in standard units."""
        low, high = float(rewards.min()), float(rewards.max())
        if low < high and np.isin(rewards, (low, high)).all():
            return cls((rewards == high).astype(np.int64), LogLoss(2), low, high - low)
        centre, spread = float(rewards.mean()), float(rewards.std()) or 1.0
        return cls((rewards - centre) / spread, SquaredLoss(), centre, spread)

    def link(self, scores: Tensor) -> Tensor:
        if not isinstance(self.objective, LogLoss):
            return scores
        if not self.of_actions:
            return scores.op("Sigmoid")
        return (scores * [-1, 1]).op("Sigmoid") if self.objective.classes == 2 else scores.op("Softmax")


@dataclass(frozen=True)
class Blended:
    response: Response
    members: Sequence[Member]
    bias: Floats  # An entry for each score.

    def lower(self, builder: Builder, like: Response) -> Tensor:
        """Each model may have its own standard units, so its scores are given in those of `like`."""
        parts = [model.lower(encoder.lower(builder)) * weight for weight, encoder, model in self.members]
        own = self.response
        scores = own.link(reduce(add, parts, builder.input("numbers").for_each_row(self.bias)))
        return scores * (own.spread / like.spread) + (own.centre - like.centre) / like.spread


def mean_of(models: Sequence[Blended], featurizer: Featurizer, actions: int) -> ActionScorer:
    builder, first = Builder(), models[0].response
    graph = builder.finish(reduce(add, [model.lower(builder, first) for model in models]) / len(models))
    return ActionScorer(featurizer, graph, actions, first.centre, first.spread)
