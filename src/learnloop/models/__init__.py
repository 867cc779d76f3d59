"""Model families: matrices in, scores out. Each is a recipe to pass to `learn(models=...)`."""

from learnloop.models.boosting import Boosting
from learnloop.models.linear import Linear
from learnloop.models.network import Network

__all__ = ["Boosting", "Linear", "Network"]
