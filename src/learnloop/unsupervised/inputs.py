"""Choosing which columns of a table with no target tell its rows apart."""

from collections.abc import Iterable, Sequence

import numpy as np

from learnloop.data.columns import Column
from learnloop.data.identifiers import named_as_id, names_rows, surely_names_rows
from learnloop.data.pictures import LABEL, PICTURE, holds_pictures
from learnloop.data.plain import MEASURED, to_numbers
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.features.usable import named_columns, usable_columns
from learnloop.findings import Finding
from learnloop.unsupervised.levels import level_counts
from learnloop.wording import listing

_MOST_LEVELS = 32
_LEAST_LEVEL_SHARE = 0.004


def choose_inputs(table: Table, ignore: Iterable[str], keep: Iterable[str]) -> tuple[list[Column], list[Finding]]:
    """Return the columns to use, and why the others were left out."""
    if len(table) < 2:
        raise DataError(
            f"The table has {'one row' if len(table) else 'no rows'}. Give one with a row for each example."
        )
    ignored, kept = named_columns(table, ignore, "ignore"), named_columns(table, keep, "keep")
    offered, findings = usable_columns(table, [name for name in table.columns if name not in ignored])
    columns = []
    for name in offered:
        if name not in kept and (why := _why_not(table, name)):
            findings.append(Finding(why[0], (name,), f"Left out {name!r}: {why[1]}. To use it, name it in keep."))
        else:
            columns.append(table.columns[name])
    return without_scattered(columns, [own for own in columns if _is_scattered(table, own)], findings)


def without_scattered(
    columns: Sequence[Column], scattered: Sequence[Column], findings: list[Finding]
) -> tuple[list[Column], list[Finding]]:
    """Leave out the columns in which no rows are alike, and refuse a table that has no others."""
    if names := tuple(column.name for column in scattered):
        message = f"Left out {listing(names)}: too few rows share a value or a word for it to make them alike."
        findings = [*findings, Finding("scattered", names, message)]
    if len(scattered) == len(columns):
        reasons = "".join(f" {finding}" for finding in findings[:3])
        raise DataError(f"No column is left that tells the rows apart.{reasons} Add columns, or keep one.")
    return [column for column in columns if column not in scattered], findings


def common_levels(table: Table, column: Column) -> list[str | None]:
    """Return the levels of a category that enough rows share, but not all. None stands for blank."""
    named, rows = level_counts(table.values[column.name], column), len(table)
    counts = sorted([*named.items(), (None, rows - sum(named.values()))], key=lambda level: -level[1])
    fewest = max(int(np.clip(rows // 10, 2, FEWEST_ROWS_TO_NAME)), _LEAST_LEVEL_SHARE * rows)
    return [name for name, count in counts[:_MOST_LEVELS] if fewest <= count < rows]


def is_folder_label(table: Table, name: str) -> bool:
    """Say whether the column is the one in which a folder of pictures has the names of its subfolders."""
    return name == LABEL and PICTURE in table.columns and holds_pictures(table.values[PICTURE])


def _why_not(table: Table, name: str) -> tuple[str, str] | None:
    if is_folder_label(table, name):
        return "folder_names", "it says what each picture shows, and would decide which are alike"
    return ("identifier", "it identifies rows and says nothing about them") if _is_identifier(table, name) else None


def _is_identifier(table: Table, name: str) -> bool:
    cells, column = table.values[name], table.columns[name]
    if not named_as_id(name):
        return surely_names_rows(cells, column)
    # With no target to show that it is useless, even an id that repeats would count as much as any measurement.
    coded = column.kind == "number" and cells.n_unique() > _MOST_LEVELS and not np.nansum(to_numbers(cells, column) % 1)
    return coded or column.kind == "text" or names_rows(cells, column)


def _is_scattered(table: Table, column: Column) -> bool:
    if column.kind in MEASURED:
        # A number that is either one value or blank would be constant once its blanks were filled.
        numbers = to_numbers(table.values[column.name], column)
        return not np.fmin.reduce(numbers) < np.fmax.reduce(numbers)
    return column.kind == "category" and column.name not in table.backbones and not common_levels(table, column)
