"""The column to predict: its task, its classes, and its cells as numbers."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.distinct import for_each_cell
from learnloop.data.limits import MOST_CLASSES
from learnloop.data.summaries import merged_spellings
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.wording import suggestion

Task = Literal["classification", "regression"]

MOST_WHOLE_NUMBER_CLASSES = 20
FEWEST_ROWS_PER_CLASS = 5


@frozen
class Target:
    """`classes` holds the labels in order, in the user's own type and spelling. It is empty for a number."""

    column: Column
    classes: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def index_of(self, label: Any) -> int | None:
        """Return the position of the class that the user named, in its own type or as text."""
        for spell in (str, self.column.canonical):
            if spell(label) in (spellings := [spell(known) for known in self.classes]):
                return spellings.index(spell(label))
        return None

    def encode(self, labels: pl.Series) -> Floats:
        """Return each number, or each class's index: NaN where blank, and `len(classes)` for an unknown class."""
        if not self.classes:
            numbers = labels.cast(pl.Float64).to_numpy()
            return np.where(np.isfinite(numbers), numbers, np.nan)
        known = {self.column.canonical(label): float(index) for index, label in enumerate(self.classes)} | {"": np.nan}
        return for_each_cell(labels, lambda cell: known.get(self.column.canonical(cell), len(self.classes)))


def check_task(task: str | None) -> None:
    if task not in (None, *get_args(Task)):
        raise DataError(f"There is no task {task!r}. {suggestion(str(task), get_args(Task))}")


def find_target(table: Table, name: object, task: str | None) -> tuple[Target, list[Finding]]:
    """Settle the task and the classes from the target's cells."""
    check_task(task)
    column = table.columns[table.find(name, "target column")]
    _check_single(table, column.name, name)
    if column.kind == "other":
        raise DataError(f"Target {column.name!r} holds lists or objects. Choose a column of labels or numbers.")
    labels = table.values[column.name].alias("label").drop_nulls()
    distinct = labels.n_unique()
    if distinct < 2:
        held = f"only {labels[0]!r}" if distinct else "no labels"
        raise DataError(f"Target {column.name!r} has {held}. Learning needs rows with at least two different values.")

    findings = []
    if task is None and column.kind == "number":
        few = distinct <= MOST_WHOLE_NUMBER_CLASSES and len(labels) >= FEWEST_ROWS_PER_CLASS * distinct
        task = "classification" if few and (labels == labels.round()).all() else "regression"
        if task == "classification":
            values = "two values" if distinct == 2 else f"{distinct} whole numbers"
            message = f"Took the {values} of {column.name!r} as classes. For a quantity, set task to 'regression'."
            findings.append(Finding("task", (column.name,), message))
    if task == "regression":
        if column.kind not in ("number", "boolean"):
            raise DataError(
                f"Target {column.name!r} holds values such as {labels[0]!r}, and regression needs numbers. "
                "Mend the column, or set task to 'classification'."
            )
        return Target(column), findings
    if distinct > MOST_CLASSES:
        raise DataError(
            f"Target {column.name!r} has {distinct:,} different values, and the limit is {MOST_CLASSES:,} classes. "
            "Check that it is the right column, or merge its rare values."
        )
    classes = sorted(_commonest(labels, column).values())
    if len(classes) < 2:
        raise DataError(f"Target {column.name!r} has one class only. Learning needs rows of at least two classes.")
    return Target(replace(column, sizes=()), _as_given(classes, table, column)), findings


def _check_single(table: Table, name: str, asked: object) -> None:
    twins = [own for own, typed in table.origin.header.items() if own != name and typed.strip() == name]
    if twins:
        raise DataError(
            f"The data has {len(twins) + 1} columns named {str(asked)!r}, so the target could be either. Rename one."
        )


def _commonest(labels: pl.Series, column: Column) -> dict[str, Any]:
    """Return the commonest spelling of each class, by its canonical one."""
    commonest = (next(iter(spellings)) for spellings in merged_spellings(labels, column))
    return {column.canonical(label): label for label in commonest}


def _as_given(classes: list[Any], table: Table, column: Column) -> tuple[Any, ...]:
    """Return labels such as "1" and "true" as text again, if text was the choice of the user and not of the format."""
    if table.origin.untyped or column.kind not in ("number", "boolean") or column.name not in table.cells.columns:
        return tuple(classes)
    cells = table.cells.get_column(column.name).alias("label")
    if cells.dtype != pl.String:
        return tuple(classes)
    given = _commonest(cells.drop_nulls().str.strip_chars(), column)
    spelled = tuple(given.get(column.canonical(label)) for label in classes)
    return tuple(classes) if None in spelled else spelled
