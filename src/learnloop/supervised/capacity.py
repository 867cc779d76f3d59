"""Reading as many rows as the memory and the time allow."""

from dataclasses import replace
from functools import partial

import polars as pl

from learnloop.cores import memory
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.sampling import read_sample
from learnloop.data.splits import ByGroup, parse_split
from learnloop.data.table import Table
from learnloop.findings import Finding

# At the peak of learning, as benchmarks/scale.py measures it.
_BYTES_A_ROW, _BYTES_A_CELL, _BYTES_A_CHARACTER = 300, 70, 12
_MEMORY_SHARE = 0.6
_CELLS_A_SECOND = 600_000  # Of the budget. Typing, checking and encoding more would leave too little of it to fit.
_FEWEST_SECONDS = 30
_PLAIN_CHARACTERS = 16  # A longer cell is likely to be free text, which is tokenised.


def _learnable_rows(cells: pl.DataFrame, seconds: float) -> int:
    """Estimate from some rows how many like them can be learned from."""
    head = cells.head(1000).get_columns()
    lengths = [int(own.str.len_bytes().sum()) / max(len(own), 1) for own in head if own.dtype == pl.String]
    characters = sum(max(length - _PLAIN_CHARACTERS, 0) for length in lengths)
    by_memory = (
        _MEMORY_SHARE * memory() / (_BYTES_A_ROW + _BYTES_A_CELL * cells.width + _BYTES_A_CHARACTER * characters)
    )
    by_time = _CELLS_A_SECOND * max(seconds, _FEWEST_SECONDS) / (max(cells.width, 1) + characters / 2)
    return max(int(min(by_memory, by_time)), 10_000)


def read_affordable(
    data: Data, target: object, split: object, seconds: float, most: int | None, reading: ReadOptions = GUESS
) -> tuple[Table, int | None]:
    """Return the table, or a sample that keeps its order and its groups whole; and the size of any sample."""
    split = parse_split(split) if isinstance(split, str) else split
    group = split.column if isinstance(split, ByGroup) else None
    table, rows = read_sample(
        data,
        most or partial(_learnable_rows, seconds=seconds),
        None,
        reading,
        group=group,
        label=target,
        whole_bytes=memory() // 100,
    )
    if rows == len(table):
        return table, None
    whole = f", keeping each {group!r} whole" if group else ""
    message = (
        f"Learned from a random {len(table):,} of the {rows:,} rows{whole}: as many as the memory and the seconds "
        "allow. More of both would take in more."
    )
    return replace(table, findings=(*table.findings, Finding("sampled", (), message))), len(table)
