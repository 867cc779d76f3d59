"""The kinds of row on which a model is worst."""

from collections.abc import Iterable, Sequence

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.bands import OTHER, cut
from learnloop.data.columns import Column
from learnloop.data.summaries import affordable_rows
from learnloop.data.table import Table
from learnloop.evaluation.curves import errors
from learnloop.evaluation.held_out import HeldOut
from learnloop.frozen import frozen

_FEWEST_ROWS = 20
_MOST_COLUMNS = 200
_MOST_SEGMENTS = 6
_LEAST_RATIO = 1.2
_CHANCE = 0.05  # That any segment is named when errors fall at random.


@frozen
class Segment:
    """The rows in one band of one column. Errors are the share of wrong classes, or the mean absolute error."""

    column: str
    band: str
    share: float
    error: float
    error_elsewhere: float
    baseline_error: float  # On the same rows.


def worst_segments(
    table: Table,
    columns: Sequence[Column],
    held_out: HeldOut,
    positions: Ints,
    thresholds: tuple[float, ...] | None = None,
) -> tuple[Segment, ...]:
    """Return each column's worst band, where it is worse than chance explains. The worst comes first.

    `positions` gives the row of `table` for each entry of `held_out`.
    """
    sample = affordable_rows(len(positions), len(columns))
    weights, labels = held_out.weights[sample], held_out.labels[sample]
    ours, theirs = errors(held_out.expected[sample], labels, thresholds), errors(held_out.baseline[sample], labels)
    overall = np.average(ours, weights=weights)
    variance = np.average((ours - overall) ** 2, weights=weights)
    repeats = len(sample) / len(np.unique(held_out.units[sample]))  # Rows of one unit may all err together.
    found: list[tuple[float, Segment]] = []
    tried = 0
    shortlist = _shortlist(table, columns, positions[sample], ours - overall)
    for column in shortlist:
        bands = cut(table.values[column.name][positions[sample]], column)
        sums = (bands.totals(values) for values in (None, weights, weights**2, weights * ours, weights * theirs))
        for band, rows, weight, squares, error, baseline in zip(bands.names, *sums, strict=True):
            rest = weights.sum() - weight
            if band == OTHER or min(rows, len(sample) - rows) < _FEWEST_ROWS or min(weight, rest) <= 0:
                continue
            tried += 1
            inside, outside = error / weight, max(overall * weights.sum() - error, 0) / rest
            if inside > _LEAST_RATIO * outside:
                noise = np.sqrt(repeats * variance * (squares / weight**2 + (weights @ weights - squares) / rest**2))
                segment = Segment(column.name, band, weight / weights.sum(), inside, outside, baseline / weight)
                found.append(((inside - outside) / noise, segment))
    # A Chernoff bound over all the bands tried, which leaves room for the long tail of errors.
    bar = np.sqrt(2 * np.log(max(tried * len(columns) / max(len(shortlist), 1), 1) / _CHANCE))
    return _one_per_column(segment for strength, segment in found if strength > bar)[:_MOST_SEGMENTS]


def _shortlist(table: Table, columns: Sequence[Column], rows: Ints, excess: Floats) -> Sequence[Column]:
    """Of very many numbers, keep those whose lowest or highest fifth has the most error. Naming bands is slow."""
    numbers = [column for column in columns if column.kind == "number"]
    if len(numbers) <= _MOST_COLUMNS:
        return columns
    values = np.array([table.values[column.name].to_numpy()[rows] for column in numbers], dtype=np.float64)
    fifth = len(rows) // 5
    low, high = np.sort(values, axis=1)[:, [fifth, -1 - fifth]].T[:, :, None]
    ends = (values <= low, ~(values < high), values > low)  # The last is for a number that is mostly 0.
    worst = np.max([end @ excess / np.sqrt(end.sum(axis=1) + 1) for end in ends], axis=0)
    dropped = {numbers[index].name for index in np.argsort(-worst, kind="stable")[_MOST_COLUMNS:]}
    return [column for column in columns if column.name not in dropped]


def _one_per_column(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    worst: dict[str, Segment] = {}
    for segment in sorted(segments, key=lambda segment: -segment.error):
        worst.setdefault(segment.column, segment)
    return tuple(worst.values())
