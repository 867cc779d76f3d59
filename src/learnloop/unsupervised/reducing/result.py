"""A table's components, and the way from rows to them and back."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Floats
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.estimate import Estimate
from learnloop.findings import Finding, noticed, warn
from learnloop.frozen import frozen
from learnloop.models.autoencoder import Coder
from learnloop.models.pca import Projection
from learnloop.result import RowResult
from learnloop.unsupervised.metric import RowMetric
from learnloop.unsupervised.reducing.boltzmann import BoltzmannMachine
from learnloop.unsupervised.space import Space

if TYPE_CHECKING:
    from learnloop.report.sections import Report

METHOD_NAMES = {"pca": "PCA", "autoencoder": "an autoencoder", "rbm": "a restricted Boltzmann machine"}
MOST_SHOWN = 8

_BATCH_CELLS = 2_000_000
_MOST_LEADING = 4

Codec: TypeAlias = Projection | Coder | BoltzmannMachine


@frozen
class MapDots:
    """Where rows of one colour lie on the map."""

    name: str
    x: Floats
    y: Floats


def filled(metric: RowMetric, table: Table) -> tuple[Floats, Bools]:
    """Return the rows' matrix, with each blank number as the row's other columns suggest, and where those are."""
    matrix = metric.space.transform(table)
    gaps = np.isnan(matrix)
    rows = gaps.any(axis=1)
    matrix[gaps] = metric.to_matrix(metric.of_matrix(matrix[rows]))[gaps[rows]]
    return matrix, gaps


def mapped(method: str, codec: Codec, mapper: Codec, matrix: Floats) -> Floats:
    """Return two coordinates for each row. A Boltzmann machine's map is of its hidden units."""
    points = mapper.encode(codec.encode(matrix) if method == "rbm" else matrix)
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


@frozen
class Reduction(RowResult):
    """Variance is measured on the scaled columns, and on held-out rows except in `spectrum`."""

    metric: RowMetric
    constants: dict[str, Any]  # Columns of one value, which need no component to be rebuilt.
    order: tuple[str, ...]  # Of those and the space's, in the table.
    method: str
    codec: Codec
    mapper: Codec
    rows: int
    compared: dict[str, Estimate]  # The share of the variance kept, by this method and by PCA of the same width.
    spectrum: Floats  # The share along each principal component.
    above_noise: int  # How many principal components hold more than chance would give them.
    slopes: Floats  # A row for each component, and a column for each coordinate of the space.
    column_shares: Floats  # Of each column's variance, kept.
    dots: tuple[MapDots, ...]
    findings: tuple[Finding, ...]

    @property
    def space(self) -> Space:
        return self.metric.space

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.space.columns

    @property
    def components(self) -> int:
        return len(self.slopes)

    @property
    def names(self) -> list[str]:
        return [f"component_{number}" for number in range(1, self.components + 1)]

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"variance_kept": self.compared[self.method]}

    @property
    def loadings(self) -> pl.DataFrame:
        """How far each scaled input moves with each component: for PCA its axes, and otherwise a linear summary."""
        inputs = [str(coordinate) for coordinate in self.space.coordinates]
        return pl.DataFrame({"input": inputs} | dict(zip(self.names, self.slopes, strict=True)))

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each row's components, and its `reconstruction_error`: the root mean square over the scaled inputs."""
        parts = []
        for matrix in self._matrices(table):
            codes = self.codec.encode(matrix)
            parts.append(np.column_stack([codes, np.sqrt(np.mean((self.codec.decode(codes) - matrix) ** 2, axis=1))]))
        return pl.DataFrame(np.vstack(parts, dtype=float), schema=[*self.names, "reconstruction_error"], orient="row")

    def reconstruct(self, data: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return the rows as their components rebuild them, in their own columns and units. Text is left out."""
        warn((table := self._read(data, reading)).findings)
        return self.reconstructions(table)

    def reconstructions(self, table: Table) -> pl.DataFrame:
        rebuilt = (self.codec.decode(self.codec.encode(matrix)) for matrix in self._matrices(table))
        return pl.concat(map(self._as_rows, rebuilt))

    def restore(self, components: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return the rows that values of the components stand for. They come as from `predict`, or as an array."""
        if isinstance(components, np.ndarray) and components.ndim == 2 and components.shape[1] == self.components:
            components = dict(zip(self.names, components.T, strict=True))
        table = as_table(components, like=[Column(name, "number") for name in self.names], options=reading)
        codes = table.frame.cast(pl.Float64).to_numpy()
        if np.isnan(codes).any():
            raise DataError("Some components are blank or not numbers. Give a number for each, in every row.")
        return self._as_rows(self.codec.decode(codes))

    def map(self, data: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return each row's place, `x` and `y`, on a map where like rows lie near each other."""
        warn((table := self._read(data, reading)).findings)
        return self.places(table)

    def places(self, table: Table) -> pl.DataFrame:
        points = [mapped(self.method, self.codec, self.mapper, matrix) for matrix in self._matrices(table)]
        return pl.DataFrame(np.vstack(points, dtype=float), schema=["x", "y"], orient="row")

    def page(self) -> "Report":
        from learnloop.unsupervised.reducing.report import reduction_report

        return reduction_report(self)

    def summary(self) -> dict[str, Any]:
        inputs = [str(coordinate) for coordinate in self.space.coordinates]
        return {
            "rows": self.rows,
            "method": self.method,
            "components": self.components,
            "scores": self.scores,
            "compared": self.compared,
            "spectrum": self.spectrum,
            "above_noise": self.above_noise,
            "loadings": {
                name: dict(zip(inputs, row.tolist(), strict=True))
                for name, row in zip(self.names, self.slopes, strict=True)
            },
            "findings": self.findings,
        }

    def headline(self) -> str:
        kept = self.compared[self.method]
        subject = "One component" if self.components == 1 else f"{self.components} components"
        columns = repr(self.columns[0].name) if len(self.columns) == 1 else f"{len(self.columns):,} columns"
        beside = "" if self.method == "pca" else f" PCA keeps {self.compared['pca'].value:.1%} with as many."
        return (
            f"{subject} from {METHOD_NAMES[self.method]} keep{'s' * (self.components == 1)} {kept.value:.1%} of the "
            f"variance of {columns} in held-out rows "
            f"(95% interval {kept.low:.1%} to {kept.high:.1%}).{beside}"
        )

    def leading(self, component: int) -> str:
        """Name the inputs that move most with a component."""
        slopes = self.slopes[component]
        largest = np.argsort(-np.abs(slopes), kind="stable")[:_MOST_LEADING]
        notable = (at for at in largest if abs(slopes[at]) >= 0.3 * abs(slopes[largest[0]]))
        return ", ".join(f"{self.space.coordinates[at]} {slopes[at]:+.2f}" for at in notable)

    def __str__(self) -> str:
        lines = [self.headline()]
        for index, name in enumerate(self.names[:MOST_SHOWN]):
            share = f"{self.spectrum[index]:6.1%}  " if self.method == "pca" else ""
            lines.append(f"  {name}  {share}{self.leading(index)}")
        if self.components > MOST_SHOWN:
            lines.append(f"  and {self.components - MOST_SHOWN} more")
        return "\n".join([*lines, *noticed(self.findings)])

    def __repr__(self) -> str:
        kept = self.compared[self.method].value
        return f"<Reduction of {len(self.columns):,} columns to {self.components} by {self.method}: {kept:.1%} kept>"

    def _as_rows(self, matrix: Floats) -> pl.DataFrame:
        if not (restored := self.space.restore(matrix).to_dict()):
            raise DataError("Text and pictures cannot be rebuilt, and there is no other column. Use predict or map.")
        restored |= {name: pl.Series([value]).new_from_index(0, len(matrix)) for name, value in self.constants.items()}
        return pl.DataFrame({name: restored[name] for name in self.order if name in restored})

    def _matrices(self, table: Table) -> Iterator[Floats]:
        for batch in table.batches(_BATCH_CELLS // self.space.width) if len(table) else [table]:
            yield filled(self.metric, batch)[0]
