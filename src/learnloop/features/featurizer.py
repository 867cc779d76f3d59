"""Typed columns as arrays of numbers, category codes and tokens.

No label is seen here and no statistic reaches a model: levels are only numbered, and large values only shifted. So one
featurizer serves every fold. Levels are kept as hashes, which leaves the training rows' text out of the file.
"""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from learnloop.arrays import LARGEST, Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.features.calendar import PARTS, calendar_parts
from learnloop.features.pretrained.backbone import Backbone
from learnloop.features.pretrained.pictures import PictureBackbone
from learnloop.features.pretrained.sentences import SentenceBackbone
from learnloop.features.text import MIX, Tokens, tokenize
from learnloop.frozen import frozen

EMBEDDING = "embedding"  # As a part in `number_sources`.

_FEWEST_CODE_LEVELS = 12  # A tree can isolate each value of a number that has fewer.


@dataclass(frozen=True)
class Inputs:
    """A row of each array per row of the table. A missing number is NaN, and an unknown level has code 0."""

    numbers: Floats
    codes: Ints
    tokens: Tokens | None = None
    scaled: tuple[int, ...] = ()  # Numbers whose scale the user's steps have set.

    def __len__(self) -> int:
        return len(self.numbers)

    def dense_rows(self, rows: Ints | slice) -> "Inputs":
        """Return these rows, without their tokens."""
        return Inputs(self.numbers[rows], self.codes[rows])

    def feeds(self) -> dict[str, Array]:
        """Return the arrays under the names that graphs use."""
        feeds: dict[str, Array] = {"numbers": self.numbers, "codes": self.codes}
        if (tokens := self.tokens) is not None:
            feeds |= {"token_ids": tokens.ids, "token_values": tokens.values[:, None]}
            feeds |= {"token_starts": tokens.starts[:-1], "token_ends": tokens.starts[1:]}
        return feeds


@frozen
class Featurizer:
    columns: tuple[Column, ...]
    origins: Floats  # Taken from each number, so that float32 keeps the digits that vary.
    categories: tuple[Column, ...]  # The first codes.
    coded_numbers: Ints  # The remaining codes: numbers that may be labels rather than amounts.
    levels: Array  # Sorted keys, each a code's index above a 32-bit hash of one of its levels.
    token_bits: int
    character_grams: bool
    # They give the last numbers.
    backbones: dict[str, SentenceBackbone | PictureBackbone] = field(default_factory=dict)

    @cached_property
    def number_sources(self) -> list[tuple[str, str]]:
        """The column behind each number, and which part of it the number is ("" for the whole)."""
        parts = {"datetime": PARTS, "text": ("length",), "category": ()}
        own = [(column.name, part) for column in self.columns for part in parts.get(column.kind, ("",))]
        return own + [(name, EMBEDDING) for name, backbone in self.backbones.items() for _ in range(backbone.width)]

    @cached_property
    def level_counts(self) -> Ints:
        """How many values each code takes, 0 included."""
        return np.diff(self._first_levels, append=len(self.levels)) + 1

    @cached_property
    def _code_marks(self) -> Array:
        return np.arange(len(self.categories) + len(self.coded_numbers), dtype=np.uint64) << np.uint64(32)

    @cached_property
    def _first_levels(self) -> Ints:
        return np.searchsorted(self.levels, self._code_marks)

    def transform(self, table: Table) -> Inputs:
        numbers = _numbers(table, self.columns, self.backbones)
        return self._inputs(table, numbers, self._keys(table, numbers))

    def _keys(self, table: Table, numbers: Floats) -> Array:
        keys = np.empty((len(self._code_marks), len(table)), dtype=np.uint64)
        for index, column in enumerate(self.categories):
            cells = table.values[column.name].to_list()
            hashes = {cell: zlib.crc32(column.canonical(cell).encode(errors="replace")) for cell in set(cells)}
            keys[index] = np.fromiter(map(hashes.__getitem__, cells), np.uint64, len(cells))
        if len(self.coded_numbers):
            bits = (numbers[self.coded_numbers] + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
            keys[len(self.categories) :] = (bits ^ bits >> 29) * MIX >> 32
        return keys | self._code_marks[:, None]

    def _inputs(self, table: Table, numbers: Floats, keys: Array) -> Inputs:
        places = self.levels.searchsorted(keys)
        codes = (places + 1 - self._first_levels[:, None]) * (self.levels.take(places, mode="clip") == keys)
        texts = [table.values[column.name].to_list() for column in self.columns if column.kind == "text"]
        return Inputs(
            np.ascontiguousarray(numbers.T - self.origins, dtype=np.float32),
            np.ascontiguousarray(codes.T),
            tokenize(texts, self.token_bits, characters=self.character_grams) if texts else None,
        )


def featurize(table: Table, columns: tuple[Column, ...], outputs: int = 1) -> tuple[Featurizer, Inputs]:
    """Return a featurizer for these columns, and the table's inputs. `outputs` is the width of the model's scores."""
    backbones = {column.name: table.backbones[column.name] for column in columns if column.name in table.backbones}
    numbers = _numbers(table, columns, backbones)
    known = [values[~np.isnan(values)] for values in numbers]
    texts = [table.values[column.name] for column in columns if column.kind == "text"]
    letters = int(sum(cells.str.len_chars().sum() for cells in texts))
    featurizer = Featurizer(
        columns=columns,
        origins=np.array([_origin(values) for values in known]),
        categories=tuple(
            column
            for column in columns
            if (column.kind == "category" and not column.pictures)
            or (column.kind == "text" and _repeats(table.values[column.name]))
        ),
        coded_numbers=_coded(numbers, known),
        levels=np.empty(0, dtype=np.uint64),
        token_bits=max(10, min(letters.bit_length(), 19 - int(math.log2(outputs)))),
        character_grams=letters * outputs < 6e6,
        backbones=backbones,
    )
    keys = featurizer._keys(table, numbers)
    featurizer = replace(featurizer, levels=pl.Series(keys.ravel()).unique().sort().to_numpy())
    return featurizer, featurizer._inputs(table, numbers, keys)


def _numbers(table: Table, columns: tuple[Column, ...], backbones: Mapping[str, Backbone]) -> Floats:
    """Return a row per number, as `Featurizer.number_sources` lists them."""
    rows: list[Array] = []
    for column in columns:
        cells = table.values[column.name]
        match column.kind:
            case "number" | "boolean":
                rows.append(cells.to_numpy())
            case "datetime":
                rows.extend(calendar_parts(cells))
            case "time":
                rows.append(cells.to_physical().to_numpy() / 3.6e12)
            case "text":
                rows.append(np.log1p([len(cell.strip()) if cell else 0 for cell in cells.to_list()]))
    for name, backbone in backbones.items():
        rows.extend(backbone.embed(table.values[name].to_list()).T)
    numbers = np.array(rows, dtype=np.float64).reshape(len(rows), len(table))
    numbers[~(np.abs(numbers) <= LARGEST)] = np.nan
    return numbers


def _origin(values: Floats) -> float:
    if not len(values):
        return 0.0
    middle = (values.min() + values.max()) / 2
    return float(np.round(middle)) if np.abs(values).min() > 1e6 and np.ptp(values) < abs(middle) else 0.0


def _coded(numbers: Floats, known: list[Floats]) -> Ints:
    """Return the whole numbers that repeat, less those that group the rows just as an earlier one does."""
    groupings: dict[bytes, int] = {}
    for index, values in enumerate(known):
        if (values == np.round(values)).all() and _repeats(pl.Series(values), _FEWEST_CODE_LEVELS):
            sample = numbers[index, :: 1 + numbers.shape[1] // 5000]
            _, first, level = np.unique(sample, return_index=True, return_inverse=True)
            groupings.setdefault(first[level].tobytes(), index)
    return np.array(list(groupings.values()), dtype=np.int64)


def _repeats(cells: pl.Series, fewest_levels: int = 2) -> bool:
    return fewest_levels <= cells.n_unique() <= 0.7 * len(cells)
