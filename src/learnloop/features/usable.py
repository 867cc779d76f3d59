"""The checks that every job makes of its columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from learnloop.arguments import as_list
from learnloop.data.pictures import holds_pictures
from learnloop.data.splits import dense_ranks
from learnloop.data.table import Table
from learnloop.findings import Finding
from learnloop.wording import listing


def named_columns(table: Table, names: Iterable[str] | None, option: str) -> set[str]:
    return {table.find(name, f"column to {option}") for name in as_list(names)}


def usable_columns(table: Table, offered: Sequence[str]) -> tuple[list[str], list[Finding]]:
    """Return the columns that tell any two rows apart, and findings for the rest."""
    findings = []
    if nested := [name for name in offered if table.columns[name].kind == "other"]:
        message = f"Left out {listing(nested)}: cells that hold lists or objects are not used. Give each part a column."
        findings.append(Finding("unusable", tuple(nested), message))
    if constant := [name for name in offered if name not in nested and _is_constant(table.values[name])]:
        message = f"Left out {listing(constant)}: blank, or the same, in all {len(table):,} rows."
        findings.append(Finding("constant", tuple(constant), message))
    if paths := [name for name in offered if holds_pictures(table.values[name]) and name not in table.backbones]:
        message = (
            f"Left out {listing(paths)}, which names picture files. To learn from the pictures, ask for a pretrained "
            "model: pretrained=True, or --pretrained auto."
        )
        findings.append(Finding("pictures", tuple(paths), message))
    unusable = {*nested, *constant, *paths}
    return [name for name in offered if name not in unusable], findings


def _is_constant(cells: pl.Series) -> bool:
    return cells[:50].n_unique() <= 2 and not np.ptp(dense_ranks(cells.unique()))
