"""A smooth change of scale, after which Gaussians suit a column: no walls, and no long tail."""

import math
from dataclasses import replace

import numpy as np

from learnloop.arrays import Floats
from learnloop.frozen import frozen

_KNEES = (0.5, 3.0, 30.0)  # In spreads, like the tails.
_SHARP_KNEE = 0.1
_TAILS = (2.0, 0.7, 0.2)
_LEAST_GAIN = 0.06  # In nats a row. A column that is about normal is left straight.
_NORMAL_KURTOSIS = 3


@frozen
class Warp:
    """Maps the values between `low` and `high` onto the whole line, with mean 0 and variance 1.

    Within about `knee` of a wall the scale is logarithmic, so a large knee gives a logarithm or a logit. Beyond about
    `tail` from the `centre`, it is logarithmic too.
    """

    low: float = -math.inf
    high: float = math.inf
    knee: float = 1.0
    centre: float = 0.0
    tail: float = math.inf
    mean: float = 0.0
    deviation: float = 1.0

    def forward(self, values: Floats) -> Floats:
        """A value at or beyond a wall goes to infinity."""
        centred = self._unwalled(values) - self.centre
        drawn_in = centred if math.isinf(self.tail) else self.tail * np.arcsinh(centred / self.tail)
        return (drawn_in - self.mean) / self.deviation

    def backward(self, warped: Floats) -> Floats:
        drawn_in = warped * self.deviation + self.mean
        free = self.centre + (drawn_in if math.isinf(self.tail) else self.tail * np.sinh(drawn_in / self.tail))
        below, above = (np.logaddexp(0, past / self.knee) for past in (self.low - free, free - self.high))
        return free + self.knee * (below - above)

    def log_slope(self, values: Floats) -> Floats:
        """Return the log of `forward`'s derivative between the walls, which turns a density back into their units."""
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            walls = sum(1 / np.expm1(room / self.knee) for room in (values - self.low, self.high - values))
            tails = np.log(np.hypot(1, (self._unwalled(values) - self.centre) / self.tail))
            return np.log1p(walls) - tails - math.log(self.deviation)

    def _unwalled(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            rooms = (values - self.low, self.high - values)
            below, above = (np.log(-np.expm1(-np.maximum(room, 0) / self.knee)) for room in rooms)
            return np.where(np.isinf(values), values, values + self.knee * (below - above))


def fit_warp(values: Floats, low: float, high: float) -> Warp:
    """Return the warp under which the values are most nearly normal, after Box and Cox (1964)."""
    least, first, middle, third, most = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
    spread = (third - first) or float(np.ptp(values)) or 1.0
    # Where rows come close to a wall, a sharp knee would press a Gaussian's tail into a spike against it.
    close = min(values.min() - low, high - values.max()) < _KNEES[0] * spread
    straight = Warp(low, high, (_KNEES[0] if close else _SHARP_KNEE) * spread, middle)
    level = standardised(straight, values)
    if np.mean(level.forward(values) ** 4) < _NORMAL_KURTOSIS:
        return level  # There is no tail to draw in, and the normal likelihood would only squash one of two peaks.
    # Off centre, one tail is drawn in more than the other: Johnson (1949), Systems of Frequency Curves.
    bent = [
        replace(straight, centre=at, tail=tail * spread)
        for tail in _TAILS
        for at in (least, first, middle, third, most)
    ]
    if math.isfinite(low) or math.isfinite(high):
        bent += [replace(straight, knee=knee * spread) for knee in _KNEES]
    warps = [level, *(standardised(warp, values) for warp in bent)]
    # Every warp leaves variance 1, so the normal likelihoods differ only by the slopes.
    likelihoods = np.array([warp.log_slope(values).mean() for warp in warps])
    likelihoods[0] += _LEAST_GAIN
    return warps[int(likelihoods.argmax())]


def standardised(warp: Warp, values: Floats) -> Warp:
    warped = warp.forward(values)
    return replace(warp, mean=float(warped.mean()), deviation=float(warped.std()) or warp.knee)
