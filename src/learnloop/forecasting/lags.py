"""Boosting's view of a series: for an origin and a step ahead, its recent values on a scale that all series share."""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.forecasting.design import ForecastDesign
from learnloop.forecasting.gappy import cycles, latest, mean, ratio, zeroed
from learnloop.forecasting.panel import SeriesPanel
from learnloop.forecasting.timeline import calendar_features

_RECENT = 7


@dataclass(frozen=True)
class Lags:
    """A forecast is `base + scale * output`. Each array has an entry for each origin and step."""

    features: Floats
    base: Floats
    scale: Floats  # 0 for a series that has not varied of late.


def lag_window(design: ForecastDesign) -> int:
    return max([24, *(_reach(design, season) for season in design.seasons)])


def lags(design: ForecastDesign, panel: SeriesPanel, series: Ints, origins: Ints, steps: Ints) -> Lags:
    """`steps` has a row for each origin. The order of the features is part of the file format."""
    past, short = panel.before(series, origins, lag_window(design)), design.season if design.seasons else 4
    recent, level = past[:, -max(4 * short, 24) :], mean(past[:, -short:])
    level = np.where(np.isnan(level), latest(past), level)[:, None]
    scale = zeroed(mean(np.abs(recent - mean(recent)[:, None])))[:, None]
    scale[scale < 1e-9 * np.abs(level)] = 0
    past = ratio(past - level, scale).astype(np.float32)

    means = (past[:, -2 * short :], past[:, -4 * short :], past[:, -2 * short : -short], past)
    columns: list[Array] = [steps, ratio(level, scale), *past[:, : -_RECENT - 1 : -1].T[:, :, None]]
    columns += [mean(part)[:, None] for part in (*means, np.abs(np.diff(past[:, -recent.shape[1] :])))]
    pattern = np.zeros(steps.shape)
    for season in design.seasons:
        if _is_year(design, season):
            columns += _last_year(past, season, short, steps)
        else:
            typical, *others = _same_phase(past[:, -_reach(design, season) :], season, steps)
            pattern = np.where(np.isnan(typical), pattern, typical)
            columns += [typical, *others]

    targets = origins[:, None] + steps
    columns += calendar_features(design.timeline, targets)
    for column in design.known:
        then = panel.at(series, targets, column)
        columns += [then, then - mean(panel.before(series, origins, short, column))[:, None]]
    for column in design.observed:
        # A number's level would mostly tell which origin this is, so boosting sees how it has just moved.
        before = panel.before(series, origins, 2 * short, column)
        columns.append((latest(before) - (0 if design.levels[column] else mean(before)))[:, None])
    features = np.empty((*steps.shape, len(columns)), dtype=np.float32)
    for index, values in enumerate(columns):
        features[..., index] = values
    return Lags(features, level + scale * pattern, np.broadcast_to(scale, steps.shape))


def _is_year(design: ForecastDesign, season: int) -> bool:
    """Whether a season is so much longer than the shortest that it moves the level, as a year does a week's."""
    return season > 30 * design.season


def _reach(design: ForecastDesign, season: int) -> int:
    if _is_year(design, season):
        return season + 2 * design.season
    return season * (6 if season < 50 else 4 if season < 200 else 2)


def _same_phase(past: Floats, season: int, steps: Ints) -> list[Floats]:
    """Describe earlier cycles at each step's phase, starting with its typical lift, and the last one's misfit."""
    folded, rows, phases = cycles(past, season), np.arange(len(past))[:, None], (steps - 1) % season
    lifts = folded - mean(folded)[:, :, None]
    same, own = folded[rows, :, phases], lifts[rows, :, phases]
    typical, surprises = mean(own), folded[:, -1] - mean(lifts, axis=1)
    return [
        *(typical, own[..., -1], own[..., -2], mean(own[..., -3:]), same[..., -1], mean(same)),
        *(np.fmax.reduce(own, axis=-1) - typical, np.fmin.reduce(own, axis=-1) - typical),
        *(surprises[:, -1:], mean(surprises[:, -3:])[:, None]),
    ]


def _last_year(past: Floats, season: int, short: int, steps: Ints) -> list[Floats]:
    """Return how the level moved a year ago between the same dates, and how the date and the weekday stood out."""
    rows, then = np.arange(len(past))[:, None], past.shape[1] - season + (steps - 1) % season
    around = np.array([past[rows, np.minimum(then + by, past.shape[1] - 1)] for by in range(-short, short + 1)])
    level = mean(around, axis=0)
    moved = level - mean(past[:, -season - 2 * short : -season])[:, None]
    return [moved, around[short] - level, around[short + season % short] - level]
