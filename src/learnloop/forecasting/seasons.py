"""Seasonal patterns: finding their length, and estimating them for many series at once."""

import numpy as np

from learnloop.arrays import Floats
from learnloop.forecasting.gappy import cycles, latest, mean, ratio, zeroed

_MEMORIES: tuple[float, ...] = (1.0, 0.8, 0.55)  # How much a cycle counts beside the one after it.
_LONGEST_FOUND = 400
_SHARP_SEASON = 24  # In a longer one, neighbouring phases may be averaged.


def seasonal_naive(past: Floats, season: int, horizon: int) -> Floats:
    """Repeat the latest value at each phase, or the latest of all at a phase that was never seen.

    >>> seasonal_naive(np.array([[1, 2, 3, 4, np.nan]]), 2, 3).tolist()
    [[4.0, 3.0, 4.0]]
    """
    by_phase = latest(cycles(past, season).swapaxes(1, 2))
    return np.where(np.isnan(by_phase), latest(past)[:, None], by_phase)[:, np.arange(horizon) % season]


def seasonal_part(past: Floats, seasons: tuple[int, ...], horizon: int) -> Floats:
    """Return the sum of the seasonal patterns, over the past and then the horizon."""
    width = past.shape[1]
    total = np.zeros((len(past), width + horizon))
    passes = [(season, _MEMORIES) for season in seasons]
    if len(seasons) > 1 and seasons[1] % seasons[0] == 0:
        # Until the week is taken out, every weekend would pass for a change in the shape of the day.
        passes = [(seasons[0], _MEMORIES[:1]), *passes[1:], passes[0]]
    for season, memories in passes:
        if width > season:
            total += _pattern(past - total[:, :width], season, horizon, memories)
    return total


def detrended(past: Floats, season: int) -> Floats:
    """Subtract the centred mean of one cycle. Past either end, the nearest cycle repeats at the drift seen there."""
    rows, width = np.arange(len(past))[:, None], past.shape[1]
    half, start = season // 2, np.isnan(past).argmin(axis=1)[:, None]
    padded = np.pad(past, ((0, 0), (half, half + 2 * season)), constant_values=np.nan)
    changes = padded[:, season:] - padded[:, :-season]
    opening = zeroed(mean(changes[rows, half + start + np.arange(season)]))[:, None]
    closing = zeroed(mean(changes[:, max(half + width - 2 * season, 0) : half + width - season]))[:, None]
    padded[rows, start + np.arange(half)] = padded[rows, start + season + np.arange(half)] - opening
    padded[:, half + width : 2 * half + width] = padded[:, half + width - season :][:, :half] + closing
    padded = padded[:, : width + 2 * half]
    return past - ratio(_centred_sums(zeroed(padded), season), _centred_sums(~np.isnan(padded) * 1.0, season))


def _centred_sums(values: Floats, length: int) -> Floats:
    """An even length has no centre, so it takes one more value and halves the two at the ends."""
    running = np.pad(values.cumsum(axis=-1), [(0, 0)] * (values.ndim - 1) + [(1, 0)])
    sums = running[..., length:] - running[..., :-length]
    return sums if length % 2 else (sums[..., 1:] + sums[..., :-1]) / 2


def _pattern(past: Floats, season: int, horizon: int, memories: tuple[float, ...]) -> Floats:
    """Average the detrended cycles, in the ways and to the extent that the other cycles predict each one.

    Damping follows Miller and Williams (2003), Shrinkage estimators of time series seasonal factors.
    """
    folded = _without_outliers(cycles(detrended(past, season), season))
    seen, count = ~np.isnan(folded), folded.shape[1]
    apart = np.abs(np.arange(count + 1)[:, None] - np.arange(count))  # The extra cycle is the one to come.
    deviations = zeroed(folded)
    reaches = (0,) if season <= _SHARP_SEASON else (0, max(season // 48, 1), season // 12)
    patterns, losses = [], []
    for reach in reaches:
        sums, counts = (_around(each, reach) for each in (deviations, seen * 1.0))
        for memory in memories if count > 3 else memories[:1]:
            weights = memory**apart * (apart > 0)
            others = ratio(weights @ sums, weights @ counts, 0)
            judged = others[:, :-1] * seen
            agreed = ratio((judged * deviations).sum((1, 2)), (judged**2).sum((1, 2)), 0)
            others *= np.clip(agreed, 0, 1)[:, None, None]
            losses.append((seen * (deviations - others[:, :-1]) ** 2).sum((1, 2)))
            patterns.append(others)
    loss = np.array(losses) + 1e-300
    shares = (loss.min(axis=0) / loss) ** (np.minimum(seen.sum((1, 2)), 24) / 2)
    pattern = np.einsum("kr,krcp->rcp", shares / shares.sum(axis=0), np.array(patterns))
    # The little overlap of a second cycle agrees with the first merely for having been detrended by it.
    span = past.shape[1] - np.isnan(past).argmin(axis=1)
    pattern *= np.clip(2 * (span / season - 1.25), 0, 1)[:, None, None]
    behind = pattern[:, :-1].reshape(len(past), -1)[:, -past.shape[1] :]
    return np.hstack([behind, pattern[:, -1, np.arange(horizon) % season]])


def _without_outliers(folded: Floats) -> Floats:
    """Pull in what lies far from its phase's mean, so that one holiday does not become part of every week."""
    tamed = folded
    for _ in range(2 if folded.shape[1] > 3 else 0):  # Among fewer cycles, an outlier cannot be told.
        centre = mean(tamed, axis=1)[:, None]
        limit = 2.5 * mean(np.abs(folded - centre).reshape(len(folded), -1))[:, None, None]
        tamed = centre + np.clip(folded - centre, -limit, limit)
    return tamed


def _around(values: Floats, reach: int) -> Floats:
    return (
        _centred_sums(np.pad(values, ((0, 0), (0, 0), (reach, reach)), mode="wrap"), 2 * reach + 1) if reach else values
    )


def find_season(past: Floats) -> tuple[int, ...]:
    """Return the lag at which the series' changes clearly repeat, if there is one. It must fit in three times."""
    # A long, smooth season hardly shows in the change over one step.
    sharp, smooth = (_repeating_lag(past, span) for span in (1, 4))
    height, season = sharp if sharp[0] >= 0.7 * smooth[0] else smooth
    return (season,) if height else ()


def _repeating_lag(past: Floats, span: int) -> tuple[float, int]:
    """Return how well the changes over `span` steps repeat at their best lag and its multiples, and that lag."""
    changes: Floats = past[:, span:] - past[:, :-span]
    changes -= mean(changes)[:, None]
    changes = zeroed(ratio(changes, np.sqrt(mean(changes**2))[:, None]))
    width, count = changes.shape[1], np.count_nonzero(changes)
    lags = np.arange(1 if span == 1 else 2 * span, min(past.shape[1] // 3, _LONGEST_FOUND) + 2)
    if len(lags) < 3 or not count:
        return 0, 1
    products = np.fft.irfft((np.abs(np.fft.rfft(changes, 2 * width)) ** 2).sum(axis=0))
    correlation = products[:width] / products[0] * width / np.arange(width, 0, -1)
    multiples = lags[:, None] * np.arange(1, 5)
    scores = mean(np.where(multiples <= 0.7 * width, correlation.take(multiples, mode="clip"), np.nan))
    # A season is a peak that follows a trough. Changes that merely persist fade without either.
    peaks = (scores[1:-1] > np.fmax(scores[:-2], scores[2:])) & (np.minimum.accumulate(correlation)[lags[:-2]] < 0)
    heights = np.where(peaks, scores[1:-1], 0)
    if heights.max() < max(0.15, 3.7 * np.sqrt(span / count)):
        return 0, 1
    return float(heights.max()), int(lags[1 + np.argmax(heights >= 0.8 * heights.max())])  # Its multiples do as well.
