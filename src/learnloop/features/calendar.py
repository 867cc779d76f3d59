"""Dates and times as numbers."""

import numpy as np
import polars as pl

from learnloop.arrays import Floats

PARTS = ("moment", "day", "hour", "weekday", "day of month", "month", "day of year")


def calendar_parts(cells: pl.Series) -> Floats:
    """Return a row for each of `PARTS`. The moment is in minutes since 1970 and the day in days, by the local clock.

    >>> from datetime import datetime
    >>> calendar_parts(pl.Series([datetime(1970, 2, 2, 6)]))[:, 0].tolist()
    [46440.0, 32.0, 6.0, 0.0, 2.0, 2.0, 33.0]
    """
    if getattr(cells.dtype, "time_zone", None) not in (None, "UTC"):
        cells = cells.dt.replace_time_zone(None)
    moments = cells.to_numpy().astype("datetime64[s]")
    days, months, years = (moments.astype(f"datetime64[{unit}]") for unit in "DMY")
    seconds, day = moments.view(np.int64), days.view(np.int64)
    parts = np.array(
        [
            seconds / 60,
            day,
            seconds % 86400 / 3600,
            (day + 3) % 7,
            (days - months).view(np.int64) + 1,
            months.view(np.int64) % 12 + 1,
            (days - years).view(np.int64) + 1,
        ]
    )
    parts[:, np.isnat(moments)] = np.nan
    return parts
