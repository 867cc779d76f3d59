"""Which columns a predictor leans on, and how, measured on rows made up from the column summaries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.plain import MEASURED, from_numbers
from learnloop.data.summaries import ColumnSummary, made_up, reference_rows, replaced
from learnloop.predictor import Predictor

_PREDICTIONS = 8000  # For the importance of all columns together.
_PREDICTIONS_PER_EFFECT = 1600
_EMBEDDED_ROWS, _EMBEDDED_ROWS_PER_WORD = 150, 4
_MOST_POINTS = 20
_MOST_CATEGORIES = 8


@dataclass(frozen=True)
class Effect:
    """The mean prediction with the column set to each of `values`, or with each of those words added to a text."""

    column: Column
    values: Floats | list[str]
    expected: Floats  # A row for each value.
    usual: Floats  # The same mean with the column left alone, or with a typical word added.


def importance(predictor: Predictor, summaries: Sequence[ColumnSummary]) -> dict[str, float]:
    """Return how far a prediction moves on average when one column's value is drawn afresh, largest first.

    For classes, the distance is the share of probability that changes class.
    """
    count = min(max(_PREDICTIONS // len(summaries), 16), _most_rows(summaries, 1000))
    rows, others = (reference_rows(summaries, count, seed) for seed in (0, 1))
    # A copy of the rows for each column, in which that column alone comes from the other rows.
    copy, row = np.divmod(np.arange(len(summaries) * count), count)
    swapped = {
        column: pl.concat([rows.values[name], others.values[name]])[row + count * (copy == index)]
        for index, (name, column) in enumerate(rows.columns.items())
    }
    distances = np.abs(predictor.expected(made_up(swapped)) - predictor.expected(rows)[row]).sum(axis=1)
    moves = distances.reshape(-1, count).mean(axis=1) / (2 if predictor.target.classes else 1)
    return dict(sorted(zip(rows.columns, moves.tolist(), strict=True), key=lambda item: -item[1]))


def effect(predictor: Predictor, summaries: Sequence[ColumnSummary], summary: ColumnSummary) -> Effect:
    """Return the partial dependence on one column (Friedman, 2001), over its common values."""
    column = summary.column
    values: Floats | list[str]
    if column.kind in MEASURED:
        common = np.unique(summary.quantiles[1:-1])
        values = common[np.linspace(0, len(common) - 1, min(len(common), _MOST_POINTS)).round().astype(int)]
        cells = from_numbers(np.asarray(values), column)
    else:
        values = list(summary.levels)[: None if column.kind == "text" else _MOST_CATEGORIES]
        cells = pl.Series(values, dtype=pl.String)
    count = min(max(_PREDICTIONS_PER_EFFECT // max(len(cells), 1), 16), _most_rows(summaries, 200))
    if column.embedded:  # Each word added to each row is a new text to embed.
        count = _EMBEDDED_ROWS_PER_WORD
    rows = reference_rows(summaries, count)
    copies, cells = rows.take(np.tile(np.arange(count), len(cells))), cells[np.arange(len(cells)).repeat(count)]
    if column.kind == "text":
        cells = copies.values[column.name].fill_null("") + " " + cells
    usual = predictor.expected(rows).mean(axis=0)
    expected = predictor.expected(replaced(copies, column, cells)).reshape(-1, count, len(usual)).mean(axis=1)
    if column.kind == "text" and len(values):  # Any word at all moves a prediction, by making the text longer.
        usual = np.median(expected, axis=0)
    return Effect(column, values, expected, usual)


def _most_rows(summaries: Sequence[ColumnSummary], usual: int) -> int:
    return _EMBEDDED_ROWS if any(summary.column.embedded for summary in summaries) else usual
