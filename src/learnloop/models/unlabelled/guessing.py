"""Guessing labels for unlabelled rows, and teaching the guesses to an ordinary family.

A guess is made from the `Examples` of one fit, which hold that fold's true labels and no others. Guessing reads no
clock, so a recipe repeats it exactly.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.frozen import frozen
from learnloop.logits import softmax
from learnloop.models.classes import from_logits, lower_logits
from learnloop.models.family import Examples, Fitted, Matrix, Recipe, Unlabelled, stacked
from learnloop.models.geometry import coordinates, neighbour_graph
from learnloop.models.linear import Linear
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.settings import Setting
from learnloop.models.watch import Watch

_MOST_TEACHING_ROWS = 4000  # Of those with true labels. The student learns from them all.
_GUESSED_TO_TRUE = 4  # The most that all the guesses may weigh, against all the true labels.
_FAINT = 0.05
_SPREADING_STEPS = 60
_BALANCING_STEPS = 20
_DOUBTING_ROWS = 0.2  # Of each class, beside the true labels.
_AGREEMENT_ROUNDS = 10
_PRESUMED_PRECISION = 0.8  # Of a rule, until labels and other rules say otherwise.
_PRESUMED_ROWS = 4
_MOST_SECOND_OPINIONS = 6  # In true labels. Rules share their mistakes, so their agreement proves only so much.


class SemiSupervised:
    """A way for unlabelled rows to help `recipe`. With no recipe, one that suits the table is filled in."""

    method: ClassVar[str]
    most_rows: ClassVar[int] = 4000  # Of the unlabelled ones.
    recipe: Any

    @property
    def family(self) -> str:
        return self.method if self.recipe is None else f"{self.method} {self.recipe.family}"


class Guessing(SemiSupervised, ABC):
    @abstractmethod
    def guess(self, examples: Examples, unlabelled: Unlabelled, seed: int) -> Floats:
        """Return each unlabelled row's chance of each class, or its number. NaN is no guess."""

    def fit(self, examples: Examples, held_out: Matrix, watch: Watch, seed: int) -> Sequence[Fitted]:
        humility = Humility(examples.objective, _DOUBTING_ROWS / len(examples.labels))
        if unlabelled := examples.unlabelled:
            examples = with_guesses(examples, unlabelled.matrix, self.guess(examples, unlabelled, seed))
        with watch.inner(through=humility.apply) as own:
            models = self.recipe.fit(examples, held_out, own, seed)
        for scores in own.scores:
            watch.record(humility.apply(scores))
        return [Student(model, humility) for model in models]


@dataclass(frozen=True)
class Humility:
    """A least chance for every class. Thousands of guesses make a student surer than the few labels behind them."""

    objective: Objective
    floor: float

    def apply(self, scores: Floats) -> Floats:
        if not isinstance(self.objective, LogLoss):
            return scores
        return from_logits(np.log(self.objective.probabilities(scores) + self.floor), self.objective)

    def lower(self, scores: Tensor) -> Tensor:
        if not isinstance(self.objective, LogLoss):
            return scores
        chances = (scores * [-1, 1]).op("Sigmoid") if self.objective.width == 1 else scores.op("Softmax", axis=1)
        return lower_logits((chances + self.floor).op("Log"), self.objective)


@dataclass(frozen=True)
class Student:
    """A family's fit to guesses. It has none of the family's views, which would take those rows for true ones."""

    model: Fitted
    humility: Humility

    def lower(self, dense: Tensor) -> Tensor:
        return self.humility.lower(self.model.lower(dense))


def with_guesses(examples: Examples, matrix: Matrix, guesses: Floats) -> Examples:
    """Add the guessed rows. One that is torn between two classes comes twice, weighted by its chance of each."""
    rows: Ints = np.flatnonzero(~np.isnan(guesses[:, 0]))
    labels: Array = guesses[rows, 0]
    weights: Floats = np.ones(len(rows))
    if isinstance(examples.objective, LogLoss):
        likeliest = np.argsort(-guesses[rows], axis=1, kind="stable")[:, :2]
        chances = np.take_along_axis(guesses[rows], likeliest, axis=1)
        kept = chances > _FAINT
        rows, labels, weights = rows[kept.nonzero()[0]], likeliest[kept], chances[kept]
    weights = weights * min(1, _GUESSED_TO_TRUE * examples.weights.sum() / max(weights.sum(), 1))
    weights = np.concatenate([examples.weights, weights])
    labels = np.concatenate([examples.labels, labels])
    return Examples(stacked(examples.matrix, matrix.take(rows)), labels, weights / weights.mean(), examples.objective)


def balanced(evidence: Floats, shares: Floats) -> Floats:
    """Scale each class's evidence until it gets about its share of the rows, and return chances.

    Otherwise the class with the best-placed labels swallows its neighbours. A row with no evidence gets NaN.
    """
    reached = evidence.sum(axis=1) > 0
    chances = evidence[reached].astype(np.float64)
    for _ in range(_BALANCING_STEPS):
        chances /= chances.sum(axis=1, keepdims=True)
        chances *= shares / np.maximum(chances.sum(axis=0), 1e-30)
    guesses = np.full(evidence.shape, np.nan)
    guesses[reached] = chances / chances.sum(axis=1, keepdims=True)
    return guesses


def presumed_shares(examples: Examples, unlabelled: Unlabelled) -> Floats:
    """Return each class's likely share of the unlabelled rows, or nothing for a number."""
    if not isinstance(examples.objective, LogLoss):
        return np.empty(0)
    classes, labels, fair = examples.objective.classes, examples.labels, unlabelled.fair
    counts: Array = np.bincount(labels, examples.weights, classes)
    if fair is not None:  # Rows that were chosen for being hard hold too many of the rare classes.
        counts = np.bincount(labels[fair], examples.weights[fair], classes) + 0.5 * (counts > 0)
    return evened(counts) / counts.sum() + 1e-9


def evened(counts: Array) -> Floats:
    """Pull the counts of the classes seen towards their mean, as far as chance could explain their differences.

    >>> evened(np.array([4.0, 6, 0, 5])).tolist(), evened(np.array([10.0, 90])).round().tolist()
    ([5.0, 5.0, 0.0, 5.0], [11.0, 89.0])
    """
    seen = counts[counts > 0]
    chi_squared = np.square(seen - seen.mean()).sum() / seen.mean()
    pull = min((len(seen) - 1) / max(chi_squared, 1e-9), 1)
    return np.where(counts > 0, counts + pull * (seen.mean() - counts), 0)


def _few_enough(examples: Examples, seed: int) -> Examples:
    return examples.take(np.random.default_rng(seed).permutation(len(examples.labels))[:_MOST_TEACHING_ROWS])


def _sources(examples: Examples) -> Floats:
    """Return what each labelled row passes on: its weight under its class, or its weighted number and its weight."""
    if isinstance(examples.objective, LogLoss):
        return (examples.labels[:, None] == np.arange(examples.objective.classes)) * examples.weights[:, None]
    return np.column_stack([examples.labels * examples.weights, examples.weights])


def _guesses(received: Floats, shares: Floats) -> Floats:
    """Turn sums of `_sources` into guesses."""
    if len(shares):
        return balanced(received, shares)
    return received[:, :1] / np.where(received[:, 1:] > 0, received[:, 1:], np.nan)


@frozen
class LabelSpreading(Guessing):
    """Labels flow along a graph that ties each row to its `count` nearest, keeping `reach` of their strength a step.

    Zhou et al. (2003), Learning with Local and Global Consistency.
    """

    method: ClassVar[str] = "label-spreading"

    recipe: Recipe | str | None = None
    count: Setting[int] = 10
    reach: Setting[float] = 0.95

    def guess(self, examples: Examples, unlabelled: Unlabelled, seed: int) -> Floats:
        assert isinstance(self.count, int)
        shares, examples = presumed_shares(examples, unlabelled), _few_enough(examples, seed)
        graph = neighbour_graph(coordinates(stacked(examples.matrix, unlabelled.matrix), seed), self.count)
        scale = graph.sum(axis=1) ** -0.5
        flow = (graph * scale * scale[:, None] * self.reach).tocsr()
        sources = _sources(examples)
        received = start = np.pad(sources, ((0, len(unlabelled)), (0, 0))).astype(np.float32)
        for _ in range(_SPREADING_STEPS):
            received = flow @ received + start
        guesses = _guesses(received[len(sources) :], shares)
        # Spreading blurs every row towards the classes' shares, and squaring takes some of that back.
        return balanced(np.nan_to_num(guesses) ** 2, shares) if len(shares) else guesses


@frozen
class ClusterThenLabel(Guessing):
    """Rows take the true labels in their k-means cluster, over `rounds` clusterings.

    By default there are half as many `clusters` as true labels.
    """

    method: ClassVar[str] = "cluster-then-label"

    recipe: Recipe | str | None = None
    clusters: Setting[int] | None = None
    rounds: Setting[int] = 4

    def guess(self, examples: Examples, unlabelled: Unlabelled, seed: int) -> Floats:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        assert isinstance(self.rounds, int)
        assert isinstance(self.clusters, int | None)
        shares, examples = presumed_shares(examples, unlabelled), _few_enough(examples, seed)
        points, sources = coordinates(stacked(examples.matrix, unlabelled.matrix), seed), _sources(examples)
        # Each start is a different point, so no cluster is empty however many rows repeat.
        rng, distinct = np.random.default_rng(seed), np.unique(points, axis=0)
        count = min(self.clusters or int(np.clip(len(sources) // 2, 2, 150)), len(distinct))
        received = np.zeros((len(unlabelled), sources.shape[1]))
        for _ in range(self.rounds):
            starts = rng.choice(distinct, count, replace=False)
            with threadpool_limits(1, "openmp"):  # Threads would add in an order that differs from run to run.
                cluster = KMeans(count, init=starts, n_init=1, max_iter=15).fit_predict(points)
            totals = np.zeros((count, sources.shape[1]))
            np.add.at(totals, cluster[: len(sources)], sources)
            received += totals[cluster[len(sources) :]]
        return _guesses(received, shares)


@frozen
class SelfTraining(Guessing):
    """A linear model learns from its own surest guesses, and from more of them in each of `rounds`.

    Each class takes the same share of its own guesses, so that an easy class does not crowd out the others.
    """

    method: ClassVar[str] = "self-training"

    recipe: Recipe | str | None = None
    rounds: Setting[int] = 3

    def guess(self, examples: Examples, unlabelled: Unlabelled, seed: int) -> Floats:
        assert isinstance(self.rounds, int)
        objective = examples.objective
        assert isinstance(objective, LogLoss)
        shares, examples = presumed_shares(examples, unlabelled), _few_enough(examples, seed)
        both, true = stacked(examples.matrix, unlabelled.matrix), len(examples.labels)
        points = coordinates(replace(both, tokens=None), seed)
        both = Matrix(points * (0.5 * points.shape[1] ** 0.5), tokens=both.tokens)
        examples, pool = replace(examples, matrix=both.take(slice(true))), both.take(slice(true, None))
        taught = examples
        guesses: Floats = np.empty(0)
        for done in range(self.rounds):
            if done:
                taught = with_guesses(examples, pool, _surest(guesses, done / self.rounds))
            (model,) = Linear(penalties=(1.0,)).fit(taught, examples.matrix, Watch(), seed)
            guesses = balanced(objective.probabilities(model.scores(pool)), shares)
        return guesses


def _surest(guesses: Floats, share: float) -> Floats:
    """Return certainty for the surest share of each class's rows, and no guess for the others."""
    best, kept = guesses.argmax(axis=1), np.full(guesses.shape, np.nan)
    for label in np.unique(best):
        own = np.flatnonzero(best == label)
        surest = own[np.argsort(-guesses[own, label], kind="stable")[: round(share * len(own))]]
        kept[surest] = np.arange(guesses.shape[1]) == label
    return kept


@frozen
class RuleLabels(Guessing):
    """The user's rules vote, each as loudly as it agrees with the true labels and with the other rules.

    Each rule's precision is estimated by EM, after Dawid and Skene (1979), Maximum Likelihood Estimation
    of Observer Error-Rates.
    """

    method: ClassVar[str] = "rule-labels"
    most_rows: ClassVar[int] = 20_000

    recipe: Recipe | str | None = None

    def guess(self, examples: Examples, unlabelled: Unlabelled, seed: int) -> Floats:
        votes = unlabelled.votes
        assert votes is not None
        shares, sources = presumed_shares(examples, unlabelled).clip(1e-4, 1 - 1e-4), _sources(examples)
        fired = votes.on_unlabelled.astype(np.float64)
        meant = votes.classes[:, None] == np.arange(len(shares))
        others = shares / (1 - meant @ shares)[:, None]
        presumed = np.where(meant, _PRESUMED_PRECISION, (1 - _PRESUMED_PRECISION) * others)
        evidence = _PRESUMED_ROWS * presumed + votes.on_labelled.T @ sources
        precision = evidence / evidence.sum(axis=1, keepdims=True)
        # Only where rules fire together is there a second opinion. Silence is none, since many rules exclude others.
        together = fired[fired.sum(axis=1) > 1]
        say = np.minimum(1, _MOST_SECOND_OPINIONS / np.maximum(together.sum(axis=0), 1))[:, None]
        for _ in range(_AGREEMENT_ROUNDS):
            hits = evidence + say * (together.T @ softmax(np.log(shares) + together @ np.log(precision / shares)))
            precision = hits / hits.sum(axis=1, keepdims=True)
        rates = (fired.mean(axis=0)[:, None] * precision / shares).clip(1e-6, 0.95)
        return softmax(np.log(shares) + fired @ np.log(rates) + (1 - fired) @ np.log1p(-rates))
