"""Logistic regression on a sparse matrix of tokens, with probabilities that held-out senders bear out."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from learnloop.arrays import Bools, Floats, Ints
from learnloop.cores import cores
from learnloop.data.splits import Fold
from learnloop.data.table import Table
from learnloop.features.text import Tokens
from learnloop.logits import logistic_line
from learnloop.mail.tokens import PLACES, mail_tokens
from learnloop.mail.weights import TokenWeights, weighed
from learnloop.models.lbfgs import Descent
from learnloop.models.objectives import LogLoss

_LOG_LOSS = LogLoss(2)
_PENALTY = 0.01
_MOST_AT_ONCE = 3  # Each fit holds its own copy of the tokens.


def fit_weights(table: Table, spam: Bools, folds: Sequence[Fold]) -> tuple[TokenWeights, Floats]:
    """Return weights learned from all the messages, and the log odds that each was given while held out."""
    aspects = [_joined(pieces) for pieces in zip(*mail_tokens(table), strict=True)]
    with ThreadPoolExecutor(min(cores(), _MOST_AT_ONCE)) as pool:
        trains = [np.arange(len(spam)), *(fold.train for fold in folds)]
        (whole, _), *parts = pool.map(lambda rows: _fit(aspects, spam, rows), trains)

    scores, held_out = np.zeros(len(spam)), np.zeros(len(spam))
    for fold, (_, own) in zip(folds, parts, strict=True):
        scores[fold.held_out] = own[fold.held_out]
    for fold in folds:
        slope, shift = _calibration(scores[fold.train], spam[fold.train])
        held_out[fold.held_out] = slope * scores[fold.held_out] + shift
    slope, shift = _calibration(scores, spam)
    return replace(whole, weights=slope * whole.weights, bias=slope * whole.bias + shift), held_out


def _joined(pieces: Sequence[Tokens]) -> Tokens:
    matrix = sparse.vstack([tokens.matrix() for tokens in pieces], format="csr")
    return Tokens(matrix.indptr, matrix.indices, matrix.data, PLACES)


def _fit(aspects: Sequence[Tokens], spam: Bools, rows: Ints) -> tuple[TokenWeights, Floats]:
    """Learn from `rows` alone, the rarity of tokens included, and score every message."""
    counts = np.sum([np.bincount(tokens.matrix()[rows].indices, minlength=PLACES) for tokens in aspects], axis=0)
    used = np.flatnonzero(counts)
    matrix = reduce(add, (tokens.matrix()[:, used] for tokens in weighed(aspects, counts, len(rows))))
    point = _logistic(matrix[rows], spam[rows].astype(np.int8))
    weights = np.zeros(PLACES, dtype=np.float32)
    weights[used] = point[:-1]
    compact = counts.astype(np.min_scalar_type(len(rows)))
    return TokenWeights(weights, float(point[-1]), compact, len(rows)), matrix @ point[:-1] + point[-1]


def _calibration(scores: Floats, spam: Bools) -> tuple[float, float]:
    """Return a slope and a shift. The softened labels keep them finite when no held-out message was mistaken.

    Platt (1999), Probabilistic outputs for support vector machines.
    """
    softened = np.where(spam, (spam.sum() + 1) / (spam.sum() + 2), 1 / ((~spam).sum() + 2))
    shift, slope = logistic_line(scores, softened, np.ones(len(scores)), (0, 0.1))
    return (float(slope), float(shift)) if slope > 0 else (1.0, 0.0)  # Bad luck must not turn the filter around.


def _logistic(matrix: Any, labels: Ints, penalty: float = _PENALTY) -> Floats:
    """Return the weights of least penalised log loss, and last the bias."""

    def loss(point: Floats) -> tuple[float, Floats]:
        scores = (matrix @ point[:-1] + point[-1])[:, None]
        errors = _LOG_LOSS.gradient(scores, labels)[:, 0]
        return float(_LOG_LOSS.loss(scores, labels).sum(dtype=np.float64)), np.append(matrix.T @ errors, errors.sum())

    ridge = np.append(np.full(matrix.shape[1], penalty), 0).astype(np.float32)
    # Only the curvature's proportions matter after the first step, which must not be too long for the line search.
    start, curvature = np.zeros_like(ridge), np.where(ridge, ridge, 1) * len(labels)
    return deque(chain([start], Descent(loss, start, curvature).steps(ridge, tolerance=1e-4)), maxlen=1).pop()
