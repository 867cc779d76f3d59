"""Predictions for rows that the model had not learned from, with what really happened."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.frozen import frozen


@frozen
class HeldOut:
    """An entry per judged row. None of the row's inputs is here."""

    expected: Floats  # As from `Predictor.expected`.
    baseline: Floats  # The same with no inputs: the class shares, or the typical value.
    labels: Array  # Class indices or numbers.
    weights: Floats
    units: Ints  # Rows that share a unit are not independent.
    rows: Ints  # Positions in the table as it was given.
    # The user's baseline column: floats (NaN if blank) for a score, else `Column.canonical` text ("" if blank).
    rule: Array | None = None
    folds: Ints | None = None  # In cross-validation, the fold that held each row out.

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def prior(self) -> Floats:
        return self.baseline.mean(axis=0)

    def take(self, entries: Ints) -> "HeldOut":
        return HeldOut(**{name: array[entries] for name, array in self._arrays().items()})

    @staticmethod
    def joined(parts: "Sequence[HeldOut]") -> "HeldOut":
        return HeldOut(**{name: np.concatenate([getattr(own, name) for own in parts]) for name in parts[0]._arrays()})

    def _arrays(self) -> dict[str, Array]:
        return {own.name: array for own in fields(self) if (array := getattr(self, own.name)) is not None}
