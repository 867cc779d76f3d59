"""What a forecast is made from, settled before anything is learned."""

from learnloop.forecasting.timeline import Timeline
from learnloop.frozen import frozen

METHODS = ("naive", "smoothing", "theta", "boosting")


@frozen
class ForecastDesign:
    timeline: Timeline
    seasons: tuple[int, ...]  # Shortest first.
    horizon: int
    known: tuple[int, ...] = ()  # The panel's columns that are known in advance.
    observed: tuple[int, ...] = ()  # Those known only up to the origin.
    levels: tuple[int, ...] = (0,)  # The number of categories in each of the panel's columns, or 0 for numbers.
    sparse: bool = False  # With many zeros, the median is 0 and of no use, so squared errors are what count.

    @property
    def season(self) -> int:
        """The one that seasonal naive repeats, and by which errors are scaled."""
        return min(self.seasons, default=1)

    @property
    def window(self) -> int:
        """How many periods a forecast looks back over."""
        longest = max(self.seasons, default=1)
        return max(160, longest * (8 if longest < 200 else 4), min(2 * self.horizon, 5000))

    @property
    def fewest_periods(self) -> int:
        """The history that boosting needs of a series."""
        return max(self.season * 3 // 2, 6)


@frozen
class ForecastRecipe:
    """Pass this to `forecast` as `method`, with the same data and options, to repeat its work with no clock."""

    seed: int = 0
    methods: tuple[str, ...] = METHODS
    origins: int = 12  # The most that are backtested.
    series: int = 500  # Likewise.
    rows: int = 20_000  # The most that boosting learns from.
    rounds: tuple[int, ...] = (100,) * 4  # Of the boosting that is shipped, then of each refit in the backtests.
