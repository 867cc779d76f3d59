"""Finding the timeline that a table's times follow, or making the one that the user names."""

import re
from dataclasses import replace

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.errors import DataError
from learnloop.forecasting.timeline import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    MONTH_UNITS,
    SECOND,
    UNITS,
    WEEK,
    ClockTimeline,
    MonthTimeline,
    NumberTimeline,
    Timeline,
    days_of_month,
    months_of,
)

_ROUND_STEPS = np.array(
    [
        *(n * unit for unit in (SECOND, MINUTE) for n in (1, 2, 5, 10, 15, 20, 30)),
        *(n * HOUR for n in (1, 2, 3, 4, 6, 8, 12, 24)),
        WEEK,
    ]
)
_SHORT_FORMS = {
    "y": "year",
    "annual": "year",
    "annually": "year",
    "q": "quarter",
    "m": "month",
    "mo": "month",
    "w": "week",
    "d": "day",
    "daily": "day",
    "h": "hour",
    "min": "minute",
    "s": "second",
}
_PANDAS_MONTHS = re.compile(r"(?<![A-Za-z])([MQY])[SE]$")


def find_timeline(series: Ints, ticks: Array, numbered: bool, frequency: str | None) -> tuple[Timeline, bool]:
    """Return the timeline, and whether rows fall within its periods rather than on them."""
    order = np.lexsort((ticks, series))
    series, ticks = series[order], ticks[order]
    moved = (np.diff(series) == 0) & (np.diff(ticks) > 0)
    before, after = ticks[:-1][moved], ticks[1:][moved]
    if not len(before):
        raise DataError("No series has values at two different times. Check the time and series columns.")
    if numbered:
        if frequency is not None:
            raise DataError("A frequency needs dates, and the times are plain numbers. Leave it out, or give dates.")
        return _numbered(after - before, ticks), False
    found = _monthly(before, after) or _regular(after - before, ticks)
    if frequency is None:
        timeline = found or _for_events(after - before, ticks)
    elif (timeline := _named(frequency)).step == getattr(found, "step", None):
        timeline = found or timeline
    elif (
        found
        and np.ptp(timeline.positions(ticks)) > 1.2 * np.ptp(found.positions(ticks)) + 1
        and np.median(after - before) == _commonest(after - before)
    ):
        raise DataError(
            f"The rows come every {found.name}, so they cannot be forecast by {timeline.name}. Set a coarser "
            "frequency, or none."
        )
    binned = timeline is not found
    return (_with_closures(timeline, ticks) if isinstance(timeline, ClockTimeline) else timeline), binned


def _commonest(values: Array) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _common_step(gaps: Ints) -> int:
    """A few stray times must not shrink the step, and a series with many gaps must not stretch it."""
    usual = _commonest(gaps)
    return usual if (gaps % usual == 0).mean() >= 0.9 else int(np.gcd.reduce(gaps))


def _numbered(gaps: Array, ticks: Array) -> NumberTimeline:
    if not (ticks % 1).any():
        whole = _common_step(gaps.astype(np.int64))
        return NumberTimeline(float(whole), float(ticks[ticks % whole == _commonest(ticks % whole)].max()))
    usual = np.quantile(gaps, 0.5, method="lower")
    step = float(gaps.sum() / np.round(gaps / usual).sum())  # Such numbers are rounded, as in 1991.58.
    if step < 1 and abs(1 / step - round(1 / step)) < 0.02:
        step = 1 / round(1 / step)
    return NumberTimeline(step, float(ticks.max()))


def _monthly(before: Ints, after: Ints) -> MonthTimeline | None:
    gaps, months = after - before, months_of(after) - months_of(before)
    # Steps of four weeks also land in a new month nearly every time, but on an ever earlier day of it.
    by_weeks = (gaps % WEEK == 0).all() and (gaps == gaps.min()).mean() > 0.8 and np.ptp(days_of_month(after)) > 3
    if by_weeks or ((gaps >= 24 * DAY) & (months > 0)).mean() < 0.9:
        return None
    step, ticks = _common_step(months[months > 0]), np.unique(np.append(before, after))
    plain = MonthTimeline(step, _commonest(months_of(ticks) % step), clock=_commonest(ticks % DAY))
    rules = [
        replace(plain, day=31),
        replace(plain, day=_commonest(days_of_month(ticks))),
        replace(plain, rule="last weekday"),
        replace(plain, rule="first weekday"),
    ]
    return max(rules, key=lambda rule: (rule.ticks(rule.positions(ticks)) // DAY == ticks // DAY).sum())


def _regular(gaps: Ints, ticks: Ints) -> ClockTimeline | None:
    step = _common_step(gaps)
    single = (gaps == step).mean()
    if not (single >= 0.8 or (step >= HOUR and (single >= 0.1 or (step % DAY == 0 and step > DAY)))):
        # A logger's clock wanders, and a weekly figure comes a day early before a holiday.
        step = int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / np.median(gaps))).argmin()])
        if (np.abs(gaps / step - 1) < 0.2).mean() < 0.7:
            return None
    recent = np.unique(ticks)[-50:]
    offsets = (recent - recent[-1] + step // 2) % step - step // 2
    zero, grain = recent[-1] + int(np.quantile(offsets, 0.5, method="lower")), MINUTE if step >= HOUR else SECOND
    if len(np.unique(offsets)) > 3 and step > SECOND:
        zero = (zero + grain // 2) // grain * grain
    return ClockTimeline(step, MONDAY + int(zero - MONDAY) % step)


def _for_events(gaps: Ints, ticks: Ints) -> Timeline:
    """Times that keep no rhythm are counted by day, unless they are too few for that or over too soon."""
    if (usual := np.median(gaps)) > 3 * DAY:
        return MonthTimeline(1) if usual > 10 * DAY else ClockTimeline(WEEK, MONDAY, periods=True)
    step = next((step for step in (DAY, HOUR, MINUTE) if np.ptp(ticks) >= 13 * step), SECOND)
    return ClockTimeline(step, MONDAY, periods=True)


def _in_words(match: re.Match[str]) -> str:
    return _SHORT_FORMS[match[1].lower()]


def _named(frequency: object) -> MonthTimeline | ClockTimeline:
    """Return periods such as "week", "monthly" or "15 minutes"."""
    match = re.fullmatch(r"([1-9]\d{0,3})? ?([a-z]+)", _PANDAS_MONTHS.sub(_in_words, str(frequency).strip()).lower())
    count, word = (int(match[1] or 1), match[2]) if match else (1, "")
    unit = _SHORT_FORMS.get(word, word.removesuffix("ly").removesuffix("s"))
    ambiguous = word == "m" and match and match[1]  # "15m" is minutes to some and months to others.
    if unit in MONTH_UNITS and not ambiguous:
        return MonthTimeline(count * MONTH_UNITS[unit])
    if unit in UNITS:
        return ClockTimeline(count * UNITS[unit], MONDAY, periods=True)
    raise DataError(
        f"There is no frequency {frequency!r}. Give one such as '15 minutes', 'hour', 'day', 'week', 'month', "
        "'quarter' or 'year'."
    )


def _with_closures(timeline: ClockTimeline, ticks: Ints) -> ClockTimeline:
    """Leave out the weekdays and hours at which there is hardly ever a row, if there nearly always is at the others."""
    if not MINUTE <= timeline.step <= DAY or DAY % timeline.step:
        return timeline
    steps, daily = np.unique(timeline.steps(ticks)), DAY // timeline.step
    counts, days = np.bincount(steps % (7 * daily), minlength=7 * daily).reshape(7, daily), (np.ptp(steps) + 1) / daily
    if days >= 28:
        is_open = counts > 0.1 * counts.max()
    else:
        weekend = not counts[5:].any() and days >= 7
        is_open = np.outer(np.arange(7) < (5 if weekend else 7), counts.any(axis=0) | (days < 2))
    closed = replace(timeline, open=tuple(np.flatnonzero(is_open).tolist()))
    if is_open.all() or len(steps) < 0.7 * (np.ptp(closed.positions(ticks)) + 1):
        return timeline
    return closed
