"""Parting a table into rows to learn from and rows to test on."""

import numpy as np
import polars as pl

from learnloop.arguments import check_seed, check_share
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import ByGroup, Fold, Split, find_split, lay_out
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding, warn
from learnloop.supervised.checks.duplicates import group_clumps
from learnloop.supervised.checks.screening import named_units
from learnloop.supervised.preparation import Request, prepare

_ABOUT_THE_SPLIT = ("entity", "near_duplicates", "time_order", "suspect_split", "blank_times")


def split(
    data: Data,
    test: float = 0.2,
    *,
    by: Split | str = "auto",
    target: str | None = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows to learn from and the rows to test on, each in their first order.

    Args:
        data: Anything that `read` takes.
        test: The share of the rows to test on. Groups and moments are never parted, so it may not be met exactly.
        by: "auto", "random", `ByGroup(column)`, `ByTime(column)` or `Stratified(column)`.
        target: Gives both parts their share of each outcome, and lets "auto" run the checks that `learn` runs.
            Without it, "auto" is "random". Rows in which it is blank go to the first part.
        seed: Seeds the random choice.
        reading: How the file is written, in place of a guess.

    >>> from learnloop import ByTime
    >>> train, test = split({"day": [3, 1, 5, 2, 4]}, test=0.4, by=ByTime("day"))
    >>> test["day"].to_list()
    [5, 4]
    """
    test = check_share(test, "test", strictly=True)
    seed, table = check_seed(seed), as_table(data, options=reading)
    fold, findings = split_rows(table, test, by, target, seed)
    warn([*table.findings, *findings])
    return table.take(fold.train).frame, table.take(fold.held_out).frame


def split_rows(table: Table, test: float, by: Split | str, target: str | None, seed: int) -> tuple[Fold, list[Finding]]:
    if len(table) < 2:
        raise DataError(f"The table has {len(table)} rows, and each part needs one. Add more rows.")
    if target is not None:
        prepared = prepare(table, Request(target, split=by))
        held_out = prepared.rows[prepared.layout.holdout(test, seed).held_out]
        findings = [finding for finding in prepared.findings if finding.kind in _ABOUT_THE_SPLIT]
        return Fold(np.setdiff1d(np.arange(len(table)), held_out), held_out), findings
    asked = find_split(table, by) or "random"
    units, findings = named_units(table, asked)
    if asked == ByGroup():
        units = group_clumps(table, [column for column in table.columns.values() if column.kind != "other"])
    layout = lay_out(table, asked, units, np.zeros(len(table), dtype=np.int64), fewest_units=2)
    return layout.holdout(test, seed), findings
