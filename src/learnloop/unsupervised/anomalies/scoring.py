"""From a row to its score and its reasons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.cores import in_parallel
from learnloop.data.columns import Column
from learnloop.data.plain import MEASURED, brief, to_numbers
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.unsupervised.anomalies.detector import OutlierDetector
from learnloop.unsupervised.anomalies.rarity import Rarity
from learnloop.unsupervised.glimpse import shown
from learnloop.unsupervised.metric import RowMetric

_BATCH_CELLS = 1 << 20
_LEAST_SHARE = 0.15  # Of the strongest reason's.


@dataclass(frozen=True)
class Oddity:
    """One column's part in a row's distance from the ordinary rows most like it."""

    column: str
    text: str
    share: float


def _batches(table: Table, width: int) -> Iterator[Table]:
    return table.batches(max(_BATCH_CELLS // max(width, 64), 1)) if len(table) else iter([table])


def points_and_surprises(metric: RowMetric, rarity: Rarity, table: Table) -> tuple[Floats, Floats]:
    """Return each row's point, whose last coordinate is the size of its surprises, and those for each column."""
    matrix = metric.space.transform(table)
    surprise = rarity.surprise(metric.space, table, matrix)
    size = np.linalg.norm(surprise, axis=1).astype(np.float32)
    return np.column_stack([metric.of_matrix(matrix), size]), surprise


@frozen
class OutlierScorer:
    metric: RowMetric
    rarity: Rarity
    detector: OutlierDetector
    middles: Floats  # Of each view, among rows that the detector has not seen.
    spreads: Floats

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.metric.space.columns, *self.rarity.constants

    def points(self, table: Table) -> Floats:
        return points_and_surprises(self.metric, self.rarity, table)[0]

    def blend(self, views: Floats) -> Floats:
        # Rounded, so that equal rows tie whichever batch they come in.
        return ((views - self.middles) / self.spreads).mean(axis=1).round(6)

    def views(self, table: Table) -> Floats:
        batches = map(self.points, _batches(table, self.metric.space.width))
        return np.concatenate(in_parallel(self.detector.views, batches))

    def oddities(self, table: Table, most: int) -> list[list[Oddity]]:
        """Return for each row the columns in which it differs most from its neighbours."""
        parts = _batches(table, self.metric.space.width * self.detector.neighbours)
        return [own for part in parts for own in self._oddities(part, most)]

    def _oddities(self, table: Table, most: int) -> list[list[Oddity]]:
        space, (points, surprise) = self.metric.space, points_and_surprises(self.metric, self.rarity, table)
        near = self.detector.references[self.detector.near(points)[1]][..., :-1].astype(np.float64)
        parts = surprise**2
        parts[:, : len(space.columns)] += np.median(space.by_column((near - points[:, None, :-1]) ** 2), axis=1)
        shares = parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-12)
        usual = self.metric.to_matrix(np.median(near, axis=1))
        strongest = np.argsort(-shares, axis=1, kind="stable")[:, :most]
        telling = shares > _LEAST_SHARE * shares.max(axis=1, keepdims=True)
        texts = {
            index: self._texts(table, index, usual, surprise[:, index], (strongest == index).any(axis=1))
            for index in np.unique(strongest).tolist()
        }
        return [
            [
                Oddity(self.columns[index].name, texts[index][row], float(shares[row, index]))
                for index in own
                if telling[row, index]
            ]
            for row, own in enumerate(strongest.tolist())
        ]

    def _texts(self, table: Table, index: int, usual: Floats, surprise: Floats, wanted: Bools) -> dict[int, str]:
        """Say for the wanted rows what one column holds, and what it holds in their neighbours."""
        column, rows = self.columns[index], np.flatnonzero(wanted)
        cells, others = table.values[column.name][rows], self._expected(column, usual[rows])
        if column.kind in MEASURED:
            values = ["" if np.isnan(own) else brief(own, column) for own in to_numbers(cells, column)]
        else:
            values = [shown(cell) for cell in cells]
        texts = {}
        for row, value, other in zip(rows.tolist(), values, others, strict=True):
            remarks = ["rare"] * bool(surprise[row]) + [f"expected {other}"] * (other not in ("", value))
            said = f"{column.name} = {value}" if value else f"{column.name} is blank"
            texts[row] = f"{said} ({'; '.join(remarks)})" if remarks else said
        return texts

    def _expected(self, column: Column, usual: Floats) -> list[str]:
        """Return a column's value in each of these points of the space, or "" where it has no one value."""
        space = self.metric.space
        if column in self.rarity.constants:
            return [shown(self.rarity.usual[self.rarity.constants.index(column)])] * len(usual)
        places = space.places(column.name)
        if (first := space.coordinates[places[0]]).kind in ("number", "flag"):
            numbers = first.origin + first.unit * usual[:, places[0]]
            numbers = numbers.round() if first.whole else numbers.round(6 - int(np.log10(first.unit)))
            return [brief(own + 0.0, column) for own in numbers]
        levels = [shown(space.coordinates[place].level or "blank") for place in places]
        return [levels[own.argmax()] if first.kind == "level" and own.max() > 0.5 else "" for own in usual[:, places]]
