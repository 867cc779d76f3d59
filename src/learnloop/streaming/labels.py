"""The target of a stream, whose task and classes may only show as its labels arrive."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import LARGEST, Floats
from learnloop.data.columns import Column, Kind
from learnloop.data.conforming import conform
from learnloop.data.distinct import distinct
from learnloop.data.inference import examples
from learnloop.data.limits import MOST_CLASSES
from learnloop.data.memory import plain
from learnloop.data.numbers import parse_number
from learnloop.data.options import GUESS
from learnloop.data.plain import spell
from learnloop.data.table import Table
from learnloop.data.target import FEWEST_ROWS_PER_CLASS, MOST_WHOLE_NUMBER_CLASSES, Target, Task, find_target
from learnloop.data.words import MARKS, means_missing, parse_boolean
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen


@frozen
class Labels:
    """`classes` is in the kernel's order: the first `met` as they arrived, and then those that are only expected.

    So knowing of a class ahead of its first row changes nothing that is learned.
    """

    column: Column
    task: Task | None = None
    classes: tuple[Any, ...] = ()
    met: int = 0
    guessed: bool = False  # Whether whole numbers were taken as classes unasked.

    @cached_property
    def order(self) -> list[int]:
        """The kernel's index of each of the target's classes."""
        return sorted(range(len(self.classes)), key=self.classes.__getitem__)

    @cached_property
    def target(self) -> Target:
        return Target(self.column, tuple(self.classes[index] for index in self.order))

    @cached_property
    def names(self) -> dict[int, str]:
        """The column for each of the kernel's indices, in the target's order."""
        return {index: f"p_{self.classes[index]}" for index in self.order}

    def check_ready(self) -> None:
        if not self.classes and self.task != "regression":
            raise DataError(
                f"No label of {self.column.name!r} has come yet, so there is nothing to predict. "
                "Start with labelled rows, name the classes, or set task to 'regression'."
            )

    def settled_by_label(self, label: Any) -> tuple["Labels", list[Finding]]:
        """Settle the task from a first label alone."""
        number = parse_number(label, self.column.decimal) if isinstance(label, str) else label
        if isinstance(number, bool) or not isinstance(number, int | float):
            return replace(self, task="classification"), []
        if number in (-1, 0, 1) or (isinstance(number, int) and abs(number) <= MOST_WHOLE_NUMBER_CLASSES):
            return replace(self, task="classification", guessed=True), [self._guess(label, "a class", "regression")]
        return self.for_numbers(), [self._guess(label, "a quantity", "classification")] * (number % 1 == 0)

    def settled_by_table(self, table: Table, name: str) -> tuple["Labels", list[Finding]]:
        """Settle the task and the classes by `learn`'s rule, as far as a typed table has the rows for it."""
        values = table.values[name].alias("label").drop_nulls()
        own = replace(self, column=replace(table.columns[name], name=self.column.name, sizes=(), blank_share=0.0))
        if not len(values):
            return self, []
        if self.task == "regression":
            return own.for_numbers(), []
        if values.n_unique() == 1:
            own, findings = (own, []) if self.task else own.settled_by_label(values[0])
            return own if own.task == "regression" else own.expecting([values[0]]), findings
        signs = own.column.kind == "number" and values.cast(pl.Float64).is_in([-1.0, 0.0, 1.0]).all()
        target, findings = find_target(table, name, self.task or ("classification" if signs else None))
        if target.classes:
            guessed = not self.task and own.column.kind == "number"
            # Digits that the user gave as text stay text.
            column = replace(own.column, kind="category") if isinstance(target.classes[0], str) else own.column
            return Labels(column, "classification", guessed=guessed).expecting(target.classes), findings
        if len(values) < FEWEST_ROWS_PER_CLASS * MOST_WHOLE_NUMBER_CLASSES and values.dtype.is_integer():
            findings.append(self._guess(values[0], "a quantity", "classification"))
        return own.for_numbers(), findings

    def for_numbers(self) -> "Labels":
        return replace(self, task="regression", column=replace(self.column, kind="number"))

    def expecting(self, labels: Iterable[Any]) -> "Labels":
        """Add the classes that are new."""
        own = self
        for label in labels:
            if (label := own.cleaned(label)) is not None and own.column.canonical(label) not in own._indices:
                own = own._with_class(label)
        return own

    def cleaned(self, label: Any) -> Any:
        """Return a label as a Python value of the classes' type if it can be one, or None if it is blank."""
        if type(label) not in (str, int, bool):
            label = plain(label)
        if isinstance(label, list | tuple | set | dict | np.ndarray):
            raise DataError(f"A label of {self.column.name!r} is {label!r:.60}. Give one class or one number a row.")
        column = self.column
        if label is None or (column.missing and column.canonical(label) in column.missing_keys):
            return None
        if not isinstance(label, str):
            return label
        if (label := label.strip()) in MARKS or (column.kind != "category" and means_missing(label)):
            return None
        if column.kind == "number" and (number := parse_number(label, column.decimal)) is not None:
            return number
        return label if column.kind != "boolean" or (truth := parse_boolean(label)) is None else truth

    def encode(self, label: Any) -> tuple["Labels", float]:
        """Return these labels once they have met a cleaned one, and its number or its index."""
        if label is None:
            return self, math.nan
        if self.task == "regression":
            if not isinstance(label, int | float):
                raise DataError(
                    f"Target {self.column.name!r} is a number, but a label is {label!r:.60}. "
                    "Mend that label, or start a learner with task set to 'classification'."
                )
            return self, float(label) if abs(label) <= LARGEST else math.nan
        index = self._as_spelled.get(label)
        index = self._indices.get(self.column.canonical(label)) if index is None else index
        if index is None:
            return self._with_class(label).encode(label)
        if index < self.met:
            return self, float(index)
        classes = list(self.classes)
        classes.insert(self.met, classes.pop(index))
        return replace(self, classes=tuple(classes), met=self.met + 1), float(self.met)

    def encode_all(self, cells: pl.Series) -> tuple["Labels", Floats, list[Finding]]:
        if self.task == "regression":
            typed = conform(cells, self.column, GUESS)
            message = f"{self.column.name!r} is not a number in {typed.misfits.total():,} rows, which taught nothing: "
            misfits = Finding("misfits", (self.column.name,), f"{message}{examples(typed.misfits)}.")
            numbers = Target(self.column).encode(typed.values)
            return self, numbers, [*typed.findings, *[misfits] * bool(typed.misfits)]
        own, indices = self, []
        levels, codes = distinct(cells)
        for level in levels:
            own, index = own.encode(own.cleaned(level))
            indices.append(index)
        return own, np.array(indices, dtype=np.float64)[codes], []

    @cached_property
    def _as_spelled(self) -> dict[Any, int]:
        return {label: index for index, label in enumerate(self.classes)}

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {self.column.canonical(label): index for index, label in enumerate(self.classes)}

    def _with_class(self, label: Any) -> "Labels":
        name = self.column.name
        if self.guessed and (len(self.classes) >= MOST_WHOLE_NUMBER_CLASSES or (type(label) is float and label % 1)):
            raise DataError(
                f"The first labels of {name!r} were taken as classes, but with {label!r} they look like quantities. "
                "Start a learner with task set to 'regression' or 'classification'."
            )
        if len(self.classes) >= MOST_CLASSES:
            raise DataError(
                f"Target {name!r} has more than the limit of {MOST_CLASSES:,} classes. "
                "Check that it is the right column, or merge its rare values."
            )
        classes, column = (*self.classes, label), self.column
        types = set(map(type, classes))
        if types == {int, float}:
            whole = all(each % 1 == 0 for each in classes)
            classes = tuple(map(type(classes[0]) if whole else float, classes))
        elif len(types) > 1:  # A column of predictions has one type.
            classes = tuple(map(spell, classes))
        kinds: dict[type, Kind] = {bool: "boolean", int: "number", float: "number"}
        return replace(self, classes=classes, column=replace(column, kind=kinds.get(type(classes[0]), "category")))

    def _guess(self, label: Any, taken: str, other: Task) -> Finding:
        name = self.column.name
        message = f"The first label of {name!r}, {label!r}, was taken as {taken}. If it is not, set task to {other!r}."
        return Finding("task", (name,), message)
