"""The arrays that every fit shares, and the fit of one candidate on one fold."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.splits import Fold, Layout
from learnloop.evaluation.metrics import RANKING_METRICS, positive_class, ranking_loss
from learnloop.features.encoder import Encoder, Teaching, fit_encoder
from learnloop.features.featurizer import Featurizer, Inputs, featurize
from learnloop.models.family import Examples, Fitted, Matrix
from learnloop.models.lowering import Tensor
from learnloop.models.objectives import AbsoluteLoss, LogLoss, Objective, SquaredLoss
from learnloop.models.unlabelled.guessing import SemiSupervised
from learnloop.models.watch import Watch
from learnloop.steps.staging import Plan, plan
from learnloop.steps.step import Step
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.unlabelled.pool import Pool

_RIDERS = 400


@dataclass(frozen=True)
class Problem:
    """Numeric labels are in standard units: the user's value is `centre + spread * label`."""

    featurizer: Featurizer
    inputs: Inputs
    tokens: Any
    labels: Array
    weights: Floats
    layout: Layout
    objective: Objective
    centre: float = 0.0
    spread: float = 1.0
    metric: str | None = None
    positive: int | None = None
    plan: Plan | None = None  # The user's preparation steps.
    pool: Pool | None = None  # The unlabelled rows, if any candidate is to use them.
    fair: Bools | None = None  # As `Prepared.scored`.

    @classmethod
    def pose(cls, prepared: Prepared, steps: Sequence[Step] = ()) -> "Problem":
        labels, centre, spread = prepared.labels, 0.0, 1.0
        objective: Objective
        if classes := len(prepared.target.classes):
            objective = LogLoss(classes)
        else:
            objective = AbsoluteLoss() if prepared.metric == "mae" else SquaredLoss()
            centre, spread = float(labels.mean()), float(labels.std()) or 1.0
            labels = (labels - centre) / spread
        planned = None
        if steps:
            planned, inputs = plan(steps, prepared.table, prepared.columns, objective.width)
            featurizer = planned.featurizer
            planned.fit(inputs, labels, prepared.weights, rehearsal=True)  # Only to refuse mistakes before any fit.
        else:
            featurizer, inputs = featurize(prepared.table, prepared.columns, objective.width)
        tokens = inputs.tokens.matrix() if inputs.tokens is not None else None
        weights, metric = prepared.weights, prepared.metric
        positive = positive_class(prepared.target, np.bincount(labels, weights, classes)) if classes else None
        layout = prepared.layout
        problem = cls(
            featurizer, inputs, tokens, labels, weights, layout, objective, centre, spread, metric, positive, planned
        )
        return replace(problem, fair=prepared.scored)

    def fair_among(self, rows: Ints) -> Bools:
        """Mark the rows that may score a model: those that were not chosen for being hard, or failing any, all."""
        return self.fair[rows] if self.fair is not None and self.fair[rows].any() else np.ones(len(rows), dtype=bool)

    def say(self, rows: Ints) -> Floats:
        """Return how much each of these rows counts in a choice between models."""
        if (fair := self.fair) is None:
            return self.weights[rows]
        # No model does well on the rows chosen for being hard, so alone they would ask for a timid one. Together
        # they get no more say than the random rows, which are like those to come.
        emphasis = np.where(fair, 1, min(fair.sum() / (~fair).sum(), 1))
        return self.weights[rows] * (emphasis[rows] / emphasis.mean())

    def loss(self, scores: Floats, rows: Ints) -> float:
        """Return the summed, weighted loss of these rows' scores."""
        return float(self.weights[rows] @ self.objective.loss(scores, self.labels[rows]))

    def in_users_units(self, losses: Floats) -> tuple[str, Floats]:
        """Return the name and the values of the score that these mean losses amount to."""
        if isinstance(self.objective, LogLoss):
            return "log loss", losses
        if isinstance(self.objective, SquaredLoss):
            return "RMSE", self.spread * np.sqrt(2 * losses)
        return "MAE", self.spread * losses

    def stopping_loss(self, scores: Floats, rows: Ints) -> float:
        """Return `loss`, unless the metric is one of order, which can go on improving after the loss has turned."""
        if self.metric not in RANKING_METRICS or not isinstance(self.objective, LogLoss):
            return float(self.say(rows) @ self.objective.loss(scores, self.labels[rows]))
        probabilities, weights = self.objective.probabilities(scores.astype(np.float64)), self.say(rows)
        return weights.sum() * ranking_loss(self.metric, probabilities, self.labels[rows], weights, self.positive)


@dataclass(frozen=True)
class LogScale:
    """Between labels in standard units and the standardised logarithm of the user's values."""

    shift: float
    centre: float
    spread: float
    highest: float

    @classmethod
    def fit(cls, labels: Floats, problem: Problem) -> "LogScale":
        zero = problem.centre / problem.spread
        shift = zero if labels.min() + zero > 1e-6 else 0.05 - labels.min()
        logs = np.log(labels + shift)
        centre, spread = logs.mean(), logs.std() or 1.0
        # The exponential of an extrapolation can be absurd, so predictions stop a little above the largest label.
        return cls(shift, centre, spread, highest=(logs.max() + 0.1 - centre) / spread)

    def forward(self, labels: Floats) -> Floats:
        return (np.log(labels + self.shift) - self.centre) / self.spread

    def back(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, self.highest) * self.spread + self.centre) - self.shift

    def lower(self, scores: Tensor) -> Tensor:
        return (scores.op("Min", float(self.highest)) * self.spread + self.centre).op("Exp") - self.shift


@dataclass(frozen=True)
class Task:
    candidate: Candidate
    fold: Fold
    seed: int
    seconds: float
    script: Sequence[int] | None = None


@dataclass(frozen=True)
class Fit:
    """A task's result. The sequences have an entry per stage."""

    rows: Ints  # Those learned from.
    encoder: Encoder
    log_scale: LogScale | None
    models: Sequence[Fitted]
    scores: list[Floats]
    losses: list[float]
    training_losses: list[float]  # Means over a few hundred training rows.
    held_out_losses: list[float]  # Means of the objective, whatever `losses` measures.
    steps: tuple[int, ...]
    stopped_early: bool
    out_of_time: bool
    seconds: float


def run_task(problem: Problem, task: Task, cancelled: Callable[[], bool] = bool) -> Fit:
    started = time.monotonic()
    train, held_out, encoding = task.fold.train, task.fold.held_out, task.candidate.encoding
    staging = None
    if problem.plan:
        staging, train = problem.plan.stage(problem.inputs, problem.labels, problem.weights, train)
    labels, weights = problem.labels[train], problem.weights[train] / problem.weights[train].mean()
    log_scale = LogScale.fit(labels, problem) if task.candidate.log_target else None
    labels = log_scale.forward(labels) if log_scale else labels

    def matrix(dense: Floats, rows: Ints) -> Matrix:
        wanted = encoding.tokens and problem.tokens is not None
        return Matrix(dense, encoder.levels, problem.tokens[rows] if wanted else None)

    def restore(scores: Floats) -> Floats:
        return log_scale.back(scores) if log_scale else scores

    teaching = Teaching(labels, weights, problem.layout.units[train])
    shown = problem.inputs.dense_rows(train), teaching, problem.inputs.dense_rows(held_out), task.seed
    encoder, dense, held_out_dense = (
        staging.fit_encoder(encoding, *shown) if staging else fit_encoder(encoding, problem.featurizer, *shown)
    )
    # A few training rows ride along with the held-out ones, which measures overfitting with no second pass.
    judged = len(held_out)
    riders = np.arange(0, len(train), 1 + len(train) // _RIDERS) if judged else held_out
    scored = matrix(np.vstack([held_out_dense, dense[riders]]), np.concatenate([held_out, train[riders]]))
    loss = (lambda scores: problem.stopping_loss(restore(scores[:judged]), held_out)) if judged else None
    watch = Watch(loss, started + task.seconds, cancelled, task.script)
    examples = Examples(matrix(dense, train), labels, weights, problem.objective)
    if isinstance(recipe := task.candidate.model, SemiSupervised) and problem.pool:
        unlabelled = problem.pool.shown(encoder, encoding.tokens, Fold(train, held_out), recipe.most_rows)
        examples = replace(examples, unlabelled=unlabelled)
    models = task.candidate.model.fit(examples, scored, watch, task.seed)
    if not np.isfinite(watch.losses).all():
        raise FloatingPointError("its loss is not finite")
    summed = watch.losses
    if judged and (problem.metric in RANKING_METRICS or problem.fair is not None):
        summed = [problem.loss(scores[:judged], held_out) for scores in watch.scores]
    return Fit(
        rows=train,
        encoder=encoder,
        log_scale=log_scale,
        models=models,
        scores=[restore(scores[:judged]) for scores in watch.scores],
        losses=watch.losses,
        training_losses=[
            problem.loss(restore(scores[judged:]), train[riders]) / problem.weights[train[riders]].sum()
            for scores in watch.scores
            if judged
        ],
        held_out_losses=[loss / problem.weights[held_out].sum() for loss in summed],
        steps=tuple(watch.steps),
        stopped_early=watch.stopped_early,
        out_of_time=watch.out_of_time,
        seconds=time.monotonic() - started,
    )
