"""Tables that were typed alike, as one table or as one sample."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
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


def sampled(batches: Iterable[Table], columns: Sequence[Column], most: int) -> tuple[Table, int]:
    """Return a fixed random sample of the rows, in order, and how many there were. One batch is in memory at a time."""
    rng, keys, rows = np.random.default_rng(0), np.empty(0), 0
    kept: list[Table] = []
    for batch in batches:
        both, keys = stacked([*kept, batch], columns), np.concatenate([keys, rng.random(len(batch))])
        chosen = np.sort(np.argpartition(keys, most)[:most]) if len(keys) > most else np.arange(len(keys))
        kept, keys, rows = [both.take(chosen)], keys[chosen], rows + len(batch)
    return kept[0], rows
