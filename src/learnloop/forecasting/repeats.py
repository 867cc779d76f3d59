"""What repeated times and missing ones mean.

Transactions add up, and leave a gap where there were none. Readings do neither.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.data.distinct import distinct
from learnloop.data.table import Table
from learnloop.findings import Finding
from learnloop.forecasting.layout import Gaps, Repeats, Rows, SeriesLayout
from learnloop.forecasting.request import SeriesRequest

_FAR = 8  # Periods.


def with_rules(
    layout: SeriesLayout, raw: Rows, request: SeriesRequest, binned: bool, separator: str | None
) -> tuple[SeriesLayout, list[Finding]]:
    """Return the layout with the rules that were asked for, or else those that the rows suggest."""
    first, which = raw.periods()
    values, sizes, periods = raw.cells[:, 0], np.bincount(which), raw[first]
    missing = (np.diff(periods.positions)[np.diff(periods.series) == 0] - 1).sum()
    sparse, repeated = missing > 0.2 * len(first) and values.min() > 0, (sizes > 1).any()
    if binned and request.frequency is not None:
        additive = True
    elif binned or (sparse and repeated):
        additive = not _drifts(periods)
    else:
        # Transactions that leave so few periods empty put several rows in most. Exports that overlap do not.
        additive = (sizes > 1).mean() > 0.5 and not (sizes.max() <= 3 and (values == values[first][which]).all())
    repeats = cast(Repeats, request.repeats or ("sum" if additive else "mean"))
    uneven = np.bincount(sizes).max() < 0.7 * len(sizes)  # Readings come in the same number each period.
    counts = values.min() == 1 and not (values % 1).any()
    none_sold = (repeats == "sum" and (uneven or sparse)) or (sparse and counts)
    gaps = cast(Gaps, request.gaps or ("zero" if none_sold else "unknown"))
    layout, target = replace(layout, repeats=repeats, gaps=gaps), layout.target.name
    if not (repeated or binned):
        return layout, []
    verb, other = ("summed", "mean") if repeats == "sum" else ("averaged", "sum")
    if binned:
        message = f"{target!r} was {verb} by {layout.timeline.name}."
        message += " The times keep no rhythm, so for other periods set a frequency." * (request.frequency is None)
    else:
        example = periods[sizes > 1]
        where = f" in {layout.named(example.series[0])!r}" if layout.keys else ""
        message = (
            f"{(sizes > 1).sum():,} of {len(sizes):,} periods have several rows, such as "
            f"{layout.when(example.positions[0])}{where}. Their {target!r} was {verb}."
        )
    message += f" For the {other}, set repeats to {other!r}." * (request.repeats is None)
    message += f" To forecast each {separator!r} apart, add it to series." * (separator is not None and not binned)
    return layout, [Finding("repeats", (*layout.time.names, target), message)]


def _drifts(periods: Rows) -> bool:
    """Say whether each value lies close to the one before, as readings do and the amounts of transactions do not."""
    values, series = periods.cells[:, 0], periods.series
    near, far = (np.abs(values[lag:] - values[:-lag])[series[lag:] == series[:-lag]] for lag in (1, _FAR))
    return len(far) >= _FAR and bool(0 < np.median(near) < max(0.03 * np.median(np.abs(values)), 0.5 * np.median(far)))


def separator_of(table: Table, raw: Rows, spare: Sequence[str]) -> str | None:
    """Return a column that would tell apart the rows that share a period, and so may name the series."""
    first, which = raw.periods()
    for name in spare if len(first) < 0.7 * len(raw) else ():
        if table.columns[name].kind in ("category", "number", "text") and table.values[name].n_unique() <= len(raw) / 4:
            codes = distinct(table.values[name])[1]
            if len(Rows(which, codes, raw.cells).periods()[0]) >= 0.99 * len(raw):
                return name
    return None


def slack_of(layout: SeriesLayout, positions: Ints, ticks: Array) -> tuple[int, ...]:
    """Return how late the rows of a whole period may start, and how early they may end."""
    periods, which = np.unique(positions, return_inverse=True)
    if len(periods) < 4:
        return ()
    starts, ends = layout.timeline.ticks(periods), layout.timeline.ticks(periods + 1)
    late, early = ends - starts, ends - starts
    np.minimum.at(late, which, ticks - starts[which])
    np.minimum.at(early, which, ends[which] - ticks)
    return tuple(int(each[1:-1].max() + 0.02 * np.median(ends - starts)) for each in (late, early))
