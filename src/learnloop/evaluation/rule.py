"""The user's present rule or score, put in a form that can be compared with a model.

A rule gives answers, grades or points, and not probabilities. It is given the probabilities that suit it best on the
judged rows themselves, so that any doubt goes against the model, and no scale or direction has to be declared.
"""

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.evaluation.held_out import HeldOut

_MOST_GRADES = 30


def rule_values(cells: pl.Series, column: Column, target: Target) -> Array:
    """Return a baseline column as `HeldOut.rule` keeps it."""
    if column.kind not in ("number", "boolean", "category", "text"):
        raise DataError(f"Baseline {column.name!r} holds {cells.dtype} cells. Name a column of answers or scores.")
    if not target.classes:
        if column.kind not in ("number", "boolean"):
            raise DataError(f"Baseline {column.name!r} must hold numbers, as {target.name!r} does. Mend the column.")
        return Target(column).encode(cells)
    most = max(_MOST_GRADES, 2 * len(target.classes))
    if column.kind == "number" and len(target.classes) == 2 and not _all_classes(cells.unique(), target):
        return Target(column).encode(cells)
    if cells.n_unique() > most:
        raise DataError(
            f"Baseline {column.name!r} has {cells.n_unique():,} different values. Name a column that holds one of "
            f"the classes of {target.name!r}, one of at most {most} grades, or, for two classes, a numeric score."
        )
    spelled = {cell: column.canonical(cell) for cell in cells.unique()}
    return np.array([spelled.get(cell, "") for cell in cells], dtype=str)


def _all_classes(cells: pl.Series, target: Target) -> bool:
    return not (target.encode(cells) == len(target.classes)).any()


def rule_expected(held_out: HeldOut, rule: Array, target: Target) -> Floats:
    """Return the rule's predictions in the form of `HeldOut.expected`. Where it is blank, it guesses."""
    labels, weights, classes = held_out.labels, held_out.weights, len(target.classes)
    if not classes:
        return np.where(np.isnan(rule)[:, None], held_out.baseline, rule[:, None])
    if rule.dtype.kind == "f":
        expected, known = held_out.baseline.copy(), ~np.isnan(rule)
        if known.any():
            chance = _logistic_fit(rule[known], labels[known] == 1, weights[known])
            expected[known] = np.column_stack([1 - chance, chance])
        return expected
    grades, grade = np.unique(rule, return_inverse=True)
    counts = np.bincount(grade * (classes + 1) + labels, weights, len(grades) * (classes + 1)).reshape(len(grades), -1)
    counts = counts[:, :classes] + weights.mean() * held_out.baseline.mean(axis=0)
    return (counts / counts.sum(axis=1, keepdims=True))[grade]


def rule_answers(rule: Array, target: Target, otherwise: Ints) -> Ints:
    """Return the class that the rule names, and `otherwise` where it names none."""
    if rule.dtype.kind == "f":
        return otherwise
    named = target.encode(pl.Series(rule))
    return np.where(named < len(target.classes), named, otherwise).astype(np.int64)


def flag_answers(rule: Array, expected: Floats, otherwise: Ints) -> Ints:
    """Read a rule of two values, such as True and False for "yes" and "no", as answers. Any other gives `otherwise`.

    By its probabilities alone, a flag for a rare class would never answer that class, and would seem to find nothing.
    """
    known = ~np.isnan(rule) if rule.dtype.kind == "f" else rule != ""
    if expected.shape[1] != 2 or len(np.unique(rule[known])) != 2:
        return otherwise
    return np.where(known, expected[:, 1] > expected[known, 1].min(), otherwise)


def _logistic_fit(scores: Floats, happened: Array, weights: Floats) -> Floats:
    """Return the likelier of two logistic fits: on the scores (as logits, if they may be chances), or their ranks."""
    ranks = np.searchsorted(np.sort(scores), scores).astype(np.float64)
    if scores.min() >= 0 and scores.max() <= 1:
        scores = np.log((scores + 1e-6) / (1 - scores + 1e-6))
    fits = []
    for values in (scores, ranks):
        design = np.column_stack([np.ones(len(values)), (values - values.mean()) / (values.std() or 1)])
        point, chance, penalty = np.zeros(2), np.full(len(values), 0.5), 0.01 * weights.mean()
        for _ in range(12):  # Newton's method. The penalty keeps a score that separates the classes finite.
            curvature = design.T @ (design * (weights * chance * (1 - chance))[:, None]) + penalty * np.eye(2)
            point += np.linalg.solve(curvature, design.T @ (weights * (happened - chance)) - penalty * point)
            chance = 1 / (1 + np.exp(-np.clip(design @ point, -30, 30)))
        fits.append(chance)
    return max(fits, key=lambda chance: weights @ np.log(np.where(happened, chance, 1 - chance)))
