"""Predicting the labelled rows of a table of any length, with the weights, groups and baseline that judge them."""

import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.names import match_names
from learnloop.data.plain import MEASURED, plain, to_numbers
from learnloop.data.reading import as_table
from learnloop.data.splits import TIME_BLOCKS, ByGroup, ByTime, moments_of, time_blocks
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.evaluation.baseline import FittedRule, merged_counts, rule_counts, rule_values
from learnloop.evaluation.evaluate import Judge, Terms, blank_labels
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.long_table import LongTable, Piece
from learnloop.evaluation.weights import checked_weights
from learnloop.findings import Finding
from learnloop.predictor import Predictor
from learnloop.wording import listing

SAMPLE_ROWS = 50_000  # Of a long table. They are predicted twice.

_MOST_UNKNOWN_NAMED = 1000


@dataclass(frozen=True)
class Judged:
    """`table` has a row for each entry of `held_out`. The rows that a model held out in learning have none."""

    held_out: HeldOut
    table: Table | None = None


class Labelled:
    """One predictor's view of a table. Rows with a blank label or no weight are set aside."""

    def __init__(self, predictor: Predictor, terms: Terms, rows: LongTable) -> None:
        self._predictor, self._terms, self._whole = predictor, terms, rows.sample if rows.is_whole else None
        self._wanted = {"weights": terms.weights, "baseline": terms.baseline, "split": terms.split_column}
        named = match_names([own.name for own in self._wanted.values() if own], rows.sample.table.cells.columns)
        self._present = {role: own for role, own in self._wanted.items() if own and own.name in named}
        self._rows, self._blank, self._unknown = 0, 0, Counter[object]()

        if not len(rows.sample.table):
            raise DataError("The data has no rows. Give rows whose outcome is known.")
        piece, labels = self._with_labels(rows.sample)
        if not len(labels):
            name = predictor.target.name
            raise DataError(f"Target {name!r} is blank in every row. Give rows whose outcome is known.")
        piece, labels, weights = self._weighed(piece, labels)
        if not len(labels):
            name = self._present["weights"].name
            raise DataError(f"The weights in {name!r} are 0 in every labelled row. Give some rows a positive weight.")
        if not rows.is_whole:
            kept = spread_rows(len(labels), SAMPLE_ROWS)
            piece, labels, weights = piece.take(kept), labels[kept], weights[kept]
        self._mean_weight = weights.mean()
        self._rule_like: Array | None = None
        self._units = _Units(terms, self._present.get("split"), self._cells(piece, "split"), piece.positions)
        self.sample = self._predicted(piece, labels, weights)
        self._rule_like = self.sample.held_out.rule
        self.rule = None if self._rule_like is None else self._fitted_rule(rows, self._rule_like)

    def judge(self, metric: str) -> Judge:
        sample, target = self.sample.held_out, self._predictor.target
        return Judge(sample, target, metric, self._terms, self.rule, sampled=self._whole is None)

    def batch(self, piece: Piece) -> Judged:
        """Predict one of the table's pieces, and count it towards `findings`."""
        target, (labelled, labels) = self._predictor.target, self._with_labels(piece)
        self._rows, self._blank = self._rows + len(piece.table), self._blank + len(piece.table) - len(labels)
        if target.classes:
            unknown = labelled.table.values[target.name].filter(labels == len(target.classes))
            for label, count in Counter(unknown).items():
                named = label in self._unknown or len(self._unknown) < _MOST_UNKNOWN_NAMED
                self._unknown[label if named else next(iter(self._unknown))] += count
        return self.sample if piece is self._whole else self._predicted(*self._weighed(labelled, labels))

    def findings(self) -> tuple[Finding, ...]:
        target, findings = self._predictor.target, []
        if self._blank:
            findings.append(blank_labels(target, self._blank, self._rows))
        if unknown := self._unknown:
            message = f"The model never saw {listing(unknown)} in {target.name!r}. "
            message += f"Those {unknown.total():,} rows count as errors."
            findings.append(Finding("unknown_classes", (target.name,), message))
        without = {"weights": "every row counts the same", "baseline": "the baseline is guessing"}
        if isinstance(self._terms.split, ByGroup):
            without["split"] = "rows count as independent, and the intervals may be too narrow"
        for role, instead in without.items():
            if (column := self._wanted[role]) and role not in self._present:
                findings.append(Finding(role, (column.name,), f"The data lacks {column.name!r}, so {instead}."))
        return tuple(findings)

    def _fitted_rule(self, rows: LongTable, like: Array) -> FittedRule:
        """Read every row once more. A sample may miss a rare class or a rare flag, and that would flatter the model."""
        target, column = self._predictor.target, self._present["baseline"]

        def counts(piece: Piece) -> pl.DataFrame:
            piece, labels, weights = self._weighed(*self._with_labels(piece))
            rule = rule_values(as_table(piece.table, like=[column]).values[column.name], column, target, like)
            return rule_counts(rule, labels.astype(np.int64), weights)

        every = merged_counts(map(counts, rows), like) if target.classes and not rows.is_whole else None
        return FittedRule(self.sample.held_out, target, every)

    def _cells(self, piece: Piece, role: str) -> pl.Series | None:
        column = self._present.get(role)
        return as_table(piece.table, like=[column]).values[column.name] if column else None

    def _with_labels(self, piece: Piece) -> tuple[Piece, Floats]:
        target = self._predictor.target
        labels = target.encode(piece.table.values[target.name])
        known = np.flatnonzero(~np.isnan(labels))
        return piece.take(known), labels[known]

    def _weighed(self, piece: Piece, labels: Floats) -> tuple[Piece, Floats, Floats]:
        if (cells := self._cells(piece, "weights")) is None:
            return piece, labels, np.ones(len(labels))
        name = f"The weights in {self._present['weights'].name!r}"
        weights = checked_weights(cells.cast(pl.Float64).to_numpy(), piece.positions, name)
        kept = np.flatnonzero(weights)
        return piece.take(kept), labels[kept], weights[kept]

    def _predicted(self, piece: Piece, labels: Floats, weights: Floats) -> Judged:
        predictor, target, rule = self._predictor, self._predictor.target, self._cells(piece, "baseline")
        held_out = HeldOut(
            expected=predictor.expected(piece.table),
            baseline=np.tile(predictor.prior, (len(labels), 1)),
            labels=labels.astype(np.int64 if target.classes else np.float64),
            weights=weights / self._mean_weight,
            units=self._units.of(self._cells(piece, "split"), piece.positions),
            rows=piece.positions,
            rule=None if rule is None else rule_values(rule, self._present["baseline"], target, self._rule_like),
        )
        return Judged(held_out, piece.table)


class _Units:
    """Names each row's group or block of time, alike in every batch."""

    def __init__(self, terms: Terms, column: Column | None, cells: pl.Series | None, positions: Ints) -> None:
        self._column, self._starts = column, None
        self._grouped = isinstance(terms.split, ByGroup) and column is not None
        if isinstance(terms.split, ByTime):
            moments = moments_of(cells, column) if column and cells is not None else positions
            order = moments.argsort()
            firsts = np.unique(time_blocks(moments, TIME_BLOCKS // 3)[order], return_index=True)[1]
            self._starts = self._times(cells, positions)[order[firsts[1:]]]
        # Rows of a single day or group can only speak for that one, within which they are all that varies.
        if not np.ptp(self.of(cells, positions)):
            self._grouped, self._starts = False, None

    def of(self, cells: pl.Series | None, positions: Ints) -> Ints:
        if self._starts is not None:
            return self._starts.searchsorted(self._times(cells, positions), side="right")
        if not self._grouped or cells is None or self._column is None:
            return positions
        levels, codes = distinct(cells)
        names = map(self._column.canonical, levels)
        # A row with a blank is a group of its own. Two groups that share a hash are merely resampled together.
        hashes = np.array([-1 - zlib.crc32(name.encode()) if name else 0 for name in names], np.int64)[codes]
        return np.where(hashes, hashes, positions)

    def _times(self, cells: pl.Series | None, positions: Ints) -> Array:
        """A blank is the earliest."""
        if cells is None or self._column is None:
            return positions
        if self._column.kind in MEASURED:
            return np.nan_to_num(to_numbers(cells, self._column), nan=-np.inf)
        return plain(cells, self._column).fill_null("").to_numpy().astype(str)
