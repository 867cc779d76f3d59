"""Settling the horizon, the seasons, the columns known in advance and the origins of the backtests."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from learnloop.arguments import as_list, check_whole
from learnloop.arrays import Ints
from learnloop.errors import LearnloopError
from learnloop.findings import Finding
from learnloop.forecasting.design import ForecastDesign
from learnloop.forecasting.layout import SeriesLayout
from learnloop.forecasting.local import MANY_ZEROS
from learnloop.forecasting.panel import SeriesPanel
from learnloop.forecasting.seasons import find_season
from learnloop.forecasting.timeline import LONGEST_SEASON
from learnloop.wording import listing

LONGEST_HORIZON = 10_000
_MOST_FORECASTS = 50_000_000
_SAMPLED_SERIES = 200


def design_for(
    layout: SeriesLayout,
    panel: SeriesPanel,
    horizon: int | None,
    season: int | Iterable[int] | None,
    known: Sequence[str] | None,
) -> tuple[ForecastDesign, list[Finding]]:
    """What is read from the target's values here is read before the first origin, so no backtest gains by it."""
    earliest = _span(panel)[0]
    started = np.flatnonzero(panel.first <= earliest)
    sample = started[:: math.ceil(len(started) / _SAMPLED_SERIES)]
    early = panel.before(sample, np.minimum(panel.last[sample], earliest), min(earliest - panel.first.min() + 1, 5000))
    seasons = (layout.timeline.seasons or find_season(early)) if season is None else _checked_seasons(season)
    ahead = int(panel.rows()[1].max() - panel.last.max())
    if horizon is None:
        horizon = ahead or min(seasons, default=6)
    horizon = check_whole(horizon, "horizon", least=1, most=LONGEST_HORIZON)
    if horizon * len(panel) > _MOST_FORECASTS:
        raise LearnloopError(
            f"{len(panel):,} series by {horizon:,} periods exceed {_MOST_FORECASTS:,} forecasts. Shorten the horizon, "
            "or split the series."
        )
    columns, findings = _known_columns(layout, panel, int(horizon), known)
    design = ForecastDesign(
        layout.timeline,
        seasons,
        int(horizon),
        known=columns,
        observed=tuple(column for column in range(1, len(layout.others) + 1) if column not in columns),
        levels=(0, *map(len, layout.levels)),
        sparse=bool((early == 0).sum() >= MANY_ZEROS * max((~np.isnan(early)).sum(), 1)),
    )
    return design, [*findings, *_about_lengths(layout, panel, design)]


def origins_for(design: ForecastDesign, panel: SeriesPanel, most: int) -> Ints:
    """Spread origins over the later part of the history. All series share them, so none sees another's future."""
    earliest, end = _span(panel)
    latest = min(max(end - design.horizon, earliest + 3), end - 1)
    stride = min(max((latest - earliest) // most, 1), design.horizon + 1)
    while math.gcd(stride, design.season) > 1:  # Or every backtest would start on the same weekday.
        stride -= 1
    return np.arange(latest, earliest - 1, -stride)[:most][::-1]


def _span(panel: SeriesPanel) -> tuple[int, int]:
    """Return the earliest origin, halfway along a typical series, and the last period that most series reach."""
    end = int(np.quantile(panel.last, 0.5, method="higher"))
    start = int(np.quantile(panel.first[panel.last >= end], 0.25, method="lower"))
    return min(max((start + end) // 2, start + 2), end), end


def _checked_seasons(season: object) -> tuple[int, ...]:
    given = as_list(season)
    if not all(isinstance(each, numbers.Integral) and 1 <= int(each) <= LONGEST_SEASON for each in given):
        raise LearnloopError(
            f"The season is {season!r}. Give its length in periods, up to {LONGEST_SEASON:,}: such as 12, [24, 168], "
            "or 1 for none."
        )
    return tuple(sorted({int(each) for each in given} - {1}))


def _known_columns(
    layout: SeriesLayout, panel: SeriesPanel, horizon: int, named: Sequence[str] | None
) -> tuple[tuple[int, ...], list[Finding]]:
    names = ["", *(column.name for column in layout.others)]
    positions, findings = panel.rows()[1], []
    if named is not None:
        columns = [names.index(name) for name in named]
    else:
        filled, end = ~np.isnan(panel.cells), panel.last.max()
        starts = panel.bounds[:-1]
        varying = np.sum(np.fmax.reduceat(panel.cells, starts) > np.fmin.reduceat(panel.cells, starts), axis=0) > 0
        reach = [
            positions[filled[:, column]].max(initial=end) - end if varying[column] else 0
            for column in range(len(names))
        ]
        columns = [column for column, steps in enumerate(reach) if steps >= horizon]
        if short := [name for name, steps in zip(names, reach, strict=True) if 0 < steps < horizon]:
            message = (
                f"{listing(short)} go on after the last value, but not for the whole horizon, so they were not taken "
                "as known in advance. If they are, name them as known."
            )
            findings.append(Finding("known_too_short", tuple(short), message))
    if parts := _parts_of_target(panel, [column for column in columns if not layout.levels[column - 1]]):
        columns, listed = [column for column in columns if column not in parts], [names[column] for column in parts]
        message = (
            f"{layout.target.name!r} can be worked out exactly from {listing(listed)}, so that cannot be known in "
            "advance. It was used only up to each origin."
        )
        findings.append(Finding("leak", tuple(listed), message))
    if columns and named is None:
        listed = [names[column] for column in columns]
        message = (
            f"Took {listing(listed, 8)} as known in advance, since they are filled in after the last value. The "
            "backtests use their true values."
        )
        findings.append(Finding("known", tuple(listed), message))
    return tuple(columns), findings


def _parts_of_target(panel: SeriesPanel, columns: list[int]) -> list[int]:
    """Return the columns of which the target is an exact weighted sum, if there are any."""
    rows = panel.cells[:: math.ceil(len(panel.cells) / 20_000), [0, *columns]]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if not columns or len(rows) < 2 * len(columns) + 4 or not np.ptp(rows[:, 0]):
        return []
    rows = (rows - rows.mean(axis=0)) / np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
    slopes = np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0]
    exact = np.quantile(np.abs(rows[:, 1:] @ slopes - rows[:, 0]), 0.9) < 1e-3
    return [column for column, slope in zip(columns, slopes, strict=True) if exact and abs(slope) > 1e-2]


def _about_lengths(layout: SeriesLayout, panel: SeriesPanel, design: ForecastDesign) -> Iterator[Finding]:
    target = layout.target.name
    if len(short := np.flatnonzero(panel.last - panel.first + 1 < design.fewest_periods)):
        which = f"{len(short):,} of {len(panel):,} series have" if layout.keys else f"{target!r} has"
        message = (
            f"{which} fewer than {design.fewest_periods} periods{f': {layout.listed(short)}' if layout.keys else ''}. "
            "So short a series falls back on smoothing, with no boosting and little or no season."
        )
        yield Finding("short_series", (target,), message)
    if design.sparse:
        message = (
            f"{target!r} is often 0, so its forecasts aim at the mean, which adds up over periods, and not at the "
            "median."
        )
        yield Finding("many_zeros", (target,), message)
