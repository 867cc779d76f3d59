"""What the results of all jobs have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from learnloop.archive.file import write_archive
from learnloop.data.options import GUESS, ReadOptions
from learnloop.findings import warn

if TYPE_CHECKING:
    import polars as pl

    from learnloop.data.columns import Column
    from learnloop.data.reading import Data
    from learnloop.data.table import Table
    from learnloop.estimate import Estimate
    from learnloop.report.sections import Report


class Result(ABC):
    """A frozen value that saves, reports, and shows itself in a notebook."""

    @abstractmethod
    def page(self) -> "Report":
        """Return what the report shows."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Return what printing it says, as values for a program. It is what `--json` prints."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that `learnloop.load` opens. If saving fails, any earlier file is left whole."""
        write_archive(self, path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network."""
        from learnloop.report.page import write_page

        write_page(self.page(), path)

    def _repr_html_(self) -> str:
        from learnloop.report.page import notebook_view

        return notebook_view(self.page())


class Evaluated:
    """A result whose scores are those of its `evaluation`."""

    evaluation: Any

    @property
    def scores(self) -> "dict[str, Estimate]":
        return self.evaluation.scores

    @property
    def beats_baseline(self) -> bool:
        return self.evaluation.beats_baseline


class RowResult(Result):
    """A result that answers for each row of a table."""

    @property
    @abstractmethod
    def columns(self) -> "tuple[Column, ...]":
        """The inputs, with the types and formats that they had in learning."""

    @abstractmethod
    def predictions(self, table: "Table") -> "pl.DataFrame":
        """Do `predict`'s work on a table that was read like `columns`."""

    def predict(self, data: "Data", *, reading: ReadOptions = GUESS) -> "pl.DataFrame":
        """Return a row for each row, in order."""
        table = self._read(data, reading)
        warn(table.findings)
        return self.predictions(table)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return `predict`'s columns for one row, as a dict."""
        table = self._read([row])
        warn(table.findings)
        return self.predictions(table).row(0, named=True)

    def batches(self, data: "Data", reading: ReadOptions) -> "Iterator[Table]":
        """Read files of any length for `predictions`."""
        from learnloop.data.batches import read_batches

        return read_batches(data, self.columns, reading)

    def shown(self, table: "Table") -> "Table":
        """Return what to write beside a batch's predictions."""
        return table

    def _read(self, data: "Data", reading: ReadOptions = GUESS) -> "Table":
        from learnloop.data.reading import as_table

        return as_table(data, self.columns, reading)
