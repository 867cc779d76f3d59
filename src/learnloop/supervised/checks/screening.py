"""Running the checks: which columns a model may use, and which split will judge it honestly."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.data.identifiers import named_as_id
from learnloop.data.splits import ByGroup, ByTime, Split, groups_of, moments_of
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.features.usable import usable_columns
from learnloop.findings import Finding
from learnloop.supervised.checks.dependence import Choice, choose_split, find_dependence, near_identical
from learnloop.supervised.checks.duplicates import group_clumps
from learnloop.supervised.checks.identifiers import find_identifiers
from learnloop.supervised.checks.leaks import find_leaks
from learnloop.supervised.checks.sample import FEWEST_ROWS, Sample
from learnloop.supervised.checks.time_order import is_clock


@dataclass(frozen=True)
class Screened:
    inputs: list[str]
    split: Split
    units: Ints | None  # Each row's group, or its moment.
    findings: list[Finding]


def screen(
    table: Table,
    target: str,
    labels: Array,
    offered: Sequence[str],
    ignored: Collection[str],
    keep: Collection[str],
    asked: Split | None,
) -> Screened:
    """Choose the inputs among those `offered`, and the split unless one was `asked` for.

    An `ignored` column is no input, but may still reveal the entity or the time of each row.
    """
    inputs, findings = usable_columns(table, offered)
    if isinstance(asked, ByGroup) and asked.column in inputs and asked.column not in keep and len(inputs) > 1:
        inputs.remove(asked.column)
        message = f"Left out {asked.column!r}: a new group will have a new value of it. To use it, name it in keep."
        findings.append(Finding("identifier", (asked.column,), message))
    choice = Choice()
    if inputs and len(table) < FEWEST_ROWS:
        message = f"Tables of under {FEWEST_ROWS} rows are not checked for leaks, repeated entities or time order."
        findings.append(Finding("unchecked", (), message))
    elif inputs:
        seen = [*inputs, *(name for name in table.columns if name in ignored and table.columns[name].kind != "other")]
        sample = Sample.of(table, [table.columns[name] for name in seen], table.columns[target], labels)
        clocks = [name for name in seen if is_clock(sample, sample.features[name])]

        if identifiers := find_identifiers(table, sample, inputs, [name for name in inputs if name not in keep]):
            inputs = [name for name in inputs if name not in identifiers]
            why = "identifies rows and says nothing about new ones. To use it, name it in keep"
            findings += [Finding("identifier", (name,), f"Left out {name!r}: it {why}.") for name in identifiers]

        # A series can follow its clock as closely as a copy would.
        trusted = {*keep, *(() if sample.classes else clocks)}
        leaks = find_leaks(sample, inputs, trusted | {name for name in inputs if asked == ByTime(name)})
        leaked = {name for leak in leaks if leak.certain for name in leak.columns}
        inputs = [name for name in inputs if name not in leaked]
        findings += [leak.finding for leak in leaks]

        if inputs and not isinstance(asked, ByGroup | ByTime):
            keys = [name for name in seen if name not in leaked or named_as_id(name)]
            clocks = [name for name in clocks if name not in leaked]
            found = find_dependence(table, labels, sample, inputs, keys, clocks, keep)
            warnings = tuple(dependence.suspected() for dependence in found if dependence.proven)
            choice = choose_split(found) if asked is None else Choice(findings=warnings)
            inputs = [name for name in inputs if name not in choice.labels]
    if not inputs:
        reasons = "".join(f" {finding}" for finding in findings[:3])
        raise DataError(f"No column is left to predict {target!r} from.{reasons} Add inputs, or keep one.")
    if asked is None:
        return Screened(inputs, choice.split, choice.units, [*findings, *choice.findings])
    units, notes = _units(table, target, labels, inputs, asked)
    return Screened(inputs, asked, units, [*findings, *choice.findings, *notes])


def _units(
    table: Table, target: str, labels: Array, inputs: Sequence[str], split: Split
) -> tuple[Ints | None, list[Finding]]:
    if isinstance(split, ByGroup) and split.column is None:
        found = near_identical(table, labels, target, inputs)
        return found.units if found else group_clumps(table, [table.columns[name] for name in inputs]), []
    return named_units(table, split)


def named_units(table: Table, split: Split) -> tuple[Ints | None, list[Finding]]:
    """Return each row's group or moment, as the split's column gives it."""
    if not isinstance(split, ByGroup | ByTime):
        return None, []
    if (name := split.column) is None:
        return np.arange(len(table)), []
    cells, column = table.values[name], table.columns[name]
    if isinstance(split, ByGroup):
        return groups_of(cells, column), []
    moments = moments_of(cells, column)
    if blank := int(np.count_nonzero(moments == 0)):
        message = f"{name!r} is blank in {blank:,} rows, which were taken to be the earliest."
        return moments, [Finding("blank_times", (name,), message)]
    return moments, []
