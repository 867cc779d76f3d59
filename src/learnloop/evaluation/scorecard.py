"""An evaluation in a few lines of plain text: the verdict, and only the scores that matter."""

import math
from typing import TYPE_CHECKING

from learnloop.data.splits import describe_split
from learnloop.estimate import figure, score_table
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.evaluation.evaluate import Evaluation


def verdict(evaluation: "Evaluation") -> str:
    """Return one sentence: whether the baseline was beaten, and on which rows."""
    rule, gain = evaluation.terms.baseline, evaluation.gain
    against = f"the baseline {rule.name!r}" if rule else "guessing"
    if evaluation.beats_baseline:
        outcome = f"Better than {against}"
    elif gain and math.isnan(gain.value):
        outcome = f"Not compared with {against}, since {evaluation.metric} is undefined"
    elif gain and gain.low > 0:
        outcome = "No better than guessing"
    else:
        outcome = f"{'Worse' if rule and gain and gain.high < 0 else 'No better'} than {against}"
    how = f" held out {describe_split(evaluation.terms.split)}" if evaluation.cross_validated else ""
    return f"{outcome}, on {counted(evaluation.rows, 'row')}{how}."


def headline_scores(evaluation: "Evaluation") -> list[str]:
    """Return the metric, and the few other scores that a reader needs beside it."""
    if not evaluation.classes:
        names = ["rmse", "mae", "r2"]
    else:
        sizes = [size for row in evaluation.confusion if (size := sum(row))]
        # With a rare class, accuracy alone would hide a model that never finds it.
        uneven = min(sizes, default=0) < max(sizes, default=0) / 2
        if evaluation.positive is None:
            names = ["accuracy", *["balanced_accuracy"] * uneven]
        else:
            names = ["auc", "accuracy", *["precision", "recall"] * (uneven or evaluation.metric == "f1")]
    known = [name for name in names if name in evaluation.scores and not math.isnan(evaluation.scores[name].value)]
    return list(dict.fromkeys([evaluation.metric, *known]))


def scorecard(evaluation: "Evaluation") -> str:
    rule = evaluation.terms.baseline
    others = {"baseline": evaluation.baseline} if rule else {}
    others["guessing"] = evaluation.guessing or evaluation.baseline
    scores = {name: evaluation.scores[name] for name in headline_scores(evaluation)}
    table = score_table(scores, others, write=written, title=lambda name: name + of_its_class(evaluation, name))
    return "\n".join([verdict(evaluation), *table])


def of_its_class(evaluation: "Evaluation", name: str) -> str:
    """Return what follows a score's title if it speaks of the positive class alone."""
    of_one_class = evaluation.positive is not None and name in ("precision", "recall", "f1", "average_precision")
    return f" of {evaluation.positive!r}" * of_one_class


def written(name: str, value: float) -> str:
    """Write a score. Those of a very rare class would all read 0.000 at three places.

    >>> written("log_loss", 0.4), written("log_loss", 0.00042), written("auc", math.nan)
    ('0.400', '0.000420', 'unknown')
    """
    if math.isnan(value):
        return "unknown"
    tiny = name in ("log_loss", "brier", "average_precision") and 1e-9 < abs(value) < 0.01
    return figure(value) if tiny or name in ("rmse", "mae") else f"{value:z.3f}"
