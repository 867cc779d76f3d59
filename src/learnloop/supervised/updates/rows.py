"""The rows of an update: which are new, and which of those are the latest."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import MEASURED, plain
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import ByGroup, ByTime, groups_of, moments_of
from learnloop.data.stacking import stacked
from learnloop.data.table import Table
from learnloop.errors import listing
from learnloop.evaluation.evaluate import blank_labels
from learnloop.findings import Finding
from learnloop.supervised.model import Model
from learnloop.supervised.preparation import CHOSEN
from learnloop.supervised.updates.record import Intake

_DISTINCT = 0.9
_RARELY_LABELLED = 0.1  # Of the best-labelled action's share.


def own_columns(model: Model) -> list[Column]:
    """Return the inputs and the target, then any columns of weights, of the baseline and to split by."""
    terms = model.evaluation.terms
    named = (*model.columns, model.target.column, terms.weights, terms.baseline, terms.split_column)
    marked = any(finding.kind == "chosen_rows" for finding in model.findings)
    columns: dict[str, Column] = {}
    for column in filter(None, (*named, Column(CHOSEN, "boolean") if marked else None)):
        columns.setdefault(column.name, column)
    return list(columns.values())


def gathered(model: Model, sources: Iterable[Data], options: ReadOptions = GUESS) -> Table:
    return stacked([_labelled(model, data, options) for data in sources if data is not None], own_columns(model))


def unlabelled(model: Model, history: Table, new: Table, options: ReadOptions) -> Table:
    """Return the history's rows that have no label even now. They may help the challenger as they did the model."""
    blank = _labelled(model, history, options, blank=True)
    return blank.take(~_repeats(blank, new, [column.name for column in model.columns])) if len(blank) else blank


def divided(model: Model, given: Table, history: Table, learned: Table, unlearned: Table) -> tuple[Table, Table]:
    """Return the rows that the model has learned from, and those that it has not. The last two are a journal's."""
    columns, intake = own_columns(model), model.intake
    grown = 0 < intake.rows <= len(given) and intake_of(given, intake.rows).digest == intake.digest
    known = np.arange(len(given)) < (intake.rows if grown else 0)
    earlier, new = stacked([given.take(known), learned], columns), stacked([given.take(~known), unlearned], columns)
    if len(history):
        names = [column.name for column in (*model.columns, model.target.column)]
        if (again := _repeats(new, history, names)).any():
            message = f"Set aside {again.sum():,} of the new rows, which the history has too."
            new = replace(new.take(~again), findings=(*new.findings, Finding("repeated_rows", (), message)))
        earlier = earlier.take(~_repeats(earlier, history, names))
    return stacked([in_time_order(model, history), earlier], columns), new


def _labelled(model: Model, data: Data, options: ReadOptions, blank: bool = False) -> Table:
    """Return the labelled rows, or else the `blank` ones, with `own_columns` and labels as the model spells them."""
    target, columns = model.target, own_columns(model)
    table = as_table(data, like=columns[: len(model.columns) + 1], options=options)
    findings = list(table.findings)
    if rest := [c for c in columns if c.name not in table.columns and match_names([c.name], table.cells.columns)]:
        table = replace(table, values=table.values | as_table(table, like=rest).values)
    labels = table.values[target.name]
    known = ~np.isnan(indices := target.encode(labels))
    if not known.all():
        findings.append(blank_labels(target, int((~known).sum()), len(table)))
        for name in match_names(["action"], table.cells.columns).values():
            actions = table.cells.get_column(name).cast(pl.String, strict=False)
            given, labelled = Counter(actions.drop_nulls()), Counter(actions.filter(known))
            findings += selective_labels({action: (count, labelled[action]) for action, count in given.items()})
    if classes := target.classes:
        if type(classes[0]) is int and labels.dtype.is_float() and (labels.fill_nan(None) % 1 == 0).all():
            labels = labels.cast(pl.Int64, strict=False)  # Or a new class 3.0 would turn the class 1 into 1.0.
        spelled = dict(enumerate(classes))
        labels = pl.Series([spelled.get(i, own) for i, own in zip(indices, labels, strict=True)], strict=False)
    whole = stacked([replace(table, values=table.values | {target.name: labels})], columns)
    return replace(whole.take(known != blank), findings=tuple(findings))


def selective_labels(by_action: Mapping[Any, tuple[int, int]]) -> list[Finding]:
    """Say so if labels came only for rows that got some actions. Each has its count of rows, and of labels."""
    rates = {action: labels / rows for action, (rows, labels) in by_action.items() if rows}
    seen = [action for action, rate in rates.items() if rate > _RARELY_LABELLED * max(rates.values())]
    if not 0 < len(seen) < len(rates):
        return []
    unseen = [action for action in rates if action not in seen]
    message = (
        f"Labels came {'mostly' if any(rates[action] for action in unseen) else 'only'} for rows that got "
        f"{listing(seen)}, so the score is biased: it says nothing of the rows that got {listing(unseen)}. "
        "Find out the truth for a random few of those."
    )
    return [Finding("selective_labels", (), message)]


def intake_of(labelled: Table, rows: int) -> Intake:
    return Intake(rows, hashlib.sha256(_comparable(labelled.take(slice(rows))).write_csv().encode()).hexdigest())


def _repeats(labelled: Table, history: Table, names: Sequence[str]) -> Bools:
    """Mark the rows that `history` has too. Where many rows look alike anyway, only a copy of all of it counts."""
    new, old = (_comparable(table, names).hash_rows() for table in (labelled, history))
    if len(old) and old.equals(new.head(len(old))):
        return np.arange(len(new)) < len(old)
    found = np.isin(new.to_numpy(), old.to_numpy())
    # Rows of the same kind repeat `history` about as often as it repeats itself (Good and Turing).
    return found & (old.is_unique().sum() >= _DISTINCT * len(old))


def _comparable(table: Table, names: Sequence[str] | None = None) -> pl.DataFrame:
    columns = [table.columns[name] for name in names or table.columns]
    values = [plain(table.values[column.name], column) for column in columns]
    return pl.DataFrame(
        (cells.to_physical() if column.kind in MEASURED else cells.str.to_lowercase()).alias(str(place))
        for place, (column, cells) in enumerate(zip(columns, values, strict=True))
    )


def in_time_order(model: Model, table: Table) -> Table:
    terms = model.evaluation.terms
    if not isinstance(terms.split, ByTime) or not (column := terms.split_column) or not has_times(model, table):
        return table
    return table.take(np.argsort(moments_of(table.values[column.name], column), kind="stable"))


def has_times(model: Model, table: Table) -> bool:
    column = model.evaluation.terms.split_column
    return column is not None and len(table) > 0 and table.values[column.name].null_count() <= len(table) / 10


def latest(model: Model, new: Table, count: int) -> Bools:
    """Mark about `count` of the last rows. Groups stay whole, or the challenger would know its test."""
    terms, places = model.evaluation.terms, np.arange(len(new))
    if not isinstance(terms.split, ByGroup) or terms.split_column is None:
        return places >= len(new) - count
    groups: Ints = groups_of(new.values[terms.split_column.name], terms.split_column)
    last_seen = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(last_seen, groups, places)
    return last_seen[groups] >= np.sort(last_seen[groups])[len(new) - count]
