"""From a column for each class, as classifiers give, to the scores of an objective."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.logits import softmax
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import LEAST_PROBABILITY, LogLoss, Objective


def widen(values: Floats, present: Ints, classes: int, fill: float = 0.0) -> Floats:
    """Give every class a column, where scikit-learn has one only for each class `present` in training."""
    wide = np.full((*values.shape[:-1], classes), fill)
    wide[..., present] = values
    return wide


def from_logits(logits: Floats, objective: Objective) -> Floats:
    """Return scores from a column per class of log-probabilities, which may lack their normalising constant."""
    assert isinstance(objective, LogLoss)
    return objective.scores(softmax(logits))


def lower_logits(logits: Tensor, objective: Objective) -> Tensor:
    """Do `from_logits` in a graph."""
    logs = logits.op("LogSoftmax", axis=1).cast(np.float32).op("Max", float(np.log(LEAST_PROBABILITY)))
    return logs @ [[-1], [1]] if objective.width == 1 else logs
