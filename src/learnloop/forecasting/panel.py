"""Many series on one timeline, stored end to end."""

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import DataError
from learnloop.frozen import frozen

MOST_CELLS = 200_000_000


@frozen
class SeriesPanel:
    """A row of `cells` for each period of each series: the target, then the other columns. NaN is unknown."""

    first: Ints  # The position of each series' first row.
    last: Ints  # That of its last target value. Rows after it hold what is known in advance.
    bounds: Ints  # Where each series' rows start in `cells`, then where the last one's end.
    cells: Floats

    @classmethod
    def of(cls, series: Ints, positions: Ints, cells: Floats) -> "SeriesPanel":
        """Lay out rows, of which no two share a series and a position. Every series needs a target value."""
        count, seen = series.max() + 1, ~np.isnan(cells[:, 0])
        first, last, end = np.full(count, positions.max()), *np.full((2, count), positions.min())
        np.minimum.at(first, series, positions)
        np.maximum.at(end, series, positions)
        np.maximum.at(last, series[seen], positions[seen])
        bounds = np.append(0, np.cumsum(end - first + 1))
        check_size(int(bounds[-1]), cells.shape[1])
        laid = np.full((bounds[-1], cells.shape[1]), np.nan)
        laid[bounds[series] + positions - first[series]] = cells
        return cls(first, last, bounds, laid)

    def __len__(self) -> int:
        return len(self.first)

    def rows(self) -> tuple[Ints, Ints]:
        """Return the series and the position of each row of `cells`."""
        series = np.repeat(np.arange(len(self)), np.diff(self.bounds))
        return series, np.arange(len(series)) - self.bounds[series] + self.first[series]

    def at(self, series: Ints, positions: Ints, column: int = 0) -> Floats:
        """Return a column's values for a row of positions in each of `series`."""
        index = positions + (self.bounds[series] - self.first[series])[:, None]
        inside = (index >= self.bounds[series, None]) & (index < self.bounds[series + 1, None])
        return np.where(inside, self.cells[:, column][np.where(inside, index, 0)], np.nan)

    def before(self, series: Ints, origins: Ints, width: int, column: int = 0) -> Floats:
        """Return the `width` values that end at each origin. Forecasts see the target through this alone."""
        return self.at(series, origins[:, None] + np.arange(1 - width, 1), column)

    def latest(self, width: int) -> "SeriesPanel":
        """Drop all but each series' last `width` periods, and those known in advance."""
        series, positions = self.rows()
        kept = positions > self.last[series] - width
        return SeriesPanel.of(series[kept], positions[kept], self.cells[kept])


def check_size(periods: int, columns: int) -> None:
    if periods * columns > MOST_CELLS:
        raise DataError(
            f"The series span {periods:,} periods in all, and with {columns:,} columns the limit is "
            f"{MOST_CELLS // columns:,}. Look for a mistyped time, or set a coarser frequency, such as 'day'."
        )
