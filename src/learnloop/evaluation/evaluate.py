"""Judging predictions against labels, beside a baseline."""

import numpy as np

from learnloop.data.reading import Data, as_table
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.scores import class_scores, number_scores
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.predictor import Predictor


@frozen
class Evaluation:
    """`beats_baseline` is a paired test on `metric`, over the same rows."""

    metric: str
    scores: dict[str, Estimate]
    baseline: dict[str, Estimate]
    beats_baseline: bool
    rows: int
    findings: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        verdict = "Better than" if self.beats_baseline else "No better than"
        lines = [f"{verdict} guessing, on {self.rows:,} held-out rows."]
        lines += [f"  {name:<9} {score}" for name, score in self.scores.items()]
        return "\n".join(lines + [f"- {finding}" for finding in self.findings])


def judge(held_out: HeldOut, target: Target, metric: str, findings: tuple[Finding, ...] = ()) -> Evaluation:
    bootstrap = Bootstrap(held_out.units, held_out.weights)
    score = class_scores if target.classes else number_scores
    with np.errstate(divide="ignore", invalid="ignore"):  # A resample may lack a class.
        ours, theirs = (score(given, held_out.labels, bootstrap) for given in (held_out.expected, held_out.baseline))
    return Evaluation(
        metric=metric,
        scores={name: estimate(values) for name, values in ours.items()},
        baseline={name: estimate(values) for name, values in theirs.items()},
        beats_baseline=estimate(theirs[metric] - ours[metric]).low > 0,
        rows=len(held_out.labels),
        findings=findings,
    )


def evaluate(predictor: Predictor, data: Data, metric: str) -> Evaluation:
    """Judge a predictor on labelled rows. Rows with a blank label are set aside."""
    target = predictor.target
    table = as_table(data, like=(*predictor.columns, target.column))
    labels = target.encode(table.values[target.name])
    rows = np.flatnonzero(~np.isnan(labels))
    if not len(rows):
        raise DataError(f"Target {target.name!r} is blank in every row. Give rows whose outcome is known.")
    held_out = HeldOut(
        expected=predictor.expected(table.take(rows)),
        baseline=np.tile(predictor.prior, (len(rows), 1)),
        labels=labels[rows].astype(np.int64 if target.classes else np.float64),
        weights=np.ones(len(rows)),
        units=rows,
        rows=rows,
    )
    return judge(held_out, target, metric, table.findings)
