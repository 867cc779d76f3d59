"""Rules of thumb, each a condition on a row and the label that it suggests."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.arguments import as_list
from learnloop.arrays import Bools, Ints
from learnloop.data.names import match_names
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.formula import Formula
from learnloop.errors import DataError, LearnloopError
from learnloop.wording import suggestion

_HOW = """Write a label and a condition, such as "spam: text ILIKE '%prize%'" or "bad: amount > 9000"."""


def rules_of(given: Any) -> tuple[str, ...]:
    """Return each rule as text, from one, a list of them, or a dict from labels to conditions.

    >>> rules_of({"bad": ["amount > 9000", "age < 20"], "good": "owner"})
    ('bad: amount > 9000', 'bad: age < 20', 'good: owner')
    """
    if isinstance(given, Mapping):
        return tuple(f"{label}: {condition}" for label, own in given.items() for condition in rules_of(own))
    rules = tuple(as_list(given))
    if not all(isinstance(rule, str) for rule in rules):
        raise LearnloopError(f"The rules are {given!r}, which is not text. {_HOW}")
    return rules


@dataclass(frozen=True)
class Rules:
    written: tuple[str, ...]
    conditions: tuple[Formula, ...]
    classes: Ints

    @classmethod
    def parse(cls, written: tuple[str, ...], table: Table, target: Target) -> "Rules":
        if not target.classes:
            raise DataError(
                f"Rules suggest classes, and {target.name!r} is a number. "
                "Leave them out, or set task to 'classification'."
            )
        classes, conditions = [], []
        for rule in written:
            label, text = _parted(rule, target)
            condition = Formula.parse(text, "The rule", how=_HOW)
            if target.name in (table.find(name, f"column in the rule {rule!r}") for name in condition.columns.values()):
                raise LearnloopError(f"The rule {rule!r} reads the target, which it is to guess. Use other columns.")
            assert isinstance(condition.expression, pl.Expr)
            # A rule says nothing about a row that lacks what it reads.
            conditions.append(replace(condition, expression=condition.expression.fill_null(False)))
            classes.append(label)
        return cls(written, tuple(conditions), np.array(classes))

    def fired(self, table: Table) -> Bools:
        """Return whether each rule holds, with a row for each row."""
        columns = []
        for rule, condition in zip(self.written, self.conditions, strict=True):
            read = {name: table.values[table.find(name)] for name in condition.columns.values()}
            values = condition.values(read, np.arange(len(table)))
            if not np.isin(values, (0, 1)).all():
                raise LearnloopError(f"The rule {rule!r} gives numbers, and must be true or false. {_HOW}")
            columns.append(values == 1)
        return np.column_stack(columns)


def reading_only(written: Iterable[str], target: Target, names: Collection[str]) -> tuple[str, ...]:
    """Return the rules that read no columns but these."""
    read = {rule: set(Formula.parse(_parted(rule, target)[1], "The rule").columns.values()) for rule in written}
    return tuple(rule for rule, own in read.items() if len(match_names(own, names)) == len(own))


def _parted(rule: str, target: Target) -> tuple[int, str]:
    """Return the class and the condition. Either may itself hold a colon."""
    colons = [at for at, mark in enumerate(rule) if mark == ":"]
    if not colons:
        raise LearnloopError(f"The rule {rule!r} names no label. {_HOW}")
    for at in reversed(colons):
        if (index := target.index_of(rule[:at].strip())) is not None:
            return index, rule[at + 1 :].strip()
    name = rule[: colons[0]].strip()
    raise DataError(
        f"The rule {rule!r} suggests {name!r}, and no row has that label. {suggestion(name, map(str, target.classes))} "
        "A new class needs a few true labels first."
    )
