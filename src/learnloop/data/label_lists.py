"""A column whose cells each list some labels, as a yes-or-no column for every label."""

import ast
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.data.target import FEWEST_ROWS_PER_CLASS
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.wording import listing

_SEPARATORS = "|;,"


@frozen
class LabelList:
    """`labels` are in the user's own type and spelling. `separator` parts them in cells of plain text."""

    name: str
    labels: tuple[Any, ...]
    separator: str
    left_out: tuple[Any, ...] = ()

    @property
    def column(self) -> Column:
        return Column(self.name, "other")

    @property
    def indicators(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.labels]

    def renamed(self, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        """Put the user's own column in findings of blanks, which are the same for every label."""
        return tuple(
            Finding(each.kind, (self.name,), each.message.replace(repr(each.columns[0]), repr(self.name)))
            if each.kind == "blank_labels"
            else each
            for each in findings
        )

    def spread(self, table: Table, cells: pl.Series) -> Table:
        """Add a boolean column for each label. A blank cell is unlabelled, while an empty list has none of them."""
        key = Column(self.name, "category").canonical
        rows = [None if row is None else {*map(key, row)} for row in split_lists(cells, self.separator)]
        added = {
            name: pl.Series(name, [None if row is None else wanted in row for row in rows], pl.Boolean)
            for name, wanted in zip(self.indicators, map(key, self.labels), strict=True)
        }
        findings = table.findings
        if unknown := {label for row in rows for label in row or ()} - {"", *map(key, self.labels + self.left_out)}:
            message = f"The model never saw {listing(sorted(unknown))} in {self.name!r}. The scores leave those out."
            findings += (Finding("unknown_classes", (self.name,), message),)
        return replace(
            table,
            values=table.values | added,
            columns=table.columns | {name: Column(name, "boolean") for name in added},
            cells=table.cells.with_columns(*added.values()),
            findings=findings,
        )


def holds_lists(cells: pl.Series) -> bool:
    """Say whether the cells are lists, or text in which lists were written out, such as ["a", "b"]."""
    if cells.dtype == pl.String:
        return (
            bool(cells.count())
            and cells.str.contains(r"(?s)^\s*(\[.*\])?\s*$").all()
            and cells.str.contains(r"\[").any()
        )
    if cells.dtype == pl.Object:
        return any(isinstance(cell, list | tuple | set | np.ndarray) for cell in cells.to_list())
    return isinstance(cells.dtype, pl.List | pl.Array)


def find_labels(name: str, cells: pl.Series) -> tuple[LabelList, list[Finding]]:
    """Return the labels that can be learned: those that enough rows have, and enough rows lack."""
    separator = list_separator(cells)
    rows, key = [row for row in split_lists(cells, separator) if row is not None], Column(name, "category").canonical
    spellings: dict[str, Any] = {}
    for label, _ in Counter(label for row in rows for label in row).most_common():
        spellings.setdefault(key(label), label)
    counts = Counter(each for row in rows for each in {*map(key, row)} if each)
    ordered = sorted(counts, key=lambda each: (isinstance(spellings[each], str), spellings[each]))
    usable = {each: min(counts[each], len(rows) - counts[each]) >= FEWEST_ROWS_PER_CLASS for each in ordered}
    labels, rare = (tuple(spellings[each] for each in ordered if usable[each] == side) for side in (True, False))
    if not labels:
        raise DataError(
            f"No label of {name!r} is in {FEWEST_ROWS_PER_CLASS} rows and absent from as many. Add more labelled rows."
        )
    message = (
        f"Left out the labels {listing(rare)} of {name!r}: fewer than {FEWEST_ROWS_PER_CLASS} rows have each, or lack "
        "it. They are neither predicted nor scored."
    )
    return LabelList(name, labels, separator, rare), [Finding("rare_classes", (name,), message)] * bool(rare)


def list_separator(cells: pl.Series) -> str:
    """Return the mark that parts the lists in cells of text."""
    text = "".join(cells.drop_nulls()) if cells.dtype == pl.String else ""
    return next((mark for mark in _SEPARATORS if mark in text), ",")


def split_lists(cells: pl.Series, separator: str) -> list[list[Any] | None]:
    """Return what each cell lists, or None if it is blank."""

    def items(cell: Any) -> list[Any] | None:
        if cell is None or (isinstance(cell, float) and np.isnan(cell)) or (isinstance(cell, str) and not cell.strip()):
            return None
        if isinstance(cell, str):
            cell = _written_list(cell.strip(), separator)
        found = np.asarray(cell).tolist() if isinstance(cell, np.ndarray) else cell
        found = list(found) if isinstance(found, list | tuple | set) else [found]
        if not all(label is None or isinstance(label, str | int | float) for label in found):
            raise DataError(f"{cells.name!r} has the cell {cell!r}. Give lists of words or numbers.")
        return [label.strip() if isinstance(label, str) else label for label in found]

    return [items(cell) for cell in cells.to_list()]


def _written_list(text: str, separator: str) -> Any:
    if not (text.startswith("[") and text.endswith("]")):
        return text.split(separator)
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError):  # Labels without quotes, as in [a, b].
        return text[1:-1].split(separator)
