"""Exponential smoothing and Theta for many series at once.

No parameter is optimised. Every setting on a grid runs over every series, and their forecasts are averaged by
likelihood: Kolassa (2011), Combining exponential smoothing forecasts using Akaike weights. Theta is simple smoothing
with half the linear trend as its drift: Hyndman and Billah (2003), Unmasking the Theta method.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from learnloop.arrays import Floats
from learnloop.forecasting.gappy import mean, ratio, slope, zeroed
from learnloop.logits import softmax

_ALPHAS = (0.02, 0.07, 0.15, 0.3, 0.5, 0.75, 1.0)
# The share of the linear trend to start from, the trend's gain as a share of alpha, and its damping.
_TRENDS = ((0, 0, 1), (1, 0, 1), (1, 0.05, 0.98), (0, 0.2, 0.9), (0, 0.7, 0.85))
_RHOS = (0, 0.5, 0.85)  # How much of a departure from the level lasts another step.
_SMOOTHING = [
    (alpha, *trend, rho)
    for alpha, trend, rho in product(_ALPHAS, _TRENDS, _RHOS)
    if not rho or (alpha <= 0.3 and trend[1] < 0.1)
]
_THETA = [(alpha, 0.5, 0, 1, 0) for alpha in _ALPHAS]
_ALPHA, _DRIFT, _GAIN, _PHI, _RHO = np.array(_SMOOTHING + _THETA, dtype=np.float32).T[:, :, None]
_MEMORY = 0.995  # How much an error counts beside the next, in judging a setting.
_FAMILIES = slice(len(_SMOOTHING)), slice(len(_SMOOTHING), None)


@dataclass(frozen=True)
class Smoothed:
    """A row for each series."""

    forecasts: Floats  # Those of smoothing, then those of Theta.
    deviations: Floats  # Of the error at each step ahead.
    errors: Floats  # The root mean square of the errors one step ahead.
    weights: Floats  # How much each past value counted in that.


def smooth(past: Floats, horizon: int) -> Smoothed:
    """Forecast series that have no season. A gap leaves the states to run on."""
    centre = mean(past)[:, None]
    unit = np.sqrt(mean((past - centre) ** 2))[:, None]
    values = ratio(past - centre, np.where(unit > 0, unit, 1)).astype(np.float32)
    seen = ~np.isnan(values)
    weights = seen * _MEMORY ** np.arange(past.shape[1])[::-1]
    (level, trend, departure), squares = _filter(values, weights.astype(np.float32))

    count = seen.sum(axis=1)
    variances = squares / weights.sum(axis=1) + 2 / count**3  # A few values can fit perfectly by chance.
    penalty = 1.0 * (_DRIFT == 1) + (_GAIN > 0) + 0.5 * (_RHO > 0)
    # As in AICc, parameters cost more where there are few values to fit them to.
    scores = sharpness(count) * np.log(variances) / 2 + penalty * (1 + 8 / count)
    steps = np.arange(1, horizon + 1)
    damped, lasting = np.cumsum(_PHI**steps, axis=1), _RHO**steps
    forecasts, shares = [], []
    for own in _FAMILIES:
        share = softmax(-scores[own], axis=0)
        path = (share * trend[own]).T @ damped[own] + (share * departure[own]).T @ lasting[own]
        forecasts.append((share * level[own]).sum(axis=0)[:, None] + path)
        shares.append(share)

    own = _FAMILIES[0]
    echoes = _ALPHA * (1 + _GAIN * damped) + (1 - _ALPHA) * lasting  # Of one error, in each later forecast.
    growth = 1 + np.cumsum(echoes**2, axis=1) - echoes**2
    expected = shares[0] * variances[own]
    deviations = np.sqrt(expected.T @ growth[own] * (1 + (steps + 3) / count[:, None]))
    return Smoothed(
        centre + unit * np.array(forecasts), unit * deviations, unit[:, 0] * np.sqrt(expected.sum(0)), weights
    )


def sharpness(count: Floats) -> Floats:
    """Return how many independent errors a fit is taken to have. No model is true, so more would overstate the best."""
    return 0.8 * np.minimum(count, 60)


def _filter(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the last level, trend and departure, and the weighted sum of squared errors, by setting and series."""
    seen = ~np.isnan(values)
    rise = slope(values) * (1 - (2 / seen.sum(axis=1)) ** 2)  # Two points make no trend.
    start, early = seen.argmax(axis=1), np.where(seen & (seen.cumsum(axis=1) <= 6), 1, np.nan)
    opening, delay = mean(early * values), mean(early * np.arange(values.shape[1])) - start + 1
    states = np.zeros((3, len(_ALPHA), len(values)), dtype=np.float32)
    level, trend, departure = states
    squares, starts, beta = np.zeros_like(level), set(start.tolist()), _ALPHA * _GAIN
    columns = (np.ascontiguousarray(each.T, dtype=np.float32) for each in (zeroed(values), seen, weights))
    for time, (value, known, weight) in enumerate(zip(*columns, strict=True)):
        if time in starts:
            new = np.flatnonzero(start == time)
            trend[:, new] = _DRIFT * rise[new]
            # The faster a level forgets, the more it should start from the first value alone.
            level[:, new] = _ALPHA * (value[new] - trend[:, new]) + (1 - _ALPHA) * (
                opening[new] - delay[new] * trend[:, new]
            )
        trend *= _PHI
        level += trend
        departure *= _RHO
        error = (value - level - departure) * known
        squares += error * error * weight
        level += _ALPHA * error
        trend += beta * error
        departure += (1 - _ALPHA) * error
    return states, squares
