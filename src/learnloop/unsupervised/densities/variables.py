"""A column as a density sees it: some values with a probability of their own, and a smooth spread of the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.plain import from_numbers, to_numbers
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.unsupervised.densities.warp import Warp
from learnloop.unsupervised.levels import BLANK, Levels

UNKNOWN = BLANK


@dataclass(frozen=True)
class Cells:
    """A row for each row and a column for each variable. A number that does not apply is NaN, and a code UNKNOWN."""

    numbers: Floats
    codes: Ints

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


@frozen
class NamedVariable:
    """A category. Where some levels were too rare to keep, one last code stands for all `pooled` of them."""

    levels: Levels
    dtype: str
    pooled: int
    novelty: float  # The probability given to a level that was never seen.

    @property
    def code_count(self) -> int:
        return len(self.levels) + bool(self.pooled)

    @property
    def column(self) -> Column:
        return self.levels.column

    def encode(self, values: pl.Series) -> tuple[Floats, Ints, Floats]:
        """Return the numbers, the codes, and the log of what turns their density into that of the values."""
        codes = self.levels.codes(values)
        strange = codes == len(self.levels)
        if not self.pooled:
            codes[strange] = UNKNOWN
        return np.full(len(codes), np.nan), codes, strange * math.log(1 / self.pooled if self.pooled else self.novelty)

    def decode(self, numbers: Floats, codes: Ints) -> pl.Series:
        return typed(pl.Series([*self.levels.names, None], dtype=pl.String)[codes], self.column, self.dtype)


@frozen
class MeasuredVariable:
    """A number, a date, a time or a truth value, in the units of `to_numbers`.

    A value that was rounded to `step` stands for a cell that wide. Each of the `atoms` has a code, and one last code
    says that the value is some other. Those others lie on a line from which the atoms' cells have been cut out, and
    which `warp` maps to the model's number. A column of few values has only atoms.
    """

    column: Column
    dtype: str
    step: float  # 0 if the values were not rounded.
    anchor: float  # One value on the grid of steps.
    atoms: Floats  # In order.
    warp: Warp | None
    novelty: float

    @property
    def code_count(self) -> int:
        return len(self.atoms) + (self.warp is not None) if len(self.atoms) else 0

    def encode(self, values: pl.Series) -> tuple[Floats, Ints, Floats]:
        return self.encode_numbers(to_numbers(values, self.column))

    def encode_numbers(self, values: Floats) -> tuple[Floats, Ints, Floats]:
        numbers, codes = np.full(len(values), np.nan), np.full(len(values), UNKNOWN, dtype=np.int32)
        factors, rest = np.zeros(len(values)), ~np.isnan(values)
        if len(self.atoms):
            nearest, distances = self.nearest_atoms(values)
            hit = distances <= self.step / 2
            codes[hit], factors[hit] = nearest[hit], -math.log(self.step or 1)
            rest &= ~hit
            if self.warp is None:
                width = self.step or float(np.ptp(self.atoms))
                factors[rest] = math.log(self.novelty / width) - 2 * np.log1p(distances[rest] / width)
                return numbers, codes, factors
            codes[rest] = len(self.atoms)
        assert self.warp is not None
        line = self.on_line(values[rest])
        warped = self.warp.forward(line)
        numbers[rest] = np.clip(warped, -1e6, 1e6)
        factors[rest] = np.where(np.isfinite(warped), self.warp.log_slope(line), -np.inf)
        return numbers, codes, factors

    def nearest_atoms(self, values: Floats) -> tuple[Ints, Floats]:
        """Return the code of the atom nearest to each value, and how far it is."""
        nearest = ((self.atoms[1:] + self.atoms[:-1]) / 2).searchsorted(values)
        return nearest, np.abs(values - self.atoms[nearest])

    def on_line(self, values: Floats) -> Floats:
        if not self.step:
            return values
        return values - np.clip(values[:, None] - self.atoms + self.step / 2, 0, self.step).sum(axis=1)

    def off_warp(self, numbers: Floats) -> Floats:
        assert self.warp is not None
        line = self.warp.backward(numbers)
        return line + self.step * self.on_line(self.atoms).searchsorted(line)

    def values(self, numbers: Floats, codes: Ints) -> Floats:
        """Undo `encode_numbers`, rounding as the column was rounded."""
        if self.warp is None:
            return self.atoms[codes]
        rest = self.snapped(self.off_warp(numbers))
        return np.where((codes == UNKNOWN) | (codes == len(self.atoms)), rest, np.append(self.atoms, 0)[codes])

    def snapped(self, values: Floats) -> Floats:
        if not self.step:
            return values
        on_grid = self.anchor + self.step * np.round((values - self.anchor) / self.step)
        # Sums of tenths stray from the decimals that they stand for.
        return on_grid.round(max(0, 6 - math.floor(math.log10(self.step)))) + 0.0

    def decode(self, numbers: Floats, codes: Ints) -> pl.Series:
        return typed(from_numbers(self.values(numbers, codes), self.column), self.column, self.dtype)


Variable = NamedVariable | MeasuredVariable


def encode(variables: Sequence[Variable], table: Table) -> tuple[Cells, Floats]:
    """Return a table's cells, and for each the log of the factor that takes a density back to the user's units."""
    parts = (variable.encode(table.values[variable.column.name]) for variable in variables)
    numbers, codes, factors = map(np.column_stack, zip(*parts, strict=True))
    return Cells(numbers, codes), factors


def dtype_name(values: pl.Series) -> str:
    return "Categorical" if values.dtype == pl.Enum else values.dtype.base_type().__name__


_NARROW = {"Int8", "Int16", "Int32", "UInt8", "UInt16", "UInt32"}


def typed(values: pl.Series, column: Column, dtype: str) -> pl.Series:
    """Give plain values the type that the column had."""
    if dtype == "Datetime":
        moments = values.cast(pl.Datetime("us"))
        return moments.dt.replace_time_zone(column.zone, ambiguous="earliest", non_existent="null")
    if dtype == "Boolean" and values.dtype == pl.String:
        return values == "True"
    if dtype not in {"Categorical", "Date", "Float32", "Float64", "Int64", "UInt64", *_NARROW}:
        return values
    cast = values.cast(getattr(pl, dtype), strict=False)
    return cast if cast.null_count() == values.null_count() else values  # A draw may outgrow a narrow type.
