"""Many classes from models of two: one for each class against the rest, or one for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.models.classes import from_logits, lower_logits
from learnloop.models.family import Examples, Fitted, Matrix, Recipe
from learnloop.models.lowering import Tensor, side_by_side
from learnloop.models.objectives import LogLoss
from learnloop.models.single_stage import Constant
from learnloop.models.watch import Watch

REST = -1  # In place of a class: all the others.
_CERTAIN = 1e9  # In log-odds.


@dataclass(frozen=True)
class Coupling:
    """Scores from a column per pair `(first, second)`, each the log-odds of its second class against its first.

    Against the rest, each class's probability is its own model's, and they are scaled to sum to 1. Between pairs, it is
    1 / (1 + the summed odds of each rival), which is exact where the pairs agree: Price et al. (1995), Pairwise Neural
    Network Classifiers with Probabilistic Outputs.
    """

    pairs: Sequence[tuple[int, int]]
    objective: LogLoss

    def scores(self, log_odds: Floats) -> Floats:
        column, sign, offset = self._rivals()
        pieces = np.array_split(log_odds, 1 + len(log_odds) * column.size // 1_000_000)
        logits = [-np.logaddexp.reduce(piece[:, column] * sign + offset, axis=2) for piece in pieces]
        return from_logits(np.concatenate(logits), self.objective)

    def lower(self, log_odds: Tensor) -> Tensor:
        column, sign, offset = self._rivals()
        rivals = log_odds.columns(column) * sign + offset
        return lower_logits(rivals.op("ReduceLogSumExp", [2], keepdims=0).op("Neg"), self.objective)

    def _rivals(self) -> tuple[Ints, Floats, Floats]:
        """Return where to find the log-odds of each rival, itself included, against each class."""
        classes = self.objective.classes
        rivals: list[list[tuple[int, int, float]]] = [[] for _ in range(classes)]
        for index, (first, second) in enumerate(self.pairs):
            rivals[second].append((index, -1, 0))
            if first != REST:
                rivals[first].append((index, 1, 0))
        most = max(map(len, rivals))
        # A class in no pair had no training rows, and loses to everything.
        table = np.array([[*own, (0, 0, 0.0)] if own else [(0, 0, _CERTAIN)] * (most + 1) for own in rivals])
        return table[..., 0].astype(np.int64), table[..., 1], table[..., 2]


@dataclass(frozen=True)
class Coupled:
    models: Sequence[Fitted]
    coupling: Coupling

    def lower(self, dense: Tensor) -> Tensor:
        return self.coupling.lower(side_by_side([model.lower(dense) for model in self.models]))


@frozen
class OneVsRest:
    """A model of `recipe` for each class, against all the others."""

    recipe: Recipe

    @property
    def family(self) -> str:
        return f"one-vs-rest {self.recipe.family}"

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list[Coupled]:
        pairs = [(REST, int(label)) for label in np.unique(examples.labels)]
        return _fit_pairs(self.recipe, pairs, examples, held_out, watch, seed)


@frozen
class OneVsOne:
    """A model of `recipe` for each pair of classes, which learns from their rows alone."""

    recipe: Recipe

    @property
    def family(self) -> str:
        return f"one-vs-one {self.recipe.family}"

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> list[Coupled]:
        present = np.unique(examples.labels).tolist()
        pairs = list(combinations(present, 2)) or [(REST, present[0])]
        return _fit_pairs(self.recipe, pairs, examples, held_out, watch, seed)


def _fit_pairs(
    recipe: Recipe, pairs: list[tuple[int, int]], examples: Examples, held_out: Matrix, watch: Watch, seed: int
) -> list[Coupled]:
    """The best-stocked pair is fitted first, in its share of the time, and the others take the steps that it took."""
    objective, labels = examples.objective, examples.labels
    assert isinstance(objective, LogLoss)

    def fit(pair: tuple[int, int], own: Watch) -> tuple[Sequence[Fitted], list[Floats]]:
        first, second = pair
        part = examples if first == REST else examples.take(np.flatnonzero((labels == first) | (labels == second)))
        part = replace(part, labels=(part.labels == second).astype(np.int64), objective=LogLoss(2))
        if own is pilot or part.teach:
            return recipe.fit(part, held_out, own, seed), own.scores
        model = Constant.fit(part)
        return [model], [model.scores(held_out)]

    def widened(log_odds: Floats) -> Floats:
        """Return scores whose loss is the leading pair's own, plus a constant: other classes get a fixed share."""
        first, second = leader
        logits = np.zeros((len(log_odds), objective.classes))
        logits[:, slice(None) if first == REST else [first]] = -np.logaddexp(0, log_odds)
        logits[:, [second]] = -np.logaddexp(0, -log_odds) + np.log(objective.classes - 1 if first == REST else 1)
        return from_logits(logits, objective)

    counts = np.bincount(labels, examples.weights)
    leader = max(pairs, key=lambda pair: counts[pair[0]] * counts[pair[1]] if pair[0] != REST else counts[pair[1]])
    with watch.inner(1 / len(pairs), widened) as pilot:
        fits = {leader: fit(leader, pilot)}
    fits |= {pair: fit(pair, Watch(cancelled=watch.cancelled, script=pilot.steps)) for pair in pairs if pair != leader}

    coupling, path = Coupling(pairs, objective), []
    for stage in range(len(pilot.steps)):
        path.append(Coupled([fits[pair][0][: stage + 1][-1] for pair in pairs], coupling))
        if len(held_out.dense):
            watch.record(coupling.scores(np.hstack([fits[pair][1][: stage + 1][-1] for pair in pairs])))
    return path
