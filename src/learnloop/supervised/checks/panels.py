"""Finding a panel: a row for each firm in each year, or for each patient at each visit.

New rows of a panel are of a later moment or of a new member. A random split tests on neither, since it leaves each
held-out row between two of its own member's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.identifiers import words_of
from learnloop.data.splits import crossed
from learnloop.supervised.checks.entities import has_small_groups, looks_like_id, named_as_entity, pairs_of
from learnloop.supervised.checks.sample import Feature, Sample, between, deviations
from learnloop.supervised.checks.time_order import FEWEST_MOMENTS, named_as_time, on_the_calendar

_FEWEST_MEETINGS = 10  # That chance would bring about, for their absence to say anything.
_FEWEST_GROUPS = 5
_MOST_CLOCKS, _MOST_MEMBERS, _MOST_PARTS = 3, 30, 8  # Of the columns that are tried as each.
_MOST_PART_LEVELS = 60
_PARTS_OF_A_YEAR = ("quarter", "qtr", "month", "week", "day", "hour")


@dataclass(frozen=True)
class Panel:
    """Columns that together tell the rows apart."""

    member: Feature
    clock: tuple[Feature, ...]  # One column, or a year or a date and its finer parts.
    part: Feature | None = None  # Such as the left eye and the right.

    @property
    def goes_on(self) -> bool:
        """There will be later dates, whereas the days of a trial start again with each member."""
        named = self.clock[0]  # The split names this alone, and an update must be able to split by it.
        return on_the_calendar(named) and named.levels > 2 and _moments(self.clock).max() >= FEWEST_MOMENTS

    @property
    def takes_new_members(self) -> bool:
        """A few may be all that there are, such as the treatments of a trial."""
        return has_small_groups(self.member) or (looks_like_id(self.member) and self.member.levels >= _FEWEST_GROUPS)

    def __str__(self) -> str:
        keys = " and ".join(repr(own.name) for own in (*self.clock, self.part) if own)
        return f"Each {self.member.name!r} has one row for each {keys}"


def find_panel(sample: Sample, candidates: Sequence[str], inputs: Sequence[str]) -> Panel | None:
    """Return a panel whose members differ in ways that their other inputs do not explain."""
    layouts = _layouts([sample.features[name] for name in candidates])
    return next((panel for panel in layouts if _members_differ(sample, panel, inputs)), None)


def _layouts(features: Sequence[Feature]) -> Iterator[Panel]:
    """Yield the ways in which the table is a panel, the simplest first."""
    if not (clocks := [(clock, _moments(clock)) for clock in _clocks(features)]):
        return
    keys = [own for own in features if own.numbers is None or own.whole or own.column.kind == "boolean"]
    members = [own for own in keys if own.levels > 2 and not (_is_time(own) or _is_setting(own))]
    members = sorted(members, key=lambda own: (looks_like_id(own), has_small_groups(own)), reverse=True)[:_MOST_MEMBERS]
    for (clock, moments), member in product(clocks, members):
        # Times that are clocked rather than planned seldom meet, so then the name has to tell.
        if _once_each(member.ranks, moments, 0 if named_as_entity(member.name) else _FEWEST_MEETINGS):
            yield Panel(member, clock)
    parts = [own for own in keys if own.levels <= _MOST_PART_LEVELS][:_MOST_PARTS]
    for (clock, moments), member in product(clocks, members):
        if moments.max() > 2 and (on_the_calendar(clock[0]) or Panel(member, clock).takes_new_members):
            yield from (Panel(member, clock, part) for part in _parting(crossed(member.ranks, moments), parts))


def _clocks(features: Sequence[Feature]) -> list[tuple[Feature, ...]]:
    """Return what may tell the time, dates first."""
    times = sorted(filter(_is_time, features), key=on_the_calendar, reverse=True)
    parts = [own for word in _PARTS_OF_A_YEAR for own in features if words_of(own.name) == [word] and own.whole]
    years = [own for own in times if parts and on_the_calendar(own)]
    return [*((own,) for own in times[:_MOST_CLOCKS]), *((year, *parts) for year in years[:1])]


def _is_time(feature: Feature) -> bool:
    return feature.numbers is not None and feature.levels > 1 and (named_as_time(feature) or on_the_calendar(feature))


def _is_setting(feature: Feature) -> bool:
    """Say whether whole numbers are all round, as the 100, 110 and 130 degrees of an experiment are and ids are not."""
    if feature.numbers is None or looks_like_id(feature) or np.nanmax(np.abs(feature.numbers)) > 2**53:
        return False
    return bool(np.gcd.reduce(feature.numbers[feature.known].astype(np.int64)) > 1)


def _moments(clock: Sequence[Feature]) -> Ints:
    return reduce(crossed, (own.ranks for own in clock))


def _once_each(groups: Ints, keys: Ints, fewest: int) -> bool:
    """Say whether hardly any two rows of a group share a key, though at least the `fewest` pairs would by chance."""
    known = (groups > 0) & (keys > 0)
    groups, keys = groups[known], keys[known]
    by_chance = _pairs_alike(groups) * _pairs_alike(keys) / max(len(groups) * (len(groups) - 1) / 2, 1)
    return by_chance >= fewest and _pairs_alike(groups * (keys.max(initial=0) + 1) + keys) <= 0.05 * by_chance


def _parting(groups: Ints, features: Sequence[Feature]) -> Iterator[Feature]:
    """Yield the columns that pass `_once_each`, judged on one pair for each row, since very many are tried."""
    first, second = pairs_of(groups)
    for own in features:
        by_chance = len(first) * np.sum((np.bincount(own.ranks) / len(groups)) ** 2)
        if by_chance >= _FEWEST_MEETINGS and np.sum(own.ranks[first] == own.ranks[second]) <= 0.05 * by_chance:
            yield own


def _pairs_alike(codes: Ints) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / 2)


def _members_differ(sample: Sample, panel: Panel, inputs: Sequence[str]) -> bool:
    """Say whether the member explains much of what the other inputs leave, by an analysis of variance."""
    known = panel.member.known
    residuals = (sample.signal - sample.fitted(name for name in inputs if name != panel.member.name))[known]
    # A course over time that all members share, such as a dose's rise and fall, would hide their differences.
    periods = panel.clock[0].bins(12)[known]
    for period in np.unique(periods):
        residuals[periods == period] -= residuals[periods == period].mean(axis=0)
    explained, contrasts = between(panel.member.ranks[known], residuals)
    total, rows = float((residuals**2).sum()), len(residuals) - len(np.unique(periods))
    if not 0 < contrasts < rows:
        return False
    within = max(total - explained, 1e-9) / (rows - contrasts)
    return within < 0.85 * total / rows and deviations(explained / within, contrasts, rows - contrasts) > 2.5
