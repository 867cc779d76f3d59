"""The names of the scores, and what it means to optimise one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.target import Target, Task
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate
from learnloop.evaluation.ranking import ranking_scores
from learnloop.wording import suggestion


@dataclass(frozen=True)
class Score:
    task: Task
    higher_is_better: bool
    bounds: tuple[float, float] = (0, 1)
    optimisable: bool = True  # Not if a model that ignores its inputs can make it perfect.

    def gain(self, ours: Floats, theirs: Floats) -> Floats:
        return ours - theirs if self.higher_is_better else theirs - ours


SCORES = {
    "log_loss": Score("classification", False, (0, math.inf)),
    "auc": Score("classification", True),
    "average_precision": Score("classification", True),
    "accuracy": Score("classification", True),
    "error_rate": Score("classification", False),
    "balanced_accuracy": Score("classification", True),
    "precision": Score("classification", True, optimisable=False),
    "recall": Score("classification", True, optimisable=False),
    "f1": Score("classification", True),
    "specificity": Score("classification", True, optimisable=False),
    "false_positive_rate": Score("classification", False, optimisable=False),
    "brier": Score("classification", False, (0, 2)),
    "calibration_error": Score("classification", False, optimisable=False),
    "rmse": Score("regression", False, (0, math.inf)),
    "mae": Score("regression", False, (0, math.inf)),
    "r2": Score("regression", True, (-math.inf, 1)),
}
RANKING_METRICS = ("auc", "average_precision")

_OTHER_NAMES = {"roc_auc": "auc", "pr_auc": "average_precision", "logloss": "log_loss", "mse": "rmse"}
_NEGATIVE_LABELS = {"no", "n", "false", "negative", "neg", "0", "-1"}


def is_clear(gain: Estimate) -> bool:
    """Say whether a gain is beyond chance, and beyond rounding."""
    return gain.low > 1e-9


def find_metric(given: object) -> str:
    """Return the name of the score that the user asked to optimise.

    >>> find_metric("ROC-AUC")
    'auc'
    """
    name = str(given).strip().lower().replace("-", "_").replace(" ", "_")
    name = _OTHER_NAMES.get(name, name)
    if name not in SCORES:
        choices = [name for name, score in SCORES.items() if score.optimisable]
        raise LearnloopError(f"There is no metric {given!r}. {suggestion(name, choices)}")
    if not SCORES[name].optimisable:
        raise LearnloopError(
            f"A model can reach a perfect {name} without learning anything, so it is reported but not optimised. "
            "Set metric to 'f1', 'balanced_accuracy' or 'log_loss', or give the cost of each mistake to decide."
        )
    return name


def positive_class(target: Target, shares: Array) -> int | None:
    """Return which of two classes precision and recall speak of: the one that says yes (1, true), else the rarer."""
    if len(target.classes) != 2:
        return None
    first: Any = target.classes[0]
    says_no = not isinstance(first, str) or first.strip().casefold() in _NEGATIVE_LABELS
    return 1 if says_no or shares[1] <= shares[0] else 0


def class_thresholds(metric: str, probabilities: Floats, weights: Floats, positive: int | None) -> Floats | None:
    """Return the thresholds for `answer` that are best for the metric, or None if the likeliest class is best.

    They follow from calibrated probabilities alone. No label is read, so they cannot fit the judged rows' luck.
    """
    if metric == "balanced_accuracy":
        return np.average(probabilities, axis=0, weights=weights)
    if metric != "f1":
        return None
    thresholds = np.array([_f1_threshold(column, weights) for column in probabilities.T])
    if positive is not None:
        thresholds[1 - positive] = 1 - thresholds[positive]
    return thresholds


def _f1_threshold(probabilities: Floats, weights: Floats) -> float:
    """Return half the best expected F1. Lipton, Elkan and Naryanaswamy (2014) show that to be the best threshold."""
    order = np.argsort(-probabilities)
    hits, flagged = (weights * probabilities)[order].cumsum(), weights[order].cumsum()
    return max(float((hits / (flagged + hits[-1])).max()), 1e-12)


def answer(probabilities: Floats, thresholds: Floats | Sequence[float] | None) -> Ints:
    """Return the class whose probability is the largest multiple of its threshold.

    >>> answer(np.array([[0.7, 0.3], [0.9, 0.1]]), np.array([0.8, 0.2])).tolist()
    [1, 0]
    """
    return (probabilities if thresholds is None else probabilities / np.asarray(thresholds)).argmax(axis=1)


def ranking_loss(metric: str, probabilities: Floats, labels: Ints, weights: Floats, positive: int | None) -> float:
    """Return one less a ranking metric, for choosing where a fit stops. It is 0 if the rows have only one class."""
    judged = [positive] if positive is not None else np.unique(labels).tolist()
    areas = [ranking_scores(probabilities[:, k], labels == k, weights)[metric] for k in judged]
    return float(np.nan_to_num(1 - np.mean(areas)))
