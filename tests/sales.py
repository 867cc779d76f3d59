"""Generated series, and forecasting that no clock can disturb."""

from datetime import date, timedelta

import numpy as np
import polars as pl

import learnloop as ll
from learnloop.forecasting.design import ForecastRecipe

QUICK = ForecastRecipe(origins=6, rows=2000, rounds=(25, 25, 25))
LOCAL = ForecastRecipe(methods=("naive", "smoothing", "theta"), origins=3, rounds=(0,))
START = date(2022, 1, 3)  # A Monday.


def quick_forecast(data, target="sold", **options):
    return ll.forecast(data, target, **{"method": QUICK, **options})


def local_forecast(data, target="sold", **options):
    return ll.forecast(data, target, **{"method": LOCAL, **options})


def days(count, start=START):
    return [start + timedelta(days=day) for day in range(count)]


def shops(count=4, periods=140, seed=0):
    """Return daily sales with a weekly pattern, a wandering level, and offers that add half."""
    rng = np.random.default_rng(seed)
    shape, week = (count, periods), np.array([0.8, 0.85, 0.9, 1.0, 1.2, 1.5, 0.75])
    offer = rng.random(shape) < 0.15
    level = rng.uniform(50, 400, (count, 1)) * np.exp(rng.normal(0, 0.01, shape).cumsum(axis=1))
    sold = level * np.resize(week, periods) * (1 + offer / 2) * rng.lognormal(0, 0.05, shape)
    return pl.DataFrame(
        {
            "shop": np.repeat([f"shop{index:02}" for index in range(count)], periods),
            "day": days(periods) * count,
            "offer": offer.ravel(),
            "weather": rng.choice(["sun", "rain", "snow"], count * periods),
            "price": rng.uniform(2, 3, count * periods).round(2),
            "sold": sold.ravel().round(),
        }
    )


def one_series(times, values=None):
    values = 50 + np.random.default_rng(0).normal(size=len(times)) if values is None else values
    return pl.DataFrame({"when": times, "sold": values})


def told(forecaster, kind):
    """Return the message of the one finding of a kind."""
    [finding] = [finding for finding in forecaster.findings if finding.kind == kind]
    return finding.message
