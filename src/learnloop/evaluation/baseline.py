"""The user's present rule or score, put in a form that can be compared with a model.

A rule gives answers, grades or points, and not probabilities. It is given the probabilities that suit it best on the
judged rows themselves, so that any doubt goes against the model, and no scale or direction has to be declared.
"""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.evaluation.held_out import HeldOut
from learnloop.logits import LARGEST_LOGIT, logistic_line, sigmoid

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


def rule_counts(rule: Array, labels: Ints, weights: Floats) -> pl.DataFrame:
    """Return what `FittedRule` reads: an entry for each row, until `merged_counts` pools them."""
    return pl.DataFrame({"rule": rule, "label": labels, "weight": weights, "rows": np.ones(len(rule))})


def merged_counts(parts: Iterable[pl.DataFrame], sample: Array) -> pl.DataFrame:
    """Pool the entries of one label and one grade, or of scores that are all but equal, in bounded memory.

    Those lie between the same two of a `sample`'s scores and, for the sake of its thin tails, share their first 8 bits.
    """
    edges, merged = np.unique(sample), list[pl.DataFrame]()
    for part in parts:
        both = pl.concat([*merged, part])
        alike = [both["rule"].alias("grade")]
        if sample.dtype.kind == "f":
            scores = both["rule"].to_numpy()
            alike = [pl.Series("band", edges.searchsorted(scores)), pl.Series("bits", scores.view(np.int64) >> 44)]
        pools = both.group_by("label", *alike, maintain_order=True)
        merged = [pools.agg(pl.first("rule"), pl.sum("weight", "rows")).select(part.columns)]
    return merged[0]


class FittedRule:
    """How to read a rule, as its `counts` show, or else the `judged` rows. Where it is blank, it guesses."""

    def __init__(self, judged: HeldOut, target: Target, counts: pl.DataFrame | None = None) -> None:
        if counts is None:
            counts = rule_counts(_rule(judged), judged.labels, judged.weights)
        rule, labels, weights, rows = (column.to_numpy() for column in counts)
        self._target, known, classes = target, _filled(rule), len(target.classes)
        self._chance: Callable[[Floats], Floats] | None = None
        if classes and rule.dtype.kind == "f" and known.any():
            self._chance = _logistic_fit(rule[known], labels[known] == 1, weights[known], rows[known])
        elif rule.dtype.kind != "f":
            self._grades, grade = np.unique(rule.astype(str), return_inverse=True)
            totals = np.zeros((len(self._grades), classes + 1))
            np.add.at(totals, (grade, labels), weights)
            totals = totals[:, :classes] + weights.sum() / rows.sum() * judged.prior
            self._by_grade = totals / totals.sum(axis=1, keepdims=True)
        self._unflagged = None
        if classes == 2 and len(both := np.unique(rule[known])) == 2:
            chances = self._chance(both) if self._chance else self._by_grade[self._grades != "", 1]
            self._unflagged = chances.min()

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


def _logistic_fit(scores: Floats, happened: Bools, weights: Floats, counts: Floats) -> Callable[[Floats], Floats]:
    """Return the likelier of two logistic fits: on the scores (as logits, if they may be chances), or their ranks."""
    order = scores.argsort()
    ordered, below = scores[order], np.append(0, counts[order].cumsum())
    penalty = 0.01 * weights.sum() / counts.sum()  # It keeps a score that separates the classes finite.

    def logits(values: Floats) -> Floats:
        return np.log((values.clip(0, 1) + 1e-6) / (1 - values.clip(0, 1) + 1e-6))

    def ranks(values: Floats) -> Floats:
        return below[ordered.searchsorted(values)]

    def fitted(scale: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        centre = np.average(values := scale(scores), weights=counts)
        spread = np.sqrt(np.average((values - centre) ** 2, weights=counts)) or 1
        shift, slope = logistic_line((values - centre) / spread, 1.0 * happened, weights, (penalty, penalty))
        return lambda others: sigmoid(np.minimum(shift + slope * (scale(others) - centre) / spread, LARGEST_LOGIT))

    def log_likelihood(fit: Callable[[Floats], Floats]) -> float:
        chances = fit(scores)
        return float(weights @ np.log(np.where(happened, chances, 1 - chances)))

    return max(map(fitted, (logits if ordered[0] >= 0 and ordered[-1] <= 1 else np.asarray, ranks)), key=log_likelihood)
