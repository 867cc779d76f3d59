"""A table as the jobs see it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from learnloop.arrays import Bools, Ints, row_blocks
from learnloop.data.columns import Column
from learnloop.data.names import find_name
from learnloop.data.options import GUESS, ReadOptions
from learnloop.findings import Finding


@dataclass(frozen=True)
class Origin:
    """Where cells came from and how they were written, for typing them and for writing them back."""

    paths: tuple[Path, ...] = ()
    untyped: bool = False  # Whether the format has nothing but text, so that text was not the user's choice.
    separator: str | None = None
    decimal: str | None = None  # The mark that the format or the numbers show.
    header: Mapping[str, str] = field(default_factory=dict)  # Names as typed, where they had to be changed.
    types: Mapping[str, str] = field(default_factory=dict)  # Types that the source itself declares.
    options: ReadOptions = GUESS
    findings: tuple[Finding, ...] = ()


IN_MEMORY = Origin()


class _Deferred:
    """A frame that may be given as a function, to be called on first use. Most single rows never need theirs."""

    def __set__(self, table: "Table", cells: pl.DataFrame | Callable[[], pl.DataFrame]) -> None:
        vars(table)["_cells"] = cells

    def __get__(self, table: Any, owner: type | None = None) -> pl.DataFrame:
        if table is None:
            raise AttributeError("cells")  # Tells `dataclass` that the field has no default.
        if callable(cells := vars(table)["_cells"]):
            cells = vars(table)["_cells"] = cells()
        return cells


@dataclass(frozen=True, repr=False)
class Table:
    """Typed values, the cells as the user typed them, and what reading noticed.

    `values` and `columns` have the same keys. Those are the names: a Series' own may differ.
    `cells` may hold further columns that nothing asked to be typed.
    """

    values: dict[str, pl.Series]
    columns: dict[str, Column]
    cells: _Deferred = _Deferred()
    findings: tuple[Finding, ...] = ()
    origin: Origin = IN_MEMORY
    backbones: Mapping[str, Any] = field(default_factory=dict)  # The pretrained models that are to read columns.

    def __len__(self) -> int:
        return len(next(iter(self.values.values()))) if self.values else self.cells.height

    def __repr__(self) -> str:
        kinds = ", ".join(f"{name} ({column.kind})" for name, column in self.columns.items())
        return "\n".join([f"Table of {len(self):,} rows: {kinds}", *(f"- {finding}" for finding in self.findings)])

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.values)

    def find(self, name: object, role: str = "column") -> str:
        """Return the table's own spelling of a column that the user named."""
        return find_name(name, self.columns, role)

    def take(self, rows: Ints | Bools | slice) -> Self:
        index = rows if isinstance(rows, slice) or rows.dtype != bool else rows.nonzero()[0]
        return replace(
            self, values={name: cells[index] for name, cells in self.values.items()}, cells=self.cells[index]
        )

    def batches(self, rows: int) -> Iterator[Self]:
        """Yield the table in parts of at most so many rows. One that is small enough is not copied."""
        if 0 < len(self) <= rows:
            yield self
        else:
            yield from map(self.take, row_blocks(len(self), rows))
