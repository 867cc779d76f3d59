"""A table as the jobs see it."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.columns import Column
from learnloop.errors import DataError, suggestion
from learnloop.findings import Finding


@dataclass(frozen=True)
class Table:
    """Typed values, the cells as the user typed them, and what reading noticed.

    `values` and `columns` have the same keys. `cells` may hold further columns that nothing asked to be typed.
    """

    values: dict[str, pl.Series]
    columns: dict[str, Column]
    cells: pl.DataFrame
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return self.cells.height

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.values)

    def find(self, name: object, role: str = "column") -> str:
        """Return the table's own spelling of a column that the user named."""
        if (wanted := str(name)) in self.columns:
            return wanted
        alike = [own for own in self.columns if own.strip().casefold() == wanted.strip().casefold()]
        if len(alike) != 1:
            raise DataError(f"The data has no {role} {wanted!r}. {suggestion(wanted, self.columns)}")
        return alike[0]

    def take(self, rows: Ints | Bools | slice) -> Self:
        index = rows if isinstance(rows, slice) or rows.dtype != bool else rows.nonzero()[0]
        return replace(
            self, values={name: cells[index] for name, cells in self.values.items()}, cells=self.cells[index]
        )
