"""Fitting the user's steps to one fold, and putting them in front of any encoder.

The result has the featurizer's numbers and codes in their usual places, and new numbers after them. A column that the
steps removed is blank in every row, and encoders pass over such columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.features.categories import Lookup
from learnloop.features.encoder import Encoder, Teaching, fit_encoder
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import Featurizer, Inputs, featurize
from learnloop.models.lowering import Builder, Tensor, side_by_side
from learnloop.steps.blanks import Impute
from learnloop.steps.codes import Ordinal
from learnloop.steps.operations import Operation
from learnloop.steps.sheet import Sheet
from learnloop.steps.step import Step


@dataclass(frozen=True)
class Plan:
    """The steps, with what they need to know of the table."""

    steps: tuple[Step, ...]
    featurizer: Featurizer
    spellings: dict[str, list[str]]
    left_out: tuple[str, ...]

    def fit(self, inputs: Inputs, labels: Array | None, weights: Floats, *, rehearsal: bool = False) -> Sheet:
        inputs = Inputs(inputs.numbers, inputs.codes)
        sheet = Sheet(self.featurizer, self.spellings, inputs, labels, weights, self.left_out, rehearsal)
        for step in self.steps:
            step.fit(sheet)
        if rehearsal and not sheet.variables:
            raise DataError("The steps leave no column to learn from. Drop fewer.")
        return sheet

    def stage(self, inputs: Inputs, labels: Array, weights: Floats, rows: Ints) -> tuple["Staging", Ints]:
        """Fit the steps to these rows alone. Also return those of the rows that are left to learn from."""
        sheet = self.fit(inputs.dense_rows(rows), labels[rows], weights[rows])
        return Staging.of(sheet), rows[sheet.rows]

    def without_dropped(self, inputs: Inputs, labels: Array, weights: Floats) -> Inputs:
        """Return the inputs with the columns that the steps drop made blank, for what is fitted beside the model."""
        dropped = self.fit(inputs, labels, weights).dropped
        numbers = np.array([name in dropped for name, _ in self.featurizer.number_sources], dtype=bool)
        codes = [
            *(column.name in dropped for column in self.featurizer.categories),
            *numbers[self.featurizer.coded_numbers],
        ]
        return Inputs(np.where(numbers, np.nan, inputs.numbers), np.where(codes, 0, inputs.codes))


def plan(steps: Sequence[Step], table: Table, columns: tuple[Column, ...], outputs: int = 1) -> tuple[Plan, Inputs]:
    """Do `featurize`'s work, so that the levels which the steps name have codes even if no row has them."""
    widened = _with_named_levels(steps, table, columns)
    featurizer, inputs = featurize(widened, columns, outputs)
    spellings = {}
    for place, column in enumerate(featurizer.categories):
        # Levels are stored as hashes, so their names must come from the table while it is at hand.
        codes, first = np.unique(inputs.codes[:, place], return_index=True)
        spellings[column.name] = [""] * int(featurizer.level_counts[place])
        for code, cell in zip(codes, widened.values[column.name][first], strict=True):
            spellings[column.name][code] = str(cell).strip() if column.canonical(cell) else ""
    left_out = tuple(name for name, column in table.columns.items() if column not in columns)
    inputs = inputs if widened is table else featurizer.transform(table)
    return Plan(tuple(steps), featurizer, spellings, left_out), inputs


def _with_named_levels(steps: Sequence[Step], table: Table, columns: tuple[Column, ...]) -> Table:
    """Add rows in which every category takes each level that a step names. Imputing names the blank too."""
    named: list[Any] = [level for step in steps if isinstance(step, Ordinal) for level in step.order]
    named += [level for step in steps if isinstance(step, Impute) for level in (step.value, None)]
    if not named:
        return table
    widened = table.take(np.concatenate([np.arange(len(table)), np.zeros(len(named), dtype=np.int64)]))
    levels = pl.Series([None if level is None else str(level) for level in named], dtype=pl.String)
    categories = {
        column.name: pl.concat([table.values[column.name].cast(pl.String), levels])
        for column in columns
        if column.kind == "category"
    }
    return replace(widened, values=widened.values | categories)


@dataclass(frozen=True)
class Staging:
    """Fitted steps: from the featurizer's inputs to those that `featurizer` here describes."""

    featurizer: Featurizer
    operations: tuple[Operation, ...]
    recodings: list[Ints]
    sources: Ints  # The number behind each place of the result, or -1 if it is blank.
    open_codes: Ints  # 1 for each code that still reaches the encoder.
    scaled: tuple[int, ...]

    @classmethod
    def of(cls, sheet: Sheet) -> "Staging":
        given, variables = sheet.featurizer, sheet.variables
        own_numbers = {column.name for column in given.columns if column.kind in ("number", "boolean")}
        new = [name for name, each in variables.items() if each.kind == "number" and name not in own_numbers]
        sources, origins, scaled = [], [], []
        for place, name in enumerate([*(name for name, _ in given.number_sources), *new]):
            variable = variables.get(name)
            fixed = variable is not None and variable.kind == "fixed"
            sources.append(-1 if variable is None else place if fixed else variable.place)
            origins.append(given.origins[place] if variable is None or fixed else variable.origin)
            scaled += [place] * bool(variable and variable.scaled)
        columns = [
            replace(column, name=variables[column.name].label)
            if column.name in own_numbers & variables.keys()
            else column
            for column in given.columns
        ]
        columns += [Column(variables[name].label, "number") for name in new]
        # A number's exact value may serve as a code only while no step has changed it.
        open_codes = [column.name in variables and column.name not in new for column in given.categories]
        open_codes += [sources[place] == place for place in given.coded_numbers]
        return cls(
            replace(given, columns=tuple(columns), origins=np.array(origins)),
            tuple(sheet.operations),
            sheet.recodings,
            np.array(sources, dtype=np.int64),
            np.array(open_codes, dtype=np.int64),
            tuple(scaled),
        )

    @classmethod
    def keeping_all(cls, sheet: Sheet) -> "Staging":
        """Return a staging whose result has every number and code where the sheet has it."""
        staging = cls.of(sheet)
        sources = np.arange(sheet.inputs.numbers.shape[1])
        return replace(staging, sources=sources, open_codes=np.ones_like(staging.open_codes))

    def lower(self, builder: Builder) -> tuple[Tensor, Tensor]:
        """Return the numbers and the codes."""
        numbers, codes = builder.input("numbers"), builder.input("codes", np.int64)
        if self.recodings:
            tables: list[Any] = self.recodings
            codes = Lookup(list(range(len(tables))), tables).lower(builder).cast(np.int64)
        for operation in self.operations:
            numbers = side_by_side([numbers, operation.lower(_Redirected(builder, numbers, codes))])
        blank = numbers.for_each_row(np.full(1, np.nan))
        return side_by_side([numbers, blank]).columns(self.sources), codes.op("Mul", self.open_codes)

    def transform(self, inputs: Inputs) -> Inputs:
        numbers, codes = self.lower(builder := Builder())
        both = builder.finish(side_by_side([numbers, codes.cast(np.float32)])).run(inputs.feeds())
        width = len(self.sources)
        staged = np.ascontiguousarray(both[:, :width]), both[:, width:].astype(np.int64)
        return Inputs(*staged, inputs.tokens, self.scaled)

    def fit_encoder(
        self, encoding: Encoding, train: Inputs, teaching: Teaching, held_out: Inputs, seed: int
    ) -> tuple[Encoder, Floats, Floats]:
        """Do `fit_encoder`'s work on what the steps make of these inputs. The encoder returned runs them first."""
        train, held_out = self.transform(train), self.transform(held_out)
        encoder, dense, held_out_dense = fit_encoder(encoding, self.featurizer, train, teaching, held_out, seed)
        return StagedEncoder(**vars(encoder), staging=self), dense, held_out_dense


@dataclass(frozen=True, kw_only=True)
class StagedEncoder(Encoder):
    staging: Staging

    def lower(self, builder: Builder) -> Tensor:
        return super().lower(_Redirected(builder, *self.staging.lower(builder)))


class _Redirected(Builder):
    """Adds to another builder's graph, but gives these tensors to whoever asks for the numbers or the codes."""

    def __init__(self, builder: Builder, numbers: Tensor, codes: Tensor) -> None:
        self._builder, self._given = builder, {"numbers": numbers, "codes": codes}

    def input(self, name: str, dtype: type = np.float32, rank: int = 2) -> Tensor:
        return self._given.get(name) or self._builder.input(name, dtype, rank)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._builder, name)
