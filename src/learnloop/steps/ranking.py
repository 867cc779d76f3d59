"""Four measures of how much each column is worth."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from learnloop import losses
from learnloop.arrays import Array, Floats, Ints, cross_table
from learnloop.models.pca import oriented, principal_axes
from learnloop.steps.statistics import moments, renumbered, slices
from learnloop.steps.step import Step
from learnloop.steps.variable import Kind

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet

# The kinds of column that each method can rank.
METHODS: dict[str, tuple[Kind, ...]] = {
    "correlation": ("number", "category"),
    "information_gain": ("number", "category"),
    "lda": ("number",),
    "pca": ("number",),
}
_SHUFFLES = 5
_RIDGE = 1e-6  # Keeps the within-class covariance invertible when columns repeat each other.


class Worth(NamedTuple):
    """`chance` is the score to expect of a column with as many levels that says nothing about the target."""

    column: str
    score: float
    chance: float


def ranking(step: Step, sheet: "Sheet", names: list[str], method: str) -> list[Worth]:
    """Return the columns best first, by their lead over chance: without that, a column of ids would always win."""
    weights = sheet.weights
    if not names:
        return []
    if method in ("lda", "pca"):
        standard = standard_scores(sheet.numbers(names), weights)
        if method == "lda":
            separations, axes = discriminant_axes(standard, classes_of(sheet.target(step), weights), weights)
            scores = np.sqrt(axes**2 @ separations / (separations.sum() or 1))
        else:
            variances, axes = principal_axes(covariance(standard, weights))
            leading = variances >= min(variances[0], 1)  # Kaiser's rule: those that hold more than one column does.
            scores = axes[:, leading] ** 2 @ variances[leading]
        worths = [Worth(name, float(score), 0.0) for name, score in zip(names, scores, strict=True)]
    else:
        measure: Callable[[Array, Array, Floats], tuple[float, float]] = correlation
        labels = sheet.target(step)
        if method == "information_gain":
            measure, labels = information_gain, classes_of(labels, weights)
        columns = (sheet.numbers([n])[:, 0] if sheet.variables[n].kind == "number" else sheet.codes(n) for n in names)
        worths = [Worth(name, *measure(values, labels, weights)) for name, values in zip(names, columns, strict=True)]
    power = 2 if method == "correlation" else 1  # It is the squares of correlations that add.
    return sorted(worths, key=lambda worth: worth.chance**power - worth.score**power)


def classes_of(values: Array, weights: Floats) -> Ints:
    """Number the classes that occur, or cut numbers into tenths."""
    return renumbered(values) if values.dtype.kind == "i" else slices(values, weights)


def correlation(values: Array, labels: Array, weights: Floats) -> tuple[float, float]:
    """Return the size of the correlation, and what chance would give. Integers are levels, and blanks are left out.

    It is Pearson's r for two numbers, the correlation ratio for a number and levels, and Cramér's V for levels alone.
    """
    known = ~np.isnan(values)
    if known.sum() < 2:
        return 0.0, 0.0
    weights = weights[known] / weights[known].sum()
    sides = [side[known] for side in (values, labels)]
    levels = [classes_of(side, weights) for side in sides if side.dtype.kind == "i"]
    numbers = [standard_scores(side[:, None], weights)[:, 0] for side in sides if side.dtype.kind != "i"]
    freedom = max((int(side.max()) for side in levels), default=1)
    if not levels:
        share = (weights @ (numbers[0] * numbers[1])) ** 2
    elif numbers:
        share = np.sum(np.bincount(levels[0], weights * numbers[0]) ** 2 / np.bincount(levels[0], weights))
    else:
        joint = cross_table(levels[0], levels[1], weights=weights)
        share = (np.sum(joint**2 / np.outer(joint.sum(axis=1), joint.sum(axis=0))) - 1) / max(min(joint.shape) - 1, 1)
    return float(np.sqrt(np.clip(share, 0, 1))), float(np.sqrt(freedom / (known.sum() - 1)))


def information_gain(values: Array, classes: Ints, weights: Floats) -> tuple[float, float]:
    """Return the bits of the classes' entropy that knowing the value removes, and the same for shuffled values."""
    levels, rng = classes_of(values, weights), np.random.default_rng(0)
    shares = weights / weights.sum()

    def gain(levels: Ints) -> float:
        joint = cross_table(levels, classes, weights=shares)
        return losses.kl_divergence(joint.ravel(), np.outer(joint.sum(axis=1), joint.sum(axis=0)).ravel(), base=2)

    return gain(levels), float(np.mean([gain(rng.permutation(levels)) for _ in range(_SHUFFLES)]))


def standard_scores(numbers: Floats, weights: Floats) -> Floats:
    means, deviations = moments(numbers, weights)
    return np.nan_to_num((numbers - means) / deviations)


def discriminant_axes(standard: Floats, classes: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Return Fisher's ratio of between- to within-class variance along each discriminant, and a column for each.

    Along each, the variance within classes is 1. Fisher (1936), The Use of Multiple Measurements.
    """
    from scipy.linalg import eigh

    totals: Array = np.bincount(classes, weights)
    means = np.column_stack([np.bincount(classes, weights * column) / totals for column in standard.T])
    within = covariance(standard - means[classes], weights) + _RIDGE * np.eye(standard.shape[1])
    ratios, axes = eigh(covariance(means, totals), within)
    count = max(len(totals) - 1, 1)
    return np.maximum(ratios[::-1][:count], 0), oriented(axes[:, ::-1][:, :count])


def covariance(centred: Floats, weights: Floats) -> Floats:
    return (centred.T * weights) @ centred / weights.sum()
