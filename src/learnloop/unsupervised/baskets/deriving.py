"""From frequent itemsets to rules, each with one item as its consequent."""

import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Self

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.evaluation.curves import wilson
from learnloop.frozen import frozen
from learnloop.unsupervised.baskets.mining import Mined

MOST_RULES = 2_000_000
SAME_CONFIDENCE = 0.05  # A rule that falls further below a simpler one is an exception to it, and worth knowing.

_FALSE_DISCOVERY = 0.05


@frozen
class RuleCounts:
    """A row for each rule. Items are ranks, and the antecedents are padded with -1."""

    antecedents: Ints
    consequents: Ints
    counts: Ints  # Of the baskets with the antecedent and the consequent.
    occasions: Ints  # Of those with the antecedent.

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def confidence(self) -> Floats:
        return self.counts / self.occasions

    @property
    def least_confidence(self) -> Floats:
        """The low end of Wilson's 95% interval."""
        return wilson(self.confidence, self.occasions)[0]

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def derive(mined: Mined, confidence: float, *, prune: bool) -> tuple[RuleCounts, int]:
    """Return the rules with at least this confidence, and how many more were pruned.

    A rule is redundant if it would do as well without one item of its antecedent. After Bayardo, Agrawal and Gunopulos
    (1999), Constraint-Based Rule Mining in Large, Dense Databases.
    """
    parts, total, pruned = [], 0, 0
    simpler = np.empty((0, 0))
    for ranks, counts, subsets, occasions in _with_subsets(mined):
        length = ranks.shape[1]
        confidences = counts[:, None] / occasions  # Of the rule that leads to the item in each place.
        kept = confidences >= confidence * (1 - 1e-12)
        pruned += int(kept.sum())
        for dropped in range(length if prune and length > 2 else 0):
            rest = np.arange(length) != dropped
            gain = confidences[:, rest] - simpler[subsets[:, dropped]]
            kept[:, rest] &= (gain > 0) | (gain < -SAME_CONFIDENCE - 1e-12)
        simpler = confidences
        if (total := total + int(kept.sum())) > MOST_RULES:
            raise LearnloopError(
                f"There are more than the limit of {MOST_RULES:,} rules. "
                f"Raise the support or the confidence, or set the maximum length to {max(2, length - 1)}."
            )
        rows, place = kept.nonzero()
        if len(rows):
            antecedents = ranks[rows][np.arange(length) != place[:, None]].reshape(len(rows), length - 1)[:, ::-1]
            parts.append((antecedents, ranks[rows, place], counts[rows], occasions[rows, place]))
    padded = np.full((total, parts[-1][0].shape[1] if parts else 1), -1, dtype=np.int32)
    start = 0
    for antecedents, *_ in parts:
        padded[start : (start := start + len(antecedents)), : antecedents.shape[1]] = antecedents
    others = (np.concatenate([np.empty(0, np.int64), *(part[at] for part in parts)]) for at in (1, 2, 3))
    return RuleCounts(padded, *others), pruned - total


def significant(rules: RuleCounts, base_rates: Floats, items: int) -> Bools:
    """Say which lifts are above 1 by more than chance, allowing for every rule that `items` items could have formed.

    Hoeffding (1963) bounds the chance of so many hits by exp(-occasions * divergence). Rules of each length get half
    the allowance of those one shorter, as in Webb (2008), Layered Critical Values. So among unrelated items, the chance
    that any rule passes is under 5%.
    """
    share = rules.confidence
    with np.errstate(divide="ignore", invalid="ignore"):
        misses = np.where(share < 1, (1 - share) * np.log((1 - share) / (1 - base_rates)), 0)
    evidence = rules.occasions * (share * np.log(share / base_rates) + misses)
    needed = [
        math.log(max(1, items * math.comb(items - 1, length))) + math.log(2**length / _FALSE_DISCOVERY)
        for length in range(rules.antecedents.shape[1] + 1)
    ]
    return (share > base_rates) & (evidence > np.array(needed)[(rules.antecedents >= 0).sum(axis=1)])


def _with_subsets(mined: Mined) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Yield the itemsets of each length from two, their counts, and the rows and counts of those one item shorter.

    An itemset's key joins the row of its prefix with its last item, so that it is exact however long the itemset is.
    """
    if not mined.levels:
        return
    size = len(mined.items)
    keys, counts, subsets = [np.arange(size)], mined.levels[0].counts, np.zeros((size, 1), dtype=np.int64)
    for level in mined.levels[1:]:
        prefixes = np.zeros(len(level.counts), dtype=np.int64)
        for place, known in enumerate(keys):
            prefixes = known.searchsorted(prefixes * size + level.ranks[:, place])
        own = prefixes * size + level.ranks[:, -1]
        order = own.argsort()
        ranks, prefixes = level.ranks[order], prefixes[order]
        subsets = np.column_stack([keys[-1].searchsorted(subsets[prefixes] * size + ranks[:, -1:]), prefixes])
        yield ranks, level.counts[order], subsets, counts[subsets]
        keys.append(own[order])
        counts = level.counts[order]
