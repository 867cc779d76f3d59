"""The target column while it is being filled in: its task, its classes, and what a typed answer means."""

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.columns import Column
from learnloop.data.numbers import parse_number
from learnloop.data.table import Table
from learnloop.data.target import FEWEST_ROWS_PER_CLASS, MOST_WHOLE_NUMBER_CLASSES, check_task
from learnloop.errors import DataError, LearnloopError

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0)?")


@dataclass(frozen=True)
class Answering:
    """`given` has the labels that the data came with, by row."""

    column: Column
    given: dict[int, Any]

    @classmethod
    def of(cls, table: Table, name: str, task: str | None) -> "Answering":
        check_task(task)
        if name not in table.columns or not (cells := table.values[name]).count():
            return cls(Column(name, "number" if task == "regression" else "category", table.origin.decimal or "."), {})
        column, known = table.columns[name], cells.drop_nulls()
        if column.kind in ("other", "datetime", "time"):
            raise DataError(f"Target {name!r} holds values such as {known[0]!r}. Choose a column of labels or numbers.")
        if task == "regression" and column.kind != "number":
            raise DataError(
                f"Target {name!r} holds values such as {known[0]!r}, and regression needs numbers. Mend it."
            )
        if task is None and column.kind == "number" and not _are_classes(known):
            task = "regression"
        rows = np.flatnonzero(cells.is_not_null().to_numpy()).tolist()
        if task == "regression":
            return cls(column, dict(zip(rows, known, strict=True)))
        labels = (column.truths[label] if column.truths else _whole_if_so(label) for label in known)
        given = {row: label for row, label in zip(rows, labels, strict=True) if column.canonical(label)}
        return cls(replace(column, kind="category", sizes=(), truths=()), given)

    @property
    def is_number(self) -> bool:
        return self.column.kind == "number"

    def distinct(self, labels: Iterable[Any]) -> dict[str, Any]:
        """Return the first spelling of each class, by its canonical one."""
        spellings: dict[str, Any] = {}
        for label in dict.fromkeys(labels):
            spellings.setdefault(self.column.canonical(label), label)
        return spellings

    def meaning(self, answer: Any, classes: dict[str, Any]) -> Any:
        """Return the number, the known class, or else the new class that an answer stands for."""
        answer = answer.item() if isinstance(answer, np.generic) else answer
        if self.is_number:
            number = parse_number(answer, self.column.decimal) if isinstance(answer, str) else answer
            if not isinstance(number, numbers.Real) or not math.isfinite(number):
                raise LearnloopError(f"{answer!r} is not a number, and {self.column.name!r} is one. Give a number.")
            return number
        if not isinstance(answer, str | int | float) or not (key := self.column.canonical(answer)):
            raise LearnloopError(f"{answer!r} cannot be a label. Give a word or a number, or skip the row.")
        return classes.get(key, " ".join(answer.split()) if isinstance(answer, str) else _whole_if_so(answer))

    def series(self, labels: dict[int, Any], rows: int) -> pl.Series:
        """Return the whole column. Classes that are all whole numbers are numbers, however they were typed."""
        distinct = set(labels.values())
        if self.is_number:
            kind: Any = int if all(isinstance(label, int) for label in distinct) else float
        elif len(kinds := set(map(type, distinct))) == 1 and kinds != {str}:
            kind = kinds.pop()
        else:
            kind = int if distinct and all(_WHOLE.fullmatch(str(label)) for label in distinct) else str
        typed = {
            label: int(float(label)) if kind is int and isinstance(label, str) else kind(label) for label in distinct
        }
        cells: list[Any] = [None] * rows
        for row, label in labels.items():
            cells[row] = typed[label]
        return pl.Series("label", cells, {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}[kind])


def _whole_if_so(label: Any) -> Any:
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _are_classes(labels: pl.Series) -> bool:
    """Do as `learn` does, except that small whole numbers need not yet repeat: labelling may have only just begun."""
    values, distinct = labels.cast(pl.Float64).to_numpy(), labels.n_unique()
    telling = len(values) >= FEWEST_ROWS_PER_CLASS * distinct or np.abs(values).max() <= MOST_WHOLE_NUMBER_CLASSES
    return bool(distinct <= MOST_WHOLE_NUMBER_CLASSES and telling and not (values % 1).any())
