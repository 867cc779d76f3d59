"""Finding time order that matters: a clock along which the target, or its tie to the inputs, changes.

A random split lets a model learn each period from that period's other rows, which the future will not offer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.identifiers import words_of
from learnloop.data.splits import dense_ranks, time_blocks
from learnloop.data.table import Table
from learnloop.supervised.checks.sample import (
    FEWEST_ROWS,
    Feature,
    Sample,
    between,
    beyond_chance,
    correlation,
    deviations,
    numbers_of,
    standardised,
)

FEWEST_MOMENTS = 6
_MOST_CLOCKS = 5
_MOST_WATCHED = 100
_MATTERS = 0.015  # The share of the target's variation that time must account for.
_GREAT_CHANGE = 0.08
_TIMES = "t ts time timestamp date datetime day week month quarter year yr hour period step tick epoch instant"
_TIME_WORDS, _OCCASIONS = set(_TIMES.split()), {"age", "minute", "occasion", "round", "trial", "visit", "wave"}
_NOT_THE_ROWS_OWN = {"birth", "birthday", "birthdate", "born", "dob", "built", "founded", "expiry", "expires"}


@dataclass(frozen=True)
class Drift:
    """Shares of the target's variation that go with time."""

    column: str | None  # None for the order of the rows.
    level: float  # Through the target's average.
    slopes: float  # Through the effects of the inputs.
    proven: bool  # That this order is time, and not some other order.
    foretells: bool = True  # That the column, as an input, can say something about later rows.


def is_clock(sample: Sample, feature: Feature) -> bool:
    """Say whether a column looks like the time of its row, rather than a fact such as a date of birth."""
    if feature.numbers is None or feature.levels < FEWEST_MOMENTS or feature.known.mean() < 0.95:
        return False
    if set(words_of(feature.name)) & _NOT_THE_ROWS_OWN or feature.column.kind not in ("datetime", "number"):
        return False
    values, in_order = feature.numbers[feature.known], _in_order(sample, feature)
    since_1970 = any(8e8 * unit < values.min() and values.max() < 2.5e9 * unit for unit in (1, 1e3))
    named = bool(set(words_of(feature.name)) & _TIME_WORDS)
    return _is_date(feature) or bool(in_order + named + since_1970 >= 2 or (in_order and _is_year(feature)))


def named_as_time(feature: Feature) -> bool:
    """Say whether a name is like "year", "days" or "visit"."""
    return any({word, word.removesuffix("s")} & (_TIME_WORDS | _OCCASIONS) for word in words_of(feature.name))


def on_the_calendar(feature: Feature) -> bool:
    """Say whether a column holds dates or years, rather than a time since some start."""
    return _is_date(feature) or _is_year(feature) or words_of(feature.name) in (["year"], ["date"])


def _is_date(feature: Feature) -> bool:
    if feature.numbers is None or not feature.whole:
        return feature.column.kind == "datetime"
    return any(_is_calendar(feature.numbers[feature.known], scale) for scale in (1, 100))


def _is_year(feature: Feature) -> bool:
    return feature.numbers is not None and feature.whole and bool(np.nanmax(np.abs(feature.numbers - 2000)) <= 100)


def _is_calendar(values: Floats, scale: int) -> bool:
    """Say whether whole numbers read as 202401, or with a `scale` of 100, as 20240131."""
    years, months = np.divmod(values // scale, 100)
    return bool(((years >= 1950) & (years <= 2100) & (months >= 1) & (months <= 12) & (values % scale <= 31)).all())


def find_drift(table: Table, sample: Sample, clocks: Sequence[str], inputs: Sequence[str], rows: Ints) -> Drift | None:
    """Return the order that matters most, judging by these `rows` of the sample, which must be independent."""
    if len(rows) < 2 * FEWEST_ROWS:
        return None
    inputs = [name for name in inputs if name not in clocks]
    fitted = sample.fitted(inputs)
    strongest = sorted(inputs, key=lambda name: -sample.strengths[name])[:_MOST_WATCHED]
    features = [sample.features[name] for name in strongest]
    terms = [term[rows] for feature in features for term in feature.terms(3 if feature.numbers is None else 1)]
    signal, fitted = sample.signal[rows, :4], fitted[rows, :4]
    watched = standardised([*fitted.T, *terms])

    def along(order: Ints, column: str | None, proven: bool) -> Drift:
        # A drift that is small beside the target can be large beside a good model's errors.
        level = _level_drift(order[rows], signal - fitted) / 2
        if proven or column:  # Most tables are in some order. If the inputs account for its effect, it is no news.
            level = max(level, _level_drift(order[rows], signal))
        slopes = _slope_drift(order[rows], signal, fitted, watched)
        return Drift(column, level, slopes, proven)

    names = sorted(clocks, key=lambda name: _precedence(sample, sample.features[name]), reverse=True)[:_MOST_CLOCKS]
    drifts = [along(sample.features[name].ranks, name, not _spans_a_life(table, sample, name)) for name in names]
    if drifts := [drift for drift in drifts if drift.level + drift.slopes > _MATTERS]:
        best = max(drifts, key=lambda drift: drift.proven)
        clock = table.values[str(best.column)].gather(sample.rows[rows])
        return replace(best, foretells=best.slopes > _MATTERS or _foretells(clock, signal))
    if _sorted_by_target(sample):
        return None
    # With no clock, the order may be one of places or products. Two things make it time: a column that ticks, or a
    # great change in the inputs' effects that is not just one segment stacked on another.
    stacked = [feature for feature in features if _is_stacked(sample, feature)]
    panel = any(feature.numbers is None for feature in stacked)  # Its months start again with each city.
    drift = along(sample.rows, None, not panel and any(_ticks(table.values[name]) for name in (*clocks, *strongest)))
    if drift.slopes > _GREAT_CHANGE and not stacked:
        return replace(drift, proven=True)
    return drift if drift.level + drift.slopes > (_MATTERS if drift.proven else 0.05) else None


def _foretells(clock: pl.Series, signal: Floats) -> bool:
    """Say whether a period's level lasts into the next, or returns with the calendar.

    If not, a model could only use the clock to memorise the past, and would spend its strength on that.
    """
    moments = dense_ranks(clock)
    block = time_blocks(moments, 16)
    means = np.array([signal[block == period].mean(axis=0) for period in range(block.max() + 1)])
    if np.mean(np.diff(means, axis=0) ** 2) < 1.2 * means.var(axis=0).mean():  # Unrelated periods give 2.
        return True
    if not clock.dtype.is_temporal():
        return False
    cycles = [clock.dt.weekday(), *([clock.dt.hour()] if clock.dtype == pl.Datetime else [])]
    half = moments <= np.median(moments)
    for cycle in (dense_ranks(part) for part in (*cycles, clock.dt.month())):
        if any(_level_drift(cycle[rows], signal[rows]) == 0 for rows in (half, ~half)):
            continue
        early, late = (np.bincount(cycle[rows], signal[rows, 0], cycle.max() + 1) for rows in (half, ~half))
        if correlation(early, late) > 0.6:
            return True
    return False


def _precedence(sample: Sample, clock: Feature) -> tuple[bool, bool, int]:
    """Prefer the clock that the table is sorted by, then a real date, then the finest."""
    return _in_order(sample, clock), clock.column.kind == "datetime", clock.levels


def _in_order(sample: Sample, feature: Feature) -> bool:
    return abs(correlation(feature.quantiles, sample.rows)) > 0.9


def _spans_a_life(table: Table, sample: Sample, name: str) -> bool:
    """Say whether dates in no order cover so many years that they are likelier to be births than events."""
    cells = table.values[name]
    if not cells.dtype.is_temporal() or _in_order(sample, sample.features[name]):
        return False
    return bool(np.ptp(cells.dt.year().drop_nulls().to_numpy()) > 30)


def _sorted_by_target(sample: Sample) -> bool:
    """Say whether it is, or whether its commonest value has a block to itself, as when those who paid 0 come first."""
    ranks = sample.target.ranks[np.argsort(sample.rows)]
    commonest = ranks == np.bincount(ranks).argmax()
    if commonest.mean() > 0.2 and np.count_nonzero(np.diff(commonest)) <= 2:
        return True
    steps = np.diff(ranks)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return rises + falls < 5 * sample.classes if sample.classes else min(rises, falls) < 0.1 * (rises + falls)


def _is_stacked(sample: Sample, feature: Feature) -> bool:
    """Say whether the table is one block of rows for each of a few values."""
    changes = int(np.count_nonzero(np.diff(feature.ranks[np.argsort(sample.rows)])))
    return 0 < changes <= feature.levels and (feature.numbers is None or feature.levels < FEWEST_MOMENTS)


def _ticks(cells: pl.Series) -> bool:
    """Say whether a number goes round and round down the table, as the hour of a log does."""
    if not cells.dtype.is_numeric():
        return False
    values = numbers_of(cells[:2000])
    steps = np.diff(values[np.isfinite(values)])
    turns, usual = np.count_nonzero(steps < 0), np.median(steps) if len(steps) else 0
    return bool(usual > 0 and 3 <= turns <= len(steps) / 11 and np.mean(np.abs(steps - usual) < 0.01 * usual) > 0.85)


def _level_drift(order: Ints, signal: Floats) -> float:
    """Return the share of the signal that its average in each period explains, in long periods or in short ones."""
    signal, shares = standardised(list(signal.T)), [0.0]
    for periods in (4, max(12, len(order) // 25)):
        explained, contrasts = between(time_blocks(order, periods), signal)
        shares.append(_share(explained, contrasts * signal.shape[1], signal.size, tests=2))
    return max(shares)


def _slope_drift(order: Ints, signal: Floats, fitted: Floats, watched: Floats) -> float:
    """Return the share of the signal that is explained by letting an input's effect differ between periods.

    This is a score test on the residuals of one model for all periods, in the manner of Nyblom (1989).
    """
    shares = [0.0]
    for periods in (2, 5):
        block = time_blocks(order, periods)
        member = (block == np.arange(block.max() + 1)[:, None]).astype(np.float64)
        averaging = member / member.sum(axis=1, keepdims=True)
        residuals, inputs = (values - (averaging @ values)[block] for values in (signal - fitted, watched))
        sums = np.array([inputs.T @ (residuals * own[:, None]) for own in member])
        variances = np.array([(inputs**2).T @ (residuals**2 * own[:, None]) for own in member]) + 1
        # What all periods share is an effect that the model missed, and not a change.
        changes = (sums**2 / variances).sum(axis=0) - sums.sum(axis=0) ** 2 / variances.sum(axis=0)
        freedom = (len(member) - 1) * signal.shape[1]
        unexplained = float(np.mean(residuals**2) / max(np.mean(signal**2), 1e-12))
        share = _share(changes.sum(axis=1).max(), freedom, signal.size, tests=2 * watched.shape[1])
        shares.append(share * max(unexplained, 0.5))
    return max(shares)


def _share(chi_square: float, freedom: int, size: int, tests: int) -> float:
    clear = deviations(max(chi_square, 0), freedom) > beyond_chance(tests, 0.002)
    return float((chi_square - freedom) / size) if clear else 0.0
