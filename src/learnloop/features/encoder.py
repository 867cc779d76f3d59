"""Fitting an encoding to one fold's training rows.

An encoder's only implementation is its graph. Training matrices come from running it, so a model learns from exactly
the float32 values that it will later be given.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from learnloop.arrays import Array, Floats, Ints, row_blocks
from learnloop.features import categories
from learnloop.features.categories import Lookup, OneHot, PairLookup
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import Featurizer, Inputs
from learnloop.features.numbers import Raw, smooth_steps, varying
from learnloop.features.plain import plain_steps
from learnloop.models.lowering import Builder, Tensor, side_by_side

_PIECE_ROWS = 2048  # Few enough to stay in the cache.
_MOST_NARROW_LEVELS = 32
_MOST_ENCODED_CLASSES = 6
_MOST_EMBEDDED_LEVELS = 1000


class Step(Protocol):
    @property
    def width(self) -> int: ...

    def lower(self, builder: Builder) -> Tensor: ...


@dataclass(frozen=True)
class Encoder:
    steps: tuple[Step, ...]
    levels: tuple[int, ...] = ()  # Of the codes in the last columns, as in `Matrix`.

    def lower(self, builder: Builder) -> Tensor:
        if not self.steps:
            return builder.input("numbers").for_each_row(np.zeros(1))
        return side_by_side([step.lower(builder) for step in self.steps])

    def transform(self, *parts: Inputs) -> list[Floats]:
        builder, width = Builder(), sum(step.width for step in self.steps) or 1
        graph = builder.finish(self.lower(builder))

        def encode(inputs: Inputs) -> Floats:
            matrix = np.empty((len(inputs), width), np.float32)  # Joining pieces would take twice the room.
            for piece in row_blocks(len(inputs), _PIECE_ROWS):
                matrix[piece] = graph.run(inputs.dense_rows(piece).feeds())
            return matrix

        return [encode(inputs) for inputs in parts]


@dataclass(frozen=True)
class Teaching:
    """What target encoding may know of the training rows."""

    labels: Array  # Integers are classes.
    weights: Floats
    units: Ints

    def signals(self) -> list[Floats]:
        """Return the standardised target, or an indicator for each of the commonest classes."""
        raw = [self.labels]
        if self.labels.dtype.kind == "i" and self.labels.max() > 1:
            commonest = np.argsort(-np.bincount(self.labels), kind="stable")[:_MOST_ENCODED_CLASSES]
            raw = [self.labels == label for label in commonest]
        return [(values - np.average(values, weights=self.weights)) / (values.std() or 1) for values in raw]


def fit_encoder(
    encoding: Encoding, featurizer: Featurizer, train: Inputs, teaching: Teaching, held_out: Inputs, seed: int
) -> tuple[Encoder, Floats, Floats]:
    """Return the fitted encoder, and the dense matrices of the training and the held-out rows."""
    if encoding.plain:
        own, one_hot, coded = plain_steps(encoding, featurizer, train, teaching.weights)
        encoder = _joined([own, one_hot], coded)
        dense, held_out_dense = encoder.transform(train, held_out)
        return encoder, dense, held_out_dense
    # Inner folds keep units whole too, or a customer's other rows would give its label away.
    inner = np.random.default_rng(seed).permutation(teaching.units.max() + 1)[teaching.units] % categories.INNER_FOLDS
    codes = _CodeSteps(encoding, featurizer, train, teaching.signals(), teaching.weights, inner)
    codes.fit()
    numbers = (
        smooth_steps(train.numbers, encoding.ramps, encoding.ramp_height)
        if encoding.smooth
        else [Raw(varying(train.numbers))]
    )
    encoder = _joined([codes.effects, codes.pairs, *numbers, codes.plain, codes.one_hot], codes.embedded)
    dense, held_out_dense = encoder.transform(train, held_out)
    if codes.out_of_fold:
        dense[:, : len(codes.out_of_fold)] = np.array(codes.out_of_fold, dtype=np.float32).T
    return encoder, dense, held_out_dense


def _joined(steps: list[Step], embedded: Lookup) -> Encoder:
    levels = tuple(int(table.max()) + 1 for table in embedded.tables)
    return Encoder(tuple(step for step in [*steps, embedded] if step.width), levels)


@dataclass
class _CodeSteps:
    """Chooses what becomes of each code. `out_of_fold` has the training values of `effects`, then of `pairs`."""

    encoding: Encoding
    featurizer: Featurizer
    train: Inputs
    signals: list[Floats]
    weights: Floats
    inner: Ints
    effects: Lookup = field(default_factory=lambda: Lookup([], []))
    plain: Lookup = field(default_factory=lambda: Lookup([], []))
    embedded: Lookup = field(default_factory=lambda: Lookup([], []))
    one_hot: OneHot = field(default_factory=lambda: OneHot([], []))
    out_of_fold: list[Floats] = field(default_factory=list)

    def fit(self) -> None:
        level_counts, named = self.featurizer.level_counts, len(self.featurizer.categories)
        self.pairs = PairLookup([], level_counts, [], [])
        for column, codes in enumerate(np.ascontiguousarray(self.train.codes.T)):
            counts = np.bincount(codes, minlength=level_counts[column])
            levels = np.count_nonzero(counts)
            if column >= named:
                numbers = self.train.numbers[:, self.featurizer.coded_numbers[column - named]]
                if categories.acts_as_label(codes, numbers, self.signals[0]):
                    self._wide(column, codes, counts)
            elif levels > _MOST_NARROW_LEVELS:
                self._wide(column, codes, counts)
                if self.encoding.smooth and not self.encoding.embeddings:
                    self._one_hot(column, counts)
            elif levels > 1 and (self.encoding.smooth or len(self.signals) > 1):
                self._one_hot(column, counts)
            elif levels > 1:
                # Trees use only the order, and sorting levels by their mean gives them the best splits.
                self.plain.add(column, np.bincount(codes, self.weights * self.signals[0], len(counts)) / (counts + 10))
        if self.encoding.pairs and len(self.signals) == 1 and self.out_of_fold:
            self._pairs()

    def _one_hot(self, column: int, counts: Ints) -> None:
        commonest = np.argsort(-counts, kind="stable")[: 1 if np.count_nonzero(counts) == 2 else _MOST_NARROW_LEVELS]
        self.one_hot.add(column, commonest[counts[commonest] > 1])

    def _wide(self, column: int, codes: Ints, counts: Ints) -> None:
        for signal in self.signals:
            table, rows = categories.level_effects(codes, len(counts), signal, self.weights, self.inner)
            self.effects.add(column, table)
            self.out_of_fold.append(rows)
        if np.count_nonzero(counts) > _MOST_NARROW_LEVELS:
            frequency = np.log(np.maximum(counts, 1))
            self.plain.add(column, (frequency - frequency @ counts / len(codes)) / 3)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_EMBEDDED_LEVELS]
        if self.encoding.embeddings and len(common := commonest[counts[commonest] >= 10]):
            place = np.zeros(len(counts))
            place[common] = 1 + np.arange(len(common))
            self.embedded.add(column, place)

    def _pairs(self) -> None:
        codes, signal, level_counts = self.train.codes, self.signals[0], self.featurizer.level_counts
        singles = np.array(self.out_of_fold)
        rest = signal - np.linalg.solve(singles @ singles.T + np.eye(len(singles)), singles @ signal) @ singles
        columns = sorted({*self.effects.columns, *range(len(self.featurizer.categories))})
        for first, second in categories.telling_pairs(codes, level_counts, columns, rest, self.encoding.pairs):
            keys, combined = np.unique(codes[:, first] * level_counts[second] + codes[:, second], return_inverse=True)
            table, rows = categories.level_effects(combined, len(keys), signal, self.weights, self.inner)
            self.pairs.pairs.append((first, second))
            self.pairs.keys.append(keys)
            self.pairs.values.append(table)
            self.out_of_fold.append(rows)
