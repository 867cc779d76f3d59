"""Keeping a learner, its file and its predictions up to date with a stream of tables."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import polars as pl

from learnloop.data.table import Table
from learnloop.streaming.learner import OnlineLearner
from learnloop.streaming.scores import describe_drift
from learnloop.streaming.summary import status_line

Answered: TypeAlias = Iterator[tuple[Table, pl.DataFrame]]
Tell: TypeAlias = Callable[[str], None]

_MOST_DRIFT_NOTES = 3  # For one batch of rows.


def after(tables: Iterable[Table], skipped: int) -> Iterator[Table]:
    for table in tables:
        if not skipped or skipped < len(table):
            yield table.take(slice(skipped, None))
        skipped = max(skipped - len(table), 0)


def replayed(
    learner: OnlineLearner, tables: Iterable[Table], delay: int, every: float, output: Path | None, tell: Tell
) -> Answered:
    """Replay each table, and save: now and then, at the end, and before a bad row's error is shown."""
    shown, saved, told = -math.inf, learner.rows, learner.drifts[-1:]
    try:
        for table in tables:
            answers = learner.replay(table, delay)
            drifts = learner.drifts
            news = drifts[drifts.index(told[0]) + 1 :] if told and told[0] in drifts else drifts
            for drift in news[-_MOST_DRIFT_NOTES:]:
                tell(describe_drift(drift, learner.target))
            told = drifts[-1:]
            yield table, answers
            if time.monotonic() - shown >= every:
                if output:
                    learner.save(output)
                shown, saved = time.monotonic(), learner.rows
                tell(status_line(learner))
    finally:
        if output and learner.rows > saved:
            learner.save(output)


def under_one_header(first: tuple[Table, pl.DataFrame], rest: Answered, tell: Tell) -> Answered:
    """Keep to the first rows' columns, since a header that has been written cannot grow."""

    def like(frame: pl.DataFrame, model: pl.DataFrame) -> pl.DataFrame:
        blank = {own.name: own.clear(frame.height) for own in model.get_columns()}
        return pl.DataFrame({name: frame.get_column(name, default=cells) for name, cells in blank.items()})

    yield first
    told = {*first[0].cells.columns, *first[1].columns}
    for table, answers in rest:
        for name in (name for name in (*table.cells.columns, *answers.columns) if name not in told):
            cure = " To write every class's, name them with --class." * (name in answers.columns)
            tell(f"{name!r} came after the header was written, so the predictions leave that column out.{cure}")
            told.add(name)
        yield replace(table, cells=like(table.cells, first[0].cells)), like(answers, first[1])
