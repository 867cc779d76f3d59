"""Everything settled before learning: the target, the rows, the inputs and the split."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.splits import ByGroup, ByTime, Layout, Split, find_split, lay_out
from learnloop.data.table import Table
from learnloop.data.target import MOST_WHOLE_NUMBER_CLASSES, Target, find_target
from learnloop.errors import DataError, LearnloopError
from learnloop.evaluation.baseline import rule_values
from learnloop.evaluation.evaluate import Evaluation, Terms, blank_labels, judge, settle
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import RANKING_METRICS, SCORES, find_metric
from learnloop.evaluation.scores import MOST_RANKED_CLASSES
from learnloop.evaluation.weights import row_weights
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.supervised.checks.screening import screen
from learnloop.supervised.checks.stray_labels import stray_finding, stray_labels
from learnloop.supervised.chosen import CHOSEN, drawn_at_random
from learnloop.supervised.unlabelled.rules import Rules
from learnloop.wording import listing

FEWEST_ROWS = 5
_FEWEST_UNITS = 3  # Two to hold out in turn, and in time order, one before them.


@dataclass(frozen=True)
class Request:
    """What the user asked of the data: the arguments of `learn` of the same names."""

    target: Any  # One name by the time of `prepare`. Until then there may be several.
    task: str | None = None
    split: Split | str = "auto"
    ignore: Iterable[str] = ()
    keep: Iterable[str] = ()
    weights: Any = None
    baseline: str | None = None
    metric: str | None = None
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prepared:
    """The rows to learn from. `rows` gives their positions in the table as it was given."""

    table: Table
    rows: Ints
    target: Target
    columns: tuple[Column, ...]
    labels: Array  # Class indices, or numbers.
    weights: Floats  # Averaging 1.
    metric: str
    split: Split
    layout: Layout
    findings: tuple[Finding, ...]
    whole: Table  # As it was given.
    blank: Ints  # The positions there of the rows with no label.
    terms: Terms = field(default_factory=Terms)
    rule: Array | None = None  # The baseline column, as `HeldOut.rule` keeps it.
    rules: Rules | None = None
    scored: Bools | None = None  # Which rows may count in the score, unless all may.

    def judge(self, held_out: HeldOut) -> tuple[HeldOut, Evaluation]:
        """Put the user's baseline beside a new model's out-of-fold predictions, and score both."""
        if self.rule is not None:
            held_out = replace(held_out, rule=self.rule[np.searchsorted(self.rows, held_out.rows)])
        terms = settle(self.terms, held_out, self.target, self.metric)
        return held_out, judge(held_out, self.target, self.metric, terms=terms, cross_validated=True)


def prepare(table: Table, request: Request) -> Prepared:
    metric = None if request.metric is None else find_metric(request.metric)
    target, findings = find_target(table, request.target, _task(request.task, metric))
    if metric and not request.task and _is_an_amount(target):
        raise DataError(
            f"The metric {metric!r} is for classes, and {target.name!r} holds {len(target.classes):,} different "
            "amounts. Set metric to 'rmse' or 'mae', or if they are classes, set task to 'classification'."
        )
    metric = metric or ("log_loss" if target.classes else "rmse")
    if metric in RANKING_METRICS and len(target.classes) > MOST_RANKED_CLASSES:
        raise DataError(f"{metric} is measured for at most {MOST_RANKED_CLASSES} classes. Set metric to 'log_loss'.")

    asked = find_split(table, request.split)
    ignore, keep = named_columns(table, request.ignore, "ignore"), named_columns(table, request.keep, "keep")
    weighing = (
        table.columns[table.find(request.weights, "weights column")] if isinstance(request.weights, str) else None
    )
    baseline = None if request.baseline is None else _baseline(table, request.baseline)
    _refuse_conflicts(target, ignore, keep, baseline, asked)

    findings = [*table.findings, *findings]
    labels: Array = target.encode(table.values[target.name])
    rules = Rules.parse(request.rules, table, target) if request.rules else None
    whole, blank, rows = table, np.flatnonzero(np.isnan(labels)), np.flatnonzero(~np.isnan(labels))
    if len(blank):
        findings.append(blank_labels(target, len(blank), len(table)))
    weights = _weights(table, request.weights, weighing, rows)
    if weightless := int(np.count_nonzero(weights == 0)):
        findings.append(Finding("weights", (), f"Set aside {weightless:,} rows, whose weight is 0."))
        rows, weights = rows[weights > 0], weights[weights > 0]
    if len(rows) < FEWEST_ROWS:
        raise DataError(f"Only {len(rows)} rows have a label, and judging a model takes {FEWEST_ROWS}. Add more rows.")
    if not target.classes and target.name not in keep and (stray := stray_labels(labels[rows])).any():
        findings.append(stray_finding(target.name, labels[rows[stray]]))
        rows, weights = rows[~stray], weights[~stray]
    table = table.take(rows) if len(rows) < len(table) else table
    labels = labels[rows].astype(np.int64 if target.classes else np.float64)
    if not np.ptp(labels):
        raise DataError(f"Target {target.name!r} has one value in the rows that count. Learning needs at least two.")

    reserved = {target.name, *(column.name for column in (weighing, baseline) if column and column.name not in keep)}
    offered = [name for name in table.columns if name not in reserved and name not in ignore and name != CHOSEN]
    screened = screen(table, target.name, labels, offered, ignore - reserved, keep - {target.name}, asked)
    split = screened.split
    split_column = None if isinstance(split, str) or split.column is None else table.columns[split.column]
    scored, notes = drawn_at_random(table, FEWEST_ROWS)
    strata = labels if target.classes else _deciles(labels)
    strata = strata if scored is None else strata + scored * (strata.max() + 1)  # Every fold gets rows that score.
    return Prepared(
        table=table,
        rows=rows,
        target=target,
        columns=tuple(table.columns[name] for name in screened.inputs),
        labels=labels,
        weights=weights / weights.mean(),
        metric=metric,
        split=split,
        layout=lay_out(table, split, screened.units, strata, _FEWEST_UNITS),
        findings=(*findings, *screened.findings, *notes),
        whole=whole,
        blank=blank,
        terms=Terms(split, split_column, weighing, baseline),
        rule=rule_values(table.values[baseline.name], baseline, target) if baseline else None,
        rules=rules,
        scored=scored,
    )


def _task(task: str | None, metric: str | None) -> str | None:
    if metric is None:
        return task
    if task in ("classification", "regression") and task != SCORES[metric].task:
        raise LearnloopError(f"The metric {metric!r} is for {SCORES[metric].task}, not {task}. Change one of them.")
    return task or SCORES[metric].task


def _is_an_amount(target: Target) -> bool:
    """Say whether what were taken as classes are many numbers with fractions."""
    many = len(target.classes) > MOST_WHOLE_NUMBER_CLASSES
    return many and any(isinstance(label, float) and not label.is_integer() for label in target.classes)


def _baseline(table: Table, name: object) -> Column:
    if not isinstance(name, str | int):
        raise LearnloopError(
            "The baseline must be a column's name. Add your rule's answers to the table, and name them."
        )
    return table.columns[table.find(name, "baseline column")]


def _weights(table: Table, given: Any, column: Column | None, rows: Ints) -> Floats:
    if given is None:
        return np.ones(len(rows))
    if column:
        return row_weights(table.values[column.name], len(table), rows, f"The weights in {column.name!r}")
    return row_weights(given, len(table), rows)


def _refuse_conflicts(
    target: Target, ignore: set[str], keep: set[str], rule: Column | None, split: Split | None
) -> None:
    if both := sorted(ignore & keep):
        raise LearnloopError(f"{listing(both)} is in both ignore and keep. Name it in only one.")
    roles: dict[str, Collection[str | None]] = {"the baseline": [rule.name] if rule else []}
    roles["a column to keep"] = keep if target.classes else ()  # For a number, it keeps stray labels.
    roles["what the split goes by"] = {split.column} if isinstance(split, ByGroup | ByTime) else set()
    for role, names in roles.items():
        if target.name in names:
            raise LearnloopError(f"Target {target.name!r} cannot also be {role}. Name another column.")


def _deciles(labels: Floats) -> Ints:
    return labels.argsort(kind="stable").argsort() * 10 // len(labels)
