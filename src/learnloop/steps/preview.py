"""Steps and rankings on their own, outside `learn`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from learnloop.arguments import check_method
from learnloop.arrays import Ints
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.data.target import find_target
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import warn
from learnloop.steps.parsing import steps_of
from learnloop.steps.ranking import METHODS, Worth, ranking
from learnloop.steps.selection import Select
from learnloop.steps.step import Step

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet


def apply(
    data: Data,
    steps: Iterable[Step | str] | Step | str,
    *,
    target: str | None = None,
    fit_on: Data = None,
    reading: ReadOptions = GUESS,
) -> pl.DataFrame:
    """Return the table as the steps leave it. Computed numbers have a model's precision, about seven digits.

    Args:
        data: The table to change.
        steps: The steps, in order.
        target: A column that steps leave alone, and that `Select` and `Discriminants` learn from.
        fit_on: The table that means, edges and levels are taken from. By default it is `data`. Only that
            table loses rows to `DropRows`.
        reading: How both tables are written, in place of a guess.

    >>> from learnloop.steps import Ordinal
    >>> years = [{"year": year} for year in ("Freshman", "Junior", "Freshman", "Senior")]
    >>> apply(years, Ordinal("year", ["Freshman", "Sophomore", "Junior", "Senior"]))["year"].to_list()
    [0, 2, 0, 3]
    """
    teaching = None if fit_on is None else as_table(fit_on, options=reading)
    return applied(as_table(data, options=reading), None, steps, target, teaching)


def applied(
    table: Table, untouched: dict[str, pl.Series] | None, steps: Any, target: str | None, fit_on: Table | None
) -> pl.DataFrame:
    """Do `apply`. Columns that no step changes come from `untouched`, if it is given."""
    teaching = table if fit_on is None else fit_on
    warn(teaching.findings)
    sheet, taught = _fitted(steps_of(steps), teaching, target)
    if fit_on is None:
        dropped = np.delete(taught, sheet.rows)
        changed = _changed(untouched or table.values, table, sheet)
        return changed[np.delete(np.arange(len(table)), dropped)] if len(dropped) else changed
    typed = as_table(table, like=sheet.featurizer.columns)
    warn(typed.findings)
    return _changed(untouched or table.values | typed.values, typed, sheet)


def rank(
    data: Data, target: str | None = None, method: str = "information_gain", *, reading: ReadOptions = GUESS
) -> pl.DataFrame:
    """Return a row for each column that the method can rank, best first: `column`, `score` and `chance`.

    `method` is "correlation", "information_gain", "lda" or "pca", which needs no target. `chance` is the score to
    expect of a useless column with as many levels, and the order is by the lead over it.
    """
    method = check_method(method, METHODS)
    if target is None and method != "pca":
        raise LearnloopError(f"Ranking by {method} compares each column with the target. Name it, or rank by 'pca'.")
    table = as_table(data, options=reading)
    warn(table.findings)
    (sheet, _), step = _fitted((), table, target), Select(1, method)
    if not (names := sheet.choose(step, (), *METHODS[method])):
        raise DataError(f"Ranking by {method} needs a {' or a '.join(METHODS[method])} column, and no input is one.")
    return pl.DataFrame(ranking(step, sheet, names, method), schema=Worth._fields, orient="row")


def _fitted(steps: Sequence[Step], table: Table, target: str | None) -> tuple["Sheet", Ints]:
    """Return the fitted steps, and the rows that they were given: those with a label, if there is a target."""
    from learnloop.steps.staging import plan

    name, labels, rows = None, None, np.arange(len(table))
    if target is not None:
        found, _ = find_target(table, target, None)
        name, numbers = found.name, found.encode(table.values[found.name])
        rows = np.flatnonzero(~np.isnan(numbers))
        table = table.take(rows) if len(rows) < len(table) else table
        labels = numbers[rows].astype(np.int64 if found.classes else np.float64)
    columns = tuple(column for column in table.columns.values() if column.name != name and column.kind != "other")
    if not len(table) or not columns:
        raise DataError("The table has no rows, or no inputs. Give one with numbers or categories to work on.")
    planned, inputs = plan(steps, table, columns)
    return planned.fit(inputs, labels, np.ones(len(table)), rehearsal=True), rows


def _changed(given: dict[str, pl.Series], table: Table, sheet: "Sheet") -> pl.DataFrame:
    from learnloop.steps.staging import Staging

    before = sheet.featurizer.transform(table)
    after = Staging.keeping_all(sheet).transform(before)
    inputs = {column.name for column in sheet.featurizer.columns}
    columns: dict[str, Any] = {name: given[name] for name in given if name in sheet.variables or name not in inputs}
    for name, variable in sheet.variables.items():
        if variable.kind == "category":
            if len(filled := np.flatnonzero(before.codes[:, variable.place] != after.codes[:, variable.place])):
                level = sheet.spelling(name, after.codes[filled[0], variable.place])
                columns[name] = table.values[name].cast(pl.String).clone().scatter(filled, level)
        elif variable.kind == "number" and variable.place >= before.numbers.shape[1]:
            # By way of text, the float32 nearest to 0.1 comes back as 0.1.
            numbers = pl.Series(after.numbers[:, variable.place]).fill_nan(None).cast(pl.String).cast(pl.Float64)
            numbers += variable.origin
            if name not in given or variable.label != name:
                columns[name] = numbers.cast(pl.Int64) if variable.whole else numbers
            elif table.values[name].has_nulls():
                columns[name] = _filled(table.values[name], numbers)
    return pl.DataFrame(columns)


def _filled(known: pl.Series, numbers: pl.Series) -> pl.Series:
    """Known cells keep all their digits, and their type if what fills the blanks fits it."""
    fills = numbers.filter(known.is_null())
    fits = fills.cast(known.dtype, strict=False).cast(pl.Float64).equals(fills)
    dtype = known.dtype if fits or known.dtype.is_float() else pl.Float64
    return known.cast(dtype).zip_with(known.is_not_null(), numbers.cast(dtype, strict=False))
