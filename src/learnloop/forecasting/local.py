"""The methods that look at each series alone: seasonal naive, exponential smoothing and Theta."""

import numpy as np

from learnloop.arrays import Floats
from learnloop.forecasting.gappy import cycles, mean, ratio, zeroed
from learnloop.forecasting.seasons import detrended, seasonal_naive, seasonal_part
from learnloop.forecasting.smoothing import sharpness, smooth

MANY_ZEROS = 0.25

_SMOOTHED_PERIODS = 400


def local_forecasts(past: Floats, known: Floats, seasons: tuple[int, ...], horizon: int) -> tuple[Floats, Floats]:
    """Return each method's forecasts, and the size of error to expect of them, by series and step.

    `known` has a matrix for each column that is known in advance, over the past and then the horizon. Each series is
    forecast as it is and by its logarithm, in which season and noise grow with the level, and likelihood weighs both.
    """
    size, least = mean(np.abs(past))[:, None], np.fmin.reduce(past, axis=1, keepdims=True)
    loggable = ((least >= 0) & (size > 0))[:, 0] & (mean(np.where(np.isnan(past), np.nan, past == 0)) < MANY_ZEROS)
    shift = np.maximum(0.05 * size - least, 0)[loggable]
    logs, count = np.log(past[loggable] + shift), len(past)
    both, width = np.vstack([past, logs]), past.shape[1]

    explained = _effects(both, np.hstack([known, known[:, loggable]]), seasons)
    explained += seasonal_part(both - explained[:, :width], seasons, horizon)
    recent = max(_SMOOTHED_PERIODS, 4 * min(seasons, default=0))
    fit = smooth((both - explained[:, :width])[:, -recent:], horizon)
    paths = fit.forecasts + explained[:, width:]
    forecasts, spread = paths[:, :count], fit.deviations[:count]

    weights = fit.weights[count:]
    stretch = np.exp((weights * zeroed(logs[:, -recent:])).sum(axis=1) / weights.sum(axis=1))  # The Jacobian.
    odds = np.log(ratio(fit.errors[:count][loggable], stretch * fit.errors[count:], 1) + 1e-12)
    share = (0.5 + 0.5 * np.tanh(odds * sharpness(weights.sum(axis=1)) / 2))[:, None]
    ceiling = np.fmax.reduce(logs, axis=1, keepdims=True) + 2  # Growth compounds, and seldom lasts.
    grown = np.exp(np.minimum(paths[:, count:], ceiling))
    forecasts[:, loggable] += share * (grown - shift - forecasts[:, loggable])
    spread[loggable] += share * (grown[0] * np.minimum(fit.deviations[count:], 2) - spread[loggable])
    # The season was fitted to these very values, and a handful of them can lie on a line by chance.
    periods = (~np.isnan(past)).sum(axis=1, keepdims=True)
    spread *= np.sqrt(1 + np.minimum(min(seasons, default=0) / periods, 0.5))
    spread = np.maximum(spread, size * np.where(periods < 6, 0.3 / periods, 0))
    naive = seasonal_naive(past, min(seasons, default=1), horizon)
    return np.concatenate([naive[None], forecasts]), np.maximum(spread, 1e-6 * np.where(size > 0, size, 1))


def _effects(past: Floats, known: Floats, seasons: tuple[int, ...]) -> Floats:
    """Return what the known columns add to each series, by regression on what trend and season leave of both."""
    width = past.shape[1]
    if not len(known) or width < 8:
        return np.zeros(known.shape[1:])
    season = max((each for each in seasons if 4 * each <= width and each % seasons[0] == 0), default=1)

    def irregular(values: Floats) -> Floats:
        folded = cycles(detrended(values, season if season > 3 else 6), season)
        return zeroed(folded - mean(folded, axis=1)[:, None]).reshape(len(values), -1)

    centred: Floats = known - mean(known[:, :, :width])[:, :, None]
    centred = ratio(zeroed(centred), np.sqrt(mean(centred[:, :, :width] ** 2))[:, :, None] - 1e-12, 0)
    inputs = np.stack([irregular(np.where(np.isnan(past), np.nan, each[:, :width])) for each in centred], axis=1)
    outcome, count = irregular(past)[:, :, None], (~np.isnan(past)).sum(axis=1)[:, None, None]
    # The ridge grows with the rows, to silence a column of which trend and season leave next to nothing.
    inverse = np.linalg.inv(inputs @ inputs.swapaxes(1, 2) + (1 + 0.01 * count) * np.eye(len(known)))
    slopes = inverse @ inputs @ outcome
    noise = ((outcome - inputs.swapaxes(1, 2) @ slopes) ** 2).sum(axis=1, keepdims=True)
    doubt = noise / np.maximum(count - season - len(known), 1) * np.einsum("rkk->rk", inverse)[:, :, None]
    slopes *= np.maximum(1 - ratio(2 * doubt, slopes**2, 1), 0)  # A slope within its own error is dropped.
    return np.einsum("rk,krt->rt", slopes[:, :, 0], centred)
