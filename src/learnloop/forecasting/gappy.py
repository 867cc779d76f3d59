"""Statistics of rows with gaps. Each gives NaN for a row with nothing to go by, and warns of nothing."""

import numpy as np

from learnloop.arrays import Array, Floats


def ratio(above: Array, below: Array, otherwise: float = np.nan) -> Floats:
    return np.divide(above, below, out=np.full(np.broadcast(above, below).shape, float(otherwise)), where=below > 0)


def zeroed(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def mean(values: Floats, axis: int = -1) -> Floats:
    seen = ~np.isnan(values)
    return ratio(np.where(seen, values, 0).sum(axis), seen.sum(axis))


def latest(values: Floats) -> Floats:
    """Return the last known value along the last axis.

    >>> latest(np.array([[1, 2, np.nan], [np.nan] * 3])).tolist()
    [2.0, nan]
    """
    back = np.isnan(values[..., ::-1]).argmin(axis=-1)
    return np.take_along_axis(values, values.shape[-1] - 1 - back[..., None], axis=-1)[..., 0]


def cycles(values: Floats, season: int) -> Floats:
    """Fold each row into whole cycles, the last of which ends with it. So the step after the row has phase 0."""
    padded = np.pad(values, ((0, 0), (-values.shape[1] % season, 0)), constant_values=np.nan)
    return padded.reshape(len(values), -1, season)


def slope(values: Floats) -> Floats:
    """Return each row's least-squares slope, or 0."""
    times = np.where(np.isnan(values), np.nan, np.arange(values.shape[1]))
    times -= mean(times)[:, None]
    return ratio(zeroed(times * values).sum(axis=1), zeroed(times**2).sum(axis=1), 0)


def naive_error(past: Floats, season: int) -> Floats:
    """Return the mean error of repeating the last season, or the last value where there is no second season.

    This is the scale of MASE: Hyndman and Koehler (2006), Another look at measures of forecast accuracy.

    >>> naive_error(np.array([[1.0, 5, 2, 8], [np.nan, np.nan, 2, 8]]), 2).tolist()
    [2.0, 6.0]
    """
    seasonal = mean(np.abs(past[:, season:] - past[:, :-season]))
    if (short := np.isnan(seasonal)).any():
        seasonal[short] = mean(np.abs(np.diff(past[short])))
    return seasonal
