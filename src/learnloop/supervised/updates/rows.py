"""The rows of an update: which are new, and which of those are the latest."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.distinct import distinct
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import MEASURED, plain
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import ByGroup, ByTime, groups_of, moments_of
from learnloop.data.stacking import stacked
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.evaluation.evaluate import blank_labels
from learnloop.findings import Finding
from learnloop.supervised.updates.incumbent import Incumbent
from learnloop.supervised.updates.record import Intake
from learnloop.wording import listing

_DISTINCT = 0.9
_RARELY_LABELLED = 0.1  # Of the best-labelled action's share.


def read(model: Incumbent, data: Data, options: ReadOptions = GUESS) -> tuple[Table, Table]:
    """Return the rows that have a label, spelled as the model spells it, and the rows that have none."""
    if data is None:
        return (nothing := stacked([], model.columns)), nothing
    table = as_table(data, like=model.required, options=options)
    if lists := model.lists:
        table = lists.spread(table, table.values[lists.name])
    findings, offered = list(table.findings), table.cells.columns
    if rest := [c for c in model.columns if c.name not in table.columns and match_names([c.name], offered)]:
        table = replace(table, values=table.values | as_table(table, like=rest).values)
    targets = [part.target for part in model.parts]
    known = np.any([~np.isnan(target.encode(table.values[target.name])) for target in targets], axis=0)
    if not known.all():
        blank = (blank_labels(targets[0], int((~known).sum()), len(table)),)
        findings += lists.renamed(blank) if lists else blank
        for name in match_names(["action"], offered).values():
            actions = table.cells.get_column(name).cast(pl.String, strict=False)
            given, labelled = Counter(actions.drop_nulls()), Counter(actions.filter(known))
            findings += selective_labels({action: (count, labelled[action]) for action, count in given.items()})
    labels = {target.name: _respelled(table.values[target.name], target) for target in targets if target.classes}
    whole = replace(stacked([replace(table, values=table.values | labels)], model.columns), findings=tuple(findings))
    return whole.take(known), whole.take(~known)


def _respelled(labels: pl.Series, target: Target) -> pl.Series:
    if type(target.classes[0]) is int and labels.dtype.is_float() and (labels.fill_nan(None) % 1 == 0).all():
        labels = labels.cast(pl.Int64, strict=False)  # Or a new class 3.0 would turn the class 1 into 1.0.
    different, which = distinct(labels)
    known, indices = dict(enumerate(target.classes)), target.encode(pl.Series(different, strict=False))
    spelled = [known.get(index, own) for index, own in zip(indices, different, strict=True)]
    return pl.Series(spelled, strict=False)[which]


def still_blank(model: Incumbent, blank: Table, new: Table) -> Table:
    """Return the history's rows that have no label even now. They may help the challenger as they did the model."""
    return blank.take(~_repeats(blank, new, model.inputs)) if len(blank) else blank


def divided(model: Incumbent, given: Table, history: Table, learned: Table, unlearned: Table) -> tuple[Table, Table]:
    """Return the rows that the model has learned from, and those that it has not. The last two are a journal's."""
    columns, intake = model.columns, model.model.intake
    grown = 0 < intake.rows <= len(given) and intake_of(given, intake.rows).digest == intake.digest
    known = np.arange(len(given)) < (intake.rows if grown else 0)
    earlier, new = stacked([given.take(known), learned], columns), stacked([given.take(~known), unlearned], columns)
    if len(history):
        names = [*model.inputs, *model.targets]
        if (again := _repeats(new, history, names)).any():
            message = f"Set aside {again.sum():,} of the new rows, which the history has too."
            new = replace(new.take(~again), findings=(*new.findings, Finding("repeated_rows", (), message)))
        if len(earlier):
            earlier = earlier.take(~_repeats(earlier, history, names))
    return stacked([in_time_order(model, history), earlier], columns), new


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


def in_time_order(model: Incumbent, table: Table) -> Table:
    terms = model.terms
    if not isinstance(terms.split, ByTime) or not (column := terms.split_column) or not model.has_times(table):
        return table
    return table.take(np.argsort(moments_of(table.values[column.name], column), kind="stable"))


def latest(model: Incumbent, new: Table, count: int) -> Bools:
    """Mark about `count` of the last rows. Groups stay whole, or the challenger would know its test."""
    terms, places = model.terms, np.arange(len(new))
    if not isinstance(terms.split, ByGroup) or terms.split_column is None:
        return places >= len(new) - count
    groups: Ints = groups_of(new.values[terms.split_column.name], terms.split_column)
    last_seen = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(last_seen, groups, places)
    return last_seen[groups] >= np.sort(last_seen[groups])[len(new) - count]
