"""Steps that ready numbers for a model. Each is fitted on one fold's training rows."""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.lowering import Builder, Tensor

_MOST_ROWS = 20_000  # Quantiles of more rows than this hardly differ.


@dataclass(frozen=True)
class Raw:
    columns: Ints

    @property
    def width(self) -> int:
        return len(self.columns)

    def lower(self, builder: Builder) -> Tensor:
        return builder.input("numbers").columns(self.columns)


@dataclass(frozen=True)
class Missing(Raw):
    """1 where the number is missing."""

    def lower(self, builder: Builder) -> Tensor:
        return super().lower(builder).op("IsNaN").cast(np.float32)


@dataclass(frozen=True)
class Scaled(Raw):
    """Centred on the median, scaled robustly, and clipped softly to within 3. A missing number is 0."""

    median: Floats
    spread: Floats

    def lower(self, builder: Builder) -> Tensor:
        z = ((super().lower(builder) - self.median) / self.spread).fill_missing(0).clip(-1e4, 1e4)
        return z / (z * z * (1 / 9) + 1).op("Sqrt")


@dataclass(frozen=True)
class Ramps(Raw):
    """A ramp from -1/2 to 1/2 between each two neighbouring quantiles, times `height`.

    Weights on them draw any piecewise-linear curve. Gorishniy et al. (2022), On Embeddings for Numerical Features.
    """

    middle: Floats
    span: Floats
    median: Floats
    height: float

    def lower(self, builder: Builder) -> Tensor:
        columns, first, place = np.unique(self.columns, return_index=True, return_inverse=True)
        known = Raw(columns).lower(builder).fill_missing(self.median[first]).columns(place)
        return ((known - self.middle) / (self.span / self.height)).clip(-self.height / 2, self.height / 2)


def varying(numbers: Floats) -> Ints:
    """Return the columns that tell any two rows apart."""
    first = numbers[:1]
    return np.flatnonzero(((numbers != first) & ~(np.isnan(numbers) & np.isnan(first))).any(axis=0))


def smooth_steps(numbers: Floats, ramps: int, height: float) -> list[Raw]:
    """Return the steps for a model that needs bounded inputs with nothing missing."""
    columns = varying(numbers)
    if not len(columns):
        return []
    ordered = np.sort(numbers[:: 1 + len(numbers) // _MOST_ROWS, columns].T.astype(np.float64), axis=1)
    known = (~np.isnan(ordered)).sum(axis=1, keepdims=True)

    def quantiles(shares: Floats) -> Floats:
        places = np.round(shares * np.maximum(known - 1, 0)).astype(int)
        return np.nan_to_num(np.take_along_axis(ordered, places, axis=1))

    least, low, median, high, most = quantiles(np.array([0, 0.25, 0.5, 0.75, 1])).T
    spread = np.where(high > low, high - low, np.where(most > least, most / 2 - least / 2, 1))
    steps = [Scaled(columns, median, np.clip(spread, 1e-30, 1e38)), Missing(columns[known[:, 0] < ordered.shape[1]])]
    if ramps:
        knots = [_knots(values[:count], ramps) for values, count in zip(ordered, known[:, 0], strict=True)]
        source = np.repeat(np.arange(len(columns)), [max(len(edges) - 1, 0) for edges in knots])
        middle = np.concatenate([edges[:-1] / 2 + edges[1:] / 2 for edges in knots])
        span = np.clip(np.concatenate([np.diff(edges) for edges in knots]), 1e-30, 1e37)
        steps.append(Ramps(columns[source], middle, span, median[source], height))
    return steps


def _knots(ordered: Floats, ramps: int) -> Floats:
    if len(distinct := np.unique(ordered)) < 3:
        return ordered[:0]
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, ramps + 1).astype(int)])
    if len(knots) <= ramps // 2:  # Mostly one value, such as an amount that is often 0: spread the rest.
        knots = np.union1d(knots, distinct[np.linspace(0, len(distinct) - 1, ramps + 2 - len(knots)).astype(int)])
    return knots
