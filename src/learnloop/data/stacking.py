"""Tables that were typed alike, as one table."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.plain import plain
from learnloop.data.summaries import made_up
from learnloop.data.table import Table


def stacked(tables: Sequence[Table], columns: Sequence[Column]) -> Table:
    """Return the rows of all the tables, in order. A column that one of them lacks is blank there."""

    def stack(column: Column) -> pl.Series:
        parts = [table.values.get(column.name, pl.Series([None] * len(table))) for table in tables]
        types = {part.dtype for part in parts if part.count()}
        if len(types) == 1:
            dtype = types.pop()
            return pl.concat([part if part.count() else pl.Series(dtype=dtype).clear(len(part)) for part in parts])
        return pl.concat([plain(part, column) for part in parts or [pl.Series()]])

    findings = dict.fromkeys(finding for table in tables for finding in table.findings)
    return replace(made_up({column: stack(column) for column in columns}), findings=tuple(findings))
