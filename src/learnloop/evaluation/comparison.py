"""Two predictors on the same labelled rows: a paired test."""

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.drift import Monitored
from learnloop.evaluation.evaluate import model_said, new_tally
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.labelled import Labelled
from learnloop.evaluation.long_table import LongTable
from learnloop.evaluation.metrics import SCORES, is_clear
from learnloop.frozen import frozen

_LUCK = 1.3  # Two equal recipes also differ by the luck of their training rows, which resampling these cannot show.
_SURE = 3.5  # Standard deviations, which chance reaches about once in 4,000 tries.


@frozen
class Comparison:
    """`gain` is how much better the challenger is on `metric`, row for row.

    It is `informed` if its predictions clearly follow the labels. On labels that were mixed up, any timid model beats
    a good one, so a gain alone proves nothing.
    """

    metric: str
    rows: int
    current: Estimate
    challenger: Estimate
    gain: Estimate
    informed: bool

    @property
    def won(self) -> bool:
        return self.informed and is_clear(self.gain)


def compare(current: Monitored, challenger: Monitored, table: Table) -> Comparison:
    """Judge both on rows that neither has learned from, by the current one's metric, weights and groups."""
    metric, terms = current.evaluation.metric, current.evaluation.terms
    theirs, ours = (
        Labelled(each, terms, LongTable.read(table, (*each.columns, each.target.column))).sample.held_out
        for each in (current, challenger)
    )
    bootstrap = Bootstrap(ours.units, ours.weights)  # One set of resamples for both is what pairs the test.

    def score(predictor: Monitored, held_out: HeldOut) -> Floats:
        said = model_said(predictor.evaluation.terms, held_out)
        tally = new_tally(held_out, said, bootstrap, predictor.target, predictor.evaluation.terms)
        tally.add(held_out, said, bootstrap)
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no weight.
            return tally.scores()[metric]

    before, after, about = score(current, theirs), score(challenger, ours), SCORES[metric]
    return Comparison(
        metric=metric,
        rows=len(ours.labels),
        current=estimate(before, bootstrap.stretch, about.bounds),
        challenger=estimate(after, bootstrap.stretch, about.bounds),
        gain=estimate(about.gain(after, before), _LUCK * bootstrap.stretch),
        informed=agreement(ours, len(challenger.target.classes)) >= _SURE,
    )


def agreement(held_out: HeldOut, classes: int) -> float:
    """Return how far predictions follow the labels by rank, in standard deviations of what shuffled labels give.

    The variance over all shuffles is Hoeffding's (1951), A combinatorial central limit theorem.
    """
    labels = held_out.labels[:, None]
    said, true = _ranks(held_out.expected), labels == np.arange(classes) if classes else _ranks(labels)
    said, true = said - said.mean(axis=0), true - true.mean(axis=0)
    variance = np.sum((said.T @ said) * (true.T @ true)) / max(len(labels) - 1, 1)
    return float(np.sum(said * true) / np.sqrt(variance)) if variance > 0 else 0.0


def _ranks(values: Floats) -> Floats:
    return np.column_stack([pl.Series(column).rank().to_numpy() for column in values.T])
