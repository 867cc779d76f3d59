"""One candidate's fits over the folds: where they stop, their out-of-fold scores, and their lowering."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.splits import Fold
from learnloop.features.encoder import Encoder
from learnloop.models.family import Fitted
from learnloop.models.linear import Coefficients
from learnloop.models.lowering import Builder, Tensor, token_sum
from learnloop.supervised.recipe import Run
from learnloop.supervised.training.problem import Fit, LogScale

_WHISKER = 0.0005


def stopping_stages(curves: Sequence[Sequence[float]]) -> tuple[int, list[int]]:
    """Return the stage of least loss over all folds, and for each fold the stage that the other folds choose.

    A fold's own best stage fits its own noise, and would flatter its score.

    >>> stopping_stages([[3, 1, 2], [3, 2, 2], [3, 2.5, 0]])
    (2, [2, 2, 1])
    """
    longest = max(map(len, curves))
    losses = np.array([[*curve, *[curve[-1]] * (longest - len(curve))] for curve in curves])
    return _good_enough(losses), [_good_enough(np.delete(losses, fold, axis=0)) for fold in range(len(losses))]


def _good_enough(losses: Floats) -> int:
    """Return the first stage within a whisker of the best. The last of the gain can take a third of the trees."""
    total = losses.sum(axis=0)
    return int(np.argmax(total <= total.min() + _WHISKER * abs(total.min())))


@dataclass(frozen=True)
class Pipeline:
    encoder: Encoder
    model: Fitted
    log_scale: LogScale | None
    rows: Ints  # Those learned from.


@dataclass(frozen=True)
class Bag:
    """`out_of_fold` has a row for every row of the problem, which is 0 where no fold held it out."""

    run: Run
    out_of_fold: Floats
    pipelines: list[Pipeline]  # To ship: those of the folds, or else the one refit.
    fold_pipelines: list[Pipeline]
    training_loss: float
    curves: Floats  # The mean training and held-out losses, after each stage that all folds reached.
    out_of_time: bool
    refit_cut: bool
    seconds: float

    @classmethod
    def gather(cls, run: Run, folds: Sequence[Fold], fits: Sequence[Fit], rows: int) -> "Bag":
        """`fits` has one for each fold, and then any refit on all rows."""
        judged = fits[: len(folds)]
        best, by_others = stopping_stages([fit.losses for fit in judged])
        out_of_fold = np.zeros((rows, judged[0].scores[0].shape[1]), dtype=np.float32)
        for fold, fit, stage in zip(folds, judged, by_others, strict=True):
            out_of_fold[fold.held_out] = fit.scores[min(stage, len(fit.scores) - 1)]
        reached = min(len(fit.scores) for fit in judged)
        pipelines = [
            Pipeline(fit.encoder, fit.models[min(best, len(fit.models) - 1)], fit.log_scale, fit.rows) for fit in fits
        ]
        # A refit that the clock cut well short is not the model that was judged, and the last fold's fit is.
        done = [sum(fit.steps[: best + 1]) for fit in fits]
        refit_cut = len(fits) > len(folds) and done[-1] < 0.6 * done[-2]
        return cls(
            run=replace(run, steps=tuple(fit.steps for fit in fits)),
            out_of_fold=out_of_fold,
            pipelines=pipelines[-2:-1] if refit_cut else pipelines[len(folds) :] or pipelines,
            fold_pipelines=pipelines[: len(folds)],
            training_loss=float(np.mean([fit.training_losses[: best + 1][-1] for fit in judged])),
            curves=np.mean([[fit.training_losses[:reached], fit.held_out_losses[:reached]] for fit in judged], axis=0),
            out_of_time=any(fit.out_of_time for fit in fits),
            refit_cut=refit_cut,
            seconds=sum(fit.seconds for fit in fits),
        )


def lower_each(pipelines: Sequence[Pipeline], builder: Builder) -> list[Tensor]:
    """Add each pipeline's scores to a graph.

    Linear models share the mean of their token weights. The mean of their scores is the same, and the file smaller.
    """
    models: Sequence[Fitted] = [pipeline.model for pipeline in pipelines]
    linear = [model for model in models if isinstance(model, Coefficients) and model.tokens is not None]
    shared = None
    if len(linear) == len(models) and not any(pipeline.log_scale for pipeline in pipelines):
        shared = token_sum(builder, np.mean(np.array([model.tokens for model in linear]), axis=0))
        models = [replace(model, tokens=None) for model in linear]
    parts = []
    for pipeline, model in zip(pipelines, models, strict=True):
        scores = model.lower(pipeline.encoder.lower(builder))
        scores = scores + shared if shared else scores
        parts.append(pipeline.log_scale.lower(scores) if pipeline.log_scale else scores)
    return parts
