"""Two predictors on the same labelled rows: a paired test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.evaluate import Monitored, model_said, new_tally
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.joint import JOINT_SCORES, JointJudge, decisive_scores
from learnloop.evaluation.labelled import Labelled
from learnloop.evaluation.long_table import LongTable
from learnloop.evaluation.metrics import SCORES, Score, is_clear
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
    metric = current.evaluation.metric
    theirs, ours = _predicted(current, challenger, table)
    bootstrap = Bootstrap(ours.units, ours.weights)  # One set of resamples for both is what pairs the test.

    def score(predictor: Monitored, held_out: HeldOut) -> Floats:
        said = model_said(predictor.evaluation.terms, held_out)
        tally = new_tally(held_out, said, bootstrap, predictor.target, predictor.evaluation.terms)
        tally.add(held_out, said, bootstrap)
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no weight.
            return tally.scores()[metric]

    paired = _Paired(score(current, theirs), score(challenger, ours), SCORES[metric], bootstrap.stretch)
    return paired.comparison(metric, len(ours.labels), _follows(ours, challenger))


def compare_together(current: Sequence[Monitored], challengers: Sequence[Monitored], table: Table) -> Comparison:
    """Do `compare` for the models of several targets, by their joint score.

    Classes and numbers have a score each. A clear loss on either decides, and failing that a clear gain.
    """
    pairs = [pair for pair in zip(current, challengers, strict=True) if table.values[pair[0].target.name].count()]
    predicted = [_predicted(*pair, table) for pair in pairs]

    def judged(sides: Sequence[int]) -> tuple[dict[str, Floats], float]:
        """Score each target's current model (side 0) or its challenger (side 1), always on the same resamples."""
        held_outs = [own[side] for own, side in zip(predicted, sides, strict=True)]
        judge = JointJudge(held_outs, [pair[side].evaluation for pair, side in zip(pairs, sides, strict=True)])
        judge.add(held_outs)
        return judge.resampled()[0], judge.stretch

    # The gain must stand without the targets whose challengers may only be timid.
    follow = [_follows(ours, challenger) for (_, ours), (_, challenger) in zip(predicted, pairs, strict=True)]
    (before, stretch), (after, _), (trusted, _) = judged([0] * len(pairs)), judged([1] * len(pairs)), judged(follow)
    rows, found = len(np.unique(np.concatenate([ours.rows for _, ours in predicted]))), []
    for name in decisive_scores(current[0].evaluation.metric, before.keys() & after.keys()):
        paired = _Paired(before[name], after[name], JOINT_SCORES[name], stretch)
        found.append(paired.comparison(name, rows, all(follow) or is_clear(replace(paired, after=trusted[name]).gain)))
    return max(found, key=lambda each: (each.gain.high < 0, each.won))


@dataclass(frozen=True)
class _Paired:
    """One score of the current model and of the challenger, over the same resamples."""

    before: Floats
    after: Floats
    about: Score
    stretch: float

    @property
    def gain(self) -> Estimate:
        return estimate(self.about.gain(self.after, self.before), _LUCK * self.stretch)

    def comparison(self, metric: str, rows: int, informed: bool) -> Comparison:
        current, challenger = (estimate(own, self.stretch, self.about.bounds) for own in (self.before, self.after))
        return Comparison(metric, rows, current, challenger, self.gain, informed)


def _predicted(current: Monitored, challenger: Monitored, table: Table) -> list[HeldOut]:
    terms = current.evaluation.terms
    return [
        Labelled(each, terms, LongTable.read(table, (*each.columns, each.target.column))).sample.held_out
        for each in (current, challenger)
    ]


def _follows(held_out: HeldOut, predictor: Monitored) -> bool:
    return agreement(held_out, len(predictor.target.classes)) >= _SURE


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
