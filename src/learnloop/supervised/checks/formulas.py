"""Finding parts that add, average or multiply up to a numeric target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.supervised.checks.sample import Sample

_MOST_ROWS = 2000
_MOST_COLUMNS = 80
_MOST_PARTS = 12
_TRIMMED = 0.1  # The share of rows that may break the formula, as mistyped ones do.


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, ...]
    reason: str
    certain: bool


def find_formula(sample: Sample, inputs: Sequence[str]) -> Formula | None:
    """Look for a linear formula in the values, and then in their logarithms."""
    # A small count is taken as classes, and can be a sum all the same.
    if sample.target.column.kind != "number" or sample.classes == 2:
        return None
    target = sample.target.cells.head(_MOST_ROWS).cast(pl.Float64).to_numpy()
    columns = {
        name: np.nan_to_num(numbers[:_MOST_ROWS])  # A part that is blank usually counts as nothing.
        for name in sorted(inputs, key=lambda name: -sample.strengths[name])
        if (numbers := sample.features[name].numbers) is not None and sample.features[name].column.kind == "number"
    }
    columns = dict(list(columns.items())[: min(_MOST_COLUMNS, len(target) // 4)])
    if found := _fit(columns, target, sample.target.name, inputs, "+-"):
        return found
    logs = {name: np.log(np.maximum(values, 1e-9)) for name, values in columns.items() if np.mean(values > 0) > 0.95}
    if np.mean(target > 0) > 0.95:
        return _fit(logs, np.log(np.maximum(target, 1e-9)), sample.target.name, inputs, "*/")
    return None


def _fit(columns: dict[str, Floats], target: Floats, name: str, order: Sequence[str], signs: str) -> Formula | None:
    names = sorted(columns, key=order.index)
    if len(names) < 2:
        return None
    values = np.column_stack([columns[name] for name in names])
    slopes, shares, error = _trimmed_fit(values, target)
    chosen = np.flatnonzero(shares > max(0.005, error))
    if error > 0.1 or not 2 <= len(chosen) <= _MOST_PARTS:
        return None
    slopes, _, error = _trimmed_fit(values[:, chosen], target)
    parts = tuple(names[index] for index in chosen)
    if error <= 0.03 and np.allclose(np.abs(slopes), 1, atol=0.03):
        terms = sorted((signs[int(slope < 0)] == signs[1], part) for slope, part in zip(slopes, parts, strict=True))
        written = " ".join(f"{signs[negative]} {part!r}" for negative, part in terms).removeprefix(f"{signs[0]} ")
        return Formula(parts, f"{name!r} follows from {written}", certain=True)
    if error <= 0.03 and signs == "+-" and np.allclose(slopes * len(parts), 1, atol=0.03):
        # Like instruments that each measure the target average out too, but not down to a rounding error.
        return Formula(parts, f"{name!r} is their mean", certain=error <= 0.01)
    if error <= 0.002:
        return Formula(parts, f"{name!r} is an exact formula of them", certain=len(parts) <= 3)
    return None


def _trimmed_fit(values: Floats, target: Floats) -> tuple[Floats, Floats, float]:
    """Fit least squares to the rows that fit best.

    Return the slopes, the spread of each column's term, and the typical error, the last two in target spreads.
    """
    rows = np.arange(len(target))
    for _ in range(4):
        spreads, spread = np.maximum(values[rows].std(axis=0), 1e-12), target[rows].std()
        if not spread > 1e-12 * np.abs(target).max():
            return spreads, spreads, np.inf
        scaled, wanted = (values - values[rows].mean(axis=0)) / spreads, (target - target[rows].mean()) / spread
        own = scaled[rows]
        slopes = np.linalg.solve(own.T @ own + 1e-6 * np.eye(len(spreads)), own.T @ wanted[rows])
        errors = np.abs(wanted - scaled @ slopes)
        rows = np.flatnonzero(errors <= np.quantile(errors, 1 - _TRIMMED))
    return slopes * spread / spreads, np.abs(slopes), float(np.sqrt(np.mean(errors[rows] ** 2)))
