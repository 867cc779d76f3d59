"""Looking at a table, with the checks that `learn` makes and no training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from learnloop.arguments import check_seed
from learnloop.arrays import Array, Floats, Ints
from learnloop.data.bands import Bands, cut
from learnloop.data.columns import Column
from learnloop.data.identifiers import names_rows
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import MEASURED, blanks, to_numbers
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import Split
from learnloop.data.summaries import spread_rows, summarise_column
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.evaluation import views
from learnloop.evaluation.views import Crossing, Outcome, Scatter
from learnloop.features.usable import named_columns, usable_columns
from learnloop.findings import Finding
from learnloop.supervised.checks.sample import FEWEST_ROWS
from learnloop.supervised.inspection import Components, Inspection
from learnloop.supervised.preparation import Request, prepare

_MOST_RELATED_ROWS = 30_000
_MOST_RELATED_COLUMNS = 100
_MOST_PAIRS = 4
_LEAST_ASSOCIATION = 0.15
_MOST_DOTS = 600
_MOST_GROUPS = 8
_BANDS = 8


def inspect(
    data: Data,
    target: str | None = None,
    *,
    task: str | None = None,
    split: Split | str = "auto",
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Inspection:
    """Summarise each column, its blanks and how the columns relate, and check the table as `learn` would.

    With a `target`, whatever involves it is drawn from `split`'s training part alone, so that looking does not spoil
    the test rows. The other arguments are those of `learn`.
    """
    seed, table, aim = check_seed(seed), as_table(data, options=reading), None
    if not len(table):
        raise DataError("The table has a header but no rows. Give one with a row for each example.")
    shown = dict(table.values)
    if target is None:
        columns, findings = _inputs(table, ignore, keep)
        chosen, training_rows = None, None
        sample = table.take(spread_rows(len(table), _MOST_RELATED_ROWS))
    else:
        prepared = prepare(table, Request(target, task, split, ignore, keep))
        columns, findings, chosen = list(prepared.columns), list(prepared.findings), prepared.split
        train = prepared.layout.holdout(0.2, seed).train
        rows = train[spread_rows(len(train), _MOST_RELATED_ROWS)]
        sample, training_rows = prepared.table.take(rows), len(train)
        shown[prepared.target.name] = prepared.table.values[prepared.target.name][train]
        aim = _Aim.of(prepared.target, prepared.labels[rows], sample)

    numbers = {name: to_numbers(shown[name], own) for name, own in table.columns.items() if own.kind in MEASURED}
    bands = {column: cut(sample.values[column.name], column, _BANDS) for column in columns}
    outcomes = [aim.by(column, own) for column, own in bands.items()] if aim else []
    related = [column for column in columns if len(bands[column].names) > 1][:_MOST_RELATED_COLUMNS]
    strengths, names = views.associations([bands[column] for column in related]), [column.name for column in related]
    dots = _Dots(sample, spread_rows(len(sample), _MOST_DOTS), aim)
    return Inspection(
        rows=len(table),
        repeated_rows=_repeated_rows(table),
        summaries={name: summarise_column(shown[name], own, fewest=2) for name, own in table.columns.items()},
        histograms={name: views.histogram(own) for name, own in numbers.items() if not np.isnan(own).all()},
        gaps=views.gaps({name: blanks(table.values[name], column) for name, column in table.columns.items()}),
        findings=tuple(findings),
        target=aim.target if aim else None,
        split=chosen,
        training_rows=training_rows,
        outcomes=tuple(sorted(outcomes, key=lambda outcome: -outcome.strength)),
        associations={
            name: dict(zip(names, row, strict=True)) for name, row in zip(names, strengths.tolist(), strict=True)
        },
        pairs=tuple(dots.pair(first, second, bands) for first, second in _strongest_pairs(related, strengths)),
        components=dots.components([column for column in related if column.kind == "number"]),
    )


def _inputs(table: Table, ignore: Iterable[str], keep: Iterable[str]) -> tuple[list[Column], list[Finding]]:
    """Return the columns worth relating, with the findings that need no target."""
    ignored, kept = named_columns(table, ignore, "ignore"), named_columns(table, keep, "keep")
    names, findings = usable_columns(table, [name for name in table.columns if name not in ignored])
    tried = [name for name in names if name not in kept and table.values[name].count() >= FEWEST_ROWS]
    identifiers = [name for name in tried if names_rows(table.values[name], table.columns[name])]
    findings += [
        Finding("identifier", (name,), f"{name!r} identifies rows: each has a value of its own.")
        for name in identifiers
    ]
    return [table.columns[name] for name in names if name not in identifiers], [*table.findings, *findings]


def _repeated_rows(table: Table) -> int:
    comparable = [values for name, values in table.values.items() if table.columns[name].kind != "other"]
    frame = pl.DataFrame({str(index): values for index, values in enumerate(comparable)})
    # Hashes rule out most rows far more quickly than comparing them would.
    suspects = frame.filter(frame.hash_rows().is_duplicated()) if comparable else frame
    return len(suspects) - suspects.n_unique() if len(suspects) else 0


def _strongest_pairs(columns: Sequence[Column], strengths: Floats) -> list[tuple[Column, Column]]:
    """No column is in more than two, so that one family of like columns does not fill the page."""
    chosen: list[tuple[int, int]] = []
    for pair in sorted(combinations(range(len(columns)), 2), key=lambda pair: -strengths[pair]):
        if len(chosen) == _MOST_PAIRS or strengths[pair] < _LEAST_ASSOCIATION:
            break
        if all(sum(index in other for other in chosen) < 2 for index in pair):
            chosen.append(pair)
    return [(columns[first], columns[second]) for first, second in chosen]


@dataclass(frozen=True)
class _Aim:
    """The target in the sampled training rows."""

    target: Target
    labels: Array
    bands: Bands

    @classmethod
    def of(cls, target: Target, labels: Array, sample: Table) -> "_Aim":
        if not target.classes:
            return cls(target, labels, cut(sample.values[target.name], target.column, ranges=4))
        present, codes = np.unique(labels, return_inverse=True)
        return cls(target, labels, Bands(codes, tuple(str(target.classes[index]) for index in present)))

    def by(self, column: Column, bands: Bands) -> Outcome:
        rows, classes = bands.totals(), len(self.target.classes)
        if classes:
            totals = views.cross_counts(bands, Bands(self.labels, tuple(map(str, self.target.classes))))
        else:
            totals = bands.totals(self.labels)[:, None]
        strength = views.association(bands, self.bands)
        return Outcome(column.name, strength, bands.names, tuple(rows.tolist()), totals / rows[:, None])


@dataclass(frozen=True)
class _Dots:
    """The few `rows` of the sample that scatter plots show."""

    sample: Table
    rows: Ints
    aim: _Aim | None

    def pair(self, first: Column, second: Column, bands: dict[Column, Bands]) -> Scatter | Crossing:
        if all(own.kind in MEASURED and self.sample.values[own.name].n_unique() > _BANDS for own in (first, second)):
            return self._scatter((first, second), self._numbers([first, second]))
        across, down = sorted((first, second), key=lambda column: len(bands[column].names))
        shares = views.cross_counts(bands[down], bands[across]) / len(self.sample)
        return Crossing((down.name, across.name), (bands[down].names, bands[across].names), shares)

    def components(self, columns: Sequence[Column]) -> Components | None:
        if min(len(columns), len(self.sample)) < 3:
            return None
        points, variance, loadings = views.first_components(self._numbers(columns))
        axes = (Column("First component", "number"), Column("Second component", "number"))
        by_column = {column.name: own for column, own in zip(columns, loadings.T, strict=True)}
        return Components(self._scatter(axes, points), tuple(variance.tolist()), by_column)

    def _numbers(self, columns: Sequence[Column]) -> Floats:
        return np.column_stack([to_numbers(self.sample.values[column.name], column) for column in columns])

    def _scatter(self, axes: tuple[Column, Column], points: Floats) -> Scatter:
        if self.aim is None or len(self.aim.bands.names) > _MOST_GROUPS:
            return Scatter(axes, {"": points[self.rows]})
        codes, names = self.aim.bands.codes[self.rows], self.aim.bands.names
        return Scatter(axes, {name: points[self.rows[codes == index]] for index, name in enumerate(names)})
