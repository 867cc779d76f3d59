"""Fitting a model for each fold on the other folds' rows, so that no row is scored by a model that has seen it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.cores import cores
from learnloop.data.splits import Fold, Layout
from learnloop.features.encoder import Encoder, Teaching, fit_encoder
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import Featurizer, Inputs, featurize
from learnloop.models.family import Examples, Fitted
from learnloop.models.lowering import Builder, Tensor
from learnloop.models.objectives import LogLoss, Objective, SquaredLoss
from learnloop.models.watch import Watch
from learnloop.reinforcement.logged.budget import MOST_TRAINING_ROWS, Budget, deadlines
from learnloop.reinforcement.logged.context import Context
from learnloop.reinforcement.logged.families import LoggedMatrix, WithAction
from learnloop.reinforcement.logged.log import Log
from learnloop.reinforcement.logged.scorer import ActionScorer
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.bag import stopping_stages
from learnloop.supervised.training.blend import fit_blend

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Member = tuple[float, Encoder, Fitted]  # With its weight.

_MANY_ROWS = 60_000  # From here there are two folds, which learn from each row once. Four learn from it three times.
_MOST_TUNING_ROWS = 20_000


@dataclass(frozen=True)
class Labels:
    """What a model is to predict. The user's value is `centre + spread * label`."""

    values: Array
    objective: Objective
    centre: float = 0.0
    spread: float = 1.0
    of_actions: bool = False  # Whether it is the action itself, rather than what that earned.

    @classmethod
    def of_rewards(cls, rewards: Floats) -> "Labels":
        """Rewards that take two values are modelled as chances, and others in standard units."""
        low, high = float(rewards.min()), float(rewards.max())
        if low < high and np.isin(rewards, (low, high)).all():
            return cls((rewards == high).astype(np.int64), LogLoss(2), low, high - low)
        centre, spread = float(rewards.mean()), float(rewards.std()) or 1.0
        return cls((rewards - centre) / spread, SquaredLoss(), centre, spread)

    def link(self, scores: Tensor) -> Tensor:
        if not isinstance(self.objective, LogLoss):
            return scores
        if not self.of_actions:
            return scores.op("Sigmoid")
        return (scores * [-1, 1]).op("Sigmoid") if self.objective.classes == 2 else scores.op("Softmax")


@dataclass(frozen=True)
class Fit:
    """One candidate's fit on one fold. The sequences have an entry for each stage."""

    encoder: Encoder
    models: Sequence[Fitted]
    scores: Sequence[Floats]
    losses: Sequence[float]
    base: tuple[Encoder, Fitted] | None = None  # The model whose scores these add to.

    def members(self, weight: float, stage: int) -> list[Member]:
        own = self.encoder, _at(self.models, stage)
        return [(weight, *part) for part in (self.base, own) if part and weight]


@dataclass(frozen=True)
class Blended:
    """One fold's model."""

    labels: Labels
    members: Sequence[Member]
    bias: Floats  # An entry for each score.

    def lower(self, builder: Builder) -> Tensor:
        parts = [model.lower(encoder.lower(builder)) * weight for weight, encoder, model in self.members]
        return self.labels.link(reduce(add, parts, builder.input("numbers").for_each_row(self.bias)))


@dataclass(frozen=True)
class Design:
    """What every fit shares."""

    log: Log
    units: Ints
    featurizer: Featurizer
    inputs: Inputs
    tokens: Any
    folds: Sequence[Fold]
    seed: int
    budget: Budget

    @classmethod
    def of(cls, log: Log, context: Context, seed: int, budget: Budget) -> "Design":
        featurizer, inputs = featurize(log.table, context.columns, len(log.names))
        tokens = inputs.tokens.matrix() if inputs.tokens is not None else None
        count = 4 if len(log) < _MANY_ROWS else 2
        # Unstratified, or each fold would get its share of the other folds' luck, and confirm it.
        folds = Layout(context.units, np.zeros(len(log), np.int64)).folds(count, count, seed)
        return cls(log, context.units, featurizer, inputs, tokens, folds, seed, budget)

    def sample(self, rows: Ints, most: int) -> Ints:
        return np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False)) if len(rows) > most else rows

    @property
    def training_rows(self) -> int:
        """About how many rows one fit learns from."""
        return min(len(self.folds[0].train), self.budget.training_rows)

    def fit(self, candidates: Sequence[Candidate], labels: Labels, rows: Fold, deadlines: Iterator[float]) -> list[Fit]:
        """Fit each in turn, and score the held-out rows after each stage."""
        used = Fold(self.sample(rows.train, self.budget.training_rows), rows.held_out)
        values, weights, objective = labels.values[used.train], np.ones(len(used.train)), labels.objective
        encoded = cache(partial(self._encode, used, Teaching(values, weights, self.units[used.train])))

        def held_out_loss(scores: Floats) -> float:
            return float(objective.loss(scores, labels.values[used.held_out]).sum())

        fits: list[Fit] = []
        for index, candidate in enumerate(candidates):
            watch, family, base = Watch(held_out_loss, next(deadlines)), candidate.model, None
            encoder, taught, held_out = encoded(candidate.encoding)
            examples = Examples(taught, values, weights, objective)
            if isinstance(family, WithAction) and family.corrects:
                base = fits[-1].encoder, fits[-1].models[-1]
                starts = _scores_of_taken(base[1], encoded(candidates[index - 1].encoding)[1:])
                models = family.fit(examples, held_out, watch, self.seed, starts)
            else:
                models = family.fit(examples, held_out, watch, self.seed)
            fits.append(Fit(encoder, models, watch.scores, watch.losses, base))
            if watch.out_of_time or len(used.train) < min(len(rows.train), MOST_TRAINING_ROWS):
                self.budget.cut_short = True
        return fits

    def _encode(self, rows: Fold, teaching: Teaching, encoding: Encoding) -> tuple[Encoder, LoggedMatrix, LoggedMatrix]:
        shown = self.inputs.dense_rows(rows.train), teaching, self.inputs.dense_rows(rows.held_out)
        encoder, taught, held_out = fit_encoder(encoding, self.featurizer, *shown, self.seed)

        def matrix(dense: Floats, own: Ints) -> LoggedMatrix:
            tokens = self.tokens[own] if encoding.tokens and self.tokens is not None else None
            return LoggedMatrix(dense, encoder.levels, tokens, actions=self.log.actions[own])

        return encoder, matrix(taught, rows.train), matrix(held_out, rows.held_out)

    def cross_fit(self, candidates: Sequence[Candidate], labels: Labels, share: float) -> list[Blended]:
        """Return a blend for each fold. The other folds choose its members' stopping stages and weights too.

        The fits take at most a `share` of the time that is left.
        """
        most = min(_MOST_TUNING_ROWS, self.budget.training_rows // 4)
        folds = [Fold(fold.train, self.sample(fold.held_out, most)) for fold in self.folds]
        seconds = self.budget.for_each(len(folds), share)
        fits = in_parallel(lambda fold: self.fit(candidates, labels, fold, deadlines(seconds, len(candidates))), folds)
        chosen = [stopping_stages([fit.losses for fit in own])[1] for own in zip(*fits, strict=True)]
        width = labels.objective.width if labels.of_actions else len(self.log.names)
        blends = []
        for fold, stages in enumerate(zip(*chosen, strict=True)):
            others = [other for other in range(len(folds)) if other != fold]
            scores = [
                np.concatenate([_at(fits[other][member].scores, stage) for other in others])
                for member, stage in enumerate(stages)
            ]
            truths = np.concatenate([labels.values[folds[other].held_out] for other in others])
            blend = fit_blend(np.array(scores), truths, np.ones(len(truths)), labels.objective)
            weighted = zip(fits[fold], blend.weights, stages, strict=True)
            members = [member for fit, weight, stage in weighted for member in fit.members(weight, stage)]
            blends.append(Blended(labels, members, np.broadcast_to(blend.bias, width)))
        return blends

    def scorer(self, models: Sequence[Blended]) -> ActionScorer:
        """Return the mean of these models as one graph."""
        builder, first = Builder(), models[0].labels
        # Each model has its own standard units, which become the first one's.
        parts = [
            model.lower(builder) * (model.labels.spread / first.spread)
            + (model.labels.centre - first.centre) / first.spread
            for model in models
        ]
        graph = builder.finish(reduce(add, parts) / len(parts))
        return ActionScorer(self.featurizer, graph, len(self.log.names), first.centre, first.spread)

    def out_of_fold(self, models: Sequence[Blended]) -> Floats:
        """Return each row's score for every action, from the model of the fold that held it out."""
        scores = np.empty((len(self.log), len(self.log.names)))

        def fill(fold: int) -> None:
            rows = self.folds[fold].held_out
            scores[rows] = self.scorer([models[fold]]).scores(self.log.table.take(rows))

        in_parallel(fill, range(len(self.folds)))
        return scores


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


def _scores_of_taken(model: Fitted, matrices: Sequence[LoggedMatrix]) -> list[Floats]:
    builder = Builder()
    graph = builder.finish(model.lower(builder.input("dense")))
    return [np.take_along_axis(graph.run({"dense": own.dense}), own.actions[:, None], axis=1) for own in matrices]


def _at(stages: Sequence[Item], stage: int) -> Item:
    return stages[min(stage, len(stages) - 1)]
