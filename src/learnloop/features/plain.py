"""The user's own columns and nothing derived from them, so that a model of them can be read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.features.categories import Lookup, OneHot
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import EMBEDDING, Featurizer, Inputs
from learnloop.features.numbers import Raw, varying
from learnloop.models.lowering import Builder, Tensor

MOST_LEVELS = 100
_FEWEST_ROWS_AMONG_MANY = 5
_FARTHEST = 1e6  # In standard deviations. It only keeps a wild cell from overflowing.
_MINUTES_A_DAY = 1440


@dataclass(frozen=True)
class StandardScores(Raw):
    """Less the mean, over the standard deviation. A missing number is taken as the median."""

    median: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, numbers: Floats, columns: Ints, weights: Floats) -> "StandardScores":
        own = numbers.T[columns]
        values, missing, ordered = own.astype(np.float64), np.isnan(own), np.sort(own, axis=1)
        known, each = len(numbers) - missing.sum(axis=1), np.arange(len(columns))
        median = ordered[each, (known - 1) // 2] / 2 + ordered[each, known // 2] / 2
        np.copyto(values, median[:, None], where=missing)
        mean = values @ weights / weights.sum()
        values -= mean[:, None]
        deviation = np.sqrt(np.square(values, out=values) @ weights / weights.sum())
        return cls(columns, median, mean, np.where(deviation > 1e-30, deviation, 1))

    def lower(self, builder: Builder) -> Tensor:
        known = super().lower(builder).fill_missing(self.median)
        return ((known - self.mean) / self.deviation).clip(-_FARTHEST, _FARTHEST)


def own_numbers(featurizer: Featurizer) -> Ints:
    """Return the numbers that are whole columns, or embeddings. A date counts as its moment alone."""
    return np.flatnonzero([part in ("", "moment", EMBEDDING) for _, part in featurizer.number_sources])


def plain_steps(
    encoding: Encoding, featurizer: Featurizer, train: Inputs, weights: Floats
) -> tuple[Raw, OneHot, Lookup]:
    """Return the steps for numbers, for one-hot levels, and for the codes that `embeddings` asks for instead."""
    own = own_numbers(featurizer)
    numbers = Raw(own)
    if encoding.smooth:
        numbers = StandardScores.fit(train.numbers, np.intersect1d(own, varying(train.numbers)), weights)
        as_given = np.isin(numbers.columns, train.scaled)
        numbers.mean[as_given], numbers.deviation[as_given] = 0, 1
    one_hot, coded = OneHot([], []), Lookup([], [])
    for column in range(len(featurizer.categories)):
        counts = np.bincount(train.codes[:, column], minlength=featurizer.level_counts[column])
        seen = np.count_nonzero(counts)
        levels = np.argsort(-counts, kind="stable")[: min(seen, MOST_LEVELS)]
        if seen == 1:
            continue
        if encoding.embeddings:
            place = np.full(len(counts), len(levels))  # One more code for all the other levels.
            place[levels] = np.arange(len(levels))
            coded.add(column, place.astype(np.float32))
        else:
            # Of two levels, the rarer says everything. A level in one row teaches nothing about another, and among
            # very many levels some rare ones will match the label by chance.
            levels = levels[1:] if seen == 2 else levels
            one_hot.add(column, levels[counts[levels] >= (_FEWEST_ROWS_AMONG_MANY if seen > MOST_LEVELS else 2)])
    return numbers, one_hot, coded


@dataclass(frozen=True)
class Term:
    """What one column of a matrix means. Its value `x` is `origin + unit * x` in the user's units."""

    column: str
    level: str | None = None  # If it is 1 for this level and otherwise 0.
    origin: float = 0.0
    unit: float = 1.0
    blank: float | None = None  # What stands in for a missing value, in the user's units.
    deviation: float = 1.0  # In the user's units, where it is known.
    is_date: bool = False  # Whether the units are days since 1970.
    is_flag: bool = False  # Whether 0 and 1 stand for False and True.


def terms_of(steps: Sequence[object], featurizer: Featurizer, table: Table, inputs: Inputs) -> list[Term]:
    """Name every column that the steps give. Levels are stored as hashes, so their names come from the table."""
    terms: list[Term] = []
    for step in steps:
        match step:
            case Raw():
                terms += [_number_term(step, place, featurizer) for place in range(step.width)]
            case OneHot():
                named = {
                    c: _level_terms(featurizer.categories[c], inputs.codes[:, c], table) for c in set(step.columns)
                }
                terms += [named[column][level] for column, level in zip(step.columns, step.levels, strict=True)]
            case Lookup():
                terms += [Term(featurizer.categories[column].name) for column in step.columns]
    return terms


def _level_terms(column: Column, codes: Ints, table: Table) -> dict[int, Term]:
    """Name each code by its commonest spelling."""
    counts = pl.DataFrame({"code": codes, "spelling": table.values[column.name]}).group_by("code", "spelling").len()
    commonest = counts.sort("len", "spelling", descending=[True, False]).unique("code", keep="first")
    shares = np.bincount(codes) / len(codes)
    deviations = np.sqrt(shares * (1 - shares)).tolist()
    return {
        code: Term(column.name, str(cell).strip() if column.canonical(cell) else "blank", deviation=deviations[code])
        for code, cell, _ in commonest.iter_rows()
    }


def _number_term(step: Raw, place: int, featurizer: Featurizer) -> Term:
    name, part = featurizer.number_sources[step.columns[place]]
    if part == EMBEDDING:
        name, part = f"{name} {step.columns[place] - featurizer.number_sources.index((name, part)) + 1}", ""
    per_unit = _MINUTES_A_DAY if part else 1
    origin, unit, blank = float(featurizer.origins[step.columns[place]]), 1.0, None
    if isinstance(step, StandardScores):
        blank = (origin + float(step.median[place])) / per_unit
        origin, unit = origin + float(step.mean[place]), float(step.deviation[place])
    is_flag = any(column.name == name and column.kind == "boolean" for column in featurizer.columns)
    return Term(name, None, origin / per_unit, unit / per_unit, blank, unit / per_unit, bool(part), is_flag)
