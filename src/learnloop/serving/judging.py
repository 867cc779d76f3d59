"""Judging the answers in the journal, which were all given before their labels were known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from learnloop.data.reading import as_table
from learnloop.evaluation.evaluate import Evaluation, Terms, judge
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import positive_class
from learnloop.predictor import Predictor
from learnloop.serving.served import Row

_FEWEST_ROWS = 2


def answered(predictor: Predictor, answers: Sequence[Row], labels: Sequence[Any], prefix: str = "") -> HeldOut | None:
    """Return the rows that have both an answer and a label, if they are enough to judge."""
    target = predictor.target
    names = [f"{prefix}p_{label}" for label in target.classes] or [f"{prefix}prediction"]
    expected = np.array([[answer.get(name) for name in names] for answer in answers], np.float64)
    truths = target.encode(as_table({target.name: list(labels)}, like=[target.column]).values[target.name])
    rows = np.flatnonzero(~np.isnan(truths) & ~np.isnan(expected).all(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return None
    return HeldOut(
        expected=np.nan_to_num(expected[rows]),  # A model gave no chance to a class that it had not met.
        baseline=np.tile(predictor.prior, (len(rows), 1)),
        labels=truths[rows].astype(np.int64 if target.classes else np.float64),
        weights=np.ones(len(rows)),
        units=rows,
        rows=rows,
    )


def judge_answers(predictor: Predictor, held_out: HeldOut, promised: Evaluation | None) -> Evaluation:
    """Score as the promise was scored, so that the two can be compared."""
    target = predictor.target
    if promised is None:
        metric, terms = (
            "log_loss" if target.classes else "rmse",
            Terms(positive=positive_class(target, predictor.prior)),
        )
    else:
        metric, terms = promised.metric, Terms(positive=promised.terms.positive, thresholds=promised.terms.thresholds)
    return judge(held_out, target, metric, terms=terms)
