"""The few training rows that a result prints and draws. They stay in memory, and are never saved."""

import os
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.names import unused_name
from learnloop.data.plain import spell
from learnloop.data.table import Table
from learnloop.models.pca import principal_components
from learnloop.report.axes import axis_of
from learnloop.report.sections import Curve, Plot
from learnloop.result import RowResult
from learnloop.unsupervised.metric import RowMetric
from learnloop.wording import shortened

MOST_DOTS = 1200
_LONGEST_CELL = 40


@dataclass(frozen=True)
class Dots:
    """Rows on a plane: in their own units if they have just two numbers, and otherwise by principal components."""

    axes: tuple[Column, Column]
    places: Floats
    kinds: Ints  # Which colour each has.

    @classmethod
    def of(cls, metric: RowMetric, points: Floats, kinds: Ints) -> "Dots":
        space = metric.space
        if len(space.of_kind("number")) == space.width <= 2:
            origins, units = np.array([(own.origin, own.unit) for own in space.coordinates]).T
            places = origins + units * metric.to_matrix(points)
            if space.width == 2:
                return cls((space.columns[0], space.columns[1]), places, kinds)
            height = np.random.default_rng(0).random(len(points))
            return cls((space.columns[0], Column("(spread at random)", "number")), np.c_[places, height], kinds)
        places = np.pad(principal_components(points, 2).encode(points), [(0, 0), (0, 1)])[:, :2]
        return cls((Column("First component", "number"), Column("Second component", "number")), places, kinds)

    def plot(self, title: str, names: dict[int, str], caption: str = "") -> Plot:
        own = {name: self.places[self.kinds == kind] for kind, name in names.items()}
        curves = [Curve(at[:, 0], at[:, 1], name, "dots") for name, at in own.items() if len(at)]
        across, up = (axis_of(column) for column in self.axes)
        return Plot(title, across, up, curves, caption=caption)


@dataclass(frozen=True)
class Glimpse:
    rows: pl.DataFrame  # As `beside` gives them.
    dots: Dots


class GlimpsedResult(RowResult):
    """A result with a `glimpse` field, which is None once it has been saved and loaded."""

    def save(self, path: str | os.PathLike[str]) -> None:
        RowResult.save(replace(cast(Any, self), glimpse=None), path)


def beside(ours: pl.DataFrame, table: Table, rows: Ints) -> pl.DataFrame:
    """Return our columns, then those rows of the table as they were typed. In a clash, the user's name stays."""
    theirs = table.cells[rows].to_dict()
    return pl.DataFrame({unused_name(name, theirs): cells for name, cells in ours.to_dict().items()} | theirs)


def shown(value: Any) -> str:
    """Write a cell on one short line.

    >>> shown(0.123456789), shown("two\\nlines"), shown(None)
    ('0.123457', 'two lines', '')
    """
    rounded = float(f"{value:.6g}") if isinstance(value, float) and abs(value) < 1e6 else value
    return shortened(spell(rounded), _LONGEST_CELL)
