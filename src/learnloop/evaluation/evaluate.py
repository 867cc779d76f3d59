"""Judging predictions against labels, beside a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.sampling import read_sample
from learnloop.data.splits import TIME_BLOCKS, ByGroup, ByTime, Split, groups_of, moments_of, time_blocks
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import DataError, listing
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import SCORES, Score, answer, class_thresholds, positive_class
from learnloop.evaluation.rule import flag_answers, rule_answers, rule_expected, rule_values
from learnloop.evaluation.scorecard import scorecard
from learnloop.evaluation.scores import answer_scores, confusion_matrix, number_scores, order_scores, probability_scores
from learnloop.evaluation.weights import row_weights
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.predictor import Predictor

# Folds learn from each other's rows, so their errors are not independent and resampling alone gives too narrow an
# interval (Bates, Hastie and Tibshirani, 2021). The shipped model has also seen more rows than any fold, so the
# interval reaches further on the better side. benchmarks/interval_coverage.py measures the result.
_WORSE_STRETCH, _BETTER_STRETCH = 1.1, 1.4
_FEWEST_JUDGED = 10
MOST_JUDGED_ROWS = 1_000_000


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

    @property
    def positive(self) -> Any:
        """Of two classes, the label that precision and recall speak of."""
        return None if self.terms.positive is None else self.classes[self.terms.positive]

    def __str__(self) -> str:
        return "\n".join([scorecard(self), *(f"- {finding}" for finding in self.findings)])


def settle(terms: Terms, held_out: HeldOut, target: Target, metric: str) -> Terms:
    """Add what follows from a new model's held-out predictions: the positive class, and any thresholds."""
    positive = positive_class(target, held_out.baseline.mean(axis=0))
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
    terms = terms or Terms(positive=positive_class(target, held_out.baseline.mean(axis=0)))
    labels, weights, classes = held_out.labels, held_out.weights, len(target.classes)
    bootstrap = Bootstrap(held_out.units, weights)
    upwards = bootstrap.stretch * reach(terms.split, cross_validated)
    score = partial(resampled_scores, held_out, classes, terms, bootstrap)

    def best_answers(expected: Floats) -> Ints:
        return answer(expected, class_thresholds(metric, expected, weights, terms.positive))

    def gain_over(other: dict[str, Floats]) -> Estimate:
        return estimate((ours[metric] - other[metric]) * (1 if SCORES[metric].higher_is_better else -1), upwards)

    answers = answer(held_out.expected, terms.thresholds)
    # The folds' guesses differ slightly, and against their own rows. That must not count as putting rows in order.
    constant = np.broadcast_to(held_out.baseline.mean(axis=0), held_out.baseline.shape)
    with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no weight.
        ours = score(held_out.expected, answers, held_out.expected)
        guessing = theirs = score(held_out.baseline, best_answers(constant), constant)
        if metric == "f1" and classes > 2:
            # Answering at random by the class shares does better than any one answer, so noise would seem to win.
            guessing["f1"] = np.maximum(guessing["f1"], 1 / len(np.unique(labels)))
        if (rule := held_out.rule) is not None:
            expected = rule_expected(held_out, rule, target)
            unnamed = flag_answers(rule, expected, best_answers(expected))
            theirs = score(expected, rule_answers(rule, target, unnamed), expected)
    gain = gain_over(theirs)
    confusion = tuple(map(tuple, confusion_matrix(answers, labels, weights, classes).tolist())) if classes else ()
    return Evaluation(
        metric=metric,
        scores=estimates(ours, upwards),
        baseline=estimates(theirs, upwards),
        beats_baseline=gain.low > 1e-9 and gain_over(guessing).low > 1e-9 and len(np.unique(held_out.units)) > 1,
        rows=len(labels),
        findings=(*findings, *_unjudged(held_out, target)),
        gain=gain,
        guessing=estimates(guessing, upwards),
        classes=target.classes,
        confusion=confusion,
        cross_validated=cross_validated,
        terms=terms if rule is not None else replace(terms, baseline=None),
    )


def resampled_scores(
    held_out: HeldOut, classes: int, terms: Terms, bootstrap: Bootstrap, expected: Floats, answers: Ints, ranked: Floats
) -> dict[str, Floats]:
    """Return every score of these predictions for the held-out rows. `ranked` is what puts the rows in order."""
    labels = held_out.labels
    if not classes:
        return number_scores(expected, labels, bootstrap.mean)
    # Each period has its own fit and its own level, so only rows of one period can be said to have been put in order.
    periods = held_out.folds if isinstance(terms.split, ByTime) else None
    return (
        probability_scores(expected, labels, bootstrap)
        | order_scores(ranked, labels, held_out.weights, terms.positive, bootstrap, periods)
        | answer_scores(answers, labels, classes, terms.positive, bootstrap)
    )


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


def _unjudged(held_out: HeldOut, target: Target) -> list[Finding]:
    findings = []
    if classes := target.classes:
        counts = np.bincount(held_out.labels, minlength=len(classes))
        if rare := [label for label, count in zip(classes, counts, strict=False) if count < _FEWEST_JUDGED]:
            message = (
                f"Fewer than {_FEWEST_JUDGED} judged rows are of {listing(rare)}, so how well "
                f"{'that class is' if len(rare) == 1 else 'those classes are'} recognised could not be judged."
            )
            findings.append(Finding("rare_classes", (target.name,), message))
    if (units := len(np.unique(held_out.units))) < min(_FEWEST_JUDGED, len(held_out.units)):
        message = f"The judged rows come from only {units} groups or times, so the intervals are rough."
        findings.append(Finding("few_units", (), message))
    return findings


def evaluate(predictor: Predictor, data: Data, metric: str, terms: Terms | None = None) -> Evaluation:
    """Judge a predictor on labelled rows. Rows with a blank label are set aside."""
    table = judged_rows(data, (*predictor.columns, predictor.target.column))
    held_out, findings = predict_labelled(predictor, table, terms or Terms())
    return judge(held_out, predictor.target, metric, findings, terms)


def predict_labelled(predictor: Predictor, data: Data, terms: Terms) -> tuple[HeldOut, tuple[Finding, ...]]:
    """Predict the labelled rows, taking weights, groups, times and the baseline from the columns that `terms` names."""
    target = predictor.target
    table = as_table(data, like=(*predictor.columns, target.column))
    labels, findings = target.encode(table.values[target.name]), list(table.findings)
    rows = np.flatnonzero(~np.isnan(labels))
    if not len(rows):
        raise DataError(f"Target {target.name!r} is blank in every row. Give rows whose outcome is known.")
    if len(rows) < len(table):
        findings.append(blank_labels(target, len(table) - len(rows), len(table)))
    if target.classes and len(unknown := np.flatnonzero(labels == len(target.classes))):
        names = listing(table.values[target.name][unknown].unique(maintain_order=True))
        message = f"The model never saw {names} in {target.name!r}. Those {len(unknown):,} rows count as errors."
        findings.append(Finding("unknown_classes", (target.name,), message))

    wanted = {"weights": terms.weights, "baseline": terms.baseline, "split": terms.split_column}
    named = match_names([column.name for column in wanted.values() if column], table.cells.columns)
    present = {role: column for role, column in wanted.items() if column and column.name in named}
    without = {"weights": "every row counts the same", "baseline": "the baseline is guessing"}
    if isinstance(terms.split, ByGroup):
        without["split"] = "rows count as independent, and the intervals may be too narrow"
    for role, instead in without.items():
        if (column := wanted[role]) and role not in present:
            findings.append(Finding(role, (column.name,), f"The data lacks {column.name!r}, so {instead}."))
    extra, rule = as_table(table, like=list(present.values())), None
    weights: Floats = np.ones(len(rows))
    if column := present.get("weights"):
        weights = row_weights(extra.values[column.name], len(table), rows, f"The weights in {column.name!r}")
        rows, weights = rows[weights > 0], weights[weights > 0]
    if column := present.get("baseline"):
        rule = rule_values(extra.values[column.name][rows], column, target)
    held_out = HeldOut(
        expected=predictor.expected(table.take(rows)),
        baseline=np.tile(predictor.prior, (len(rows), 1)),
        labels=labels[rows].astype(np.int64 if target.classes else np.float64),
        weights=weights / weights.mean(),
        units=_units(extra, rows, terms.split, present.get("split")),
        rows=rows,
        rule=rule,
    )
    return held_out, tuple(findings)


def judged_rows(data: Data, like: Sequence[Column], options: ReadOptions = GUESS) -> Table:
    """Read labelled rows, whose label is the last of `like`. More than it takes to fix a score are sampled."""
    table, rows = read_sample(data, MOST_JUDGED_ROWS, like, options, label=like[-1].name)
    if rows == len(table):
        return table
    message = f"Judged a random {len(table):,} of the {rows:,} rows, which is enough to fix a score."
    return replace(table, findings=(*table.findings, Finding("sampled", (), message)))


def blank_labels(target: Target, blank: int, rows: int) -> Finding:
    message = f"Set aside {blank:,} of {rows:,} rows, in which {target.name!r} is blank."
    return Finding("blank_labels", (target.name,), message)


def _units(table: Table, rows: Ints, split: Split, column: Column | None) -> Ints:
    units = rows
    if isinstance(split, ByGroup) and column:
        units = groups_of(table.values[column.name][rows], column)
    elif isinstance(split, ByTime):
        units = time_blocks(moments_of(table.values[column.name][rows], column) if column else rows, TIME_BLOCKS // 3)
    # Rows of a single day or group can only speak for that one, within which they are all that varies.
    return units if np.ptp(units) else rows
