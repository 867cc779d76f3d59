"""Fitting a model for each fold on the other folds' rows, so that no row is scored by a model that has seen it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.cores import in_parallel
from learnloop.data.splits import Fold, Layout
from learnloop.data.summaries import spread_rows
from learnloop.features.encoder import Encoder, Teaching, fit_encoder
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import Featurizer, Inputs, featurize
from learnloop.models.family import Examples, Fitted
from learnloop.reinforcement.logged.blended import Blended, Member, Response, mean_of
from learnloop.reinforcement.logged.budget import MOST_TRAINING_ROWS, Budget, deadlines, watch_for
from learnloop.reinforcement.logged.context import Context
from learnloop.reinforcement.logged.families import LoggedMatrix, WithAction
from learnloop.reinforcement.logged.log import Log
from learnloop.reinforcement.logged.scorer import ActionScorer
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.bag import stopping_stages
from learnloop.supervised.training.blend import fit_blend

_MANY_ROWS = 60_000  # From here there are two folds, which learn from each row once. Four learn from it three times.
_MOST_TUNING_ROWS = 20_000


@dataclass(frozen=True)
class Fit:
    """One candidate's fit on one fold. The sequences have an entry for each stage."""

    encoder: Encoder
    models: Sequence[Fitted]
    scores: Sequence[Floats]
    losses: Sequence[float]
    base: tuple[Encoder, Fitted] | None = None  # The model whose scores these add to.

    def members(self, weight: float, stage: int) -> list[Member]:
        own = self.encoder, self.models[: stage + 1][-1]
        return [(weight, *part) for part in (self.base, own) if part and weight]


@dataclass(frozen=True)
class Design:
    """What every fit shares."""

    log: Log
    units: Ints
    featurizer: Featurizer
    inputs: Inputs
    tokens: Any
    folds: Sequence[Fold]
    samples: Sequence[Fold]  # The rows of each fold that its fits read: all, unless they are too many for the time.
    seed: int
    budget: Budget

    @classmethod
    def of(cls, log: Log, context: Context, seed: int, budget: Budget) -> "Design":
        featurizer, inputs = featurize(log.table, context.columns, len(log.names))
        tokens = inputs.tokens.matrix() if inputs.tokens is not None else None
        most = budget.training_rows
        count = 4 if len(log) < _MANY_ROWS and 0.75 * len(log) <= most else 2
        # Unstratified, or each fold would get its share of the other folds' luck, and confirm it.
        folds = Layout(context.units, np.zeros(len(log), np.int64)).folds(count, count, seed)
        tuning = min(_MOST_TUNING_ROWS, most // 4)
        samples = [Fold(_sample(fold.train, most), _sample(fold.held_out, tuning)) for fold in folds]
        budget.cut_short = most < min(len(folds[0].train), MOST_TRAINING_ROWS)
        return cls(log, context.units, featurizer, inputs, tokens, folds, samples, seed, budget)

    @property
    def training_rows(self) -> int:
        """About how many rows one fit learns from."""
        return len(self.samples[0].train)

    def fit(self, candidates: Sequence[Candidate], response: Response, rows: Fold, clock: Iterator[float]) -> list[Fit]:
        """Fit each in turn, and score the held-out rows after each stage. `clock` gives each its deadline."""
        labels, weights, objective = response.labels[rows.train], np.ones(len(rows.train)), response.objective
        encoded = cache(partial(self._encode, rows, Teaching(labels, weights, self.units[rows.train])))

        def held_out_loss(scores: Floats) -> float:
            return float(objective.loss(scores, response.labels[rows.held_out]).sum())

        fits: list[Fit] = []
        for index, candidate in enumerate(candidates):
            model, base = candidate.model, None
            watch = watch_for(model.family, held_out_loss, next(clock))
            encoder, taught, held_out = encoded(candidate.encoding)
            examples = Examples(taught, labels, weights, objective)
            if isinstance(model, WithAction) and model.corrects:
                base = fits[-1].encoder, fits[-1].models[-1]
                starts = [matrix.scores_of_taken(base[1]) for matrix in encoded(candidates[index - 1].encoding)[1:]]
                models = model.fit(examples, held_out, watch, self.seed, starts)
            else:
                models = model.fit(examples, held_out, watch, self.seed)
            fits.append(Fit(encoder, models, watch.scores, watch.losses, base))
            if watch.out_of_time:
                self.budget.cut_short = True
        return fits

    def _encode(self, rows: Fold, teaching: Teaching, encoding: Encoding) -> tuple[Encoder, LoggedMatrix, LoggedMatrix]:
        shown = self.inputs.dense_rows(rows.train), teaching, self.inputs.dense_rows(rows.held_out)
        encoder, taught, held_out = fit_encoder(encoding, self.featurizer, *shown, self.seed)

        def matrix(dense: Floats, own: Ints) -> LoggedMatrix:
            tokens = self.tokens[own] if encoding.tokens and self.tokens is not None else None
            return LoggedMatrix(dense, encoder.levels, tokens, actions=self.log.actions[own])

        return encoder, matrix(taught, rows.train), matrix(held_out, rows.held_out)

    def cross_fit(self, candidates: Sequence[Candidate], response: Response, share: float) -> list[Blended]:
        """Return a blend for each fold. The other folds choose its members' stopping stages and weights too.

        The fits take at most a `share` of the time that is left.
        """
        folds, seconds = self.samples, self.budget.for_each(len(self.samples), share)
        fits = in_parallel(lambda own: self.fit(candidates, response, own, deadlines(seconds, len(candidates))), folds)
        chosen = [stopping_stages([fit.losses for fit in own])[1] for own in zip(*fits, strict=True)]
        width = response.objective.width if response.of_actions else len(self.log.names)
        blends = []
        for fold, stages in enumerate(zip(*chosen, strict=True)):
            others = [other for other in range(len(folds)) if other != fold]
            scores = [
                np.concatenate([fits[other][member].scores[: stage + 1][-1] for other in others])
                for member, stage in enumerate(stages)
            ]
            truths = np.concatenate([response.labels[folds[other].held_out] for other in others])
            blend = fit_blend(np.array(scores), truths, np.ones(len(truths)), response.objective)
            weighted = zip(fits[fold], blend.weights, stages, strict=True)
            members = [member for fit, weight, stage in weighted for member in fit.members(weight, stage)]
            blends.append(Blended(response, members, np.broadcast_to(blend.bias, width)))
        return blends

    def scorer(self, models: Sequence[Blended]) -> ActionScorer:
        return mean_of(models, self.featurizer, len(self.log.names))

    def out_of_fold(self, models: Sequence[Blended]) -> Floats:
        """Return each row's score for every action, from the model of the fold that held it out.

        Units that no fit has read are scored by the mean of the models, so that they judge the very policy shipped.
        """
        read = np.concatenate([rows for sample in self.samples for rows in (sample.train, sample.held_out)])
        seen, scores = np.isin(self.units, self.units[read]), np.empty((len(self.log), len(self.log.names)))

        def fill(fold: int) -> None:
            rows = self.folds[fold].held_out
            for own, judges in ((rows[seen[rows]], [models[fold]]), (rows[~seen[rows]], models)):
                if len(own):
                    scores[own] = self.scorer(judges).scores(self.log.table.take(own))

        in_parallel(fill, range(len(self.folds)))
        return scores


def _sample(rows: Ints, most: int) -> Ints:
    return rows[spread_rows(len(rows), most)]
