"""A learner as `explain` sees it. It keeps no summaries, so effects are measured from a row of blanks.

Only the learner knows how to read its cells. So each stands in the walks as its row's number, and is looked up again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.predictor import Predictor


@dataclass(frozen=True)
class _ByRowNumber:
    learner: Predictor
    cells: dict[str, pl.Series]
    target: Target
    columns: tuple[Column, ...]
    prior: Floats

    def expected(self, table: Table) -> Floats:
        cells = {name: own.gather(table.values[name].cast(pl.Int64)) for name, own in self.cells.items()}
        return self.learner.expected(Table({}, {}, pl.DataFrame(cells)))


def against_blanks(
    learner: Predictor, table: Table, names: Sequence[str]
) -> tuple[Predictor, list[ColumnSummary], Table]:
    """Return the arguments of `explain` for these columns of a table."""
    if not names:
        raise DataError("The data has no input column, so there are no reasons to give. Add the learner's columns.")
    columns = {name: Column(name, "number") for name in names}
    cells = {name: table.cells.get_column(name).alias("cell") for name in names}
    rows = pl.Series(np.arange(len(table), dtype=np.float64))
    numbered = Table({name: rows.set(own.is_null(), None) for name, own in cells.items()}, columns, table.cells)
    blank = [ColumnSummary(column, 1.0, 0, np.empty(0), {}) for column in columns.values()]
    return _ByRowNumber(learner, cells, learner.target, tuple(columns.values()), learner.prior), blank, numbered
