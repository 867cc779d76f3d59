"""The column to predict: its task, its classes, and its cells as numbers."""

from typing import Any, Literal

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.errors import DataError, suggestion
from learnloop.findings import Finding
from learnloop.frozen import frozen

Task = Literal["classification", "regression"]

MOST_CLASSES = 1000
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

    def encode(self, labels: pl.Series) -> Floats:
        """Return each number, or each class's index: NaN where blank, and `len(classes)` for an unknown class."""
        if not self.classes:
            numbers = labels.cast(pl.Float64).to_numpy()
            return np.where(np.isfinite(numbers), numbers, np.nan)
        known = {self.column.canonical(label): float(index) for index, label in enumerate(self.classes)} | {"": np.nan}
        cells = labels.to_list()
        index = {cell: known.get(self.column.canonical(cell), len(self.classes)) for cell in set(cells)}
        return np.array([index[cell] for cell in cells], dtype=np.float64)


def find_target(table: Table, name: object, task: str | None) -> tuple[Target, list[Finding]]:
    """Settle the task and the classes from the target's cells."""
    if task not in (None, "classification", "regression"):
        raise DataError(f"There is no task {task!r}. {suggestion(str(task), ['classification', 'regression'])}")
    column = table.columns[table.find(name, "target column")]
    labels = table.values[column.name].drop_nulls().drop_nans()
    if column.kind == "other":
        raise DataError(f"Target {column.name!r} holds {labels.dtype} cells. Choose a column of labels or numbers.")
    distinct = labels.n_unique()
    if distinct < 2:
        held = f"only {labels[0]!r}" if distinct else "no labels"
        raise DataError(f"Target {column.name!r} has {held}. Learning needs rows with at least two different values.")

    findings = []
    if task is None and column.kind == "number":
        few = distinct <= MOST_WHOLE_NUMBER_CLASSES and len(labels) >= FEWEST_ROWS_PER_CLASS * distinct
        task = "classification" if few and (labels == labels.round()).all() else "regression"
        if task == "classification":
            message = (
                f"Target {column.name!r} has only {distinct} whole-number values, so they were taken as classes. "
                "To predict a quantity, set task to 'regression'."
            )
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
    commonest: dict[str, Any] = {}
    for label, _ in sorted(labels.rename("label").value_counts().rows(), key=lambda row: (-row[1], row[0])):
        commonest.setdefault(column.canonical(label), label)
    commonest.pop("", None)
    if len(commonest) < 2:
        raise DataError(f"Target {column.name!r} has one class only. Learning needs rows of at least two classes.")
    return Target(column, tuple(sorted(commonest.values()))), findings
