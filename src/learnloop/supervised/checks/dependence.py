"""Choosing the split from how the rows depend on each other, and saying why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.data.splits import ByGroup, ByTime, Split, crossed, groups_of, moments_of
from learnloop.data.table import Table
from learnloop.findings import Finding
from learnloop.supervised.checks.duplicates import find_clumps, group_clumps
from learnloop.supervised.checks.entities import find_entity, looks_like_id
from learnloop.supervised.checks.panels import Panel, find_panel
from learnloop.supervised.checks.sample import Sample
from learnloop.supervised.checks.time_order import Drift, find_drift

_OVERRULE = "To overrule this, set split to 'random'."


@dataclass(frozen=True)
class Dependence:
    """One way in which rows are not independent, and the split that would respect it."""

    split: ByGroup | ByTime
    observation: str
    proven: bool
    units: Ints  # Each row's group, or its moment.
    outcomes: float = 0.0  # How far rows of one group agree on the target, from 0 to 1.
    label: str | None = None  # An input that only names the groups or the moments.

    @property
    def _columns(self) -> tuple[str, ...]:
        return () if self.split.column is None else (self.split.column,)

    def acted_on(self) -> Finding:
        if isinstance(self.split, ByTime):
            done = "So the latest rows are held out for judging, before a refit on all."
            done += (
                f" Those swings do not last, so {self.label!r} is not an input unless in keep." if self.label else ""
            )
            return Finding("time_order", self._columns, f"{self.observation}. {done} {_OVERRULE}")
        kind = "entity" if self.split.column else "near_duplicates"
        unused = ", which is not an input" if self.label else ""
        done = f"Such rows are kept together, so the score is for a new {self.split.column!r}{unused}."
        done = done if self.split.column else "They are kept together in every split."
        return Finding(kind, self._columns, f"{self.observation}. {done} {_OVERRULE}")

    def suspected(self) -> Finding:
        column = self.split.column
        if isinstance(self.split, ByTime):
            risk = "If you will predict later rows" if self.proven else "If that is the order of time"
        else:
            risk = f"If you will predict for a new {column!r}" if column else "Unless new rows will be such copies too"
        cure = ("time" if isinstance(self.split, ByTime) else "group") + (f":{column}" if column else "")
        message = f"{self.observation}. {risk}, the score will be too good: set split to {cure!r}."
        return Finding("suspect_split", self._columns, message)


@dataclass(frozen=True)
class Choice:
    split: Split = "random"
    units: Ints | None = None  # Each row's group, or its moment.
    findings: tuple[Finding, ...] = ()
    labels: tuple[str | None, ...] = ()  # Inputs to leave out.


def find_dependence(
    table: Table,
    labels: Array,
    sample: Sample,
    inputs: Sequence[str],
    keys: Sequence[str],
    clocks: Sequence[str],
    keep: Collection[str],
) -> list[Dependence]:
    """Return any grouping, and then any time order. `keys` may name entities, and `clocks` may give the time."""
    grouping, independent = _grouping(table, labels, sample, inputs, keys), np.arange(len(sample))
    if not (grouping and grouping.proven):
        grouping = _same_picture(table, inputs) or grouping
    if grouping and grouping.proven:
        # Copies of a row share its date and its outcome, which would pass for a drift.
        firsts = np.unique(grouping.units[sample.rows], return_index=True)[1]
        contiguous = np.count_nonzero(np.diff(grouping.units)) < 2 * len(np.unique(grouping.units))
        independent = firsts if len(firsts) >= 100 or contiguous else independent
        inputs = [name for name in inputs if name != grouping.label]
    drift = find_drift(table, sample, clocks, inputs, independent)
    found = [each for each in (grouping, drift and _timing(table, sample, drift, inputs)) if each]
    # A member's rows can pass for near copies, and a panel that is sorted by member seems to drift down the table.
    if not any(each.proven and each.split.column for each in found) and (panel := find_panel(sample, keys, inputs)):
        repeated = _repeated(table, sample, panel, inputs)
        found = [grouping, *repeated] if grouping and grouping.proven and not repeated[-1].proven else repeated
    return [replace(each, label=None) if each.label in keep else each for each in found]


def choose_split(found: Sequence[Dependence]) -> Choice:
    proven = [dependence for dependence in found if dependence.proven]
    if len(proven) == 2:
        grouping, timing = proven
        latest = np.zeros(grouping.units.max() + 1, dtype=np.int64)
        np.maximum.at(latest, grouping.units, timing.units)
        if np.mean(latest[grouping.units] - timing.units) < 0.03 * timing.units.max():
            # Each group is brief, so dating it by its last row respects both.
            return Choice(
                timing.split,
                latest[grouping.units],
                (grouping.acted_on(), timing.acted_on()),
                (grouping.label, timing.label),
            )
        # A long-lived entity with a fixed outcome is a memory test. One whose outcome changes is a series to forecast.
        proven = [grouping if grouping.outcomes > 0.8 else timing]
    findings = tuple(each.acted_on() if proven and each is proven[0] else each.suspected() for each in found)
    return (
        Choice(proven[0].split, proven[0].units, findings, (proven[0].label,)) if proven else Choice(findings=findings)
    )


def near_identical(table: Table, labels: Array, target: str, inputs: Sequence[str]) -> Dependence | None:
    columns = [table.columns[name] for name in inputs]
    if not (clumps := find_clumps(table, columns, table.columns[target], labels)):
        return None
    groups = group_clumps(table, *clumps)
    sizes = np.bincount(groups)
    if sizes.max() > 0.2 * len(groups):  # The links have chained through the table.
        return None
    observation = f"{sizes[sizes > 1].sum():,} of {len(groups):,} rows are near copies of another row"
    return Dependence(ByGroup(), observation, proven=True, units=groups, outcomes=1.0)


def _grouping(
    table: Table, labels: Array, sample: Sample, inputs: Sequence[str], keys: Sequence[str]
) -> Dependence | None:
    entity = find_entity(sample, keys, inputs)
    settled = entity and entity.proven and entity.is_label
    copies = None if settled else near_identical(table, labels, sample.target.name, inputs)
    if not entity:
        return copies
    name = entity.column
    groups = groups_of(table.values[name], table.columns[name])
    # Among copied rows, any column of many values looks like an entity. A real one joins rows that likeness does not.
    if copies and not (entity.proven and entity.outcomes > 0.95 and groups.max() < 0.95 * copies.units.max()):
        return copies
    alike = "are near copies" if entity.inputs > 0.8 else f"tend to share their {sample.target.name!r}"
    observation = f"Rows with the same {name!r} ({groups.max() + 1:,} groups in {len(groups):,} rows) {alike}"
    label = name if entity.is_label and name in inputs and len(inputs) > 1 else None
    return Dependence(ByGroup(name), observation, entity.proven, groups, entity.outcomes, label)


def _repeated(table: Table, sample: Sample, panel: Panel, inputs: Sequence[str]) -> list[Dependence]:
    member = panel.member.name
    shared = f"Rows with the same {member!r} tend to share their {sample.target.name!r}"
    members = groups_of(table.values[member], table.columns[member])
    if not panel.goes_on:
        label = member if looks_like_id(panel.member) and member in inputs and len(inputs) > 1 else None
        return [Dependence(ByGroup(member), f"{panel}. {shared}", panel.takes_new_members, members, label=label)]
    moments = reduce(crossed, (moments_of(table.values[own.name], own.column) for own in panel.clock))
    return [
        Dependence(ByGroup(member), shared, proven=False, units=members),
        Dependence(ByTime(panel.clock[0].name), str(panel), proven=True, units=moments),
    ]


def _same_picture(table: Table, inputs: Sequence[str]) -> Dependence | None:
    """A picture is so rich that a model can know it again, so one that recurs needs no further proof."""
    for name in (name for name in inputs if table.columns[name].pictures):
        sizes = np.bincount(groups := groups_of(table.values[name], table.columns[name]))
        if 1 < sizes.max() <= 0.2 * len(groups):
            observation = f"{sizes[sizes > 1].sum():,} of {len(groups):,} rows share their {name!r} with another"
            return Dependence(ByGroup(name), observation, proven=True, units=groups, outcomes=1.0)
    return None


def _timing(table: Table, sample: Sample, drift: Drift, inputs: Sequence[str]) -> Dependence:
    name, target = drift.column, sample.target.name
    what = repr(target) if drift.level >= drift.slopes else f"The inputs' effect on {target!r}"
    observation = f"{what} drifts {f'with {name!r}' if name else 'down the table'}"
    moments = moments_of(table.values[name], table.columns[name]) if name else np.arange(len(table))
    label = name if not drift.foretells and name in inputs and len(inputs) > 1 else None
    return Dependence(ByTime(name), observation, drift.proven, moments, label=label)
