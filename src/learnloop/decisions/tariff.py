"""The columns that costs read from the rows."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from typing import Self

import numpy as np
import polars as pl

from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.tabulating import type_like, type_only
from learnloop.data.target import Target
from learnloop.decisions.formula import Formula
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding, warn
from learnloop.wording import suggestion

_ENOUGH_ROWS = 30  # Fewer may well lack a level that is spelled rightly.
_MOST_OFFERED = 1000


class Tariff:
    """Works out costs from the rows. A column that the model does not use keeps the type that it first showed."""

    def __init__(self, formulas: Iterable[Formula], target: Target) -> None:
        formulas = list(formulas)
        self._words = {word for formula in formulas for word in formula.words}
        self.readers = {name: formula for formula in formulas for name in formula.columns.values()}
        self._typed: dict[str, Column] = {}
        self._unmet = {level: formula.place for formula in reversed(formulas) for level in formula.levels}
        self._compared = {name for name, _ in self._unmet}
        self._met: dict[str, tuple[Column, int, list[str]]] = {}  # By name: a column, its rows, and some levels.
        if leaks := [formula for name, formula in self.readers.items() if match_names([name], [target.name])]:
            raise LearnloopError(
                f"{leaks[0].place} reads {target.name!r}, the target, which is not known when deciding. "
                "Use the other columns alone."
            )

    def branch(self) -> Self:
        """Return a tariff that knows the types that this one does, and keeps those that it meets to itself."""
        other = copy(self)
        other._typed, other._unmet = dict(self._typed), {}
        return other

    def columns(self, table: Table | None) -> dict[str, pl.Series]:
        """Return the columns that the costs read, with numbers as floats so that none overflows or is rounded."""
        columns = {name: self._column(name, table) for name in self.readers}
        return {name: _floats(values) if values.dtype.is_numeric() else values for name, values in columns.items()}

    def unmatched(self, summaries: Iterable[ColumnSummary] = ()) -> list[Finding]:
        """Name the levels that a cost looks for, and that neither the rows so far nor those summarised have."""
        learned, findings = {summary.column.name: summary for summary in summaries}, []
        for (name, word), place in self._unmet.items():
            summary = learned.get(match_names([name], learned).get(name, name))
            column, rows, levels = self._met.get(name, (summary.column if summary else None, 0, []))
            levels = [*levels, *(summary.levels if summary else ())]
            if not column or not levels or column.canonical(word) in map(column.canonical, levels):
                continue
            complete = rows >= _ENOUGH_ROWS or (summary and summary.distinct == len(summary.levels))
            if complete or get_close_matches(word.casefold(), [level.casefold() for level in levels], cutoff=0.75):
                message = f"{place} looks for {word!r} in {name!r}, which no row has. {suggestion(word, levels)}"
                findings.append(Finding("unmatched_level", (name,), message))
        return findings

    def _column(self, name: str, table: Table | None) -> pl.Series:
        place = self.readers[name].place
        if table is None:
            raise LearnloopError(
                f"{place} reads the column {name!r}, and a model keeps none of its rows. "
                "Give labelled rows to judge on: `learnloop evaluate MODEL DATA --costs FILE`."
            )
        if name in table.values:
            return self._respelled(name, table.values[name], table.columns[name])
        if not (own := match_names([name], names := table.cells.columns).get(name)):
            raise DataError(f"{place} reads the column {name!r}, which the data lacks. {suggestion(name, names)}")
        learned = {given: table.columns[known] for known, given in match_names(table.columns, names).items()}
        typed = _read_alone(table, own, learned.get(own) or self._typed.get(own))
        warn(typed.findings)
        if not typed.values[own].count():
            return pl.Series([None] * len(table))
        self._typed[own] = typed.columns[own]
        return self._respelled(name, typed.values[own], typed.columns[own])

    def _respelled(self, name: str, values: pl.Series, column: Column) -> pl.Series:
        """Spell levels as the costs do. Gold and gold are one category, so they must not get different costs."""
        of_levels = (column.kind == "category" and self._words) or name in self._compared
        if not of_levels or values.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return values
        words, cells = {column.canonical(word): word for word in sorted(self._words)}, values.cast(pl.String)
        levels = cells.unique(maintain_order=True).drop_nulls().to_list()
        self._meet(name, column, len(cells), levels)
        others = (cell for cell in levels if cell not in self._words)
        spelled = {cell: words[key] for cell in others if (key := column.canonical(cell)) in words}
        return cells.replace(spelled) if spelled else values

    def _meet(self, name: str, column: Column, rows: int, levels: list[str]) -> None:
        if sought := [word for own, word in self._unmet if own == name]:
            _, rows_before, before = self._met.get(name, (column, 0, []))
            self._met[name] = column, rows_before + rows, list(dict.fromkeys([*before, *levels]))[:_MOST_OFFERED]
            present = set(map(column.canonical, levels))
            for word in sought:
                if column.canonical(word) in present:
                    del self._unmet[name, word]


def _floats(numbers: pl.Series) -> pl.Series:
    floats = numbers.cast(pl.Float64)
    return floats.fill_nan(None) if np.isnan(floats.to_numpy()).any() else floats  # An expression is slow for one row.


def _read_alone(table: Table, name: str, like: Column | None) -> Table:
    """Type one more of a table's columns, under whichever of the user's reading options concern it."""
    origin = replace(table.origin, findings=())
    if like:
        return type_like(table.cells, origin, [replace(like, name=name)])
    return type_only(table.cells, origin, [name])
