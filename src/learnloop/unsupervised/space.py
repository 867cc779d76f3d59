"""A raw table with no target as a dense matrix, in which distance between rows means something.

A number becomes one coordinate, centred on its median and scaled to variance 1. A blank is NaN. A category
becomes a 0/1 coordinate for each common level, and a text a few coordinates for its topics. `fitting_space` makes one.
"""

from functools import cached_property
from typing import Literal, Protocol

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Floats, Ints, directions, row_blocks
from learnloop.data.columns import Column
from learnloop.data.plain import from_numbers, to_numbers
from learnloop.data.table import Table
from learnloop.features.pretrained.pictures import PictureBackbone
from learnloop.features.pretrained.sentences import SentenceBackbone
from learnloop.features.text import Tokens, tokenize
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.unsupervised.levels import BLANK, Levels

TOKEN_BITS = 22
_BATCH_ROWS = 16_384
_FARTHEST = 1e6  # In standard deviations. It only keeps a wild cell from overflowing.


@frozen
class Coordinate:
    """What one column of the matrix means.

    A "number" `x` is `origin + unit * x` in the units of `to_numbers`, and so is a "flag", which has two values.
    A "level" is 1 where the category is `level`, None standing for blank. An "embedding" has no way back.
    """

    column: str
    kind: Literal["number", "flag", "level", "embedding"]
    level: str | None = None
    origin: float = 0.0
    unit: float = 1.0
    values: tuple[float, ...] = ()  # A flag's two, in the user's units.
    whole: bool = False  # Whether every training value was a whole number, or a whole day.

    def __str__(self) -> str:
        if self.kind == "level":
            return f"{self.column} is {'blank' if self.level is None else self.level}"
        return f"{self.column} ({self.level})" if self.level else self.column


class Part(Protocol):
    """Some of the user's columns as some of the coordinates. It is a `@frozen` value."""

    @property
    def coordinates(self) -> tuple[Coordinate, ...]: ...

    def transform(self, table: Table) -> Floats: ...


@frozen
class NumbersPart:
    """Numbers, truth values, dates and times, with a coordinate each."""

    columns: tuple[Column, ...]
    coordinates: tuple[Coordinate, ...]

    def transform(self, table: Table) -> Floats:
        pairs = zip(self.columns, self.coordinates, strict=True)
        scores = [(to_numbers(table.values[column.name], column) - own.origin) / own.unit for column, own in pairs]
        return np.clip(scores, -_FARTHEST, _FARTHEST).T


@frozen
class LevelsPart:
    """A category, with a coordinate for each common level and then, if they are common too, one for blanks."""

    levels: Levels
    has_blanks: bool

    @property
    def coordinates(self) -> tuple[Coordinate, ...]:
        names = [*self.levels.names, *[None] * self.has_blanks]
        return tuple(Coordinate(self.levels.column.name, "level", name) for name in names)

    def transform(self, table: Table) -> Floats:
        codes = self.levels.codes(table.values[self.levels.column.name])
        return (codes[:, None] == [*range(len(self.levels)), *[BLANK] * self.has_blanks]).astype(np.float32)


@frozen
class TopicsPart:
    """A text as its latent semantic coordinates. Deerwester et al. (1990), Indexing by Latent Semantic Analysis."""

    column: Column
    coordinates: tuple[Coordinate, ...]
    vocabulary: Ints  # Hashes, in order.
    vectors: Floats  # A row for each.
    mean: Floats
    unit: float

    def transform(self, table: Table) -> Floats:
        return (self.directions(words(table, self.column)) - self.mean) / self.unit

    def directions(self, tokens: Tokens) -> Floats:
        """Return the sum of each text's vectors at length 1, so that long and short texts on one topic are alike."""
        places = self.vocabulary.searchsorted(tokens.ids)
        known = self.vocabulary.take(places, mode="clip") == tokens.ids
        count = len(tokens.starts) - 1
        rows, places = np.arange(count).repeat(np.diff(tokens.starts))[known], places[known]
        sums = np.column_stack([np.bincount(rows, topic[places], count) for topic in self.vectors.T])
        return directions(sums.astype(np.float64))


@frozen
class PretrainedPart:
    """A text or a picture as the principal components of its embedding. A blank is at their mean."""

    column: Column
    coordinates: tuple[Coordinate, ...]
    backbone: SentenceBackbone | PictureBackbone
    mean: Floats
    axes: Floats

    def transform(self, table: Table) -> Floats:
        vectors = directions(self.backbone.embed(table.values[self.column.name].to_list()))
        return np.nan_to_num(vectors - self.mean) @ self.axes


def words(table: Table, column: Column) -> Tokens:
    return tokenize([table.values[column.name].to_list()], TOKEN_BITS, characters=False)


@frozen
class Space:
    columns: tuple[Column, ...]  # Those in use, in the table's order.
    parts: tuple[Part, ...]
    findings: tuple[Finding, ...]  # Of reading the table, and of fitting.

    @cached_property
    def coordinates(self) -> tuple[Coordinate, ...]:
        return tuple(coordinate for part in self.parts for coordinate in part.coordinates)

    @cached_property
    def owners(self) -> Ints:
        """For each coordinate, the place of its column in `columns`."""
        place = {column.name: index for index, column in enumerate(self.columns)}
        return np.array([place[coordinate.column] for coordinate in self.coordinates])

    @property
    def width(self) -> int:
        return len(self.coordinates)

    def places(self, name: str) -> Ints:
        """Return where a column's coordinates are in the matrix."""
        return np.flatnonzero([coordinate.column == name for coordinate in self.coordinates])

    def of_kind(self, *kinds: str) -> Ints:
        return np.flatnonzero([coordinate.kind in kinds for coordinate in self.coordinates])

    def transform(self, table: Table) -> Floats:
        """Return a float32 row for each row of a table that was read like `columns`."""
        matrix = np.empty((len(table), self.width), dtype=np.float32)
        for rows, batch in zip(row_blocks(len(table), _BATCH_ROWS), table.batches(_BATCH_ROWS), strict=True):
            np.concatenate([part.transform(batch) for part in self.parts], axis=1, out=matrix[rows])
        return matrix

    def by_column(self, amounts: Floats | Bools) -> Floats:
        """Add up amounts whose last axis is the coordinates, such as squared errors, for each of `columns`."""
        order = np.argsort(self.owners, kind="stable")
        starts = self.owners[order].searchsorted(np.arange(len(self.columns)))
        return np.add.reduceat(amounts[..., order], starts, axis=-1, dtype=np.float64)

    def restore(self, matrix: Floats) -> pl.DataFrame:
        """Return rows in the user's columns and units. A rare level comes back null, and text not at all."""
        restored = {}
        for index, column in enumerate(self.columns):
            places = np.flatnonzero(self.owners == index)
            own, block = [self.coordinates[place] for place in places], matrix[:, places].astype(np.float64)
            if own[0].kind == "level":
                levels = pl.Series([*(coordinate.level for coordinate in own), None], dtype=pl.String)
                restored[column.name] = levels[np.column_stack([block, 1 - block.sum(axis=1)]).argmax(axis=1)]
            elif own[0].kind != "embedding":
                numbers = own[0].origin + own[0].unit * block[:, 0]
                if own[0].kind == "flag":
                    numbers = np.where(numbers < np.mean(own[0].values), *own[0].values)
                restored[column.name] = from_numbers(numbers, column)
        return pl.DataFrame(restored)
