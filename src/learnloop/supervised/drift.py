"""Which inputs have moved since learning, how far, and whether the predictions feel it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import brief
from learnloop.data.reading import Data
from learnloop.data.sampling import read_sample
from learnloop.data.splits import ByTime
from learnloop.data.summaries import ColumnSummary, affordable_rows, replaced, spread_rows, summarise_inputs
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.estimate import aligned
from learnloop.evaluation.evaluate import Monitored
from learnloop.evaluation.shifts import Shares, describe, moved_back, shares
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.wording import listing

# The least effects that count. A normal column whose mean moves by a quarter of its deviation is at this distance.
LEAST_DISTANCE, LEAST_EFFECT, LEAST_PREDICTION_SHIFT = 0.1, 0.05, 0.25
FEWEST_ROWS, MOST_ROWS = 30, 20_000

_FALSE_ALARMS = 0.005  # For all columns together, and again for the predictions.
_EFFECT_ROWS, _MOST_EFFECTS = 400, 30


@frozen
class DriftReference:
    """What some of the rows that a predictor learned from were like, and its `mean` prediction for them."""

    summaries: tuple[ColumnSummary, ...]
    rows: int
    mean: Floats


@dataclass(frozen=True)
class ColumnShift:
    """`distance` is the share of rows that would have to change for the column to look as it did in learning.

    It has `moved` if that is at least 0.1 more than a sample of this size shows by chance. Then `effect` is how much
    the predictions change when it is moved back, as a share of their usual spread, and from 0.05 it `matters`.
    """

    column: str
    distance: float
    moved: bool
    shares: Shares
    change: str = ""
    effect: float | None = None
    matters: bool = False


@dataclass(frozen=True)
class PredictionShift:
    """The mean prediction, or each class's mean probability. `size` is its change in standard deviations."""

    before: tuple[float, ...]
    now: tuple[float, ...]
    size: float
    moved: bool
    change: str


@dataclass(frozen=True)
class Drift:
    """`alarm` says that the predictions have moved, or a column that matters to them. `columns` has the worst first."""

    alarm: bool
    rows: int
    predictions: PredictionShift
    columns: tuple[ColumnShift, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def moved(self) -> tuple[ColumnShift, ...]:
        return tuple(shift for shift in self.columns if shift.moved)

    def verdict(self) -> str:
        names = [shift.column for shift in self.columns if shift.matters]
        if names:
            return f"Drift in {self.rows:,} rows: the predictions feel a change in {listing(names)}."
        if self.alarm:
            return f"Drift in {self.rows:,} rows: the predictions have moved, though no one column accounts for it."
        if self.moved:
            return f"No drift that matters in {self.rows:,} rows, though {listing(s.column for s in self.moved)} moved."
        return f"No drift in {self.rows:,} rows."

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network."""
        from learnloop.report.page import write_page
        from learnloop.supervised.reports.drift import drift_report

        write_page(drift_report(self), path)

    def __repr__(self) -> str:
        return f"<Drift: {self.verdict()}>"

    def __str__(self) -> str:
        lines = [self.verdict(), self.predictions.change]
        if shown := self.moved[:_MOST_EFFECTS]:
            rows = [(own.column, f"{own.distance:.2f}", f"{own.effect:.2f}", own.change) for own in shown]
            lines += ["", *aligned([("column", "distance", "effect", ""), *rows], left=(0, 3))]
            lines += [f"  and {len(self.moved) - len(shown):,} more"] * (len(self.moved) > len(shown))
            lines += [
                "",
                "Distance is the share of rows that changed. Effect is on the predictions, as a share of their spread.",
            ]
        if self.alarm:
            lines.append("Only labels can tell whether the score has fallen. With some, run `evaluate` or `update`.")
        return "\n".join([*lines, *noticed(self.findings)])


def drift(
    predictor: Monitored,
    summaries: Sequence[ColumnSummary],
    data: Data,
    options: ReadOptions = GUESS,
    latest: DriftReference | None = None,
) -> Drift:
    """Compare rows with those that the predictor learned from, which `summaries` describes. No label is needed.

    If its `latest` rows were unlike the rest, no later ones will be like the mixture. Then either likeness will do.
    """
    table, rows = read_sample(data, MOST_ROWS, predictor.columns, options)
    if not rows:
        raise DataError("The data has no rows. Give the rows that the model has been predicting lately.")
    held_out, expected = predictor.held_out, predictor.expected(table)
    whole = DriftReference(tuple(summaries), len(held_out.labels), held_out.expected.mean(axis=0))
    found = _compared(predictor, latest or whole, table, expected, rows)
    if latest is None:
        return found
    if found.alarm and not (other := _compared(predictor, whole, table, expected, rows)).alarm:
        return other
    message = f"Compared with the latest {latest.rows:,} rows that the model learned, which were unlike its history."
    return replace(found, findings=(*found.findings, Finding("latest_rows", (), message)))


def sampled(compared: int) -> Finding:
    return Finding("sampled", (), f"Compared a random {compared:,} of the rows, which fixes a distance to about 0.01.")


def reference_of(predictor: Monitored, table: Table) -> DriftReference:
    mean = predictor.expected(table).mean(axis=0)
    return DriftReference(summarise_inputs(table, predictor.columns), len(table), mean)


def _compared(predictor: Monitored, reference: DriftReference, table: Table, expected: Floats, rows: int) -> Drift:
    """`table` is a sample of the `rows`."""
    findings, summaries = list(table.findings), reference.summaries
    if rows < FEWEST_ROWS:
        message = f"With only {rows} rows, drift cannot be told from chance. Give at least {FEWEST_ROWS}."
        findings.append(Finding("few_rows", (), message))
    if rows > len(table):
        findings.append(sampled(len(table)))
    learned_rows = len(affordable_rows(reference.rows, len(summaries)))
    # Both samples vary, so their difference varies as one sample of this size does.
    effective = max(round(1 / (1 / len(table) + 1 / learned_rows)), 1)
    enough = rows >= FEWEST_ROWS
    # The distance has a longer upper tail than the normal, which the tenth allows for.
    deviations = 1.1 * NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(len(summaries), 1))
    shifts = {}
    for summary in summaries:
        found = shares(summary, values := table.values[summary.column.name], learned_rows)
        shift = ColumnShift(summary.column.name, found.distance, False, found)
        if enough and found.distance >= LEAST_DISTANCE:
            usual, spread = found.chance(effective)
            if found.distance - usual >= max(LEAST_DISTANCE, deviations * spread):
                shift = replace(shift, moved=True, change=describe(summary, values, found))
        shifts[summary.column.name] = shift
    shifts |= _with_effects(predictor, summaries, table, expected, shifts)
    predictions = _prediction_shift(predictor, reference, expected, enough)
    columns = sorted(shifts.values(), key=lambda s: (not s.moved, not s.matters, -(s.effect or 0), -s.distance))
    alarm = predictions.moved or any(shift.matters for shift in columns)
    return Drift(alarm, rows, predictions, tuple(columns), tuple(findings))


def _with_effects(
    predictor: Monitored,
    summaries: Sequence[ColumnSummary],
    table: Table,
    expected: Floats,
    shifts: dict[str, ColumnShift],
) -> dict[str, ColumnShift]:
    moved = [summary for summary in summaries if shifts[summary.column.name].moved]
    if not moved:
        return {}
    rows = spread_rows(len(table), _EFFECT_ROWS if len(moved) <= _MOST_EFFECTS else _EFFECT_ROWS // 4)
    table, expected, rng = table.take(rows), expected[rows], np.random.default_rng(0)
    split = predictor.evaluation.terms.split
    clock = split.column if isinstance(split, ByTime) else None  # Time always moves on, so that is no news.
    found = {}
    for summary in moved:
        name = summary.column.name
        back = predictor.expected(replaced(table, summary.column, moved_back(summary, table.values[name], rng)))
        effect = float(np.abs(back - expected).mean(axis=0).sum() / _spread(predictor).sum())
        found[name] = replace(shifts[name], effect=effect, matters=effect >= LEAST_EFFECT and name != clock)
    return found


def _spread(predictor: Monitored) -> Floats:
    """The predictions' standard deviation. A model that hardly varies is measured by a tenth of the labels' instead."""
    held_out, prior = predictor.held_out, predictor.prior
    labels = np.sqrt(prior * (1 - prior)) if predictor.target.classes else held_out.labels.std()
    return np.maximum(held_out.expected.std(axis=0), np.maximum(labels / 10, 1e-12))


def _prediction_shift(
    predictor: Monitored, reference: DriftReference, expected: Floats, enough: bool
) -> PredictionShift:
    before, now, spread = reference.mean, expected.mean(axis=0), _spread(predictor)
    size = float(np.abs(now - before).sum() / spread.sum())
    chance = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2) * np.sqrt(1 / len(expected) + 1 / reference.rows)
    if classes := predictor.target.classes:
        positive = predictor.evaluation.terms.positive
        most = int(np.abs(now - before).argmax()) if positive is None else positive
        change = f"The mean probability of {classes[most]!r} was {before[most]:.3f} and is {now[most]:.3f}."
    else:
        number = replace(predictor.target.column, kind="number")
        change = f"The mean prediction was {brief(before[0], number)} and is {brief(now[0], number)}."
    moved = enough and bool(size >= max(LEAST_PREDICTION_SHIFT, chance))
    return PredictionShift(tuple(before.tolist()), tuple(now.tolist()), size, moved, change)
