"""Judging predictions against labels, beside a baseline."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.splits import ByTime, Split
from learnloop.data.target import Target
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate
from learnloop.evaluation.baseline import FittedRule
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.curves import Curves
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import SCORES, Score, answer, class_thresholds, is_clear, positive_class
from learnloop.evaluation.scorecard import scorecard
from learnloop.evaluation.scores import ClassTally, NumberTally, Said
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.predictor import Predictor
from learnloop.wording import listing

# Folds learn from each other's rows, so their errors are not independent and resampling alone gives too narrow an
# interval (Bates, Hastie and Tibshirani, 2021). The shipped model has also seen more rows than any fold, so the
# interval reaches further on the better side. benchmarks/interval_coverage.py measures the result.
_WORSE_STRETCH, _BETTER_STRETCH = 1.1, 1.4
_FEWEST_JUDGED = 10


@frozen
class Terms:
    """How a model is judged. It is settled in learning, and holds for every later evaluation."""

    split: Split = "random"
    split_column: Column | None = None
    weights: Column | None = None
    baseline: Column | None = None  # The user's present rule or score.
    positive: int | None = None  # Of two classes, the one that precision and recall speak of.
    thresholds: tuple[float, ...] | None = None  # For `metrics.answer`, where the metric calls for them.


@frozen
class Evaluation:
    """Scores with 95% intervals, beside those of the baseline on the same rows.

    The baseline is the user's column if one was named, and otherwise guessing. `gain` is how much better the model is
    on `metric`, row for row. `beats_baseline` says that it is clearly above 0, and that guessing is beaten too.
    """

    metric: str
    scores: dict[str, Estimate]
    baseline: dict[str, Estimate]
    beats_baseline: bool
    rows: int
    findings: tuple[Finding, ...] = ()
    gain: Estimate | None = None
    guessing: dict[str, Estimate] = field(default_factory=dict)
    classes: tuple[Any, ...] = ()
    confusion: tuple[tuple[float, ...], ...] = ()  # A row per true class, a column per answer.
    cross_validated: bool = False
    terms: Terms = field(default_factory=Terms)
    curves: Curves | None = field(default=None, repr=False, compare=False)

    @property
    def positive(self) -> Any:
        """Of two classes, the label that precision and recall speak of."""
        return None if self.terms.positive is None else self.classes[self.terms.positive]

    def roc_curve(self) -> pl.DataFrame:
        """Return the `false_positive_rate` and `recall` of flagging a `label` from each `threshold` upwards.

        That is the positive label of two, or else each against the rest. Of very many points, some are left out.
        """
        return self._sweeps().drop("precision")

    def precision_recall_curve(self) -> pl.DataFrame:
        """Return the `recall` and `precision` at the points of `roc_curve`."""
        return self._sweeps().drop("false_positive_rate")

    def calibration_curve(self) -> pl.DataFrame:
        """Return, for up to ten bins of rows, the `predicted` and `observed` chance of the positive or likeliest label.

        `low` and `high` are the latter's 95% interval, and `share` is the bin's share of the rows.
        """
        return pl.DataFrame(self._curves().calibration, ["predicted", "observed", "low", "high", "share"], orient="row")

    def _sweeps(self) -> pl.DataFrame:
        sweeps = self._curves().sweeps
        labels = pl.Series("label", self.classes).gather([k for k, own in sweeps.items() for _ in own])
        points = np.concatenate([np.empty((0, 4)), *sweeps.values()])
        names = ["threshold", "false_positive_rate", "recall", "precision"]
        return pl.DataFrame(points, names, orient="row").insert_column(0, labels)

    def _curves(self) -> Curves:
        if self.curves is None:
            raise LearnloopError("These curves are for classes, and the target is a number. A report shows its errors.")
        return self.curves

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "curves"}

    def __str__(self) -> str:
        return "\n".join([scorecard(self), *(f"- {finding}" for finding in self.findings)])


class Monitored(Predictor, Protocol):
    @property
    def held_out(self) -> HeldOut: ...

    @property
    def evaluation(self) -> Evaluation: ...


def settle(terms: Terms, held_out: HeldOut, target: Target, metric: str) -> Terms:
    """Add what follows from a new model's held-out predictions: the positive class, and any thresholds."""
    positive = positive_class(target, held_out.prior)
    thresholds = class_thresholds(metric, held_out.expected, held_out.weights, positive)
    return replace(terms, positive=positive, thresholds=None if thresholds is None else tuple(thresholds.tolist()))


def judge(
    held_out: HeldOut,
    target: Target,
    metric: str,
    findings: tuple[Finding, ...] = (),
    terms: Terms | None = None,
    *,
    cross_validated: bool = False,
) -> Evaluation:
    terms = terms or Terms(positive=positive_class(target, held_out.prior))
    rule = None if held_out.rule is None else FittedRule(held_out, target)
    tally = Judge(held_out, target, metric, terms, rule, cross_validated=cross_validated)
    tally.add(held_out)
    return tally.evaluation(findings)


class Judge:
    """Adds up an evaluation a batch at a time. Its bins are set on a `sample`: all the rows, unless `sampled`."""

    def __init__(
        self,
        sample: HeldOut,
        target: Target,
        metric: str,
        terms: Terms,
        rule: FittedRule | None,
        *,
        cross_validated: bool = False,
        sampled: bool = False,
    ) -> None:
        self.terms = terms if rule else replace(terms, baseline=None)
        self.metric, self.classes, self.cross_validated = metric, target.classes, cross_validated
        self._target, self._sampled, self._bootstrap = target, sampled, Bootstrap(sample.units, sample.weights)
        self._rows, self._class_rows = 0, np.zeros(len(target.classes) + 1, np.int64)
        self._speakers: dict[str, Callable[[HeldOut], Said]] = {"model": partial(model_said, terms)}
        self._speakers["guessing"] = _guesser(sample, metric, terms)
        if rule:
            self._speakers["baseline"] = _rule_reader(sample, rule, metric, terms)
        self._tallies = {
            name: new_tally(sample, said(sample), self._bootstrap, target, terms, sampled)
            for name, said in self._speakers.items()
        }

    def add(self, batch: HeldOut) -> None:
        bootstrap = self._bootstrap.over(batch.units, batch.weights)
        for name, said in self._speakers.items():
            self._tallies[name].add(batch, said(batch), bootstrap)
        self._rows += len(batch)
        if self.classes:
            self._class_rows += np.bincount(batch.labels, minlength=len(self._class_rows))

    def evaluation(self, findings: tuple[Finding, ...] = ()) -> Evaluation:
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no weight.
            scores = {name: tally.scores() for name, tally in self._tallies.items()}
        metric, ours, guessing = self.metric, scores["model"], scores["guessing"]
        if metric == "f1" and len(self.classes) > 2:
            # Answering at random by the class shares does better than any one answer, so noise would seem to win.
            guessing["f1"] = np.maximum(guessing["f1"], 1 / np.count_nonzero(self._class_rows))
        theirs = scores.get("baseline", guessing)
        upwards = self._bootstrap.stretch * reach(self.terms.split, self.cross_validated)
        gains = [estimate(SCORES[metric].gain(ours[metric], other[metric]), upwards) for other in (theirs, guessing)]
        evaluation = Evaluation(
            metric=metric,
            scores=estimates(ours, upwards),
            baseline=estimates(theirs, upwards),
            beats_baseline=all(map(is_clear, gains)) and self._bootstrap.units > 1,
            rows=self._rows,
            findings=(*findings, *self._unjudged()),
            gain=gains[0],
            guessing=estimates(guessing, upwards),
            classes=self.classes,
            cross_validated=self.cross_validated,
            terms=self.terms,
        )
        if not isinstance(tally := self._tallies["model"], ClassTally):
            return evaluation
        confusion = tally.confusion()
        if self._sampled:  # Weights have a mean of 1 in the sample alone.
            confusion = confusion * (self._rows / confusion.sum())
        return replace(evaluation, confusion=tuple(map(tuple, confusion.tolist())), curves=tally.curves())

    def _unjudged(self) -> Iterator[Finding]:
        if rare := [self.classes[index] for index in np.flatnonzero(self._class_rows[:-1] < _FEWEST_JUDGED)]:
            message = (
                f"Fewer than {_FEWEST_JUDGED} judged rows are of {listing(rare)}, so how well "
                f"{'that class is' if len(rare) == 1 else 'those classes are'} recognised could not be judged."
            )
            yield Finding("rare_classes", (self._target.name,), message)
        if (units := self._bootstrap.units) < min(_FEWEST_JUDGED, self._rows):
            message = f"The judged rows come from only {units} groups or times, so the intervals are rough."
            yield Finding("few_units", (), message)


def new_tally(
    sample: HeldOut, said: Said, bootstrap: Bootstrap, target: Target, terms: Terms, sampled: bool = False
) -> ClassTally | NumberTally:
    if not target.classes:
        return NumberTally(sample)
    return ClassTally(
        sample, said, bootstrap, terms.positive, by_period=isinstance(terms.split, ByTime), sampled=sampled
    )


def model_said(terms: Terms, rows: HeldOut) -> Said:
    return Said(rows.expected, answer(rows.expected, terms.thresholds), rows.expected)


def _guesser(sample: HeldOut, metric: str, terms: Terms) -> Callable[[HeldOut], Said]:
    # The folds' guesses differ slightly, and against their own rows. That must not count as putting rows in order.
    prior = sample.prior[None]
    best = answer(prior, class_thresholds(metric, prior, np.ones(1), terms.positive))
    return lambda rows: Said(rows.baseline, best.repeat(len(rows)), np.broadcast_to(prior, rows.baseline.shape))


def _rule_reader(sample: HeldOut, rule: FittedRule, metric: str, terms: Terms) -> Callable[[HeldOut], Said]:
    thresholds = class_thresholds(metric, rule.expected(sample), sample.weights, terms.positive)

    def said(rows: HeldOut) -> Said:
        expected = rule.expected(rows)
        return Said(expected, rule.answers(rows, expected, answer(expected, thresholds)), expected)

    return said


def estimates(scores: dict[str, Floats], upwards: Floats, known: Mapping[str, Score] = SCORES) -> dict[str, Estimate]:
    """Give resampled scores their intervals, in the order of `known`. `upwards` is as from `reach`."""
    return {
        name: estimate(scores[name], upwards if about.higher_is_better else upwards[::-1], about.bounds)
        for name, about in known.items()
        if name in scores
    }


def reach(split: Split, cross_validated: bool) -> Floats:
    """Return how far to stretch an interval on its worse side, and on its better side."""
    worse = _BETTER_STRETCH if isinstance(split, ByTime) else _WORSE_STRETCH  # The future can as well be harder.
    return np.array([worse, _BETTER_STRETCH] if cross_validated else [1, 1])


def blank_labels(target: Target, blank: int, rows: int) -> Finding:
    message = f"Set aside {blank:,} of {rows:,} rows, in which {target.name!r} is blank."
    return Finding("blank_labels", (target.name,), message)
