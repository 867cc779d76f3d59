"""How large a row's error is likely to be.

The logarithm of the scale is a sum: a piecewise-linear curve for the prediction and for each number, and an effect for
each category. It is fitted as a ridge gamma regression of the held-out errors' sizes. Boosted trees gave no narrower
intervals, and were slower to fit and to run.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.features.categories import Lookup
from learnloop.features.featurizer import Inputs
from learnloop.models.lowering import Builder, Tensor, side_by_side

_FOLDS = 5
_PENALTIES = np.array([15, 60, 250, 1000, 1e5], dtype=np.float32)
_CHARGES = np.array([3, 2.5, 2, 1.5, 0])  # The held-out likelihood that a looser penalty must gain, or it is luck.
_MOST_NUMBERS = 40
_PREDICTION_KNOTS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
_NUMBER_KNOTS = (0, 0.1, 0.5, 0.9, 1)
_LARGEST_PULL = 4  # An outlier counts as this many times its expected size at most.


@dataclass(frozen=True)
class Curves:
    """Ramps between quantiles of the prediction (column 0) and of the numbers, then marks for missing numbers."""

    columns: Ints
    middle: Floats
    span: Floats
    median: Floats
    with_blanks: Ints

    @classmethod
    def fit(cls, values: Floats, chosen: Ints) -> "Curves":
        ramps = []
        for column in chosen:
            known = np.sort(values[~np.isnan(values[:, column]), column]).astype(np.float64)
            levels = np.array(_NUMBER_KNOTS if column else _PREDICTION_KNOTS)
            knots = np.unique(known[(levels * (len(known) - 1)).astype(int)]) if len(known) else known
            pieces = pairwise(knots)
            ramps += [(column, (low + high) / 2, high - low, known[len(known) // 2]) for low, high in pieces]
        columns, middle, span, median = np.array(ramps or [(0, 0, 1, 0)]).T
        blanks = chosen[np.isnan(values[:, chosen]).any(axis=0)]
        return cls(columns.astype(np.int64), middle, np.clip(span, 1e-30, 1e37), median, blanks)

    def lower(self, values: Tensor) -> Tensor:
        ramps = ((values.columns(self.columns).fill_missing(self.median) - self.middle) / self.span).clip(-0.5, 0.5)
        if not len(self.with_blanks):
            return ramps
        return side_by_side([ramps, values.columns(self.with_blanks).op("IsNaN").cast(np.float32)])

    def prior(self) -> Floats:
        """Return a square root of the weights' prior covariance, under which a column's ramps tend to rise together."""
        own = np.concatenate([self.columns, -self.with_blanks])
        return np.where(own == 0, 2, 1) * (np.eye(len(own)) + 0.5 * (own[:, None] == own))


@dataclass(frozen=True)
class Scale:
    curves: Curves
    weights: Floats
    bias: Floats
    effects: Lookup
    limits: tuple[float, float]

    def lower(self, prediction: Tensor) -> Tensor:
        """Add the logarithm of the scale to a graph."""
        builder = prediction.builder
        parts = [self.curves.lower(side_by_side([prediction, builder.input("numbers")]))]
        parts += [self.effects.lower(builder)] if self.effects.width else []
        weights = np.append(self.weights, np.ones(self.effects.width))[:, None]
        return side_by_side(parts).affine(weights, self.bias).clip(*self.limits)


def fit_scale(
    inputs: Inputs, level_counts: Ints, predicted: Floats, errors: Floats, weights: Floats, units: Ints
) -> tuple[Scale, Floats]:
    """Return the scale, and each row's log scale from a fit that saw no error of that row's unit."""
    typical = float(np.average(np.abs(errors), weights=weights)) or 1e-9
    sizes = (np.abs(errors) / typical + 0.02).astype(np.float32)
    weights = (weights / weights.mean()).astype(np.float32)
    unit = np.unique(units, return_inverse=True)[1]
    fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _FOLDS

    values = np.column_stack([predicted, inputs.numbers]).astype(np.float32)
    curves = Curves.fit(values, np.append(0, 1 + _telling(inputs.numbers, sizes)))
    builder = Builder()
    prior = curves.prior().astype(np.float32)
    design = builder.finish(curves.lower(builder.input("values")) @ prior).run({"values": values})
    centre = weights @ design / len(design)
    design -= centre

    # Each fold is a column of weights, which are 0 on its own rows.
    taught = weights[:, None] * (fold[:, None] != np.arange(_FOLDS))
    fits = [_ridge_path(design, sizes, own) for own in taught.T]
    held_out = np.empty((len(design), len(_PENALTIES)))
    for index, (slopes, bias) in enumerate(fits):
        held_out[fold == index] = design[fold == index] @ slopes + bias
    losses = weights @ (held_out + np.minimum(sizes[:, None] * np.exp(-held_out), 3 * _LARGEST_PULL))
    best = int((losses + _CHARGES).argmin())
    slopes, bias = np.array([fit[0][:, best] for fit in fits]).T, np.array([fit[1][best] for fit in fits])

    logs, effects = (design @ slopes + bias).T.copy(), Lookup([], [])
    for column, codes in enumerate(np.ascontiguousarray(inputs.codes.T)):
        if not np.ptp(codes):
            continue
        pulls = _pulls(sizes, logs)
        tables = [_level_effects(codes, level_counts[column], *own) for own in zip(pulls, taught.T, strict=True)]
        if np.any(tables):
            logs += np.array(tables, dtype=np.float32)[:, codes]
            effects.columns.append(column)
            effects.tables.append(np.mean(tables, axis=0))
    own, slope = logs[fold, np.arange(len(fold))] + np.log(typical), slopes.mean(axis=1)
    shift = np.array([bias.mean() - centre @ slope + np.log(typical)])
    return Scale(curves, prior @ slope, shift, effects, (float(own.min()), float(own.max()) + 1)), own


def _telling(numbers: Floats, sizes: Floats) -> Ints:
    """Return all the columns that hold anything, or of very many, those that go most with the errors' sizes."""
    filled = np.flatnonzero(~np.isnan(numbers).all(axis=0))
    if len(filled) <= _MOST_NUMBERS:
        return filled
    numbers = numbers[:, filled]
    high = numbers > np.sort(np.nan_to_num(numbers[:500]), axis=0)[min(len(numbers), 500) // 2]
    agreement = np.abs((np.sqrt(sizes) - np.sqrt(sizes).mean()) @ high) / (high.std(axis=0) + 0.1)
    return filled[np.sort(np.argsort(-agreement, kind="stable")[:_MOST_NUMBERS])]


def _pulls(sizes: Floats, logs: Floats) -> Floats:
    """Return the slope of the gamma likelihood, whose expected curvature is 1 in every row."""
    return np.minimum(sizes * np.exp(-logs), _LARGEST_PULL + 1) - 1


def _ridge_path(design: Floats, sizes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return a column of slopes and a bias for each penalty. Fisher scoring needs just the one decomposition."""
    curvature, axes = np.linalg.eigh(design.T @ (design * weights[:, None]))
    slopes, bias = np.zeros((design.shape[1], len(_PENALTIES)), np.float32), np.zeros_like(_PENALTIES)
    for _ in range(6):
        pulls = weights[:, None] * _pulls(sizes[:, None], design @ slopes + bias)
        gradient = design.T @ pulls - _PENALTIES * slopes
        slopes += axes @ (axes.T @ gradient / (np.maximum(curvature, 0)[:, None] + _PENALTIES))
        bias += pulls.sum(axis=0) / (weights.sum() + 1)
    return slopes, bias


def _level_effects(codes: Ints, levels: int, pulls: Floats, weights: Floats) -> Floats:
    """Return each level's mean pull, shrunk by the method of moments: to nothing unless levels clearly differ."""
    sums, counts = np.bincount(codes, weights * pulls, levels), np.bincount(codes, weights, levels)
    noise, seen = (weights * pulls) @ (weights * pulls) / max(weights.sum(), 1), np.count_nonzero(counts)
    between = (sums**2 / np.maximum(counts, 1e-9)).sum() - noise * (seen + 2 * np.sqrt(2 * seen))
    if between <= 0:
        return np.zeros(levels)
    return np.log1p(sums / (counts + noise * weights.sum() / between))
