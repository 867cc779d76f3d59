"""The user's present rule or score, put in a form that can be compared with a model.

A rule gives answers, grades or points, and not probabilities. It is given the probabilities that suit it best on the
judged rows themselves, so that any doubt goes against the model, and no scale or direction has to be declared.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.evaluation.held_out import HeldOut

_MOST_GRADES = 30


def rule_values(cells: pl.Series, column: Column, target: Target, like: Array | None = None) -> Array:
    """Return a baseline column as `HeldOut.rule` keeps it: as scores or as grades, `like` any earlier rows."""
    if like is not None:
        return Target(column).encode(cells) if like.dtype.kind == "f" else _grades(cells, column)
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
    return _grades(cells, column)


def _grades(cells: pl.Series, column: Column) -> Array:
    levels, codes = distinct(cells)
    return np.array([column.canonical(level) for level in levels], dtype=str)[codes]


def _all_classes(cells: pl.Series, target: Target) -> bool:
    return not (target.encode(cells) == len(target.classes)).any()


class FittedRule:
    """How to read a rule, as the `judged` rows show. Where it is blank, it guesses."""

    def __init__(self, judged: HeldOut, target: Target) -> None:
        rule = _rule(judged)
        self._target, known, classes = target, _filled(rule), len(target.classes)
        self._chance: Callable[[Floats], Floats] | None = None
        if classes and rule.dtype.kind == "f" and known.any():
            self._chance = _logistic_fit(rule[known], judged.labels[known] == 1, judged.weights[known])
        elif rule.dtype.kind != "f":
            self._grades, grade = np.unique(rule, return_inverse=True)
            counts = np.zeros((len(self._grades), classes + 1))
            np.add.at(counts, (grade, judged.labels), judged.weights)
            counts = counts[:, :classes] + judged.weights.mean() * judged.prior
            self._by_grade = counts / counts.sum(axis=1, keepdims=True)
        self._unflagged = None
        if classes == 2 and len(np.unique(rule[known])) == 2:
            self._unflagged = self.expected(judged)[known, 1].min()

    def expected(self, rows: HeldOut) -> Floats:
        """Return the rule's predictions in the form of `HeldOut.expected`."""
        rule = _rule(rows)
        if not self._target.classes:
            return np.where(np.isnan(rule)[:, None], rows.baseline, rule[:, None])
        if rule.dtype.kind != "f":
            grade = np.minimum(self._grades.searchsorted(rule), len(self._grades) - 1)
            return np.where((self._grades[grade] == rule)[:, None], self._by_grade[grade], rows.baseline)
        expected, known = rows.baseline.copy(), _filled(rule)
        if self._chance:
            chance = self._chance(rule[known])
            expected[known] = np.column_stack([1 - chance, chance])
        return expected

    def named(self, rows: HeldOut, otherwise: Ints) -> Ints:
        """Return the class that the rule names, and `otherwise` where it names none."""
        rule = _rule(rows)
        if rule.dtype.kind == "f":
            return otherwise
        named = self._target.encode(pl.Series(rule))
        return np.where(named < len(self._target.classes), named, otherwise).astype(np.int64)

    def answers(self, rows: HeldOut, expected: Floats, otherwise: Ints) -> Ints:
        """As `named`, and read a rule of two values, such as True and False for "yes" and "no", as answers too.

        By its probabilities alone, a flag for a rare class would never answer that class, and seem to find nothing.
        """
        if self._unflagged is not None:
            otherwise = np.where(_filled(_rule(rows)), expected[:, 1] > self._unflagged + 1e-12, otherwise)
        return self.named(rows, otherwise)


def _rule(rows: HeldOut) -> Array:
    assert rows.rule is not None
    return rows.rule


def _filled(rule: Array) -> Bools:
    return ~np.isnan(rule) if rule.dtype.kind == "f" else rule != ""


def _logistic_fit(scores: Floats, happened: Array, weights: Floats) -> Callable[[Floats], Floats]:
    """Return the likelier of two logistic fits: on the scores (as logits, if they may be chances), or their ranks."""
    ordered = np.sort(scores)

    def logits(values: Floats) -> Floats:
        return np.log((values.clip(0, 1) + 1e-6) / (1 - values.clip(0, 1) + 1e-6))

    def log_likelihood(fit: Callable[[Floats], Floats]) -> float:
        chances = fit(scores)
        return float(weights @ np.log(np.where(happened, chances, 1 - chances)))

    scales = (logits if ordered[0] >= 0 and ordered[-1] <= 1 else np.asarray, ordered.searchsorted)
    return max((_newton(scale, scores, happened, weights) for scale in scales), key=log_likelihood)


def _newton(
    scale: Callable[[Floats], Array], scores: Floats, happened: Array, weights: Floats
) -> Callable[[Floats], Floats]:
    values = scale(scores)
    centre, spread = values.mean(), values.std() or 1

    def chances(standard: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.clip(point[0] + point[1] * standard, -30, 30)))

    design = np.column_stack([np.ones(len(values)), (values - centre) / spread])
    point, penalty = np.zeros(2), 0.01 * weights.mean()  # It keeps a score that separates the classes finite.
    for _ in range(12):
        chance = chances(design[:, 1])
        curvature = design.T @ (design * (weights * chance * (1 - chance))[:, None]) + penalty * np.eye(2)
        point += np.linalg.solve(curvature, design.T @ (weights * (happened - chance)) - penalty * point)
    return lambda others: chances((scale(others) - centre) / spread)
