"""The calendars on which a series may run. Each numbers its periods, so that the rest of the job sees only positions.

A tick is a microsecond on the wall clock, or for `NumberTimeline` the number itself.
"""

from typing import Literal, TypeAlias

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.frozen import frozen

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
MONDAY = 4 * DAY  # The first of 1970.
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000}
MONTH_UNITS = {"year": 12, "quarter": 3, "month": 1}
LONGEST_SEASON = 2100  # A week of five-minute steps.

DayRule: TypeAlias = Literal["fixed", "first weekday", "last weekday"]


@frozen
class NumberTimeline:
    """Plain numbers, such as years or the count of periods."""

    step: float
    zero: float

    @property
    def name(self) -> str:
        return f"step of {self.step:.6g}"

    @property
    def seasons(self) -> tuple[int, ...]:
        """Steps that are a whole fraction of 1 are taken for parts of a cycle, as in 1991.25."""
        parts = round(1 / self.step)
        return (parts,) if parts in (4, 7, 12, 24, 52) else ()

    def positions(self, ticks: Array) -> Ints:
        return np.floor((ticks - self.zero) / self.step + 0.5).astype(np.int64)

    def ticks(self, positions: Ints) -> Array:
        return np.round(self.zero + positions * self.step, 9)


@frozen
class MonthTimeline:
    """Every `step` months. A fixed `day` of 31 is each month's last.

    >>> ends = MonthTimeline(1, day=31)
    >>> ends.ticks(np.array([601, 602])).astype("M8[us]").astype("M8[D]").astype(str).tolist()
    ['2020-02-29', '2020-03-31']
    """

    step: int
    zero: int = 0  # A month that is on the timeline, counted from January 1970.
    rule: DayRule = "fixed"
    day: int = 1
    clock: int = 0

    @property
    def name(self) -> str:
        return _named(self.step, MONTH_UNITS)

    @property
    def seasons(self) -> tuple[int, ...]:
        return (12 // self.step,) if self.step < 12 and 12 % self.step == 0 else ()

    def positions(self, ticks: Array) -> Ints:
        return (months_of(ticks) - self.zero) // self.step

    def ticks(self, positions: Ints) -> Array:
        months = (self.zero + positions * self.step).astype("M8[M]")
        first, last = months.astype("M8[D]"), (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
        if self.rule == "fixed":
            days = np.minimum(first + np.timedelta64(self.day - 1, "D"), last)
        elif self.rule == "first weekday":
            days = np.busday_offset(first, 0, "forward")
        else:
            days = np.busday_offset(last, 0, "backward")
        return days.astype(np.int64) * DAY + self.clock


@frozen
class ClockTimeline:
    """Every `step` microseconds, leaving out the times of the week at which nothing is ever recorded.

    >>> weekdays = ClockTimeline(DAY, MONDAY, open=(0, 1, 2, 3, 4))
    >>> weekdays.name, weekdays.seasons, ((weekdays.ticks(np.array([4, 5])) - MONDAY) // DAY).tolist()
    ('business day', (5, 261), [4, 7])
    """

    step: int
    zero: int  # With `open`, the first step of a Monday.
    open: tuple[int, ...] = ()  # The steps of the week that are on the timeline, if not all are.
    periods: bool = False  # Whether a time belongs to the step that it falls in, rather than to the nearest.

    @property
    def name(self) -> str:
        if self.step == DAY and self.open == (0, 1, 2, 3, 4):
            return "business day"
        return ("open " if self.open else "") + _named(self.step, UNITS)

    @property
    def seasons(self) -> tuple[int, ...]:
        week = len(self.open) or WEEK / self.step
        by_day = np.unique(np.array(self.open) * self.step // DAY, return_counts=True)[1]
        day = (0 if np.ptp(by_day) else by_day[0]) if self.open else DAY / self.step
        year = round(week * 365.25 / 7) if self.step >= DAY else 0
        cycles = (MINUTE / self.step, HOUR / self.step, day, week, year)
        return tuple(sorted({int(cycle) for cycle in cycles if 1 < cycle <= LONGEST_SEASON and cycle % 1 == 0}))[-2:]

    def steps(self, ticks: Array) -> Ints:
        """Count the steps from `zero`, open or not."""
        return (ticks - self.zero + (0 if self.periods else self.step // 2)) // self.step

    def positions(self, ticks: Array) -> Ints:
        """A closed time gets the position of the next open one."""
        if not self.open:
            return self.steps(ticks)
        week, slot = np.divmod(self.steps(ticks), WEEK // self.step)
        return week * len(self.open) + np.searchsorted(self.open, slot)

    def ticks(self, positions: Ints) -> Array:
        if not self.open:
            return self.zero + positions * self.step
        week, slot = np.divmod(positions, len(self.open))
        return self.zero + week * WEEK + np.array(self.open)[slot] * self.step


Timeline: TypeAlias = NumberTimeline | MonthTimeline | ClockTimeline


def months_of(ticks: Array) -> Ints:
    return ticks.astype("M8[us]").astype("M8[M]").astype(np.int64)


def days_of_month(ticks: Array) -> Ints:
    return ticks // DAY - months_of(ticks).astype("M8[M]").astype("M8[D]").astype(np.int64) + 1


def is_closed(timeline: Timeline, ticks: Array) -> Array:
    if not isinstance(timeline, ClockTimeline) or not timeline.open:
        return np.zeros(len(ticks), dtype=bool)
    return ~np.isin(timeline.steps(ticks) % (WEEK // timeline.step), timeline.open)


def calendar_features(timeline: Timeline, positions: Ints) -> list[Floats]:
    """Return where each position lies in the day, the week, the month and the year, so far as those vary."""
    if isinstance(timeline, NumberTimeline):
        return []
    ticks = timeline.ticks(positions)
    month = months_of(ticks) % 12
    if isinstance(timeline, MonthTimeline):
        return [month.astype(float)]
    weekday = (ticks - MONDAY) % WEEK // DAY
    if timeline.step < DAY:
        return [ticks % DAY / HOUR, weekday.astype(float)]
    day = days_of_month(ticks)
    return [weekday.astype(float), day.astype(float), month + day / 32]


def _named(step: int, units: dict[str, int]) -> str:
    unit, size = next(((unit, size) for unit, size in units.items() if step % size == 0), ("microsecond", 1))
    return unit if step == size else f"{step // size} {unit}s"
